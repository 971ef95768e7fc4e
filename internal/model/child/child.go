// Package child is what a pass knows about the objects that a routing owns or needs.
package child

import (
	"cmp"
	"slices"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
	"github.com/workspace-routing/workspace-routing/pkg/solver"
)

// ID names a child within its namespace.
type ID struct {
	Kind *kinds.Kind
	Name string
}

// IDOf names an object.
func IDOf(object solver.Object) ID { return ID{kinds.Of(object), object.GetName()} }

// Service names a Service.
func Service(name string) ID { return ID{kinds.Service, name} }

func (i ID) String() string { return i.Kind.Kind + " " + i.Name }

// Compare orders by kind, then by name.
func (i ID) Compare(other ID) int {
	return cmp.Or(cmp.Compare(i.Kind.Kind, other.Kind.Kind), cmp.Compare(i.Name, other.Name))
}

// Presence says who has a child's name.
type Presence int

const (
	// Unknown means that the cache lacks the child, and the API server has not told us.
	Unknown Presence = iota
	// Absent means that the API server has said that the name is free.
	Absent
	// Ours means that the routing controls the object, or is about to take it back.
	Ours
	// Foreign means that someone else's object has the name.
	Foreign
)

// Child is the one record of a child. The zero value is Unknown.
type Child struct {
	Presence Presence
	// Object is set exactly when the child is Ours.
	Object solver.Object
	Fault  *Fault
	// Contention describes what keeps undoing our writes to an object that is otherwise in order.
	Contention string
}

// IsMissing reports whether we know that the routing does not have the child.
func (c Child) IsMissing() bool { return c.Presence == Absent || c.Presence == Foreign }

// Fault is why a child is not as it should be.
type Fault struct {
	// Reason is that of a condition.
	Reason  string
	Message string
	// Benign faults are part of a cluster's ordinary life, and not worth a log line.
	Benign bool
	// Persistent faults have stood too long, or are too firm, to wait for while access is at stake.
	Persistent bool
}

// IsTransient reports whether the fault can go away with nobody's help.
func (f *Fault) IsTransient() bool {
	return f.Reason == v1alpha1.ReasonWriteFailed || f.Reason == v1alpha1.ReasonContested
}

// Seen holds the records of one routing's children.
type Seen map[ID]Child

// IDs lists the records in a fixed order.
func (s Seen) IDs() []ID { return s.where(func(Child) bool { return true }) }

// Faulty lists the records with a fault, in a fixed order.
func (s Seen) Faulty() []ID { return s.where(func(c Child) bool { return c.Fault != nil }) }

// Contested lists the records with a contest, in a fixed order.
func (s Seen) Contested() []ID { return s.where(func(c Child) bool { return c.Contention != "" }) }

// HasServicesOrRoutes reports whether there may be a Service or a route, which the end of a stop has to close.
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
