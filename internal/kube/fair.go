package kube

import (
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// Limits bound the number of reconcile passes that a controller runs at once.
type Limits struct {
	// MaxQuick limits the passes that have run for less than SlowAfter. It is also the limit for all passes of one namespace.
	MaxQuick int
	// SlowAfter is how long a pass counts against MaxQuick. A slower pass keeps running, and another may start beside it.
	SlowAfter time.Duration
	// MaxTotal limits quick and slow passes together.
	MaxTotal int
	// MaxLarge is each namespace's separate limit for the objects that IsLarge selects. Every request for such an object
	// keeps the API server busy, which delays all other namespaces. Both fields are optional.
	MaxLarge int
	IsLarge  func(client.ObjectKey) bool
}

// OneAtATime is for a controller whose passes must not overlap.
var OneAtATime = Limits{MaxQuick: 1, SlowAfter: time.Hour, MaxTotal: 1}

// quotaKey identifies a quota. Each namespace has one for its ordinary objects and one for its large objects.
type quotaKey struct {
	namespace string
	large     bool
}

type pass struct {
	quotaKey
	slowTimer *time.Timer
}

// fairQueue keeps one namespace from delaying the others, without slowing that namespace down while it is the only busy one.
type fairQueue struct {
	priorityqueue.PriorityQueue[reconcile.Request]
	limits Limits
	// quick is a semaphore. It holds a token for each quick pass, and for each worker that is waiting for a request.
	quick    chan struct{}
	shutDown chan struct{}
	stop     func()

	mu      sync.Mutex
	running map[reconcile.Request]pass
	quotas  map[quotaKey]*quota
}

// quota counts the running passes of one namespace, and holds back the requests that exceed its limit.
type quota struct {
	running, limit int
	// parked has the requests that were dequeued while the quota was used up, and fifos has their order for each
	// priority. An item of fifos is stale, and is skipped, unless parked has that request with the same priority.
	parked map[reconcile.Request]Priority
	fifos  [Finishing + 1][]reconcile.Request
}

func newFairQueue(inner priorityqueue.PriorityQueue[reconcile.Request], limits Limits) *fairQueue {
	q := &fairQueue{
		PriorityQueue: inner, limits: limits, quick: make(chan struct{}, limits.MaxQuick), shutDown: make(chan struct{}),
		running: map[reconcile.Request]pass{}, quotas: map[quotaKey]*quota{},
	}
	q.stop = sync.OnceFunc(func() { close(q.shutDown) })
	return q
}

func (q *fairQueue) GetWithPriority() (request reconcile.Request, priority int, shutDown bool) {
	select {
	case q.quick <- struct{}{}:
	case <-q.shutDown:
		return request, 0, true
	}
	for {
		if request, priority, shutDown = q.PriorityQueue.GetWithPriority(); shutDown || q.admit(request, Priority(priority)) {
			return request, priority, shutDown
		}
	}
}

// admit reports whether a pass may start for the request. If its quota is used up, admit parks the request instead.
func (q *fairQueue) admit(request reconcile.Request, priority Priority) bool {
	key, limit := quotaKey{namespace: request.Namespace}, q.limits.MaxQuick
	if q.limits.IsLarge != nil && q.limits.IsLarge(request.NamespacedName) {
		key.large, limit = true, q.limits.MaxLarge
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.quotas[key] == nil {
		q.quotas[key] = &quota{limit: limit, parked: map[reconcile.Request]Priority{}}
	}
	// The namespace's other quota may have unparked this request before the object changed size. That quota must not lose its turn.
	q.advance(quotaKey{key.namespace, !key.large})
	quota := q.quotas[key]
	if quota.running >= quota.limit {
		quota.park(request, priority)
		q.PriorityQueue.Done(request)
		return false
	}
	quota.running++
	delete(quota.parked, request)
	q.running[request] = pass{key, time.AfterFunc(q.limits.SlowAfter, func() { <-q.quick })}
	// An unparked request can merge with an equal one in the queue. Without this, the namespace would lose that turn for good.
	q.unpark(quota)
	return true
}

func (q *fairQueue) Done(request reconcile.Request) {
	q.mu.Lock()
	defer q.mu.Unlock()
	p := q.running[request]
	if p.slowTimer.Stop() {
		<-q.quick
	}
	delete(q.running, request)
	q.PriorityQueue.Done(request)
	q.quotas[p.quotaKey].running--
	q.advance(p.quotaKey)
}

// advance unparks a quota's next request, or deletes the quota if it is idle.
func (q *fairQueue) advance(key quotaKey) {
	if quota := q.quotas[key]; quota != nil && quota.running == 0 && len(quota.parked) == 0 {
		delete(q.quotas, key)
	} else if quota != nil {
		q.unpark(quota)
	}
}

func (q *fairQueue) ShutDown() {
	q.stop()
	q.PriorityQueue.ShutDown()
}

func (q *quota) park(request reconcile.Request, priority Priority) {
	if previous, parked := q.parked[request]; !parked || previous < priority {
		q.parked[request], q.fifos[priority] = priority, append(q.fifos[priority], request)
	}
}

// unpark returns the most urgent parked request to the queue, if the quota has room for another pass.
func (q *fairQueue) unpark(quota *quota) {
	for priority := Finishing; priority >= Background && quota.running < quota.limit; priority-- {
		for fifo := &quota.fifos[priority]; len(*fifo) > 0; {
			request := (*fifo)[0]
			*fifo = (*fifo)[1:]
			if current, parked := quota.parked[request]; parked && current == priority {
				delete(quota.parked, request)
				q.AddWithOpts(priorityqueue.AddOpts{Priority: new(int(priority))}, request)
				return
			}
		}
	}
}
