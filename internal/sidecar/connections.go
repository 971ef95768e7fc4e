package sidecar

import (
	"context"
	"fmt"
	"sync"
	"time"
)

// errAccessEnded wraps context.Canceled, so that it is not logged as a failure of the app.
var errAccessEnded = fmt.Errorf("access has been taken away or has expired, or the login is too old: %w", context.Canceled)

// connections tracks the requests, WebSockets and tunnels that are being forwarded, to close them when their access ends.
type connections struct {
	policies *policyStore
	sessions *sessions

	mu   sync.Mutex
	open map[*requestScope]context.CancelCauseFunc
}

// Track registers a request until done is called. The returned context holds the scope, and is canceled when access ends.
func (c *connections) Track(ctx context.Context, scope *requestScope) (_ context.Context, done func()) {
	ctx, cancel := context.WithCancelCause(context.WithValue(ctx, scopeKey{}, scope))
	c.mu.Lock()
	defer c.mu.Unlock()
	c.open[scope] = cancel
	return ctx, func() {
		cancel(nil)
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.open, scope)
	}
}

// Enforce closes the connections that are no longer allowed. Each remaining connection counts as activity in its session.
func (c *connections) Enforce() {
	c.mu.Lock()
	defer c.mu.Unlock()
	current, now := c.policies.Current(), time.Now()
	for scope, cancel := range c.open {
		if current != nil && c.isAllowed(scope, &current.policy, now) {
			c.sessions.Touch(scope.session, &current.policy, now)
		} else {
			cancel(errAccessEnded)
		}
	}
}

func (c *connections) isAllowed(scope *requestScope, policy *policy, now time.Time) bool {
	who, valid := c.sessions.Check(scope.session, policy, now)
	_, admitted := policy.AdmitsUntil(who.Identity, scope.hostHash, now)
	if scope.linkPath != "" {
		admitted = policy.hasPathLink(scope, now)
	}
	// The login service signs tokens, so a new key for the routing does not affect them.
	hasCurrentKey := scope.byToken || scope.keyRevision == policy.keyRevision
	return valid && (admitted || scope.byRoutingKey) && hasCurrentKey && policy.Endpoints[scope.hostHash].Port == scope.app.Port
}
