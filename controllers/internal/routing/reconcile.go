package routing

import (
	"context"
	"errors"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/model/render"
)

// errStale means that the cache is behind on the routing. A newer version is on its way.
var errStale = errors.New("the routing has changed")

// Reconcile makes one pass over a routing. It returns no error, because it logs and paces its own retries.
func (r *Controller) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	key := request.NamespacedName
	last := r.memos.get(key)
	if r.cacheLags(key.Namespace, last) && r.routings.Get(key) != nil {
		return reconcile.Result{RequeueAfter: 250 * time.Millisecond}, nil
	}
	routing, cfg := r.routings.Get(key), r.settings.Config()
	// Children go by garbage collection, so a routing that is missing from the cache loses nothing.
	if routing == nil || routing.DeletionTimestamp != nil {
		r.memos.forget(key)
		r.backoff.Forget(request)
		return reconcile.Result{}, nil
	}
	solver := r.solvers.Find(render.ClassOf(routing, cfg))
	if solver == nil {
		return reconcile.Result{}, nil
	}

	current := inputs{routing.UID, routing.Generation, cfg}
	p := r.newPass(routing, cfg, render.Render(solver, routing, cfg))
	p.repairing = last.converged == current
	p.converge(ctx)

	next := memo{retrying: len(p.faults) > 0 || p.stale}
	r.memos.set(key, next)
	err := p.passingError()
	if !p.stale {
		switch statusErr := p.writeStatus(ctx); {
		case apierrors.IsConflict(statusErr) || apierrors.IsNotFound(statusErr):
			next.retrying = true
		case statusErr != nil:
			next.retrying, err = true, statusErr
		}
	}
	if err != nil && ctx.Err() == nil {
		if next.logged = err.Error(); next.logged != last.logged {
			logr.FromContextOrDiscard(ctx).Error(err, "Will retry")
		}
	}
	next.writes, next.writtenAt = p.writes, time.Now()

	if next.retrying {
		p.clock.wakeAt(time.Now().Add(r.backoff.When(request)))
	} else {
		r.backoff.Forget(request)
		next.converged = current
	}
	r.memos.set(key, next)
	if p.clock.wake.IsZero() {
		return reconcile.Result{}, nil
	}
	return reconcile.Result{RequeueAfter: max(time.Until(p.clock.wake), time.Millisecond), Priority: new(int(kube.Background))}, nil
}

func (p *pass) writeStatus(ctx context.Context) error {
	before, status := &p.routing.Status, p.status()
	if equality.Semantic.DeepEqual(before, &status) {
		return nil
	}
	if until := holdUntil(before, &status); until.After(p.clock.now) {
		p.clock.wakeAt(until)
		return nil
	}
	updated := *p.routing
	updated.Status = status
	if err := p.client.UpdateStatus(ctx, updated); err != nil {
		return err
	}
	p.writes = append(p.writes, write{idOf(p.routing), p.routing.UID, p.routing.ResourceVersion})

	if condition := worsened(before, &status, p.routeWritten); condition != nil {
		kube.Warn(p.recorder, p.routing, condition.Reason, condition.Message)
	}
	if status.Phase == v1alpha1.PhaseReady {
		p.metrics.becameReady(p.routing)
	}
	return nil
}
