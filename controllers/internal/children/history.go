package children

import (
	"maps"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/model/child"
	"github.com/workspace-routing/workspace-routing/internal/model/times"
)

// persistentAfter is how long a fault may last before it counts as persistent. Revoking access may take two minutes in all, and
// the kubelet needs up to 90 s of those to deliver a Secret.
const persistentAfter = 30 * time.Second

// History remembers the failed and reverted writes of earlier passes over a routing. It only paces requests, so it need not
// survive a restart. The zero value is ready for use.
type History struct {
	contention child.Contention
	breaker    child.CircuitBreaker
	// failingSince records since when each child has had a fault without a break.
	failingSince map[child.ID]time.Time
	// repeated means that the last pass had the same spec, shares and config.
	repeated bool
}

// Begin starts a pass.
func (h *History) Begin(repeated bool, now time.Time) {
	if h.repeated = repeated; !repeated {
		h.contention = child.Contention{}
	}
	h.contention.Expire(now)
	h.breaker.NextPass()
}

// End finishes a pass. It returns when a back-off ends or a fault becomes persistent, or zero.
func (h *History) End(seen child.Seen, now time.Time) (wake time.Time) {
	maps.DeleteFunc(h.failingSince, func(id child.ID, _ time.Time) bool { return seen[id].Fault == nil })
	wake = h.contention.Wake(now)
	for _, since := range h.failingSince {
		if persistent := since.Add(persistentAfter); persistent.After(now) {
			wake = times.Earliest(wake, persistent)
		}
	}
	return wake
}

// hasLasted records that a child has a fault, and reports whether it has had one for persistentAfter.
func (h *History) hasLasted(id child.ID, now time.Time) bool {
	if h.failingSince == nil {
		h.failingSince = map[child.ID]time.Time{}
	}
	if h.failingSince[id].IsZero() {
		h.failingSince[id] = now
	}
	return now.Sub(h.failingSince[id]) >= persistentAfter
}
