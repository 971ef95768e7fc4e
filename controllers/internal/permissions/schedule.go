package permissions

import (
	"cmp"
	"time"
)

const (
	// lossDelay is how long a right has to stay missing before a status says so. Helm narrows a ClusterRole a moment before it
	// creates the RoleBindings, a binding may be deleted only to be replaced, and an API server that has just started refuses
	// everything for a moment. None of that must cost anyone a login.
	lossDelay = 10 * time.Second
	// authorizerLag is how long the API server may go on refusing what a new RoleBinding grants.
	authorizerLag = 2 * time.Second

	minPoll, maxPoll = time.Second, time.Minute
)

// lostSince returns when a loss was first seen, given the result of the check before. It is zero if nothing is lost.
func lostSince(before time.Time, isLost bool, now time.Time) time.Time {
	if !isLost {
		return time.Time{}
	}
	return cmp.Or(before, now)
}

// findings is what a check of one namespace has found.
type findings struct {
	grants *Grants
	// expectsWrites means that the namespace has a binding to the tenant role, or that the controller may write everywhere.
	expectsWrites bool
	// hasWaitingRouting means that a routing in the namespace lacks a right.
	hasWaitingRouting bool
	// lostAt is when a right was first found missing, or zero. triggeredAt is when a check was last asked for.
	lostAt, triggeredAt time.Time
}

// decide says whether passes may act on the grants yet, and when to check again. Zero means that only an event leads to a check.
func (f findings) decide(now time.Time) (publish bool, recheckAfter time.Duration) {
	sinceTrigger := now.Sub(f.triggeredAt)
	switch {
	case now.Sub(f.lostAt) < lossDelay:
		return false, minPoll
	case f.expectsWrites && !f.grants.Writes && sinceTrigger < authorizerLag:
		return false, minPoll
	case f.expectsWrites != f.grants.Writes:
		// Either the authorizer has yet to notice that a binding has gone, or the rights do not follow from the bindings, and no
		// event will announce a change. The interval doubles, which suits both.
		return true, min(max(sinceTrigger, minPoll), maxPoll)
	case f.hasWaitingRouting:
		return true, maxPoll
	}
	return true, 0
}
