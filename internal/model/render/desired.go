package render

import (
	"cmp"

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
	// Running is for a routing without spec.stopped.
	Running Mode = iota
	// Stopping lasts for the grace period, in which a quick start finds everything in place.
	Stopping
	// Stopped leaves only the guards.
	Stopped
)

// Action is what a pass does about a child.
type Action int

const (
	// Keep leaves it as it is, present or not.
	Keep Action = iota
	// Ensure creates or updates it.
	Ensure
	// UpdateOnly updates it if it is there.
	UpdateOnly
	// Delete removes it if it is ours.
	Delete
)

// Want is the decision about one child.
type Want struct {
	child.ID
	Action Action
	// Object is what to create.
	Object solver.Object
	// Change returns a copy of the live object as it should be.
	Change func(live solver.Object) solver.Object
}

// RouteWant is the decision about a route that stays open.
type RouteWant struct {
	Want
	Endpoint *Endpoint
	// Current marks the route that the endpoint renders to now. The others are left from an earlier config.
	Current bool
	// Was is the zero value if the status does not name the route.
	Was v1alpha1.RouteStatus
	// Origin is what the route has served so far.
	Origin string
}

// Wants is what should exist, in the order in which to see to it: close before opening, and make
// what a route depends on before the route.
type Wants struct {
	// First has the routes that the spec has closed, then the guards, then the Services.
	First []Want
	// Routes, and those of the Ports on demand, have to pass Backing.Allow once First is done.
	Routes, Ports []RouteWant
	// Last has what is left over.
	Last []Want
}

// Expected lists the children that the status gives reason to look for, if the cache lacks them.
// A new child is not among them, so it costs no read.
func (r *Rendering) Expected() []child.ID {
	var ids []child.ID
	for _, endpoints := range r.Routing.Status.ExposedEndpoints {
		for i := range endpoints {
			if service := endpoints[i].Service; service != nil {
				ids = append(ids, child.Service(service.Name))
			}
		}
	}
	for id := range r.recorded {
		ids = append(ids, id)
	}
	if r.Routing.Status.ObservedGeneration != r.Routing.Generation {
		return ids
	}
	for _, object := range r.lasting() {
		ids = append(ids, child.IDOf(object))
	}
	if !r.Routing.Spec.Stopped {
		for _, service := range r.Services {
			ids = append(ids, child.IDOf(service))
		}
	}
	return ids
}

// Desired decides what becomes of each child that is rendered or has been seen.
func (r *Rendering) Desired(mode Mode, seen child.Seen) Wants {
	var wants Wants
	ids := seen.IDs()
	wants.First, wants.Routes = r.desiredRoutes(mode, seen, ids)
	wants.Ports = r.portRoutes()

	planned := map[child.ID]bool{}
	plan := func(object solver.Object, mayCreate bool) {
		want := merging(object, mayCreate)
		planned[want.ID] = true
		wants.First = append(wants.First, want)
	}
	for _, object := range r.lasting() {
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

func merging(object solver.Object, mayCreate bool) Want {
	want := Want{child.IDOf(object), UpdateOnly, object, func(live solver.Object) solver.Object { return Merge(live, object) }}
	if mayCreate {
		want.Action = Ensure
	}
	return want
}

// keeps frees discoverable names at once, since another workspace may be waiting for them.
func (m Mode) keeps(service *corev1.Service) bool {
	return m == Running || (m == Stopping && !IsDiscoverable(service))
}

// IsDiscoverable reports whether a Service is an endpoint's own.
func IsDiscoverable(service solver.Object) bool {
	return service.GetAnnotations()[v1alpha1.AnnotationEndpointName] != ""
}

// leftover decides about a guard or Service that no plan asks for.
func (r *Rendering) leftover(mode Mode, id child.ID, c child.Child) Want {
	service, isService := c.Object.(*corev1.Service)
	switch {
	case r.Problem == "" || c.Presence != child.Ours:
		return Want{ID: id, Action: Delete}
	case !isService:
		// With no plan, whatever protects the pod stays.
		return Want{ID: id, Action: Keep}
	case !mode.keeps(service) || r.narrow(service) == nil:
		return Want{ID: id, Action: Delete}
	}
	return Want{ID: id, Action: UpdateOnly, Change: func(live solver.Object) solver.Object {
		return cmp.Or(r.narrow(live.(*corev1.Service)), live.(*corev1.Service).DeepCopy())
	}}
}

// desiredRoutes gives each route to its endpoint, or closes it.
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
			want := merging(e.Route, mode == Running)
			if mode == Running && !r.isStarting() {
				want.Change = func(live solver.Object) solver.Object { return r.mergeInPlace(e, live) }
			}
			was := r.recorded[want.ID].RouteStatus
			open = append(open, RouteWant{Want: want, Endpoint: e, Current: true, Was: was, Origin: cmp.Or(was.Origin, e.Origin)})
		}
	}
	return closed, open
}

// endpointOf returns the endpoint that a route was made for, or nil.
func (r *Rendering) endpointOf(id child.ID, route child.Child) *Endpoint {
	// Our own record outweighs an annotation, which anyone may have edited.
	name := r.recorded[id].endpoint
	if name == "" && route.Object != nil {
		name = route.Object.GetAnnotations()[v1alpha1.AnnotationEndpointName]
	}
	return r.Endpoint(name)
}

// keeps reports whether an endpoint, which may be nil, has use for a route from an earlier config.
func (e *Endpoint) keeps(route child.Child) bool {
	if e == nil || e.Publish != solver.PublishRoute || route.IsMissing() {
		return false
	}
	if route.Presence == child.Unknown {
		return true
	}
	return isProtected(route.Object) == e.Protected && route.Object.GetDeletionTimestamp() == nil
}

// hasOwnHost is false for a route that came from another namespace's backup, or that someone has pointed
// elsewhere while we had no record of it.
func (r *Rendering) hasOwnHost(e *Endpoint, id child.ID, route child.Child) bool {
	if _, recorded := r.recorded[id]; recorded || route.Object == nil {
		return true
	}
	return naming.HostHashOf(platform.Wrap(route.Object).Host()) == naming.HostHash(r.Routing.Namespace, r.WorkspaceID, e.Name)
}

func (r *Rendering) olderRoute(e *Endpoint, id child.ID, route child.Child) RouteWant {
	was := r.recorded[id].RouteStatus
	origin := was.Origin
	if origin == "" && route.Object != nil {
		origin = Origin(r.Config, platform.Wrap(route.Object).Host())
	}
	change := func(live solver.Object) solver.Object { return r.followSpec(e, live, HostOf(origin)) }
	return RouteWant{Want: Want{ID: id, Action: UpdateOnly, Change: change}, Endpoint: e, Was: was, Origin: origin}
}
