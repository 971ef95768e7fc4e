package web

import (
	"container/list"
	"math/bits"
	"sync"
	"time"
)

// budget accounts for the memory of connections and requests that are not admitted, and evicts some when there are too many.
// A cap that refused newcomers would let strangers lock everyone out, and routers hide the addresses that could tell them apart.
//
// Claims wait in queues by their kind and size. The oldest claim of the queue that holds the most memory is evicted first.
// A flood therefore displaces its own requests, and a request that resembles it only has to be admitted before its turn comes.
type budget struct {
	limit int
	grace time.Duration

	mu     sync.Mutex
	queues [2][bits.UintSize]queue
	// used includes evicted, which is the memory of evicted claims whose goroutines have yet to finish.
	used, evicted int
	// released, if someone waits for it, is closed when there may be room.
	released chan struct{}
}

// ordinaryBytes is the most that a connection claims for a request with a header of ordinary size.
const ordinaryBytes = 64 << 10

type queue struct {
	claims list.List
	bytes  int
}

// claimKind says what a claim's holder waits for.
type claimKind int

const (
	// awaitsClient is the kind of an idle connection, and of a request whose header or body may be incomplete.
	awaitsClient claimKind = iota
	// awaitsHandler is the kind of a complete request, such as a login that waits for the identity provider.
	awaitsHandler
)

// claim is the part of a budget that one connection or HTTP/2 stream holds.
type claim struct {
	// evict has to make the holder finish soon and release the claim.
	evict    func()
	hasGrace bool

	// The budget's lock protects these.
	startedAt time.Time
	bytes     int
	queue     *queue
	element   *list.Element
	isEvicted bool
}

// set changes a claim, or releases it if bytes is 0. A claim that changes queues goes to the end of the new one.
func (b *budget) set(c *claim, kind claimKind, bytes int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.move(c, kind, bytes)
}

// setKind is set for a claim whose size stays as it is, and which may have been released.
func (b *budget) setKind(c *claim, kind claimKind) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.move(c, kind, c.bytes)
}

func (b *budget) move(c *claim, kind claimKind, bytes int) {
	growth := bytes - c.bytes
	b.used += growth
	switch q := &b.queues[kind][bits.Len(uint(bytes))]; {
	case c.isEvicted:
		b.evicted += growth
	case q == c.queue:
		q.bytes += growth
	default:
		c.dequeue()
		if bytes > 0 {
			c.queue, c.element = q, q.claims.PushBack(c)
			q.bytes += bytes
		}
	}
	c.bytes = bytes
	// Hundreds may be waiting, so they are not woken while they would only wait again.
	if growth < 0 && b.released != nil && (b.used <= b.limit || c.isEvicted && b.evicted == 0) {
		close(b.released)
		b.released = nil
	}
}

func (c *claim) dequeue() {
	if c.queue != nil {
		c.queue.claims.Remove(c.element)
		c.queue.bytes -= c.bytes
		c.queue, c.element = nil, nil
	}
}

// makeRoom evicts claims until the others hold at most target bytes. It waits for a claim's grace to pass, and for
// evicted claims while they keep the budget over its limit, unless done is closed first.
func (b *budget) makeRoom(target int, done <-chan struct{}) {
	for {
		victims, released, retry := b.evictOver(target)
		for _, victim := range victims {
			victim.evict()
		}
		if released == nil {
			return
		}
		select {
		case <-released:
		case <-retry:
		case <-done:
			return
		}
	}
}

// evictOver marks the claims to evict. If that does not make room yet, it also returns channels that say when to try again.
func (b *budget) evictOver(target int) (victims []*claim, released <-chan struct{}, retry <-chan time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for b.used-b.evicted > target {
		victim := b.largestQueue().claims.Front().Value.(*claim)
		if left := victim.graceLeft(b.grace); left > 0 {
			retry = time.After(left)
			break
		}
		victim.dequeue()
		victim.isEvicted = true
		b.evicted += victim.bytes
		victims = append(victims, victim)
	}
	if retry == nil && b.used <= b.limit {
		return victims, nil, nil
	}
	if b.released == nil {
		b.released = make(chan struct{})
	}
	return victims, b.released, retry
}

// graceLeft is how long a new connection is still safe, so that a burst of ordinary requests does not evict itself.
// A larger claim has less, or a few of them would hold everyone else up.
func (c *claim) graceLeft(grace time.Duration) time.Duration {
	switch {
	case !c.hasGrace:
		return 0
	case c.startedAt.IsZero():
		return grace
	}
	return grace*ordinaryBytes/time.Duration(max(c.bytes, ordinaryBytes)) - time.Since(c.startedAt)
}

// start begins a claim's grace. It is called at the first read, because a busy process may be slow to get that far.
func (b *budget) start(c *claim) {
	b.mu.Lock()
	defer b.mu.Unlock()
	c.startedAt = time.Now()
}

func (b *budget) largestQueue() *queue {
	largest := &b.queues[0][0]
	for kind := range b.queues {
		for size := range b.queues[kind] {
			if q := &b.queues[kind][size]; q.bytes > largest.bytes {
				largest = q
			}
		}
	}
	return largest
}
