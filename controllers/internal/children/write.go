package children

import (
	"context"
	"errors"
	"reflect"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/model/child"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
	"github.com/workspace-routing/workspace-routing/internal/model/render"
)

// create creates a child without reading it first, which is safe because a creation cannot overwrite anything.
func (s *Set) create(ctx context.Context, want render.Want) {
	if s.history.contention.IsBackingOff(want.ID, time.Now()) {
		s.Seen[want.ID] = child.Child{Presence: child.Absent}
		s.fail(want.ID, &child.Fault{Reason: v1alpha1.ReasonContested, Message: s.history.contention.Describe(want.ID), Benign: true})
		return
	}
	var existed bool
	s.try("create", want.ID, func() error {
		object := want.Object.DeepCopyObject().(client.Object)
		s.own(object)
		render.FillSecrets(object)
		render.SetPolicyVersion(object, nil, time.Now())
		err := s.cache.client.Create(ctx, object)
		if err == nil {
			s.wrote(want, object, func() string { return "deleting " + want.String() })
			return nil
		}
		// The object may exist whatever the error: admission runs before the check for a duplicate, and a response can be lost.
		if apierrors.IsAlreadyExists(err) || s.Seen[want.ID].Presence == child.Unknown {
			delete(s.Seen, want.ID)
			_ = s.read(ctx, want.ID)
		}
		presence := s.Seen[want.ID].Presence
		if existed = presence == child.Ours; existed || presence == child.Foreign {
			return nil
		}
		return err
	})
	if existed {
		s.update(ctx, want)
	}
}

func (s *Set) own(object client.Object) {
	owner := metav1.NewControllerRef(s.rendering.Routing, kinds.WorkspaceRouting.GroupVersionKind)
	object.SetOwnerReferences(append(object.GetOwnerReferences(), *owner))
	s.rendering.Mark(object)
}

// changed returns a copy of a child in its desired state, or nil if it is in that state. It adopts an orphan even under Keep.
func (s *Set) changed(want render.Want, live client.Object) client.Object {
	var next client.Object
	if want.Action == render.Keep {
		next = live.DeepCopyObject().(client.Object)
	} else {
		next = want.Change(live)
		render.FillSecrets(next)
		render.SetPolicyVersion(next, live, time.Now())
	}
	if !metav1.IsControlledBy(next, s.rendering.Routing) {
		s.own(next)
	}
	// reflect.DeepEqual settles the usual case, and is much quicker than the semantic comparison.
	if reflect.DeepEqual(live, next) || equality.Semantic.DeepEqual(live, next) {
		return nil
	}
	return next
}

func (s *Set) update(ctx context.Context, want render.Want) {
	if s.history.contention.IsBackingOff(want.ID, time.Now()) || s.changed(want, s.Seen[want.ID].Object) == nil {
		return
	}
	s.try("update", want.ID, func() error {
		return retry.RetryOnConflict(retry.DefaultRetry, func() error { return s.patch(ctx, want) })
	})
}

func (s *Set) patch(ctx context.Context, want render.Want) error {
	live := s.Seen[want.ID].Object
	next := s.changed(want, live)
	if next == nil {
		return nil
	}
	if !metav1.IsControlledBy(live, s.rendering.Routing) {
		// The object may have no owner because the routing is being deleted with --cascade=orphan.
		if err := s.confirm(ctx); err != nil {
			return err
		}
	}
	// A merge patch replaces lists whole, and keeps the fields that our types do not know.
	patch, err := client.MergeFromWithOptions(live, client.MergeFromWithOptimisticLock{}).Data(next)
	if err != nil {
		return err
	}
	stored := want.Kind.New()
	stored.SetNamespace(live.GetNamespace())
	stored.SetName(live.GetName())
	if err = s.cache.client.Patch(ctx, stored, client.RawPatch(types.MergePatchType, patch)); err == nil {
		s.wrote(want, stored, func() string { return changing(want.ID, live, next) })
	}
	if !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
		return err
	}
	if err := s.read(ctx, want.ID); err != nil {
		return err
	}
	switch s.Seen[want.ID].Presence {
	case child.Ours:
		return err
	case child.Foreign:
		return nil
	default:
		return errGone
	}
}

// wrote records a write, given the stored object. If the write was a repair, undone describes the other writer's change.
func (s *Set) wrote(want render.Want, stored client.Object, undone func() string) {
	stored.SetManagedFields(nil)
	s.Seen[want.ID] = child.Child{Presence: child.Ours, Object: stored}
	s.Writes = append(s.Writes, kube.Wrote(stored))
	if next := s.changed(want, stored); next != nil {
		s.history.contention.Overridden(want.ID, changing(want.ID, stored, next), time.Now())
	} else if s.history.repeated {
		s.history.contention.Repaired(want.ID, undone(), time.Now())
	}
}

func changing(id child.ID, theirs, ours client.Object) string {
	return "changing " + difference(theirs, ours) + " of " + id.String()
}

// remove deletes a child. One that is already being deleted counts as absent, and one that could not be read keeps its fault.
func (s *Set) remove(ctx context.Context, id child.ID) {
	if s.Seen[id].IsMissing() {
		s.Seen[id] = child.Child{Presence: child.Absent}
	}
	if s.Seen[id].Presence != child.Ours {
		return
	}
	s.try("delete", id, func() error {
		err := retry.RetryOnConflict(retry.DefaultRetry, func() error { return s.delete(ctx, id) })
		if err == nil {
			s.Seen[id] = child.Child{Presence: child.Absent}
		}
		return err
	})
}

func (s *Set) delete(ctx context.Context, id child.ID) error {
	live := s.Seen[id].Object
	if live == nil || live.GetDeletionTimestamp() != nil {
		return nil
	}
	if err := s.confirm(ctx); err != nil {
		return err
	}
	err := s.cache.client.Delete(ctx, live, client.Preconditions{UID: new(live.GetUID()), ResourceVersion: new(live.GetResourceVersion())})
	if apierrors.IsConflict(err) {
		return errors.Join(s.read(ctx, id), err)
	}
	if err = client.IgnoreNotFound(err); err == nil {
		s.Writes = append(s.Writes, kube.Deleted(live))
	}
	return err
}
