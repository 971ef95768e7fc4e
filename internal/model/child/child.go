// Package child describes what a pass has observed about a routing's children: the objects that the routing owns or needs.
package child

import (
	"cmp"
	"slices"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
	"github.com/workspace-routing/workspace-routing/pkg/solver"
)

// ID identifies a child within its namespace.
type ID struct {
	Kind *kinds.Kind
	Name string
}

// IDOf returns the ID of an object.
func IDOf(object solver.Object) ID { return ID{kinds.Of(object), object.GetName()} }

// Service returns the ID of a Service.
func Service(name string) ID { return ID{kinds.Service, name} }

func (i ID) String() string { return i.Kind.Kind + " " + i.Name }

// Compare orders by kind, then by name.
func (i ID) Compare(other ID) int {
	return cmp.Or(cmp.Compare(i.Kind.Kind, other.Kind.Kind), cmp.Compare(i.Name, other.Name))
}

// Presence says whether an object with the child's name exists, and who owns it.
type Presence int

const (
	// Unknown means that the child is not in the cache and has not been read from the API server.
	Unknown Presence = iota
	// Absent means that the API server has confirmed that no such object exists.
	Absent
	// Ours means that the routing controls the object, or is about to adopt it.
	Ours
	// Foreign means that an object with the name exists and does not belong to the routing.
	Foreign
)

// Child is the observed state of one child. The zero value is Unknown.
type Child struct {
	Presence Presence
	// Object is set exactly when the child is Ours.
	Object solver.Object
	Fault  *Fault
	// Contention is set while another writer keeps reverting our changes to the object, and describes those changes.
	Contention string
}

// IsMissing reports whether we know that the routing does not have the child.
func (c Child) IsMissing() bool { return c.Presence == Absent || c.Presence == Foreign }

// Fault is an error that keeps one child from its desired state.
type Fault struct {
	// Reason is the reason for the routing's condition.
	Reason  string
	Message string
	// Benign marks an expected fault, such as a conflict, which is not logged.
	Benign bool
	// Persistent marks a fault that has lasted long or that a retry cannot fix. If it keeps access from being revoked, the
	// protected routes are closed.
	Persistent bool
}

// IsTransient reports whether the fault can clear without a change to the spec or to another object.
func (f *Fault) IsTransient() bool {
	return f.Reason == v1alpha1.ReasonWriteFailed || f.Reason == v1alpha1.ReasonContested
}

// Seen holds the observed children of one routing.
type Seen map[ID]Child

// IDs lists all children, sorted.
func (s Seen) IDs() []ID { return s.where(func(Child) bool { return true }) }

// Faulty lists the children that have a fault, sorted.
func (s Seen) Faulty() []ID { return s.where(func(c Child) bool { return c.Fault != nil }) }

// Contested lists the children that are under contention, sorted.
func (s Seen) Contested() []ID { return s.where(func(c Child) bool { return c.Contention != "" }) }

// HasServicesOrRoutes reports whether a Service or route may exist, which a stop deletes after its grace period.
func (s Seen) HasServicesOrRoutes() bool {
	for id, c := range s {
		if id.Kind.Role != kinds.AsAccessControl && !c.IsMissing() {
			return true
		}
	}
	return false
}

func (s Seen) where(matches func(Child) bool) (ids []ID) {
	for id, c := range s {
		if matches(c) {
			ids = append(ids, id)
		}
	}
	slices.SortFunc(ids, ID.Compare)
	return ids
}
