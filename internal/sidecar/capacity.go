package sidecar

import (
	"context"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

const (
	// All guests together get a third of the capacity, and each guest gets a sixth.
	guestsDivisor, guestDivisor = 3, 6
	// capacityWait lets a burst of requests, such as those for a page's modules, pass in turn instead of being refused.
	capacityWait = 2 * time.Second
)

// capacity limits the memory that forwarded requests, WebSockets and tunnels hold. A guest is any caller whom the
// policy's People do not include.
type capacity struct {
	total, guests *quota
	guestBytes    int64
	wait          time.Duration
	// requests counts the reservations that are not for an upgraded connection. Only those are likely to end soon.
	requests atomic.Int64
	logLimit *rate.Limiter

	mu      sync.Mutex
	byGuest map[guestKey]*quota
}

// guestKey identifies a guest. All holders of one link are one guest.
type guestKey struct{ user, link string }

type quota struct {
	*semaphore.Weighted
	// name is for the log, and refusal is for the caller.
	name, refusal string
	// holders counts the reservations that use a guest's quota or wait for it.
	holders int
}

func newCapacity(bytes int64) *capacity {
	return &capacity{
		total: &quota{Weighted: semaphore.NewWeighted(bytes), name: "workspace",
			refusal: "This workspace has as many requests and connections open as fit in memory. Close some of its tabs or programs, " +
				"or ask an admin to raise the memory limit of its container " + access.Container + "."},
		guests: &quota{Weighted: semaphore.NewWeighted(bytes / guestsDivisor), name: "all guests",
			refusal: "This workspace's guests have as many requests and connections open as they may have together. Try again later, or tell its owner."},
		guestBytes: bytes / guestDivisor, wait: capacityWait, logLimit: rate.NewLimiter(rate.Every(10*time.Second), 3), byGuest: map[guestKey]*quota{},
	}
}

// reservation is the part of the capacity that one request or connection holds.
type reservation struct {
	capacity     *capacity
	guest        *guestKey
	quotas       []*quota
	bytes        int64
	isConnection bool
}

// reserve takes bytes for a guest, or for one of the workspace's own people if guest is nil. If they do not fit, it
// returns the quota that is full.
func (c *capacity) reserve(ctx context.Context, guest *guestKey, bytes int64) (_ *reservation, full *quota) {
	quotas := []*quota{c.total}
	if guest != nil {
		// The narrowest quota comes first, so that a guest's excess never queues in front of other people.
		quotas = []*quota{c.enter(*guest), c.guests, c.total}
		bytes = max(bytes, minGuestCost)
	}
	r := &reservation{capacity: c, guest: guest, bytes: bytes}
	var patience context.Context
	for _, q := range quotas {
		if !q.TryAcquire(bytes) {
			if patience == nil {
				var cancel context.CancelFunc
				patience, cancel = context.WithTimeout(ctx, c.wait)
				defer cancel()
			}
			if c.requests.Load() == 0 || q.Acquire(patience, bytes) != nil {
				r.giveBack()
				return nil, q
			}
		}
		r.quotas = quotas[:len(r.quotas)+1]
	}
	c.requests.Add(1)
	return r, nil
}

func (c *capacity) enter(guest guestKey) *quota {
	c.mu.Lock()
	defer c.mu.Unlock()
	q := c.byGuest[guest]
	if q == nil {
		q = &quota{Weighted: semaphore.NewWeighted(c.guestBytes), name: "one guest",
			refusal: "You have as many requests and connections open to this workspace as one guest or one link may have. Close some of its tabs or programs."}
		c.byGuest[guest] = q
	}
	q.holders++
	return q
}

func (c *capacity) leave(guest guestKey) {
	c.mu.Lock()
	defer c.mu.Unlock()
	q := c.byGuest[guest]
	if q.holders--; q.holders == 0 {
		delete(c.byGuest, guest)
	}
}

func (r *reservation) isGuest() bool { return r.guest != nil }

// keepForConnection shrinks a handshake's reservation to what its connection needs.
func (r *reservation) keepForConnection(bytes int64) {
	if r.isGuest() {
		bytes = max(bytes, minGuestCost)
	}
	for _, q := range r.quotas {
		q.Release(r.bytes - bytes)
	}
	r.bytes, r.isConnection = bytes, true
	r.capacity.requests.Add(-1)
}

// release returns the bytes before it lowers the count of requests. In the other order, a request could be refused that was about to fit.
func (r *reservation) release() {
	r.giveBack()
	if !r.isConnection {
		r.capacity.requests.Add(-1)
	}
}

func (r *reservation) giveBack() {
	for _, q := range r.quotas {
		q.Release(r.bytes)
	}
	if r.isGuest() {
		r.capacity.leave(*r.guest)
	}
}

// reserve returns nil after it has refused a request that does not fit.
func (s *Sidecar) reserve(w http.ResponseWriter, r *http.Request, scope *requestScope) *reservation {
	var guest *guestKey
	if current := s.policies.Current(); current == nil || !current.policy.People.Include(scope.Identity) {
		guest = &guestKey{access.LowerASCII(scope.User), scope.Link}
	}
	cost := costOf(r, scope.app, guest != nil)
	if scope.getsScript() {
		cost += scriptCost
	}
	reserved, full := s.upstream.capacity.reserve(r.Context(), guest, cost)
	if full == nil {
		return reserved
	}
	if s.upstream.capacity.logLimit.Allow() {
		s.log.Info("Too many connections", "user", scope.User, "origin", scope.origin, "limit", full.name)
	}
	w.Header().Set("Retry-After", "5")
	s.refuse(w, r, web.Page{
		Status: http.StatusTooManyRequests, Title: "Too many connections", Text: full.refusal,
		Actions: tryAgain(scope.origin + access.SafePath(r.URL.RequestURI())),
	})
	return nil
}
