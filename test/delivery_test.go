package test

import (
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
	"github.com/workspace-routing/workspace-routing/internal/sidecar"
)

// listPod adds a pod that is not ready to a routing's Service, so the router sends it nothing.
func (w *world) listPod(name, pod string, port int) *discoveryv1.EndpointSlice {
	slice := &discoveryv1.EndpointSlice{
		ObjectMeta: w.meta(pod), AddressType: discoveryv1.AddressTypeFQDN, Ports: []discoveryv1.EndpointPort{{Name: new(access.PortName), Port: new(int32(port))}},
		Endpoints: []discoveryv1.Endpoint{{
			Addresses: []string{"127.0.0.1"}, Conditions: discoveryv1.EndpointConditions{Ready: new(false), Serving: new(false)}, TargetRef: &corev1.ObjectReference{Name: pod},
		}},
	}
	slice.Labels = map[string]string{discoveryv1.LabelServiceName: w.service(name).Name}
	check(w.t, w.Create(w.t.Context(), slice))
	return slice
}

// dialPod opens a WebSocket at one pod, past the router, with a browser's cookies.
func dialPod(t *testing.T, c *http.Client, origin string, port int) (*websocket.Conn, error) {
	request := must(http.NewRequestWithContext(t.Context(), http.MethodGet, origin, nil))(t)
	for _, cookie := range c.Jar.Cookies(request.URL) {
		request.AddCookie(cookie)
	}
	socket, _, err := websocket.Dial(t.Context(), fmt.Sprint("ws://127.0.0.1:", port), &websocket.DialOptions{Host: request.Host, HTTPHeader: request.Header}) //nolint:bodyclose // The library does.
	if err == nil {
		t.Cleanup(func() { _ = socket.CloseNow() })
	}
	return socket, err
}

func (w *world) policySecret(name string) *corev1.Secret {
	return w.awaitChildren(kinds.Secret, name, 1)[0].(*corev1.Secret)
}

// No step here plays the kubelet unless it says so, so every change arrives by the controller's call.
func TestChangesOfAccessReachEveryPod(t *testing.T) {
	l := beginLogins(t, "ingress")
	ide := l.workspace("shop", "{owner: ana@example.com, users: [bo@example.com]}")["ide"]
	second := l.startSidecar(l.mounts["shop"])
	l.listPod("shop", "second", second)
	ana, bo := l.signedIn(person("ana")), l.signedIn(person("bo"))
	appSaw(t, navigate(ana, ide))
	setUsers := func(users string) {
		t.Helper()
		l.patch(l.routing("shop"), "spec: {access: {users: ["+users+"]}}")
		l.awaitPolicyApplied("shop", v1alpha1.ReasonConfirmed)
	}
	connect := func(c *http.Client) (areOpen func() []bool) {
		t.Helper()
		appSaw(t, l.awaitEntry(c, ide))
		first, other := must(dial(t, c, ide, nil))(t), must(dialPod(t, c, ide, second))(t)
		areOpen = func() []bool { return []bool{echoes(t, first), echoes(t, other)} }
		equal(t, "new WebSockets echo", areOpen(), []bool{true, true})
		return areOpen
	}
	awaitCut := func(what string, areOpen func() []bool) {
		t.Helper()
		eventually(t, what, func() bool { return fmt.Sprint(areOpen()) == "[false false]" })
	}

	ofAna, ofBo := connect(ana), connect(bo)
	setUsers("bo@example.com, cy@example.com")
	backup := l.policySecret("shop")
	setUsers("")
	awaitCut("a removal has cut the WebSockets", ofBo)
	equal(t, "the owner's WebSockets echo", ofAna(), []bool{true, true})

	// The kubelet is late, and delivers a policy that still has the user.
	check(t, os.WriteFile(filepath.Join(l.mounts["shop"], "late"), backup.Data[access.PolicyFile], 0o600))
	check(t, os.Rename(filepath.Join(l.mounts["shop"], "late"), filepath.Join(l.mounts["shop"], access.PolicyFile)))
	throughout(t, 1500*time.Millisecond, "the user stays out", func() bool { _, err := dialPod(t, bo, ide, second); return err != nil })

	// A restore brings back the spec and the Secret with its older version.
	l.controller.Stop()
	l.patch(l.routing("shop"), "spec: {access: {users: [bo@example.com, cy@example.com]}}")
	backup.ResourceVersion = ""
	check(t, l.Update(t.Context(), backup))
	equal(t, "the owner's WebSockets echo with no controller", ofAna(), []bool{true, true})
	l.start()
	l.awaitPolicyApplied("shop", v1alpha1.ReasonConfirmed)
	equal(t, "the restored policy", string(l.policySecret("shop").Data[access.PolicyFile]), string(backup.Data[access.PolicyFile]))
	connect(bo)

	setUsers("")
	l.createShare("review", "shop", "endpoint: ide, users: [bo@example.com]")
	l.until("shop", "has applied the share", func(r *routing) bool { return len(r.Status.AppliedShares) == 1 })
	ofBo = connect(bo)
	check(t, l.Delete(t.Context(), l.shareNamed("review")))
	l.until("shop", "has taken the share back", func(r *routing) bool { return r.Status.AppliedShares == nil })
	awaitCut("taking back a share has cut the WebSockets", ofBo)
	l.staysQuiet()

	// Only the kubelet can bring a new key.
	check(t, l.Delete(t.Context(), l.policySecret("shop")))
	contains(t, l.awaitPolicyApplied("shop", v1alpha1.ReasonPodUnreachable), "the routing's current key")
	l.playKubelet("shop", nil)
	awaitCut("a new key has cut the WebSockets", ofAna)
	l.awaitPolicyApplied("shop", v1alpha1.ReasonConfirmed)
	l.loggedNoError()
}

func TestTheStatusSaysWhichPodLacksAChange(t *testing.T) {
	w := begin(t, kubernetes, noRouter, loginOnPaper)
	w.apply("shop", owner, endpoints(secure))
	w.await("shop", ready)
	w.awaitPolicyApplied("shop", v1alpha1.ReasonConfirmed)
	w.settle()

	// Neither a pod that is starting nor one that confirms costs a write.
	_, closed := freeAddress(t)
	starting := w.listPod("shop", "starting", closed)
	var log transcript
	w.listPod("shop", "running", w.serveSecret("shop", &log))
	eventually(t, "both pods have been called", func() bool { return w.metricSum(`controller_runtime_reconcile_total{controller="sidecar"`) >= 8 })
	equal(t, "writes", w.writes(), nil)

	w.patch(w.routing("shop"), "spec: {access: {users: [bo@example.com]}}")
	contains(t, w.awaitPolicyApplied("shop", v1alpha1.ReasonPodUnreachable), "pod starting: the connection is refused", "up to two minutes")
	contains(t, log.String(), "from=controller")
	equal(t, "the phase", w.routing("shop").Status.Phase, ready)
	report, _ := w.command("", "doctor", "shop", "--kubeconfig", w.Kubeconfig, "-n", w.namespace)
	contains(t, strings.Join(strings.Fields(report), " "), "WARNING access the controller cannot call the sidecar of pod starting")
	check(t, w.Delete(t.Context(), starting))
	w.awaitPolicyApplied("shop", v1alpha1.ReasonConfirmed)

	w.api.failing(http.StatusInternalServerError, "patch secrets")
	w.patch(w.routing("shop"), "spec: {access: {users: []}}")
	contains(t, w.awaitPolicyApplied("shop", v1alpha1.ReasonWriteFailed), "injected fault")
	w.api.inject(nil)
	w.awaitPolicyApplied("shop", v1alpha1.ReasonConfirmed)
}

// serveSecret runs a sidecar with a copy of a routing's Secret that nothing refreshes.
func (w *world) serveSecret(name string, log *transcript) (port int) {
	directory := w.t.TempDir()
	for file, data := range w.policySecret(name).Data {
		check(w.t, os.WriteFile(filepath.Join(directory, file), data, 0o600))
	}
	return serveOnLoopback(w.t, must(sidecar.New(w.t.Context(), directory, slog.New(slog.NewTextHandler(log, nil))))(w.t))
}

func TestAPodThatOutlivesItsRoutingIsClosed(t *testing.T) {
	l := beginLogins(t, "ingress")
	ana := l.signedIn(person("ana"))
	sockets, origins := map[string]*websocket.Conn{}, map[string]string{}
	for _, name := range []string{"deleted", "unprotected", "held", "orphaned"} {
		origins[name] = l.workspace(name, "{owner: ana@example.com}")["ide"]
		appSaw(t, l.awaitEntry(ana, origins[name]))
		l.awaitPolicyApplied(name, v1alpha1.ReasonConfirmed)
		// A connection through the router might end with its route.
		port := l.startSidecar(l.mounts[name])
		l.listPod(name, name, port)
		sockets[name] = must(dialPod(t, ana, origins[name], port))(t)
		equal(t, "the WebSocket of "+name+" echoes", echoes(t, sockets[name]), true)
	}
	// The controller has then seen the EndpointSlices.
	eventually(t, "every pod has been called", func() bool { return l.metricSum(`controller_runtime_reconcile_total{controller="sidecar"`) >= 8 })
	l.staysQuiet()

	check(t, l.Delete(t.Context(), l.routing("orphaned"), client.PropagationPolicy(metav1.DeletePropagationOrphan)))
	check(t, l.Delete(t.Context(), l.routing("deleted")))
	l.apply("unprotected", "access: {owner: ana@example.com}", endpoints(web))
	l.patch(l.routing("held"), "metadata: {finalizers: [example.com/hold]}")
	check(t, l.Delete(t.Context(), l.routing("held")))
	for _, name := range []string{"deleted", "unprotected", "held"} {
		eventually(t, "the WebSocket of "+name+" has ended", func() bool { return !echoes(t, sockets[name]) })
	}
	awaitCode(t, ana, origins["held"], http.StatusGone)
	// This is what reaches a pod that the controller cannot call.
	contains(t, string(l.policySecret("held").Data[access.PolicyFile]), `"closed":true`, `"people":{}`)
	l.patch(l.routing("held"), "metadata: {finalizers: null}")

	eventually(t, "the orphaned routing is gone", func() bool { return len(l.routings()) == 2 })
	l.awaitIdle()
	equal(t, "the WebSocket of the orphaned workspace echoes", echoes(t, sockets["orphaned"]), true)
	l.loggedNoError()
}

func TestSignOutsLeaveThePolicyWhenTheyExpire(t *testing.T) {
	w := begin(t, kubernetes, noRouter, loginOnPaper)
	w.apply("shop", owner, endpoints(secure))
	w.apply("other", owner, endpoints(secure))
	w.await("shop", ready)
	w.await("other", ready)
	untouched := w.policySecret("other").ResourceVersion
	record := &v1alpha1.WorkspaceSignOut{ObjectMeta: w.meta("ana"), Spec: v1alpha1.WorkspaceSignOutSpec{User: "ana@example.com", Logins: []v1alpha1.EndedLogin{
		{ID: "BROWSER", Workspace: w.namespace + "/shop", ExpiresAt: metav1.NewTime(time.Now().Add(time.Hour))},
	}}}
	check(t, w.Create(t.Context(), record))
	hasID := func() bool {
		return strings.Contains(string(w.policySecret("shop").Data[access.PolicyFile]), "BROWSER")
	}
	eventually(t, "the policy has the sign-out", hasID)

	record.Spec.Logins[0].ExpiresAt = metav1.NewTime(time.Now().Add(2 * time.Second))
	check(t, w.Update(t.Context(), record))
	eventually(t, "the policy has dropped it", func() bool { return !hasID() })
	eventually(t, "the record is deleted", func() bool { return w.kubectl("", "get", "workspacesignouts", "-o", "name") == "" })
	equal(t, "the other workspace's Secret", w.policySecret("other").ResourceVersion, untouched)
	w.loggedNoError()
}
