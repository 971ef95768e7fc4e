package routing

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
	"github.com/workspace-routing/workspace-routing/internal/model/status"
	"github.com/workspace-routing/workspace-routing/internal/model/times"
)

// Reconcile makes one pass over a routing. It never returns an error, because it logs errors and schedules retries itself.
func (r *Controller) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	key := request.NamespacedName
	defer r.blocks.WorkspaceChanged()
	if delay := r.expectations.Delay(key, r.cacheReflects); delay > 0 {
		return reconcile.Result{RequeueAfter: delay}, nil
	}
	entry, cfg := r.routings.Get(key), r.settings.Config()
	isOurs := entry != nil && r.solvers.Find(cmp.Or(entry.Value.Class, cfg.DefaultClass)) != nil
	grants := r.permissions.In(key.Namespace)
	if isOurs && grants == nil {
		r.permissions.Request(key.Namespace, resyncPriority(entry))
		return reconcile.Result{}, nil
	}
	if !isOurs || entry.Deleting {
		r.states.Delete(key)
		outcome := r.passUnserved(ctx, key, entry, cfg).outcome(false, time.Now())
		logIfNew(ctx, outcome.Err, "")
		return r.requeue(request, outcome, time.Now()), nil
	}

	s := r.states.Get(key)
	result := r.pass(ctx, entry, cfg, grants, &s)
	outcome := result.outcome(s.retrying, time.Now())
	s.retrying, s.lastError = outcome.Retry, logIfNew(ctx, outcome.Err, s.lastError)
	r.states.Set(key, s)
	return r.requeue(request, outcome, time.Now()), nil
}

// requeue schedules the next pass for the outcome's timer or for its retry, whichever is due first.
func (r *Controller) requeue(request reconcile.Request, outcome Outcome, now time.Time) reconcile.Result {
	wake := outcome.Wake
	if outcome.Retry {
		wake = times.Earliest(wake, now.Add(r.backoff.When(request)))
	} else {
		r.backoff.Forget(request)
	}
	if wake.IsZero() {
		return reconcile.Result{}
	}
	return reconcile.Result{RequeueAfter: max(wake.Sub(now), time.Millisecond), Priority: new(int(kube.Background))}
}

// logIfNew logs an error unless its text is the same as last, and returns that text.
func logIfNew(ctx context.Context, err error, last string) string {
	if err == nil || ctx.Err() != nil {
		return ""
	}
	text := status.Truncate(err.Error(), 4096)
	if text != last {
		logr.FromContextOrDiscard(ctx).Error(errors.New(text), "Will retry")
	}
	return text
}

func (r *Controller) cacheReflects(write kube.Write) bool {
	switch write.Kind {
	case kinds.WorkspaceRouting:
		return r.routings.Reflects(write)
	case kinds.WorkspaceShare:
		return r.shares.Reflects(write)
	}
	return r.children.Reflects(write)
}
