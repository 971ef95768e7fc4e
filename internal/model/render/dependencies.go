package render

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/model/child"
	"github.com/workspace-routing/workspace-routing/pkg/solver"
)

// maxAccessFaults limits the faults listed for one endpoint. Every protected endpoint depends on every access-control object, so
// without a limit the work would be quadratic.
const maxAccessFaults = 3

// Dependencies is the state of the objects that routes depend on: the Services and the access-control objects.
type Dependencies struct {
	seen child.Seen
	// ports holds the names of the ports of our Services.
	ports map[v1alpha1.ServicePort][]string
	// faultyAccess lists the access-control objects that have a fault, the most severe first.
	faultyAccess []child.ID
	// outdated is an access-control object that may still admit someone whom the spec excludes.
	outdated *child.ID
}

// Dependencies returns the state of the Services and access-control objects among the observed children.
func (r *Rendering) Dependencies(seen child.Seen) Dependencies {
	d := Dependencies{seen: seen, ports: map[v1alpha1.ServicePort][]string{}}
	for _, c := range seen {
		if service, ok := c.Object.(*corev1.Service); ok {
			for _, port := range service.Spec.Ports {
				key := v1alpha1.ServicePort{Name: service.Name, Port: port.Port}
				d.ports[key] = append(d.ports[key], port.Name)
			}
		}
	}
	for _, object := range r.Objects {
		id := child.IDOf(object)
		if seen[id].Fault != nil {
			d.faultyAccess = append(d.faultyAccess, id)
		}
		if d.outdated == nil && r.mayAdmitTooMany(seen[id], object) {
			d.outdated = &id
		}
	}
	slices.SortStableFunc(d.faultyAccess, func(x, y child.ID) int { return cmp.Compare(severity(seen[y]), severity(seen[x])) })
	d.faultyAccess = d.faultyAccess[:min(len(d.faultyAccess), maxAccessFaults)]
	return d
}

func severity(c child.Child) int {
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
func (d Dependencies) Serves(port v1alpha1.ServicePort) bool { return len(d.ports[port]) > 0 }

// HasBackendPort reports whether the Service port of a backend exists.
func (d Dependencies) HasBackendPort(backend solver.Backend) bool {
	return slices.Contains(d.ports[v1alpha1.ServicePort{Name: backend.Service, Port: backend.Port}], backend.PortName)
}

// Faulty lists the children with a fault among those that an endpoint depends on.
func (d Dependencies) Faulty(e *Endpoint) []child.ID {
	if e.Backend.Service == "" {
		return nil
	}
	var ids []child.ID
	if service := child.Service(e.Backend.Service); d.seen[service].Fault != nil {
		ids = append(ids, service)
	}
	if e.Protected {
		ids = append(ids, d.faultyAccess...)
	}
	return ids
}

// ClosedBy returns the outdated access-control object because of which an endpoint must have no route, or nil.
func (d Dependencies) ClosedBy(e *Endpoint) *child.ID {
	if !e.Protected {
		return nil
	}
	return d.outdated
}

// SafeAction returns a route's action, changed to Keep or Delete if its Service or access-control objects are not ready.
func (d Dependencies) SafeAction(route RouteWant) Action {
	e, mayCreate := route.Endpoint, true
	if d.ClosedBy(e) != nil {
		return Delete
	}
	for _, id := range d.Faulty(e) {
		presence := d.seen[id].Presence
		if presence == child.Foreign {
			return Delete
		}
		// A route with no login may be created before its Service, once we know that nobody else owns a Service of that name.
		mayCreate = mayCreate && !e.Protected && presence != child.Unknown
	}
	exists := d.seen[route.ID].Presence == child.Ours
	switch {
	case exists && !d.HasBackendPort(e.Backend):
		// A route that works is not pointed at a port that does not exist yet.
		return Keep
	case !exists && !mayCreate:
		return Keep
	}
	return route.Action
}

// mayAdmitTooMany reports whether an access-control object cannot be updated, and may still admit someone whom the spec excludes.
func (r *Rendering) mayAdmitTooMany(c child.Child, planned solver.Object) bool {
	if stuck := c.Contention != "" || (c.Fault != nil && c.Fault.Persistent); !stuck {
		return false
	}
	switch planned := planned.(type) {
	case *corev1.Secret:
		// If the Secret is missing, a running pod keeps using its old copy.
		live, known := c.Object.(*corev1.Secret)
		return !known || r.secretRevokes(live, planned)
	case *rbacv1.RoleBinding:
		live, known := c.Object.(*rbacv1.RoleBinding)
		return !known || !sets.New(planned.Subjects...).HasAll(live.Subjects...)
	}
	return false
}

// secretRevokes reports whether the planned Secret takes access away. Any change outside the policy is assumed to.
func (r *Rendering) secretRevokes(live, planned *corev1.Secret) bool {
	for key, was := range live.Data {
		next, kept := planned.Data[key]
		if kept && (next == nil || bytes.Equal(was, next)) {
			continue
		}
		var stored access.Policy
		isPolicy := key == access.PolicyFile && planned == r.PolicySecret() && r.policy != nil
		if !isPolicy || json.Unmarshal(was, &stored) != nil || !r.policy.Covers(&stored, time.Now()) {
			return true
		}
	}
	return false
}
