package kube

import (
	"context"
	"sync/atomic"
	"time"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"
)

// Priority orders a queue.
type Priority int

// The priorities.
const (
	// Background is for sweeps, timers and retries.
	Background Priority = iota
	// FollowUp is for the next step of background work.
	FollowUp
	// Urgent is for what a person is waiting for.
	Urgent
	// Finishing is for the last step of that, so that a rush is served in order.
	Finishing
)

// Backoff returns the delays between retries of one object, which never pass 30 s.
func Backoff() workqueue.TypedRateLimiter[reconcile.Request] {
	return workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](50*time.Millisecond, 30*time.Second)
}

// Queue feeds a controller from stores. It drops requests until the controller runs, as on a standby.
type Queue struct {
	queue atomic.Pointer[priorityqueue.PriorityQueue[reconcile.Request]]
}

// Add asks for an object to be reconciled.
func (q *Queue) Add(key client.ObjectKey, priority Priority) {
	if queue := q.queue.Load(); queue != nil {
		(*queue).AddWithOpts(priorityqueue.AddOpts{Priority: new(int(priority))}, reconcile.Request{NamespacedName: key})
	}
}

// Register adds a controller for the queue to a manager. When it starts, it calls sweep to catch up.
func (q *Queue) Register(mgr manager.Manager, name string, options controller.Options, limits Limits, sweep func()) error {
	options.RateLimiter, options.MaxConcurrentReconciles, options.SkipNameValidation = Backoff(), limits.MaxTotal, new(true)
	options.NewQueue = func(name string, limiter workqueue.TypedRateLimiter[reconcile.Request]) workqueue.TypedRateLimitingInterface[reconcile.Request] {
		return newFairQueue(priorityqueue.New(name, func(o *priorityqueue.Opts[reconcile.Request]) { o.RateLimiter = limiter }), limits)
	}
	c, err := controller.New(name, mgr, options)
	if err != nil {
		return err
	}
	return c.Watch(source.Func(func(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
		q.queue.Store(new(queue.(priorityqueue.PriorityQueue[reconcile.Request])))
		sweep()
		return nil
	}))
}
