package kube

import (
	"context"
	"sync"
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

// Priority orders the requests in a queue. Higher values go first.
type Priority int

const (
	// Background is for resyncs, timers and retries.
	Background Priority = iota
	// FollowUp is for the next step of background work.
	FollowUp
	// Urgent is for work that a person is waiting for.
	Urgent
	// Finishing is for the last step of urgent work, so that in a burst the earliest routings become Ready first.
	Finishing
)

// Backoff returns the rate limiter for retries of one object. Its delays never exceed 30 s.
func Backoff() workqueue.TypedRateLimiter[reconcile.Request] {
	return workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](50*time.Millisecond, 30*time.Second)
}

// Queue lets stores enqueue requests for a controller. It drops them while the controller is not running, as on a standby replica.
type Queue struct {
	queue atomic.Pointer[priorityqueue.PriorityQueue[reconcile.Request]]
}

// Add asks for an object to be reconciled.
func (q *Queue) Add(key client.ObjectKey, priority Priority) {
	if queue := q.queue.Load(); queue != nil {
		(*queue).AddWithOpts(priorityqueue.AddOpts{Priority: new(int(priority))}, reconcile.Request{NamespacedName: key})
	}
}

// AddAfter asks for an object to be reconciled after a delay. Requests that arrive meanwhile share that pass.
func (q *Queue) AddAfter(key client.ObjectKey, delay time.Duration) {
	if queue := q.queue.Load(); queue != nil {
		(*queue).AddAfter(reconcile.Request{NamespacedName: key}, delay)
	}
}

// Register adds a controller for the queue to a manager. The controller calls enqueueAll at its start, to replace dropped requests.
func (q *Queue) Register(mgr manager.Manager, name string, options controller.Options, limits Limits, enqueueAll func()) error {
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
		enqueueAll()
		return nil
	}))
}

// PerObject holds what a controller remembers about each object between passes. The zero value is ready for use.
// The queue runs one pass for an object at a time, so a pass can safely read a value, change it and store it again.
type PerObject[V any] struct{ values sync.Map }

// Get returns an object's value, or the zero value.
func (p *PerObject[V]) Get(key client.ObjectKey) V {
	stored, _ := p.values.Load(key)
	value, _ := stored.(V)
	return value
}

// Set stores an object's value.
func (p *PerObject[V]) Set(key client.ObjectKey, value V) { p.values.Store(key, value) }

// Delete forgets an object.
func (p *PerObject[V]) Delete(key client.ObjectKey) { p.values.Delete(key) }
