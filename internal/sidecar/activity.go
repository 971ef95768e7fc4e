package sidecar

import (
	"strings"
	"sync"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
)

// activity records the last use of the pod and the pod's own hold. Its times have readings of the monotonic clock, so setting
// the node's clock changes none of the durations that it reports.
type activity struct {
	mu      sync.Mutex
	lastUse access.Use
	// usedAt is when the sidecar started, until there is a use.
	usedAt time.Time
	// The hold was set at heldAt, for heldFor. heldAt is zero if there has been none.
	heldAt       time.Time
	heldFor      time.Duration
	hasEndedHold bool
}

// Record notes a use that is happening now.
func (a *activity) Record(use access.Use) {
	now := time.Now()
	a.mu.Lock()
	defer a.mu.Unlock()
	a.lastUse, a.usedAt = use, now
}

// Hold extends the pod's hold to a duration from now, or ends it if that is 0. It counts as use, and returns what remains of the hold.
func (a *activity) Hold(length time.Duration, sleep *access.Sleep) time.Duration {
	now := time.Now()
	a.mu.Lock()
	defer a.mu.Unlock()
	a.lastUse, a.usedAt = access.Use{Kind: access.UseHold}, now
	a.hasEndedHold = a.hasEndedHold || length == 0
	if length == 0 || length > a.remainingHold(sleep, now) {
		a.heldAt, a.heldFor = now, length
	}
	return a.remainingHold(sleep, now)
}

// remainingHold applies the current cap, which may be lower than when the hold was set. It must be called with mu held.
func (a *activity) remainingHold(sleep *access.Sleep, now time.Time) time.Duration {
	length := a.heldFor
	if sleep != nil {
		length = min(length, maxHold(sleep))
	}
	return max(length-now.Sub(a.heldAt), 0)
}

func maxHold(sleep *access.Sleep) time.Duration {
	return time.Duration(sleep.MaxHoldSeconds) * time.Second
}

// Usage returns the report for the controller. sleep is nil if the workspace does not sleep.
func (a *activity) Usage(sleep *access.Sleep) access.Usage {
	a.mu.Lock()
	defer a.mu.Unlock()
	now := time.Now()
	usage := access.Usage{IdleFor: now.Sub(a.usedAt), LastUse: a.lastUse, HasEndedHold: a.hasEndedHold}
	if user := usage.LastUse.User; len(user) > access.MaxUseUser {
		usage.LastUse.User = strings.ToValidUTF8(user[:access.MaxUseUser], "")
	}
	if !a.heldAt.IsZero() {
		usage.HeldFor = a.remainingHold(sleep, now)
		usage.OwnHold = new(usage.HeldFor)
	}
	if sleep != nil && sleep.HeldUntil != 0 {
		usage.HeldFor = max(usage.HeldFor, time.Unix(sleep.HeldUntil, 0).Sub(now))
	}
	return usage
}
