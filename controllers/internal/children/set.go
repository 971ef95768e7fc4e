// Package children is the only code that reads or writes the children of routings.
package children

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/model/child"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
	"github.com/workspace-routing/workspace-routing/internal/model/render"
)

var (
	errGone  = errors.New("it has just been deleted or replaced")
	errStale = errors.New("the routing has changed")
)

// Set is the children of one routing, for one pass. An error on one is kept as its fault and stops nothing else.
type Set struct {
	// Seen has a record of each child. Only the set changes it.
	Seen child.Seen
	// Writes are the changes made so far.
	Writes []kube.Write
	// Stale means that the routing has changed under us. A newer version is on its way.
	Stale bool

	cache     *Cache
	routing   *v1alpha1.WorkspaceRouting
	confirmed bool
}

// Lookup asks the API server about a child, unless we know or have already failed to.
func (s *Set) Lookup(ctx context.Context, id child.ID) {
	if s.Seen[id] == (child.Child{}) {
		_ = s.Refresh(ctx, id)
	}
}

// Refresh asks the API server about a child.
func (s *Set) Refresh(ctx context.Context, id child.ID) error {
	object := id.Kind.New()
	switch err := s.cache.client.Get(ctx, s.key(id), object); {
	case apierrors.IsNotFound(err):
		s.Seen[id] = child.Child{Presence: child.Absent}
	case err != nil:
		s.fail(id, "read", err)
		return err
	case metav1.IsControlledBy(object, s.routing):
		s.Seen[id] = child.Child{Presence: child.Ours, Object: object}
	default:
		s.Seen[id] = child.Child{Presence: child.Foreign, Fault: nameTaken(id, object, s.cache.holderOf(object))}
	}
	return nil
}

func (s *Set) key(id child.ID) client.ObjectKey {
	return client.ObjectKey{Namespace: s.routing.Namespace, Name: id.Name}
}

// Apply carries out a decision. It never touches an object that is not this routing's.
func (s *Set) Apply(ctx context.Context, want render.Want) {
	switch c := s.Seen[want.ID]; {
	case want.Action == render.Delete:
		s.remove(ctx, want.ID)
	case want.Action == render.Keep || c.Fault != nil:
	case c.Presence == child.Ours:
		s.update(ctx, want)
	case want.Action == render.Ensure:
		s.create(ctx, want)
	}
}

// create needs no read first: it cannot overwrite anything.
func (s *Set) create(ctx context.Context, want render.Want) {
	object := want.Object.DeepCopyObject().(client.Object)
	object.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(s.routing, kinds.WorkspaceRouting.GroupVersionKind)})
	render.FillSecrets(object)
	err := s.cache.client.Create(ctx, object)
	if err == nil {
		s.wrote(want.ID, object)
		return
	}
	// Any error may hide that the object is there: admission comes first, and an answer can be lost.
	if apierrors.IsAlreadyExists(err) || s.Seen[want.ID].Presence == child.Unknown {
		delete(s.Seen, want.ID)
		s.Lookup(ctx, want.ID)
	}
	switch s.Seen[want.ID].Presence {
	case child.Ours:
		s.update(ctx, want)
	case child.Absent, child.Unknown:
		s.fail(want.ID, "create", err)
	case child.Foreign:
	}
}

func (s *Set) update(ctx context.Context, want render.Want) {
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		live := s.Seen[want.ID].Object
		changed := want.Change(live)
		render.FillSecrets(changed)
		if equality.Semantic.DeepEqual(live, changed) {
			return nil
		}
		// A merge patch replaces lists whole, and keeps the fields that our types do not know.
		err := s.cache.client.Patch(ctx, changed, client.MergeFromWithOptions(live, client.MergeFromWithOptimisticLock{}))
		if err == nil {
			s.wrote(want.ID, changed)
		}
		if !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
			return err
		}
		if err := s.Refresh(ctx, want.ID); err != nil {
			return err
		}
		if s.Seen[want.ID].Presence != child.Ours {
			return errGone
		}
		return err
	})
	if err != nil && s.Seen[want.ID].Fault == nil {
		s.fail(want.ID, "update", err)
	}
}

func (s *Set) wrote(id child.ID, object client.Object) {
	s.Seen[id] = child.Child{Presence: child.Ours, Object: object}
	s.Writes = append(s.Writes, kube.Wrote(object))
}

// remove counts a child that is going as gone. One that we could not read keeps its fault.
func (s *Set) remove(ctx context.Context, id child.ID) {
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		live := s.Seen[id].Object
		if live == nil || live.GetDeletionTimestamp() != nil {
			return nil
		}
		if err := s.confirm(ctx); err != nil {
			return err
		}
		err := s.cache.client.Delete(ctx, live, client.Preconditions{UID: new(live.GetUID()), ResourceVersion: new(live.GetResourceVersion())})
		if apierrors.IsConflict(err) {
			return errors.Join(s.Refresh(ctx, id), err)
		}
		if err = client.IgnoreNotFound(err); err == nil {
			s.Writes = append(s.Writes, kube.Deleted(live))
		}
		return err
	})
	switch {
	case errors.Is(err, errStale):
	case err != nil:
		s.fail(id, "delete", err)
	case s.Seen[id].Presence != child.Unknown:
		s.Seen[id] = child.Child{Presence: child.Absent}
	}
}

// confirm checks, before a pass's first deletion, that the routing in the cache is the live one.
func (s *Set) confirm(ctx context.Context) error {
	if !s.confirmed && !s.Stale {
		var live v1alpha1.WorkspaceRouting
		if err := s.cache.client.Get(ctx, client.ObjectKeyFromObject(s.routing), &live); client.IgnoreNotFound(err) != nil {
			return err
		}
		s.confirmed = live.ResourceVersion == s.routing.ResourceVersion
		s.Stale = !s.confirmed
	}
	if s.Stale {
		return errStale
	}
	return nil
}

func (s *Set) fail(id child.ID, verb string, err error) {
	c := s.Seen[id]
	c.Fault = requestFailed(id, verb, err)
	s.Seen[id] = c
}
