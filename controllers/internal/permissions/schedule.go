package permissions

import "time"

const (
	// lossDelay is how long a right has to stay missing before a status says so. Helm narrows a ClusterRole a moment before it
	// creates the RoleBindings, and a binding may be deleted only to be replaced. Neither must cost anyone a login.
	lossDelay = 10 * time.Second

	minPoll, maxPoll = time.Second, time.Minute
)

// findings is what a check of one namespace has found.
type findings struct {
	grants *Grants
	// lostAt is when a right was first found missing, here or in the whole cluster. triggeredAt is when a check was last asked for.
	lostAt, triggeredAt time.Time
	// isExplained means that the cached RoleBindings, or the cluster's grants, agree with what the API server has answered.
	isExplained bool
	// isAwaited means that a routing in the namespace lacks a right.
	isAwaited bool
}

// decide says whether passes may act on the grants yet, and when to check again. Zero means that only an event leads to a check.
func (f findings) decide(now time.Time) (publish bool, recheckAfter time.Duration) {
	switch {
	case !f.grants.isComplete() && now.Sub(f.lostAt) < lossDelay:
		return false, minPoll
	case !f.isExplained:
		// The API server's authorizer lags a little behind a RoleBinding's event. If the difference lasts, the rights come from
		// another role, whose changes no event announces. The interval doubles, which suits both.
		return true, min(max(now.Sub(f.triggeredAt), minPoll), maxPoll)
	case f.isAwaited:
		return true, maxPoll
	}
	return true, 0
}
