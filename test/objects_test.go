package test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	routev1 "github.com/openshift/api/route/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
)

type routing = v1alpha1.WorkspaceRouting

const (
	ready     = v1alpha1.PhaseReady
	preparing = v1alpha1.PhasePreparing
	failed    = v1alpha1.PhaseFailed
	stopped   = v1alpha1.PhaseStopped

	web    = `{name: web, targetPort: 8080}`
	api    = `{name: api, targetPort: 9090}`
	db     = `{name: db, targetPort: 5432, exposure: internal, protocol: tcp, attributes: {discoverable: true}}`
	secure = `{name: web, targetPort: 8080, secure: true}`
)

// endpoints is the YAML of a spec's endpoints, all in one component.
func endpoints(list ...string) string {
	return "endpoints: {tools: [" + strings.Join(list, ", ") + "]}"
}

// apply creates or replaces a routing. The parts are entries of its spec, in YAML.
func (w *world) apply(name string, parts ...string) {
	w.t.Helper()
	spec := v1alpha1.WorkspaceRoutingSpec{PodSelector: map[string]string{"app": "workspace"}}
	check(w.t, yaml.UnmarshalStrict([]byte("{"+strings.Join(parts, ", ")+"}"), &spec))
	check(w.t, retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		r := &routing{ObjectMeta: w.meta(name)}
		exists := w.Get(w.t.Context(), w.key(name), r) == nil
		if r.Spec = spec; !exists {
			return w.Create(w.t.Context(), r)
		}
		return w.Patch(w.t.Context(), r, client.RawPatch(types.JSONPatchType, must(json.Marshal([]struct {
			Op    string                        `json:"op"`
			Path  string                        `json:"path"`
			Value v1alpha1.WorkspaceRoutingSpec `json:"value"`
		}{{"replace", "/spec", spec}}))(w.t)))
	}))
}

func (w *world) key(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: w.namespace, Name: name}
}

func (w *world) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: w.namespace, Name: name}
}

func (w *world) routing(name string) *routing {
	w.t.Helper()
	r := &routing{}
	check(w.t, w.Get(w.t.Context(), w.key(name), r))
	return r
}

func (w *world) routings() []routing {
	var list v1alpha1.WorkspaceRoutingList
	check(w.t, w.List(w.t.Context(), &list, client.InNamespace(w.namespace)))
	return list.Items
}

// patch applies a merge patch, written in YAML.
func (w *world) patch(object client.Object, patch string) {
	w.t.Helper()
	check(w.t, w.Patch(w.t.Context(), object, client.RawPatch(types.MergePatchType, must(yaml.YAMLToJSON([]byte(patch)))(w.t))))
}

func (w *world) patchStatus(object client.Object, status string) {
	w.t.Helper()
	patch := client.RawPatch(types.MergePatchType, must(yaml.YAMLToJSON([]byte("status: "+status)))(w.t))
	check(w.t, client.IgnoreNotFound(w.Status().Patch(w.t.Context(), object, patch)))
}

func (w *world) until(name, what string, holds func(*routing) bool) (r *routing) {
	w.t.Helper()
	eventually(w.t, name+" "+what, func() bool {
		r = &routing{}
		return w.Get(w.t.Context(), w.key(name), r) == nil && r.Status.ObservedGeneration == r.Generation && holds(r)
	})
	return r
}

// await waits for a phase, with a message that has all the parts.
func (w *world) await(name string, phase v1alpha1.Phase, parts ...string) *routing {
	w.t.Helper()
	return w.until(name, fmt.Sprint("is ", phase, parts), func(r *routing) bool {
		return r.Status.Phase == phase && !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(r.Status.Message, part) })
	})
}

// awaitDegraded waits for a Ready routing with that reason; an empty one means no such condition.
func (w *world) awaitDegraded(name, reason string) *routing {
	w.t.Helper()
	return w.until(name, "is Ready and degraded by "+reason, func(r *routing) bool { return r.Status.Phase == ready && degraded(r).Reason == reason })
}

func conditionOf(r *routing, name string) metav1.Condition {
	if condition := meta.FindStatusCondition(r.Status.Conditions, name); condition != nil {
		return *condition
	}
	return metav1.Condition{}
}

func degraded(r *routing) metav1.Condition { return conditionOf(r, v1alpha1.ConditionDegraded) }

func exposed(r *routing, name string) v1alpha1.ExposedEndpoint {
	for _, component := range slices.Sorted(maps.Keys(r.Status.ExposedEndpoints)) {
		for _, e := range r.Status.ExposedEndpoints[component] {
			if e.Name == name {
				return e
			}
		}
	}
	return v1alpha1.ExposedEndpoint{}
}

func urls(r *routing) map[string]string {
	found := map[string]string{}
	for _, component := range r.Status.ExposedEndpoints {
		for _, e := range component {
			if e.URL != "" {
				found[e.Name] = e.URL
			}
		}
	}
	return found
}

// children lists the objects of a kind that a routing of that name controls; an empty name means any.
func (w *world) children(kind *kinds.Kind, owner string) (children []client.Object) {
	w.t.Helper()
	list := kind.NewList()
	check(w.t, w.List(w.t.Context(), list, client.InNamespace(w.namespace)))
	check(w.t, meta.EachListItem(list, func(item runtime.Object) error {
		if ref := metav1.GetControllerOf(item.(client.Object)); ref != nil && (owner == "" || ref.Name == owner) {
			children = append(children, item.(client.Object))
		}
		return nil
	}))
	return children
}

func (w *world) awaitChildren(kind *kinds.Kind, owner string, count int) (children []client.Object) {
	w.t.Helper()
	eventually(w.t, fmt.Sprintf("%s has %d of kind %s", owner, count, kind.Kind), func() bool {
		children = w.children(kind, owner)
		return len(children) == count
	})
	return children
}

// child returns the one object of a kind for an endpoint. The workspace's own Service has no endpoint.
func (w *world) child(kind *kinds.Kind, owner, endpoint string) (child client.Object) {
	w.t.Helper()
	eventually(w.t, fmt.Sprintf("%s has one %s for %q", owner, kind.Kind, endpoint), func() bool {
		found := slices.DeleteFunc(w.children(kind, owner), func(o client.Object) bool {
			return o.GetAnnotations()[v1alpha1.AnnotationEndpointName] != endpoint
		})
		if len(found) == 1 {
			child = found[0]
		}
		return child != nil
	})
	return child
}

func (w *world) service(owner string) *corev1.Service {
	w.t.Helper()
	return w.child(kinds.Service, owner, "").(*corev1.Service)
}

func (w *world) ingress(owner, endpoint string) *networkingv1.Ingress {
	w.t.Helper()
	return w.child(kinds.Ingress, owner, endpoint).(*networkingv1.Ingress)
}

func (w *world) route(owner, endpoint string) *routev1.Route {
	w.t.Helper()
	return w.child(kinds.Route, owner, endpoint).(*routev1.Route)
}

// ports describes a Service as "protocol port>target".
func ports(service client.Object) (described []string) {
	for _, port := range service.(*corev1.Service).Spec.Ports {
		described = append(described, fmt.Sprintf("%s %d>%s", port.Protocol, port.Port, port.TargetPort.String()))
	}
	return described
}

func uids(objects []client.Object) (list []types.UID) {
	for _, object := range objects {
		list = append(list, object.GetUID())
	}
	return list
}

// accept plays a router that takes these Ingresses or Routes.
func (w *world) accept(objects ...client.Object) {
	w.t.Helper()
	for _, object := range objects {
		if route, ok := object.(*routev1.Route); ok {
			w.patchStatus(route, "{ingress: ["+report(route.Spec.Host, "default", "True")+"]}")
		} else {
			w.patchStatus(object, "{loadBalancer: {ingress: [{ip: 127.0.0.1}]}}")
		}
	}
}

func report(host, router, admitted string) string {
	return fmt.Sprintf(`{host: %s, routerName: %s, conditions: [{type: Admitted, status: %q, reason: HostAlreadyClaimed, message: taken}]}`, host, router, admitted)
}

// silence plays a router that removes its status from these Ingresses or Routes.
func (w *world) silence(objects ...client.Object) {
	w.t.Helper()
	for _, object := range objects {
		if _, ok := object.(*routev1.Route); ok {
			w.patchStatus(object, "{ingress: null}")
		} else {
			w.patchStatus(object, "{loadBalancer: {ingress: null}}")
		}
	}
}

// serve applies a routing, accepts that many routes, and waits for Ready.
func (w *world) serve(name string, kind *kinds.Kind, routes int, parts ...string) *routing {
	w.t.Helper()
	w.apply(name, parts...)
	w.accept(w.awaitChildren(kind, name, routes)...)
	return w.awaitDegraded(name, "")
}

// warnings returns the reasons of the Warning Events about an object, oldest first.
func (w *world) warnings(name string) (reasons []string) {
	w.t.Helper()
	var events corev1.EventList
	check(w.t, w.List(w.t.Context(), &events, client.InNamespace(w.namespace), client.MatchingFields{"involvedObject.name": name, "type": "Warning"}))
	for _, event := range events.Items {
		reasons = append(reasons, event.Reason)
	}
	return reasons
}

func (w *world) awaitWarnings(name string, reasons ...string) {
	w.t.Helper()
	eventually(w.t, fmt.Sprint("the Warning Events are ", reasons), func() bool { return slices.Equal(w.warnings(name), reasons) })
}

func (w *world) kubectl(stdin string, args ...string) string {
	w.t.Helper()
	return must(w.Kubectl(w.t.Context(), stdin, append([]string{"-n", w.namespace}, args...)...))(w.t)
}
