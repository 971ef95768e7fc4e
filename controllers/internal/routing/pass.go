package routing

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/model/render"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

// id names a child within its namespace.
type id struct {
	kind *kube.Kind
	name string
}

func idOf(object client.Object) id { return id{kube.KindOf(object), object.GetName()} }

func (i id) String() string { return i.kind.Kind + " " + i.name }

func sortedIDs[V any](m map[id]V) []id {
	return slices.SortedFunc(maps.Keys(m), func(a, b id) int {
		return cmp.Or(cmp.Compare(a.kind.Kind, b.kind.Kind), cmp.Compare(a.name, b.name))
	})
}

// pass is one look at one routing. An error on one child is kept as a fault and stops nothing else.
type pass struct {
	*Controller
	routing   *v1alpha1.WorkspaceRouting
	config    *config.Config
	rendering *render.Rendering
	clock     clock
	// repairing means that spec and config are as they were, so any write undoes drift.
	repairing bool

	// live holds the routing's own children, as last seen.
	live map[id]client.Object
	// absent holds the names that a live read has found free.
	absent map[id]bool
	faults map[id]*fault
	routes map[*render.Endpoint][]routeFact
	writes []write

	routeWritten bool
	confirmed    bool
	// stale means that the routing has changed under us.
	stale bool
}

func (r *Controller) newPass(routing *v1alpha1.WorkspaceRouting, cfg *config.Config, rendering *render.Rendering) *pass {
	p := &pass{
		Controller: r, routing: routing, config: cfg, rendering: rendering,
		clock: clock{now: time.Now(), contactSince: r.client.Contact.Since(), config: cfg},
		live:  map[id]client.Object{}, absent: map[id]bool{}, faults: map[id]*fault{}, routes: map[*render.Endpoint][]routeFact{},
	}
	p.clock.routerAlive, p.clock.routerSince = r.pulse.read()
	for _, kind := range r.watchedKinds() {
		for _, child := range r.children[kind].Find(string(routing.UID)) {
			// An object in another namespace can name our UID too.
			if child.GetNamespace() == routing.Namespace {
				p.live[id{kind, child.GetName()}] = child
			}
		}
	}
	return p
}

// converge closes before it opens, and writes what a route depends on before the route.
func (p *pass) converge(ctx context.Context) {
	stopped := p.routing.Spec.Stopped
	tearDown := stopped && p.clock.graceOver(p.stoppedAt().Time)

	routes := p.sortRoutes(ctx, tearDown)
	wanted := map[id]bool{}
	for _, object := range p.rendering.Objects {
		wanted[idOf(object)] = true
		if p.rendering.Problem == "" || p.live[idOf(object)] != nil {
			p.ensure(ctx, object)
		}
	}
	for _, service := range p.rendering.Services {
		if stopped && (tearDown || isDiscoverable(service)) {
			continue
		}
		wanted[idOf(service)] = true
		if !stopped || p.live[idOf(service)] != nil {
			p.ensure(ctx, service)
		}
	}
	for _, e := range p.rendering.Endpoints {
		p.convergeRoutes(ctx, e, routes[e])
	}

	p.prune(ctx, wanted, tearDown)
}

// prune deletes the children, other than routes, that are not wanted.
func (p *pass) prune(ctx context.Context, wanted map[id]bool, tearDown bool) {
	// A Service that has lost its label is not in the cache, but the status remembers it.
	for _, endpoints := range p.routing.Status.ExposedEndpoints {
		for i := range endpoints {
			name, _ := render.ServiceOf(endpoints[i].InternalURL)
			if child := (id{kube.Service, name}); name != "" && !wanted[child] && p.live[child] == nil && !p.absent[child] && p.read(ctx, child) == nil {
				// If it is someone else's by now, that is no fault.
				delete(p.faults, child)
			}
		}
	}
	stopped := p.routing.Spec.Stopped
	for _, child := range sortedIDs(p.live) {
		service, isService := p.live[child].(*corev1.Service)
		switch {
		case wanted[child] || kube.RouteKind(child.kind.Kind) != nil:
		case p.rendering.Problem == "" || isService && stopped && (tearDown || isDiscoverable(service)):
			p.remove(ctx, child)
		case !isService:
			// With no plan, whatever protects the pod stays.
		case p.rendering.Narrow(service) == nil:
			p.remove(ctx, child)
		default:
			p.update(ctx, service, func(live client.Object) client.Object {
				return cmp.Or(p.rendering.Narrow(live.(*corev1.Service)), live.(*corev1.Service))
			})
		}
	}
}

func isDiscoverable(service *corev1.Service) bool {
	return service.Annotations[v1alpha1.AnnotationEndpointName] != ""
}

// dependencies are the children without which an endpoint's route must not open.
func (p *pass) dependencies(e *render.Endpoint) []id {
	if e.Backend.Service == "" {
		return nil
	}
	ids := []id{{kube.Service, e.Backend.Service}}
	if e.Protected {
		for _, object := range p.rendering.Objects {
			ids = append(ids, idOf(object))
		}
	}
	return ids
}
