package render

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/child"
	"github.com/workspace-routing/workspace-routing/pkg/solver"
)

// maxGuardFaults keeps the work linear when every endpoint depends on every guard.
const maxGuardFaults = 3

// Dependencies is the state of what routes depend on: the Services and the guards.
type Dependencies struct {
	seen child.Seen
	// ports has the name of each port of our Services.
	ports map[v1alpha1.ServicePort][]string
	// faultyGuards has the gravest first.
	faultyGuards []child.ID
	// lax is a guard that may be letting in someone whom the spec keeps out.
	lax *child.ID
}

// Dependencies takes stock of the Services and guards.
func (r *Rendering) Dependencies(seen child.Seen) Dependencies {
	b := Dependencies{seen: seen, ports: map[v1alpha1.ServicePort][]string{}}
	for _, c := range seen {
		if service, ok := c.Object.(*corev1.Service); ok {
			for _, port := range service.Spec.Ports {
				key := v1alpha1.ServicePort{Name: service.Name, Port: port.Port}
				b.ports[key] = append(b.ports[key], port.Name)
			}
		}
	}
	for _, guard := range r.Objects {
		id := child.IDOf(guard)
		if seen[id].Fault != nil {
			b.faultyGuards = append(b.faultyGuards, id)
		}
		if b.lax == nil && r.isLax(seen[id], guard) {
			b.lax = &id
		}
	}
	slices.SortStableFunc(b.faultyGuards, func(x, y child.ID) int { return cmp.Compare(gravity(seen[y]), gravity(seen[x])) })
	b.faultyGuards = b.faultyGuards[:min(len(b.faultyGuards), maxGuardFaults)]
	return b
}

func gravity(c child.Child) int {
	switch {
	case c.Presence == child.Foreign:
		return 3
	case !c.Fault.IsTransient():
		return 2
	case c.Presence == child.Absent:
		return 1
	}
	return 0
}

// Serves reports whether one of our Services has a port.
func (b Dependencies) Serves(port v1alpha1.ServicePort) bool { return len(b.ports[port]) > 0 }

// Has reports whether a backend exists.
func (b Dependencies) Has(backend solver.Backend) bool {
	return slices.Contains(b.ports[v1alpha1.ServicePort{Name: backend.Service, Port: backend.Port}], backend.PortName)
}

// Faulty lists the children with a fault among those that an endpoint depends on.
func (b Dependencies) Faulty(e *Endpoint) []child.ID {
	if e.Backend.Service == "" {
		return nil
	}
	var ids []child.ID
	if service := child.Service(e.Backend.Service); b.seen[service].Fault != nil {
		ids = append(ids, service)
	}
	if e.Protected {
		ids = append(ids, b.faultyGuards...)
	}
	return ids
}

// ClosedBy returns the guard for whose sake an endpoint must have no route, or nil.
func (b Dependencies) ClosedBy(e *Endpoint) *child.ID {
	if !e.Protected {
		return nil
	}
	return b.lax
}

// Allow returns the action that is safe for a route, given what it depends on.
func (b Dependencies) Allow(route RouteWant) Action {
	e, mayCreate := route.Endpoint, true
	if b.ClosedBy(e) != nil {
		return Delete
	}
	for _, id := range b.Faulty(e) {
		presence := b.seen[id].Presence
		if presence == child.Foreign {
			return Delete
		}
		// An open route may go ahead of its Service, if we know that no stranger has that name.
		mayCreate = mayCreate && !e.Protected && presence != child.Unknown
	}
	exists := b.seen[route.ID].Presence == child.Ours
	switch {
	case exists && !b.Has(e.Backend):
		// A route that works is not pointed at a port that does not exist yet.
		return Keep
	case !exists && !mayCreate:
		return Keep
	}
	return route.Action
}
