package kube

import (
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// Limits say how many passes a controller runs at once.
type Limits struct {
	// MaxQuick is the number in the ordinary course of things, and also the most that one namespace gets.
	MaxQuick int
	// SlowAfter is how long a pass counts as quick. After that it runs on beside them.
	SlowAfter time.Duration
	// MaxTotal includes the slow ones.
	MaxTotal int
	// MaxLarge is the most that one namespace gets, besides, for objects that IsLarge picks. Each of
	// their requests keeps the API server busy, and everyone waits for that. Both are optional.
	MaxLarge int
	IsLarge  func(client.ObjectKey) bool
}

// tenant is what has a share.
type tenant struct {
	namespace string
	large     bool
}

type pass struct {
	tenant
	slow *time.Timer
}

// fairQueue keeps one namespace from holding up the others, without slowing it down while it is alone.
type fairQueue struct {
	priorityqueue.PriorityQueue[reconcile.Request]
	limits Limits
	// quick has a token for each quick pass, and for each worker that waits to start one.
	quick    chan struct{}
	shutDown chan struct{}
	stop     func()

	mu      sync.Mutex
	running map[reconcile.Request]pass
	shares  map[tenant]*share
}

// share is one tenant's part of the work.
type share struct {
	running, limit int
	// parked are the requests that came up while it was at its limit. The lines, one for each priority,
	// may still have a request that has moved on.
	parked map[reconcile.Request]Priority
	lines  [Finishing + 1][]reconcile.Request
}

func newFairQueue(inner priorityqueue.PriorityQueue[reconcile.Request], limits Limits) *fairQueue {
	q := &fairQueue{
		PriorityQueue: inner, limits: limits, quick: make(chan struct{}, limits.MaxQuick), shutDown: make(chan struct{}),
		running: map[reconcile.Request]pass{}, shares: map[tenant]*share{},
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

// admit starts a pass or parks the request.
func (q *fairQueue) admit(request reconcile.Request, priority Priority) bool {
	t, limit := tenant{namespace: request.Namespace}, q.limits.MaxQuick
	if q.limits.IsLarge != nil && q.limits.IsLarge(request.NamespacedName) {
		t.large, limit = true, q.limits.MaxLarge
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.shares[t] == nil {
		q.shares[t] = &share{limit: limit}
	}
	// A request that we have handed back may have become the other share's. That must not cost this one a turn.
	q.moveOn(tenant{t.namespace, !t.large})
	s := q.shares[t]
	if s.running >= s.limit {
		s.park(request, priority)
		q.PriorityQueue.Done(request)
		return false
	}
	s.running++
	delete(s.parked, request)
	q.running[request] = pass{t, time.AfterFunc(q.limits.SlowAfter, func() { <-q.quick })}
	// A request that we hand back can merge with one in the queue, which would cost the namespace a turn for good.
	q.unpark(s)
	return true
}

func (q *fairQueue) Done(request reconcile.Request) {
	q.mu.Lock()
	defer q.mu.Unlock()
	p := q.running[request]
	if p.slow.Stop() {
		<-q.quick
	}
	delete(q.running, request)
	q.PriorityQueue.Done(request)
	q.shares[p.tenant].running--
	q.moveOn(p.tenant)
}

// moveOn gives a tenant its next turn, or forgets one that wants none.
func (q *fairQueue) moveOn(t tenant) {
	if s := q.shares[t]; s != nil && s.running == 0 && len(s.parked) == 0 {
		delete(q.shares, t)
	} else if s != nil {
		q.unpark(s)
	}
}

func (q *fairQueue) ShutDown() {
	q.stop()
	q.PriorityQueue.ShutDown()
}

func (s *share) park(request reconcile.Request, priority Priority) {
	if was, parked := s.parked[request]; parked && was >= priority {
		return
	}
	if s.parked == nil {
		s.parked = map[reconcile.Request]Priority{}
	}
	s.parked[request], s.lines[priority] = priority, append(s.lines[priority], request)
}

// unpark hands the most urgent request back to the queue, if the share has room.
func (q *fairQueue) unpark(s *share) {
	for priority := Finishing; priority >= Background && s.running < s.limit; priority-- {
		for line := &s.lines[priority]; len(*line) > 0; {
			request := (*line)[0]
			*line = (*line)[1:]
			if is, parked := s.parked[request]; parked && is == priority {
				delete(s.parked, request)
				q.AddWithOpts(priorityqueue.AddOpts{Priority: new(int(priority))}, request)
				return
			}
		}
	}
}
