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
	"github.com/workspace-routing/workspace-routing/internal/model/lifecycle"
	"github.com/workspace-routing/workspace-routing/internal/model/status"
)

// Reconcile makes one pass over a routing. It returns no error, because it logs and paces its own retries.
func (r *Controller) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	key := request.NamespacedName
	if wait := r.echoes.Delay(key, r.shows); wait > 0 {
		return reconcile.Result{RequeueAfter: wait}, nil
	}
	entry, cfg := r.routings.Get(key), r.settings.Config()
	// Children go by garbage collection, so a routing that is missing from the cache loses nothing.
	if entry == nil || entry.Deleting || r.solvers.Find(cmp.Or(entry.Value.Class, cfg.DefaultClass)) == nil {
		r.memos.forget(key)
		var strays settled
		if entry == nil {
			strays = r.settleStrays(ctx, key, cfg)
		} else {
			strays = r.settleForeign(ctx, key, cfg)
		}
		logOnce(ctx, strays.err, "")
		return r.next(request, strays.wake, strays.err != nil), nil
	}

	m := r.memos.get(key)
	if m.trouble == nil {
		m.trouble = &trouble{}
	}
	wake, err := r.pass(ctx, entry, cfg, &m)
	m.trouble.logged = logOnce(ctx, err, m.trouble.logged)
	if m.trouble.isOver() {
		m.trouble = nil
	}
	r.memos.set(key, m)
	return r.next(request, wake, m.retrying), nil
}

// next asks for another pass, if one is due at some time.
func (r *Controller) next(request reconcile.Request, wake time.Time, retrying bool) reconcile.Result {
	if retrying {
		wake = lifecycle.Earliest(wake, time.Now().Add(r.backoff.When(request)))
	} else {
		r.backoff.Forget(request)
	}
	if wake.IsZero() {
		return reconcile.Result{}
	}
	return reconcile.Result{RequeueAfter: max(time.Until(wake), time.Millisecond), Priority: new(int(kube.Background))}
}

func (r *Controller) shows(write kube.Write) bool {
	switch write.Kind {
	case kinds.WorkspaceRouting:
		return r.routings.Reflects(write)
	case kinds.WorkspaceShare:
		return r.shares.Reflects(write)
	}
	return r.children.Reflects(write)
}

// logOnce returns the text of the error, which it logs unless that was the last one.
func logOnce(ctx context.Context, err error, last string) string {
	if err == nil || ctx.Err() != nil {
		return ""
	}
	text := status.Truncate(err.Error(), 4096)
	if text != last {
		logr.FromContextOrDiscard(ctx).Error(errors.New(text), "Will retry")
	}
	return text
}
