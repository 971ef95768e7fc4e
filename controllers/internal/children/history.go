package children

import (
	"maps"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/model/child"
	"github.com/workspace-routing/workspace-routing/internal/model/lifecycle"
)

// lastingAfter leaves the kubelet its 90 s within the two minutes that taking access away may take.
const lastingAfter = 30 * time.Second

// History is what earlier passes over a routing have met with. It only paces requests,
// so nothing that matters is lost with it. The zero value is ready for use.
type History struct {
	fights   child.Contention
	refusals child.CircuitBreaker
	// failingSince has the children that had a fault in the last pass.
	failingSince map[child.ID]time.Time
	// repeated means that the last pass had the same spec and config.
	repeated bool
}

// Begin starts a pass.
func (h *History) Begin(repeated bool, now time.Time) {
	if h.repeated = repeated; !repeated {
		h.fights = child.Contention{}
	}
	h.fights.Expire(now)
	h.refusals.NextPass()
}

// End finishes a pass, and says when the next one is due, if ever.
func (h *History) End(seen child.Seen, now time.Time) (wake time.Time) {
	maps.DeleteFunc(h.failingSince, func(id child.ID, _ time.Time) bool { return seen[id].Fault == nil })
	wake = h.fights.Wake(now)
	for _, since := range h.failingSince {
		if lasting := since.Add(lastingAfter); lasting.After(now) {
			wake = lifecycle.Earliest(wake, lasting)
		}
	}
	return wake
}

// hasLasted notes that a child has a fault, and reports whether it has had one for long.
func (h *History) hasLasted(id child.ID, now time.Time) bool {
	if h.failingSince == nil {
		h.failingSince = map[child.ID]time.Time{}
	}
	if h.failingSince[id].IsZero() {
		h.failingSince[id] = now
	}
	return now.Sub(h.failingSince[id]) >= lastingAfter
}
