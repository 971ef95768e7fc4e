package render

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/child"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
	"github.com/workspace-routing/workspace-routing/internal/model/platform"
	"github.com/workspace-routing/workspace-routing/internal/naming"
	"github.com/workspace-routing/workspace-routing/pkg/solver"
)

// Mode is how far a workspace has stopped.
type Mode int

const (
	// Running is for a workspace that is not stopped.
	Running Mode = iota
	// Stopping lasts for the grace period. The Services and routes stay, so that a quick restart can use them.
	Stopping
	// Stopped leaves no Service and no route.
	Stopped
)

// Action is what a pass does about a child.
type Action int

const (
	// Keep neither creates nor changes the child.
	Keep Action = iota
	// Ensure creates or updates the child.
	Ensure
	// UpdateOnly updates the child if it exists.
	UpdateOnly
	// Delete deletes the child if the routing owns it.
	Delete
)

// Want is the decision about one child.
type Want struct {
	child.ID
	Action Action
	// Object is the object to create if the child is missing.
	Object solver.Object
	// Change returns a copy of the live object in its desired state.
	Change func(live solver.Object) solver.Object
}

// RouteWant is the decision about a route that is not to be deleted outright.
type RouteWant struct {
	Want
	Endpoint *Endpoint
	// Current marks the route that the endpoint renders to now. The others are left from an earlier config.
	Current bool
	// Was is the route's entry in the stored status, or the zero value.
	Was v1alpha1.RouteStatus
	// Origin is the origin that the route has served so far.
	Origin string
}

// Wants holds the decisions about all children, in the order in which to carry them out: unwanted routes are deleted before any
// route is created, and the dependencies of a route are created before the route.
type Wants struct {
	// First has the routes to delete, then the objects that stay while the workspace is stopped, then the Services.
	First []Want
	// Routes are the endpoints' routes, and Ports those of ports on demand. Once First is done, Dependencies.SafeAction decides
	// whether the Service and the access control of each are ready.
	Routes, Ports []RouteWant
	// Last has the Services and access-control objects that the rendering does not include.
	Last []Want
}

// Expected lists the children that should exist already: those that the status names and, if an earlier pass has handled this
// spec, the rendered ones. Any that the cache lacks are read live. A new child is not listed, so it costs no read.
func (r *Rendering) Expected() []child.ID {
	var ids []child.ID
	for _, endpoints := range r.Routing.Status.ExposedEndpoints {
		for i := range endpoints {
			if service := endpoints[i].Service; service != nil {
				ids = append(ids, child.Service(service.Name))
			}
		}
	}
	for id := range r.RecordedRoutes {
		ids = append(ids, id)
	}
	if r.Routing.Status.ObservedGeneration != r.Routing.Generation {
		return ids
	}
	for _, object := range r.keptWhileStopped() {
		ids = append(ids, child.IDOf(object))
	}
	if !r.Routing.Spec.Stopped {
		for _, service := range r.Services {
			ids = append(ids, child.IDOf(service))
		}
	}
	return ids
}

// Desired decides what to do with each child that is rendered or observed.
func (r *Rendering) Desired(mode Mode, seen child.Seen) Wants {
	var wants Wants
	ids := seen.IDs()
	wants.First, wants.Routes = r.desiredRoutes(mode, seen, ids)
	wants.Ports = r.portRoutes()

	planned := map[child.ID]bool{}
	plan := func(object solver.Object, mayCreate bool) {
		want := wantObject(object, mayCreate)
		planned[want.ID] = true
		wants.First = append(wants.First, want)
	}
	for _, object := range r.keptWhileStopped() {
		plan(object, r.Problem == "")
	}
	for _, service := range r.Services {
		if mode.keeps(service) {
			plan(service, mode == Running)
		}
	}
	for _, id := range ids {
		if !planned[id] && id.Kind.Role != kinds.AsRoute {
			wants.Last = append(wants.Last, r.leftover(mode, id, seen[id]))
		}
	}
	return wants
}

// Closing returns those decisions of Desired that take a route, a Service or a port away. They depend on no access-control object.
func (r *Rendering) Closing(mode Mode, seen child.Seen) []Want {
	wants := r.Desired(mode, seen)
	deletions := slices.DeleteFunc(wants.First, func(want Want) bool { return want.Action != Delete })
	return append(deletions, slices.DeleteFunc(wants.Last, func(want Want) bool { return want.Kind != kinds.Service })...)
}

func wantObject(object solver.Object, mayCreate bool) Want {
	want := Want{child.IDOf(object), UpdateOnly, object, func(live solver.Object) solver.Object { return Merge(live, object) }}
	if mayCreate {
		want.Action = Ensure
	}
	return want
}

// keeps reports whether a Service stays in this mode. A discoverable endpoint's Service is deleted as soon as the workspace stops,
// because another workspace may be waiting for its name.
func (m Mode) keeps(service *corev1.Service) bool {
	return m == Running || (m == Stopping && !IsDiscoverable(service))
}

// IsDiscoverable reports whether a Service belongs to one discoverable endpoint rather than to the whole workspace.
func IsDiscoverable(service solver.Object) bool {
	return service.GetAnnotations()[v1alpha1.AnnotationEndpointName] != ""
}

// leftover decides about a Service or access-control object that is not rendered. It is deleted, if the routing owns it. But if
// the solver has returned no usable plan, nothing is rendered, and only what the spec has closed is removed.
func (r *Rendering) leftover(mode Mode, id child.ID, c child.Child) Want {
	service, isService := c.Object.(*corev1.Service)
	switch {
	case r.Problem == "" || c.Presence != child.Ours:
		return Want{ID: id, Action: Delete}
	case id.Kind == kinds.RoleBinding && r.Objects != nil:
		// A RoleBinding only ever admits people. One that the plan has dropped, as after a change of class, would never be updated.
		return Want{ID: id, Action: Delete}
	case !isService:
		// We cannot tell which objects protect the pod, so they all stay.
		return Want{ID: id, Action: Keep}
	case !mode.keeps(service) || r.withoutClosedPorts(service) == nil:
		return Want{ID: id, Action: Delete}
	}
	return Want{ID: id, Action: UpdateOnly, Change: func(live solver.Object) solver.Object {
		return cmp.Or(r.withoutClosedPorts(live.(*corev1.Service)), live.(*corev1.Service).DeepCopy())
	}}
}

// desiredRoutes assigns each route to its endpoint, and closes the routes that no endpoint needs.
func (r *Rendering) desiredRoutes(mode Mode, seen child.Seen, ids []child.ID) (closed []Want, open []RouteWant) {
	current := map[child.ID]*Endpoint{}
	for _, e := range r.Endpoints {
		if e.Route != nil && mode != Stopped {
			current[child.IDOf(e.Route)] = e
		}
	}
	older := map[*Endpoint][]RouteWant{}
	for _, id := range ids {
		if id.Kind.Role != kinds.AsRoute || current[id] != nil || r.isOpenPortRoute(id) {
			continue
		}
		if e := r.endpointOf(id, seen[id]); mode != Stopped && e.keeps(seen[id]) && r.hasOwnHost(e, id, seen[id]) {
			older[e] = append(older[e], r.olderRoute(e, id, seen[id]))
		} else {
			closed = append(closed, Want{ID: id, Action: Delete})
		}
	}
	for _, e := range r.Endpoints {
		open = append(open, older[e]...)
		if e.Route != nil && mode != Stopped {
			was := r.RecordedRoutes[child.IDOf(e.Route)].RouteStatus
			// A route that provides a URL is restored even while new ones are held back.
			want := wantObject(e.Route, mode == Running && (r.Config.WhyNoNewRoutes == "" || was.State.CarriesURL()))
			if mode == Running && !r.isStarting() {
				want.Change = func(live solver.Object) solver.Object { return r.mergeKeepingAddress(e, live) }
			}
			open = append(open, RouteWant{Want: want, Endpoint: e, Current: true, Was: was, Origin: cmp.Or(was.Origin, e.Origin)})
		}
	}
	return closed, open
}

// endpointOf returns the endpoint that a route was made for, or nil.
func (r *Rendering) endpointOf(id child.ID, route child.Child) *Endpoint {
	// The status takes precedence over the annotation, which users can edit.
	name := r.RecordedRoutes[id].endpoint
	if name == "" && route.Object != nil {
		name = route.Object.GetAnnotations()[v1alpha1.AnnotationEndpointName]
	}
	return r.Endpoint(name)
}

// keeps reports whether an endpoint, which may be nil, can still use a route that was made under an earlier config.
func (e *Endpoint) keeps(route child.Child) bool {
	if e == nil || e.Publish != solver.PublishRoute || route.IsMissing() {
		return false
	}
	if route.Presence == child.Unknown {
		return true
	}
	return isProtected(route.Object) == e.Protected && route.Object.GetDeletionTimestamp() == nil
}

// hasOwnHost rejects a route whose host is not this endpoint's, such as one restored from another namespace's backup. A route that
// the status lists always passes, because olderRoute restores its recorded host.
func (r *Rendering) hasOwnHost(e *Endpoint, id child.ID, route child.Child) bool {
	if _, recorded := r.RecordedRoutes[id]; recorded || route.Object == nil {
		return true
	}
	return naming.HostHashOf(platform.Wrap(route.Object).Host()) == naming.HostHash(r.Routing.Namespace, r.WorkspaceID, e.Name)
}

func (r *Rendering) olderRoute(e *Endpoint, id child.ID, route child.Child) RouteWant {
	was := r.RecordedRoutes[id].RouteStatus
	origin := was.Origin
	if origin == "" && route.Object != nil {
		origin = Origin(r.Config, platform.Wrap(route.Object).Host())
	}
	change := func(live solver.Object) solver.Object { return r.followSpec(e, live, HostOf(origin)) }
	return RouteWant{Want: Want{ID: id, Action: UpdateOnly, Change: change}, Endpoint: e, Was: was, Origin: origin}
}
