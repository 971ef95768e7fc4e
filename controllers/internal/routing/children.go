package routing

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
	"github.com/workspace-routing/workspace-routing/internal/model/render"
)

var errGone = errors.New("it has just been deleted or replaced")

// read asks the API server about a child, and files the answer under live, absent or faults.
func (p *pass) read(ctx context.Context, child id) error {
	object := child.kind.New()
	err := p.client.Get(ctx, client.ObjectKey{Namespace: p.routing.Namespace, Name: child.name}, object)
	if client.IgnoreNotFound(err) != nil {
		p.fail(child, "read", err)
		return err
	}
	delete(p.live, child)
	delete(p.absent, child)
	switch {
	case err != nil:
		p.absent[child] = true
	case metav1.IsControlledBy(object, p.routing):
		p.live[child] = object
	default:
		p.taken(child, object)
	}
	return nil
}

// ensure creates or updates a child. It never touches an object that is not this routing's.
func (p *pass) ensure(ctx context.Context, desired client.Object) {
	child := idOf(desired)
	// A new child needs no read first. One that we made before may only be missing from the cache.
	seenBefore := p.routing.Status.ObservedGeneration == p.routing.Generation && kube.RouteKind(child.kind.Kind) == nil
	if p.live[child] == nil && seenBefore {
		_ = p.read(ctx, child)
	}
	if p.faults[child] != nil || p.live[child] == nil && !p.create(ctx, desired) {
		return
	}
	p.update(ctx, p.live[child], func(live client.Object) client.Object { return render.Merge(live, desired) })
}

// create reports whether the child turned out to exist already and be ours.
func (p *pass) create(ctx context.Context, desired client.Object) (existed bool) {
	child, object := idOf(desired), desired.DeepCopyObject().(client.Object)
	object.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(p.routing, kube.WorkspaceRouting.GroupVersionKind)})
	render.FillSecrets(object)
	err := p.client.Create(ctx, object)
	if err == nil {
		p.wrote(object)
		return false
	}
	// Any error may hide that the object is there: admission comes first, and an answer can be lost.
	if apierrors.IsAlreadyExists(err) || !p.absent[child] {
		delete(p.absent, child)
		_ = p.read(ctx, child)
	}
	if f := p.faults[child]; p.live[child] == nil && (f == nil || !f.foreign) {
		p.fail(child, "create", err)
	}
	return p.live[child] != nil
}

// update patches a child to what change makes of it, if that differs.
func (p *pass) update(ctx context.Context, live client.Object, change func(live client.Object) client.Object) {
	child := idOf(live)
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		changed := change(live)
		render.FillSecrets(changed)
		if equality.Semantic.DeepEqual(live, changed) {
			return nil
		}
		// A merge patch replaces lists whole, and keeps the fields that our types do not know.
		err := p.client.Patch(ctx, changed, client.MergeFromWithOptions(live, client.MergeFromWithOptimisticLock{}))
		if err == nil {
			p.wrote(changed)
		}
		if !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
			return err
		}
		if err := p.read(ctx, child); err != nil {
			return err
		}
		if live = p.live[child]; live == nil {
			return errGone
		}
		return err
	})
	if err != nil && p.faults[child] == nil {
		p.fail(child, "update", err)
		p.faults[child].ordinary = p.faults[child].ordinary || errors.Is(err, errGone)
	}
}

func (p *pass) wrote(object client.Object) {
	child := idOf(object)
	p.live[child] = object
	delete(p.absent, child)
	p.writes = append(p.writes, write{child, object.GetUID(), object.GetResourceVersion()})
	p.routeWritten = p.routeWritten || kube.RouteKind(child.kind.Kind) != nil
	if p.repairing {
		p.metrics.repairs.WithLabelValues(child.kind.Kind).Inc()
	}
}

// remove deletes a child, and reports whether it is gone or going.
func (p *pass) remove(ctx context.Context, child id) bool {
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		live := p.live[child]
		if live == nil || live.GetDeletionTimestamp() != nil {
			return nil
		}
		if err := p.confirm(ctx); err != nil {
			return err
		}
		err := p.client.Delete(ctx, live, client.Preconditions{UID: new(live.GetUID()), ResourceVersion: new(live.GetResourceVersion())})
		if apierrors.IsConflict(err) {
			return errors.Join(p.read(ctx, child), err)
		}
		if err = client.IgnoreNotFound(err); err == nil {
			p.writes = append(p.writes, write{id: child, uid: live.GetUID()})
		}
		return err
	})
	if err != nil {
		if !p.stale {
			p.fail(child, "delete", err)
		}
		return false
	}
	delete(p.live, child)
	delete(p.faults, child)
	return true
}

// confirm checks, before a pass's first deletion, that the routing in the cache is the live one.
func (p *pass) confirm(ctx context.Context) error {
	if !p.confirmed && !p.stale {
		var live v1alpha1.WorkspaceRouting
		if err := p.client.Get(ctx, client.ObjectKeyFromObject(p.routing), &live); client.IgnoreNotFound(err) != nil {
			return err
		}
		p.confirmed = live.ResourceVersion == p.routing.ResourceVersion
		p.stale = !p.confirmed
	}
	if p.stale {
		return errStale
	}
	return nil
}
