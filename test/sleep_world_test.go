package test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/naming"
)

// createWorkload creates a Deployment or a StatefulSet that a routing may stop, or none if the routing is "". No controller makes its pods.
// The parts are further entries of its pods' spec, in YAML.
func (w *world) createWorkload(kind, name, routing string, replicas int, parts ...string) {
	w.t.Helper()
	labels := ""
	if routing != "" {
		labels = v1alpha1.LabelSleepsWith + ": " + routing
	}
	w.kubectl(fmt.Sprintf(`{apiVersion: apps/v1, kind: %s, metadata: {name: %s, labels: {%s}}, spec: {replicas: %d, selector: {matchLabels: {app: %[2]s}},
		template: {metadata: {labels: {app: %[2]s}}, spec: {containers: [{name: app, image: example.com/app}], %[5]s}}}}`,
		kind, name, labels, replicas, strings.Join(parts, ", ")), "create", "-f", "-")
}

// workload reads a Deployment or a StatefulSet.
func (w *world) workload(kind, name string) *unstructured.Unstructured {
	w.t.Helper()
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(appsv1.SchemeGroupVersion.WithKind(kind))
	check(w.t, w.Get(w.t.Context(), w.key(name), object))
	return object
}

func (w *world) replicas(kind, name string) int {
	w.t.Helper()
	replicas, _, err := unstructured.NestedInt64(w.workload(kind, name).Object, "spec", "replicas")
	check(w.t, err)
	return int(replicas)
}

func (w *world) awaitReplicas(kind, name string, want int) {
	w.t.Helper()
	eventually(w.t, fmt.Sprintf("%s %s has %d replicas", kind, name, want), func() bool { return w.replicas(kind, name) == want })
}

// scale changes the replicas as a person or another program would.
func (w *world) scale(kind, name string, replicas int) {
	w.t.Helper()
	w.patch(w.workload(kind, name), fmt.Sprintf("spec: {replicas: %d}", replicas))
}

// awaitStop waits until a routing is Stopped for a reason.
func (w *world) awaitStop(name, reason string) *routing {
	w.t.Helper()
	return w.until(name, "is stopped for the reason "+reason, func(r *routing) bool {
		return r.Status.Phase == stopped && conditionOf(r, v1alpha1.ConditionReady).Reason == reason
	})
}

// awaitMaySleep waits for a reason of the condition MaySleep, and returns its message.
func (w *world) awaitMaySleep(name, reason string) string {
	w.t.Helper()
	r := w.until(name, "has MaySleep with the reason "+reason, func(r *routing) bool { return conditionOf(r, v1alpha1.ConditionMaySleep).Reason == reason })
	return conditionOf(r, v1alpha1.ConditionMaySleep).Message
}

// request creates a WorkspaceRequest of ana's, as the login service would.
func (w *world) request(name string, action v1alpha1.RequestAction, seconds int32) *v1alpha1.WorkspaceRequest {
	w.t.Helper()
	request := &v1alpha1.WorkspaceRequest{ObjectMeta: metav1.ObjectMeta{Namespace: w.namespace, GenerateName: "request-"}, Spec: v1alpha1.WorkspaceRequestSpec{
		Action: action, Namespace: w.namespace, Routing: name, RoutingUID: w.routing(name).UID, User: "ana@example.com", HoldSeconds: seconds,
	}}
	check(w.t, w.Create(w.t.Context(), request))
	return request
}

// answerTo waits until the controller has deleted a request, and returns its error.
func (w *world) answerTo(request *v1alpha1.WorkspaceRequest) string {
	w.t.Helper()
	w.awaitGone(request)
	s := w.routing(request.Spec.Routing).Status.Sleep
	if s == nil || s.LastRequest == nil || s.LastRequest.UID != request.UID {
		w.t.Fatalf("the status does not answer the request: %+v", s)
	}
	return s.LastRequest.Error
}

func (w *world) awaitGone(object client.Object) {
	w.t.Helper()
	eventually(w.t, object.GetName()+" is gone", func() bool {
		err := w.Get(w.t.Context(), client.ObjectKeyFromObject(object), object.DeepCopyObject().(client.Object))
		return err != nil && client.IgnoreNotFound(err) == nil
	})
}

// sleepPod is a real sidecar that stands for a workspace's pod.
type sleepPod struct {
	*world
	name string
	port int
}

// runPod starts a sidecar for a routing, and lists it in the routing's Service in place of an earlier one.
func (w *world) runPod(name string) sleepPod {
	w.t.Helper()
	pod := sleepPod{w, name, w.serveSecret(name, &transcript{})}
	w.listAsPod(name, pod.port)
	return pod
}

func (w *world) listAsPod(name string, port int) {
	w.t.Helper()
	check(w.t, w.Back(w.t.Context(), w.service(name), func(corev1.ServicePort) int { return port }))
}

// remove takes the pod out of its Service.
func (p sleepPod) remove() {
	p.t.Helper()
	check(p.t, p.Delete(p.t.Context(), &discoveryv1.EndpointSlice{ObjectMeta: p.meta(naming.Object(p.name))}))
}

// hold calls keep-awake from inside the pod. The duration 0 counts as one use.
func (p sleepPod) hold(duration string) {
	p.t.Helper()
	if got := send(http.DefaultClient, http.MethodPost, fmt.Sprintf("http://localhost:%d%s?for=%s", p.port, access.KeepAwakePath, duration)); got.code != http.StatusOK {
		p.t.Errorf("keep-awake: %d %s", got.code, got.body)
	}
}

// keepUsing uses the pod twice a second, until the test ends or end is called.
func (p sleepPod) keepUsing() (end func()) {
	ctx, cancel := context.WithCancel(p.t.Context())
	var user sync.WaitGroup
	user.Go(func() { wait.Until(func() { p.hold("0") }, 500*time.Millisecond, ctx.Done()) })
	end = func() {
		cancel()
		user.Wait()
	}
	p.t.Cleanup(end)
	return end
}

// awaitEvent waits for an Event about an object, and returns its message.
func (w *world) awaitEvent(name, reason string) (message string) {
	w.t.Helper()
	eventually(w.t, name+" has the Event "+reason, func() bool {
		var events corev1.EventList
		check(w.t, w.List(w.t.Context(), &events, client.InNamespace(w.namespace), client.MatchingFields{"involvedObject.name": name}))
		at := slices.IndexFunc(events.Items, func(e corev1.Event) bool { return e.Reason == reason })
		if at >= 0 {
			message = events.Items[at].Message
		}
		return at >= 0
	})
	return message
}
