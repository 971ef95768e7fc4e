package injector

import (
	"context"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/workspace-routing/workspace-routing/internal/kube"
)

// job brings one object up to date, and says when to look again, if ever.
type job func(context.Context, client.ObjectKey) (again time.Duration, err error)

// work runs a job for each key that is added, one at a time, until ctx ends. Every replica does: the jobs need no leader.
func (i *injector) work(ctx context.Context, activity string, do job) (add func(client.ObjectKey)) {
	queue := workqueue.NewTypedRateLimitingQueue(kube.Backoff())
	context.AfterFunc(ctx, queue.ShutDown)
	go func() {
		for request, over := queue.Get(); !over; request, over = queue.Get() {
			again, err := do(ctx, request.NamespacedName)
			if ctx.Err() == nil && !apierrors.IsConflict(err) {
				i.client.Health.Report(logr.FromContextOrDiscard(ctx), activity+" "+request.String(), err)
			}
			if err != nil {
				queue.AddRateLimited(request)
			} else if queue.Forget(request); again > 0 {
				queue.AddAfter(request, again)
			}
			queue.Done(request)
		}
	}()
	return func(key client.ObjectKey) { queue.Add(reconcile.Request{NamespacedName: key}) }
}
