package kube

import (
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// Limits say how many passes a controller runs at once.
type Limits struct {
	// Quick is the number in the ordinary course of things, and also the most that one namespace gets.
	Quick int
	// Slow is how long a pass counts as quick. After that it runs on beside them.
	Slow time.Duration
	// All includes the slow ones.
	All int
}

// fairQueue keeps one namespace from holding up the others, without slowing it down while it is alone.
type fairQueue struct {
	priorityqueue.PriorityQueue[reconcile.Request]
	limits Limits
	// quick has a token for each quick pass, and for each worker that waits to start one.
	quick    chan struct{}
	shutDown chan struct{}
	stop     func()

	mu         sync.Mutex
	running    map[reconcile.Request]*time.Timer
	namespaces map[string]*share
}

// share is one namespace's part of the work.
type share struct {
	running int
	// parked are the requests that came up while it was at its limit. The lines, one for each priority,
	// may still have a request that has moved on.
	parked map[reconcile.Request]Priority
	lines  [Finishing + 1][]reconcile.Request
}

func newFairQueue(inner priorityqueue.PriorityQueue[reconcile.Request], limits Limits) *fairQueue {
	q := &fairQueue{
		PriorityQueue: inner, limits: limits, quick: make(chan struct{}, limits.Quick), shutDown: make(chan struct{}),
		running: map[reconcile.Request]*time.Timer{}, namespaces: map[string]*share{},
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
	q.mu.Lock()
	defer q.mu.Unlock()
	s := q.namespaces[request.Namespace]
	if s == nil {
		s = &share{}
		q.namespaces[request.Namespace] = s
	}
	if s.running >= q.limits.Quick {
		s.park(request, priority)
		q.PriorityQueue.Done(request)
		return false
	}
	s.running++
	delete(s.parked, request)
	q.running[request] = time.AfterFunc(q.limits.Slow, func() { <-q.quick })
	// A request that we hand back can merge with one in the queue, which would cost the namespace a turn for good.
	q.unpark(s)
	return true
}

func (q *fairQueue) Done(request reconcile.Request) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.running[request].Stop() {
		<-q.quick
	}
	delete(q.running, request)
	q.PriorityQueue.Done(request)
	s := q.namespaces[request.Namespace]
	if s.running--; s.running == 0 && len(s.parked) == 0 {
		delete(q.namespaces, request.Namespace)
	}
	q.unpark(s)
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

// unpark hands the most urgent request back to the queue, if the namespace has room.
func (q *fairQueue) unpark(s *share) {
	for priority := Finishing; priority >= Background && s.running < q.limits.Quick; priority-- {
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
