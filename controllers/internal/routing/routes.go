package routing

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/model/platform"
	"github.com/workspace-routing/workspace-routing/internal/model/render"
	"github.com/workspace-routing/workspace-routing/pkg/solver"
)

// knownRoute is a route that exists, or that the status names and we could not read.
type knownRoute struct {
	id
	// was is the zero value if the status does not name the route.
	was v1alpha1.RouteStatus
}

// sortRoutes assigns the routes to their endpoints, and deletes those that the spec has closed.
func (p *pass) sortRoutes(ctx context.Context, tearDown bool) map[*render.Endpoint][]knownRoute {
	type memory struct {
		endpoint string
		was      v1alpha1.RouteStatus
	}
	routes := map[id]memory{}
	for child, live := range p.live {
		if platform.Wrap(live) != nil {
			routes[child] = memory{endpoint: live.GetAnnotations()[v1alpha1.AnnotationEndpointName]}
		}
	}
	// Our own records outweigh an annotation, which anyone may have edited.
	for _, endpoints := range p.routing.Status.ExposedEndpoints {
		for i := range endpoints {
			for _, was := range endpoints[i].Routes {
				if kind := kube.RouteKind(was.Kind); kind != nil {
					routes[id{kind, was.Name}] = memory{endpoints[i].Name, was}
				}
			}
		}
	}

	sorted := map[*render.Endpoint][]knownRoute{}
	for _, child := range sortedIDs(routes) {
		e, rendered := p.endpointOf(child, routes[child].endpoint)
		if p.live[child] == nil && p.read(ctx, child) == nil && p.live[child] == nil && !rendered {
			delete(p.faults, child)
			continue
		}
		live := p.live[child]
		closed := e == nil || tearDown || e.Publish != solver.PublishRoute ||
			!rendered && live != nil && (render.IsProtected(live) != e.Protected || live.GetDeletionTimestamp() != nil)
		if !closed {
			sorted[e] = append(sorted[e], knownRoute{child, routes[child].was})
		} else if live != nil {
			p.remove(ctx, child)
		}
	}
	return sorted
}

// endpointOf finds a route's endpoint, and tells whether the route is the one that it renders to.
func (p *pass) endpointOf(route id, name string) (found *render.Endpoint, rendered bool) {
	for _, e := range p.rendering.Endpoints {
		if e.Route != nil && e.Route.GetName() == route.name && kube.KindOf(e.Route) == route.kind {
			return e, true
		}
		if e.Name == name && !e.Duplicate {
			found = e
		}
	}
	return found, false
}

// convergeRoutes makes an endpoint's route beside any older ones, and retires those when it is time.
func (p *pass) convergeRoutes(ctx context.Context, e *render.Endpoint, known []knownRoute) {
	mayCreate := !p.routing.Spec.Stopped
	for _, dependency := range p.dependencies(e) {
		f := p.faults[dependency]
		if f == nil {
			continue
		}
		if f.foreign {
			for _, route := range known {
				p.remove(ctx, route.id)
			}
			return
		}
		// An open route may go ahead of its Service, if we know that no stranger has that name.
		mayCreate = mayCreate && !e.Protected && (p.absent[dependency] || p.live[dependency] != nil)
	}
	// A route that works is not pointed at a port that does not exist yet.
	mayUpdate := p.hasPort(e.Backend)

	var wanted id
	if e.Route != nil {
		wanted = idOf(e.Route)
		if live := p.live[wanted]; live == nil && mayCreate || live != nil && mayUpdate {
			p.ensure(ctx, e.Route)
		}
		if !slices.ContainsFunc(known, func(route knownRoute) bool { return route.id == wanted }) {
			known = append(known, knownRoute{id: wanted})
		}
	}

	var facts []routeFact
	for _, route := range known {
		if fact, exists := p.inspect(ctx, e, route, route.id == wanted, mayUpdate); exists {
			facts = append(facts, fact)
		}
	}
	p.routes[e] = slices.DeleteFunc(slices.Clone(facts), func(fact routeFact) bool {
		return p.clock.obsolete(fact, facts, p.routing.Spec.Stopped) && p.live[fact.id] != nil && p.remove(ctx, fact.id)
	})
}

func (p *pass) hasPort(backend solver.Backend) bool {
	service, ok := p.live[id{kube.Service, backend.Service}].(*corev1.Service)
	return ok && slices.ContainsFunc(service.Spec.Ports, func(port corev1.ServicePort) bool {
		return port.Name == backend.PortName && port.Port == backend.Port
	})
}

// inspect reads a route's verdict, after bringing an old route in line with the spec.
func (p *pass) inspect(ctx context.Context, e *render.Endpoint, route knownRoute, wanted, mayUpdate bool) (_ routeFact, exists bool) {
	fact := routeFact{knownRoute: route, wanted: wanted, origin: route.was.Origin}
	if live := p.live[route.id]; live != nil && fact.origin == "" {
		fact.origin = render.Origin(p.config, platform.Wrap(live).Host())
	}
	if live := p.live[route.id]; live != nil && !wanted && mayUpdate {
		p.update(ctx, live, func(live client.Object) client.Object {
			return p.rendering.Keep(p.config, e, live, render.HostOf(fact.origin))
		})
	}
	if wanted && (p.faults[route.id] == nil && mayUpdate || route.was.Origin == "") {
		fact.origin = e.Origin
	}

	// Before a doubt costs an endpoint its URL, ask the API server itself.
	if route.was.State == v1alpha1.RouteSilent && p.live[route.id] != nil && p.clock.silenceOver(route.was) && p.read(ctx, route.id) != nil {
		p.client.Contact.Restart()
		p.clock.contactSince = p.clock.now
	}
	if live := p.live[route.id]; live != nil {
		fact.verdict = platform.Judge(p.config, platform.Wrap(live))
		return fact, true
	}
	f := p.faults[route.id]
	fact.unread = f != nil && !f.foreign && !p.absent[route.id] && route.was.State != ""
	return fact, fact.unread
}
