package test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/localcluster"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
)

// components is the YAML of a spec's endpoints. The format gets a number that differs for each endpoint.
func components(count, each int, format string) string {
	list := make([]string, count)
	for c := range list {
		items := make([]string, each)
		for i := range items {
			items[i] = fmt.Sprintf(format, c*each+i+1)
		}
		list[c] = fmt.Sprintf("component-with-long-name%02d: [%s]", c, strings.Join(items, ", "))
	}
	return "endpoints: {" + strings.Join(list, ", ") + "}"
}

// admit puts a webhook in front of some of the namespace's resources.
func (w *world) admit(admit localcluster.Admission, resources ...string) (remove func()) {
	remove, err := w.Admit(w.t.Context(), w.namespace, admit, resources...)
	w.t.Cleanup(remove)
	check(w.t, err)
	return remove
}

// staysUnder checks all the memory that the controller's runtime has ever mapped.
func (w *world) staysUnder(mib float64) {
	w.t.Helper()
	if peak := w.metricSum("go_memstats_sys_bytes") / (1 << 20); peak == 0 || peak > mib {
		w.t.Errorf("the controller has taken %.0f MiB, and may take %.0f", peak, mib)
	}
}

func TestOneNameUsedThousandsOfTimes(t *testing.T) {
	w := begin(t, kubernetes, noRouter)
	w.apply("shop", components(20, 128, "{name: web, targetPort: %d}"))
	w.await("shop", failed, "used more than once")
	w.staysQuiet()
	w.staysUnder(100)
}

func TestOneNamespaceHoldsUpNoOther(t *testing.T) {
	startFirst(t)
	t.Parallel()
	// This controller sees every namespace, so it would also serve the routings of other tests.
	where := ownCluster(t, false, localcluster.Options{})
	w := prepare(t, where, noRouter)
	w.api.namespace = ""
	w.start()
	untouched := func(tenant *world) bool {
		return !slices.ContainsFunc(tenant.routings(), func(r routing) bool { return r.Status.Phase != "" })
	}

	hanging := prepare(t, where)
	var calls atomic.Int32
	hanging.admit(func(ctx context.Context, _ *admissionv1.AdmissionRequest) (string, error) {
		calls.Add(1)
		<-ctx.Done()
		return "", nil
	}, "ingresses")
	// The controller sees them all at once, so that the time it takes to create them does not count towards its time-outs.
	thaw := w.api.freeze("workspaceroutings")
	for i := range 140 {
		hanging.apply(fmt.Sprint("w", i), endpoints(repeat(10, "{name: e%d, targetPort: 1}")))
	}
	thaw()
	eventually(t, "requests hang", func() bool { return calls.Load() >= 16 })
	w.apply("first", endpoints(web))
	w.await("first", ready)
	// Each of their passes waits out two time-outs.
	equal(t, "it was served before any hanging pass had ended", untouched(hanging), true)
	equal(t, "passes at once, within twice the namespace's limit", w.metricSum(`controller_runtime_active_workers{controller="workspacerouting"}`) < 32, true)
	hanging.await("w0", preparing, "held back")

	// They all come up at once.
	large := prepare(t, where)
	w.controller.Kill()
	for i := range 16 {
		large.apply(fmt.Sprint("w", i), components(20, 128, "{name: e%[1]d, targetPort: %[1]d}"))
	}
	w.start()
	large.awaitChildren(kinds.Service, "", 1)
	w.apply("second", endpoints(web))
	w.await("second", ready)
	equal(t, "it was served before any large pass had ended", untouched(large), true)
	w.staysUnder(400)
}

func TestAKindThatKeepsBeingRefusedCostsFewRequests(t *testing.T) {
	w := begin(t, kubernetes, noRouter)
	w.kubectl("", "create", "quota", "none", "--hard=count/ingresses.networking.k8s.io=0")
	eventually(t, "the quota is in force", func() bool { return strings.Contains(w.kubectl("", "get", "quota"), "0/0") })
	w.api.drain()
	w.apply("shop", endpoints(repeat(128, "{name: e%d, targetPort: 1}")))
	w.await("shop", preparing, "exceeded quota")
	passes := func() float64 { return w.scrape().passes(kinds.WorkspaceRouting) }
	eventually(t, "it has tried again", func() bool { return w.api.seen("create ingresses") >= 15 })
	if requests := w.api.seen("create ingresses") + w.api.seen("get ingresses"); float64(requests) > 6*(passes()+1) {
		t.Errorf("%d requests in %v passes", requests, passes())
	}
	equal(t, "status writes", w.api.seen("update workspaceroutings/status"), 1)
	w.kubectl("", "delete", "quota", "none")
	equal(t, "URLs", len(urls(w.await("shop", ready))), 128)
}

func TestRefusedEndpointsDoNotShutOutTheSoundOnes(t *testing.T) {
	w := begin(t, kubernetes, noRouter)
	w.admit(func(_ context.Context, request *admissionv1.AdmissionRequest) (string, error) {
		if strings.Contains(request.Name, "bad") {
			return "", errors.New("not this one")
		}
		return "", nil
	}, "ingresses")
	w.apply("shop", endpoints(repeat(5, "{name: bad%d, targetPort: 1}"), web, api))
	r := w.until("shop", "serves the sound endpoints", func(r *routing) bool { return len(urls(r)) == 2 })
	contains(t, string(r.Status.Phase)+r.Status.Message, "Failed", "not this one")
}

func TestLargeContentIsServedAndNotKept(t *testing.T) {
	startFirst(t)
	w := begin(t, kubernetes, noRouter, settings{"grace_period": "1s"})
	// Through YAML these would take minutes.
	create := func(name string, size int) *routing {
		attributes := v1alpha1.Attributes{"type": {Raw: []byte(`"main"`)}, "large": {Raw: []byte(`"` + strings.Repeat("x", size) + `"`)}}
		r := &routing{ObjectMeta: w.meta(name), Spec: v1alpha1.WorkspaceRoutingSpec{
			PodSelector: map[string]string{"app": name}, Endpoints: map[string]v1alpha1.EndpointList{"tools": {{Name: "web", TargetPort: 80, Attributes: attributes}}},
		}}
		check(t, w.Create(t.Context(), r))
		return r
	}
	r := create("shop", 1<<20)
	equal(t, "attributes", exposed(w.await("shop", ready, "64 KiB"), "web").Attributes, v1alpha1.Attributes{"type": {Raw: []byte(`"main"`)}})
	w.patch(r, "spec: {stopped: true}")
	w.awaitChildren(kinds.Ingress, "shop", 0)

	for i := range 130 {
		create(fmt.Sprint("w", i), 700_000)
	}
	for i := range 30 {
		foreign := &corev1.Secret{ObjectMeta: w.meta(fmt.Sprint("foreign-", i)), Data: map[string][]byte{"large": make([]byte, 1_000_000)}}
		foreign.Labels = map[string]string{v1alpha1.LabelWorkspaceID: "w1"}
		check(t, w.Create(t.Context(), foreign))
	}
	w.metricIs(`routings{class="basic",phase="Ready"}`, 130)
	w.staysQuiet()
	// The content is 116 MiB. A pass needs some of it for a moment.
	w.staysUnder(200)
	eventually(t, "none of it is held", func() bool { return w.metricSum("go_gc_heap_live_bytes") < 40<<20 })
	equal(t, "reads of the foreign Secrets", w.api.seen("get secrets"), 0)
	w.loggedNoError()
}

func TestAStatusThatIsTooLarge(t *testing.T) {
	w := begin(t, kubernetes, noRouter, settings{"grace_period": "1s"})
	// Each URL repeats its path, escaped to three times the length.
	spec := components(4, 100, `{name: e%d, targetPort: 80, exposure: internal, path: "`+strings.Repeat("^", 2000)+`"}`)
	w.apply("shop", spec)
	w.await("shop", failed, "too large")
	w.awaitWarnings("shop", v1alpha1.ReasonStatusNotStored)
	w.service("shop")
	w.apply("shop", "stopped: true", spec)
	w.await("shop", stopped)
	w.awaitChildren(kinds.Service, "shop", 0)
	w.loggedNoError()
}

func TestAStatusThatIsRefusedBlocksNoStop(t *testing.T) {
	w := begin(t, kubernetes, noRouter, settings{"grace_period": "2s"})
	w.apply("shop", endpoints(web))
	w.await("shop", ready)
	remove := w.admit(func(context.Context, *admissionv1.AdmissionRequest) (string, error) { return "", errors.New("frozen") }, "workspaceroutings/status")
	w.apply("shop", "stopped: true", endpoints(web))
	w.awaitChildren(kinds.Ingress, "shop", 0)
	w.awaitChildren(kinds.Service, "shop", 0)
	w.awaitWarnings("shop", v1alpha1.ReasonStatusNotStored)
	remove()
	w.await("shop", stopped)
}

func TestAStatusWriteLeavesOthersTheirFields(t *testing.T) {
	w := begin(t, kubernetes, noRouter)
	w.kubectl("---\n"+document("shop", "podSelector: {app: a}, "+endpoints(web)), "apply", "--server-side", "--field-manager=gitops", "-f", "-")
	managers := w.await("shop", ready).ManagedFields
	at := slices.IndexFunc(managers, func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == "gitops" })
	contains(t, fmt.Sprint(managers[max(at, 0)].Manager, managers[max(at, 0)].FieldsV1), "gitops", "f:podSelector", "f:tools")
}

func TestAnObjectThatDoesNotDecodeAffectsItselfAlone(t *testing.T) {
	w := begin(t, openShift, settings{"grace_period": "1s"})
	const unreadable = "spec: {endpoints: {tools: [{name: web, targetPort: 3000000000}]}}"
	spoil := func(name string) {
		w.kubectl("", "patch", "devworkspacerouting", name, "--type=merge", "-p", unreadable)
	}
	w.createDevWorkspace("theirs", "che", nil, web)
	w.createDevWorkspace("ours", "workspace-routing", nil, web)
	w.route("ours", "web")
	spoil("theirs")
	spoil("ours")
	w.apply("odd", "routingClass: cluster", endpoints(web))
	w.await("odd", ready)
	w.kubectl("", "patch", "wr", "odd", "--subresource=status", "--type=merge", "-p", "status: {podAdditions: {containers: 7}}")

	for _, name := range []string{"watched", "listed"} {
		w.createDevWorkspace(name, "workspace-routing-cluster", nil, web)
		w.awaitDevWorkspace(name, ready, "")
		w.loggedNoError()
		w.restart()
	}
	eventually(t, "the one of our class says why", func() bool {
		status := w.kubectl("", "get", "devworkspacerouting", "ours", "-o", "jsonpath={.status.phase} {.status.message}")
		return strings.HasPrefix(status, "Failed") && strings.Contains(status, "targetPort")
	})
	w.awaitChildren(kinds.Route, "ours", 0)
	w.await("odd", ready)
}

func TestAClassThatNamesItsPortsKeepsThemWithoutAPlan(t *testing.T) {
	w := begin(t, kubernetes, noRouter, settings{"default_class": "fragile"})
	named := `{name: http, targetPort: 8080}`
	w.apply("shop", endpoints(named))
	url, service := w.await("shop", ready).Status.MainURL, w.service("shop")
	equal(t, "the port's name", service.Spec.Ports[0].Name, "http")
	w.apply("shop", endpoints(named, `{name: panic, targetPort: 1}`))
	equal(t, "URL while the solver fails", w.await("shop", failed, "a bug").Status.MainURL, url)
	w.reconfigure(settings{"default_class": "basic", "allowed_classes": "basic"})
	w.apply("shop", endpoints(named))
	equal(t, "URL while the class is forbidden", w.await("shop", failed, "not allowed").Status.MainURL, url)
	equal(t, "the Service", w.service("shop").ResourceVersion, service.ResourceVersion)
}

func TestDeletingANamespaceIsNoError(t *testing.T) {
	w := begin(t, kubernetes, noRouter)
	// The controller's own namespace has to stay.
	doomed := prepare(t, kubernetes)
	w.controller.Kill()
	w.api = newAPIProxy(t, must(w.As(t.Context(), localcluster.Name, localcluster.Name))(t), doomed.namespace)
	w.start()
	doomed.apply("shop", endpoints(web, db))
	r := doomed.await("shop", ready)
	// If the watch were frozen before it had brought the status, the controller would keep trying to write that status again.
	eventually(t, "the controller's cache has the status", func() bool {
		return w.metricSum(`workspace_routing_routings{class="basic",phase="Ready"}`) == 1
	})
	// The routing outlasts its children, as it may by chance.
	doomed.patch(r, "metadata: {finalizers: [example.com/slow]}")
	defer w.api.freeze("workspaceroutings")()
	w.api.drain()
	w.kubectl("", "delete", "namespace", doomed.namespace, "--wait=false")
	eventually(t, "it has been refused several times", func() bool { return w.api.seen("create services")+w.api.seen("create ingresses") >= 4 })
	equal(t, "Events and status writes", w.api.seen("create events")+w.api.seen("update workspaceroutings/status"), 0)
	w.loggedNoError()
}

func TestAStoppedRoutingsServiceGoesWithoutItsLabel(t *testing.T) {
	w := begin(t, kubernetes, noRouter, settings{"grace_period": "1h"})
	w.apply("shop", endpoints(web))
	w.await("shop", ready)
	w.apply("shop", "stopped: true", endpoints(web))
	w.await("shop", stopped)
	w.controller.Kill()
	w.patch(w.service("shop"), "metadata: {labels: null}")
	w.configure(settings{"grace_period": "0s"})
	w.start()
	w.awaitChildren(kinds.Service, "shop", 0)
	w.settle()
	w.restart()
	w.awaitResync()
	equal(t, "reads once it is gone", w.api.seen("get services"), 0)
}

func TestManyDevWorkspacesAtOnce(t *testing.T) {
	const count = 50
	w := begin(t, openShift, noRouter, settings{"platform": "ingress"})
	w.api.drain()
	for i := range count {
		w.createDevWorkspace(fmt.Sprint("w", i), "workspace-routing", nil, web, api, `{name: docs, targetPort: 3000}`)
	}
	for i := range count {
		w.awaitDevWorkspace(fmt.Sprint("w", i), ready, "")
	}
	requests := 0
	for _, c := range w.api.drain() {
		if c.code == http.StatusConflict {
			t.Errorf("a conflict on %s %s", c, c.name)
		}
		if c.isWrite() || (c.verb == "get" && c.name != "" && c.resource != "configmaps") {
			requests++
		}
	}
	equal(t, fmt.Sprint(requests, " requests are at most 8 for each"), requests <= 8*count, true)
	w.loggedNoError()
}
