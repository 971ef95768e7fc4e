package routing

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/model/child"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
	"github.com/workspace-routing/workspace-routing/internal/model/lifecycle"
	"github.com/workspace-routing/workspace-routing/internal/model/render"
	"github.com/workspace-routing/workspace-routing/internal/model/status"
)

// Reconcile makes one pass over a routing. It returns no error, because it logs and paces its own retries.
func (r *Controller) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	key := request.NamespacedName
	last := r.memos.get(key)
	if r.routings.Get(key) != nil && r.cacheLags(last) {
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

	next, wake := r.pass(ctx, render.Render(solver, routing, cfg), last)
	r.memos.set(key, next)
	if next.retrying {
		wake = lifecycle.Earliest(wake, time.Now().Add(r.backoff.When(request)))
	} else {
		r.backoff.Forget(request)
	}
	if wake.IsZero() {
		return reconcile.Result{}, nil
	}
	return reconcile.Result{RequeueAfter: max(time.Until(wake), time.Millisecond), Priority: new(int(kube.Background))}, nil
}

// pass observes, acts, and writes the status if it has changed.
func (r *Controller) pass(ctx context.Context, rendering *render.Rendering, last memo) (next memo, wake time.Time) {
	routing, set := rendering.Routing, r.children.SetOf(rendering.Routing)
	timers := r.observe(ctx, rendering, set)
	stop := timers.Stop(routing.Spec.Stopped, routing.Status.StoppedAt)
	observed, wake := act(ctx, rendering, set, stop, timers)

	current := inputs{routing.UID, routing.Generation, rendering.Config}
	if last.converged == current {
		// Spec and config are as they were, so each write has undone drift.
		r.metrics.repaired(set.Writes)
	}
	next = memo{writes: set.Writes, retrying: set.Stale || len(set.Seen.Faulty()) > 0}
	err := faultsToLog(set.Seen)

	computed := status.Compute(rendering, observed, timers.Now)
	// A route's next step starts from the stored status, so its timer counts only once that is current.
	switch hold := status.HoldUntil(&routing.Status, &computed); {
	case set.Stale:
		wake = time.Time{}
	case equality.Semantic.DeepEqual(&routing.Status, &computed):
	case hold.After(timers.Now):
		wake = hold
	default:
		// The write's own event must find out whether we are retrying.
		r.memos.set(client.ObjectKeyFromObject(routing), next)
		if statusErr := r.writeStatus(ctx, routing, computed, set.Writes); statusErr != nil {
			next.retrying, wake, err = true, time.Time{}, cmp.Or(kube.IgnoreRoutine(statusErr), err)
		} else {
			next.writes = append(next.writes, kube.Replaced(routing))
		}
	}

	if err != nil && ctx.Err() == nil {
		if next.logged = err.Error(); next.logged != last.logged {
			logr.FromContextOrDiscard(ctx).Error(err, "Will retry")
		}
	}
	if next.writtenAt = time.Now(); !next.retrying {
		next.converged = current
	}
	return next, lifecycle.Earliest(wake, stop.Wake)
}

// faultsToLog joins the faults that an operator may want to see. The others are the user's.
func faultsToLog(seen child.Seen) error {
	var errs []error
	for _, id := range seen.Faulty() {
		if fault := seen[id].Fault; fault.MayPass() && !fault.Routine {
			errs = append(errs, errors.New(fault.Message))
		}
	}
	return errors.Join(errs...)
}

func (r *Controller) writeStatus(ctx context.Context, routing *v1alpha1.WorkspaceRouting, next v1alpha1.WorkspaceRoutingStatus, writes []kube.Write) error {
	updated := *routing
	updated.Status = next
	if err := r.client.UpdateStatus(ctx, &updated); err != nil {
		return err
	}
	routeWritten := slices.ContainsFunc(writes, func(w kube.Write) bool { return w.Kind.Role == kinds.AsRoute && !w.IsDeletion() })
	if condition := status.Worsened(&routing.Status, &next, routeWritten); condition != nil {
		kube.Warn(r.recorder, routing, condition.Reason, condition.Message)
	}
	if next.Phase == v1alpha1.PhaseReady {
		r.metrics.becameReady(routing)
	}
	return nil
}
