package test

import (
	"cmp"
	"fmt"
	"maps"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/dwr"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
)

// The operator's names for our class oidc and our default class.
const (
	oidcClass    = "workspace-routing-oidc"
	defaultClass = "workspace-routing"
)

// settingKey returns the key of the annotation that holds a setting for a class.
func settingKey(class, name string) string { return class + ".routing.controller.devfile.io/" + name }

// operated is a DevWorkspace for which a test plays the operator, with cleanupOnStop.
type operated struct {
	*world
	workspace *dwr.DevWorkspace
	// source is the latest DevWorkspaceRouting. Like the routing, it is called routingName.
	source          *dwr.DevWorkspaceRouting
	id, routingName string
}

// newOperated creates a started DevWorkspace whose owner is ana and whose member is cy. It has no source yet.
func (w *world) newOperated(name, class string) *operated {
	w.t.Helper()
	o := &operated{world: w, id: "id-" + name, routingName: "routing-id-" + name}
	o.workspace = &dwr.DevWorkspace{ObjectMeta: w.meta(name), Spec: dwr.WorkspaceSpec{Started: true, RoutingClass: class}}
	o.workspace.Annotations = map[string]string{settingKey(class, "owner"): "ana@example.com", settingKey(class, "users"): "cy@example.com"}
	check(w.t, w.Create(w.t.Context(), o.workspace))
	w.patchStatus(o.workspace, "{devworkspaceId: "+o.id+"}")
	return o
}

// operate is newOperated, and then waits until the workspace's routing is Ready.
func (w *world) operate(name, class string) *operated {
	w.t.Helper()
	o := w.newOperated(name, class)
	o.createSource()
	o.awaitReady()
	return o
}

func (o *operated) createSource() {
	o.t.Helper()
	o.source = &dwr.DevWorkspaceRouting{ObjectMeta: o.meta(o.routingName), Spec: dwr.Spec{
		DevWorkspaceID: o.id, RoutingClass: cmp.Or(o.workspace.Spec.RoutingClass, "basic"), PodSelector: map[string]string{"app": o.id},
		Endpoints: map[string]v1alpha1.EndpointList{"tools": {{Name: "web", TargetPort: 8080, Secure: true}}},
	}}
	o.source.Annotations = maps.Clone(o.workspace.Annotations)
	maps.DeleteFunc(o.source.Annotations, func(key, _ string) bool {
		return !strings.HasPrefix(key, settingKey(o.workspace.Spec.RoutingClass, ""))
	})
	o.source.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(o.workspace, kinds.DevWorkspace.GroupVersionKind)}
	check(o.t, o.Create(o.t.Context(), o.source))
}

func (o *operated) deleteSource(options ...client.DeleteOption) {
	o.t.Helper()
	check(o.t, o.Delete(o.t.Context(), o.source, options...))
}

func (o *operated) stopWorkspace(options ...client.DeleteOption) {
	o.t.Helper()
	o.patch(o.workspace, "spec: {started: false}")
	o.deleteSource(options...)
}

func (o *operated) startWorkspace() {
	o.t.Helper()
	o.patch(o.workspace, "spec: {started: true}")
	o.createSource()
}

// changeClass replaces the source, as the operator does for a running workspace.
func (o *operated) changeClass(class string) {
	o.t.Helper()
	o.patch(o.workspace, fmt.Sprintf("spec: {routingClass: %q}", class))
	o.deleteSource()
	o.createSource()
}

// annotate sets one of the DevWorkspace's settings to a value in YAML.
func (o *operated) annotate(class, name, value string) {
	o.t.Helper()
	o.patch(o.workspace, "metadata: {annotations: {"+settingKey(class, name)+": "+value+"}}")
}

func (o *operated) awaitReady() *routing {
	o.t.Helper()
	o.awaitDevWorkspace(o.routingName, ready, "")
	return o.await(o.routingName, ready)
}

func (o *operated) awaitMembers(want ...string) *routing {
	o.t.Helper()
	return o.until(o.routingName, fmt.Sprint("has the members ", want), func(r *routing) bool { return fmt.Sprint(r.Spec.Access.Users) == fmt.Sprint(want) })
}

func (o *operated) awaitRoutingGone() {
	o.t.Helper()
	eventually(o.t, o.routingName+" is gone", func() bool {
		err := o.Get(o.t.Context(), o.key(o.routingName), &routing{})
		return err != nil && client.IgnoreNotFound(err) == nil
	})
}

// share creates a share, and waits until it is in force and would be deleted with the routing.
func (o *operated) share(name, spec string) {
	o.t.Helper()
	o.createShare(name, o.routingName, spec)
	o.untilShare(name, "is bound and Ready", func(s *v1alpha1.WorkspaceShare) bool {
		return s.Status.Phase == v1alpha1.ShareReady && len(s.OwnerReferences) > 0
	})
}
