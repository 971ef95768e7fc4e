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

// job reconciles one object. A requeueAfter of zero means that the job need not run again.
type job func(context.Context, client.ObjectKey) (requeueAfter time.Duration, err error)

// startWorker runs a job for each enqueued key, one at a time, until ctx ends. The jobs need no leader, so every replica runs them.
func (i *injector) startWorker(ctx context.Context, activity string, do job) (enqueue func(client.ObjectKey)) {
	queue := workqueue.NewTypedRateLimitingQueue(kube.Backoff())
	context.AfterFunc(ctx, queue.ShutDown)
	go func() {
		for request, shutDown := queue.Get(); !shutDown; request, shutDown = queue.Get() {
			requeueAfter, err := do(ctx, request.NamespacedName)
			if ctx.Err() == nil && !apierrors.IsConflict(err) {
				i.client.Health.Report(logr.FromContextOrDiscard(ctx), activity+" "+request.String(), err)
			}
			if err != nil {
				queue.AddRateLimited(request)
			} else {
				queue.Forget(request)
				if requeueAfter > 0 {
					queue.AddAfter(request, requeueAfter)
				}
			}
			queue.Done(request)
		}
	}()
	return func(key client.ObjectKey) { queue.Add(reconcile.Request{NamespacedName: key}) }
}
