package child

import (
	"maps"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/model/times"
)

const (
	// freeRepairs is how many repairs in quick succession are made before the controller starts to back off.
	freeRepairs = 8
	// quietPeriod is how long a child has to stay correct, after its back-off has ended, for its repairs to be forgotten.
	quietPeriod = 20 * time.Second

	firstBackoff = time.Second
	maxBackoff   = 5 * time.Minute
)

// Contention slows down the writes to children that another writer keeps reverting. The zero value is ready for use. The caller
// resets it when the spec or the config changes, so that such a change is written at once.
type Contention struct{ byChild map[ID]repairHistory }

type repairHistory struct {
	repairs int
	// next is the earliest time for the next write.
	next    time.Time
	backoff time.Duration
	// cause describes the change that was last made by the other writer.
	cause string
}

// Repaired records a write that only restored what we had written before.
func (c *Contention) Repaired(id ID, cause string, now time.Time) { c.record(id, cause, now, 1) }

// Overridden records a write that the API server accepted but stored differently, as it does behind a mutating webhook. An
// immediate retry cannot help, so the back-off starts at once.
func (c *Contention) Overridden(id ID, cause string, now time.Time) {
	c.record(id, cause, now, freeRepairs)
}

func (c *Contention) record(id ID, cause string, now time.Time, weight int) {
	if c.byChild == nil {
		c.byChild = map[ID]repairHistory{}
	}
	h := c.byChild[id]
	if h.repairs += weight; h.repairs >= freeRepairs {
		h.backoff = min(max(2*h.backoff, firstBackoff), maxBackoff)
	}
	h.cause, h.next = cause, now.Add(h.backoff)
	c.byChild[id] = h
}

// IsBackingOff reports whether the next write to a child has to wait.
func (c *Contention) IsBackingOff(id ID, now time.Time) bool { return c.byChild[id].next.After(now) }

// Describe returns a message about the contention over a child, or empty if there is none.
func (c *Contention) Describe(id ID) string {
	if h := c.byChild[id]; h.backoff > 0 {
		return "something else keeps " + h.cause + ", so the controller is backing off"
	}
	return ""
}

// Expire forgets the children that have stayed correct for the quiet period.
func (c *Contention) Expire(now time.Time) {
	maps.DeleteFunc(c.byChild, func(_ ID, h repairHistory) bool { return !now.Before(h.next.Add(quietPeriod)) })
}

// Wake returns when the next back-off or quiet period ends, or zero.
func (c *Contention) Wake(now time.Time) (wake time.Time) {
	for _, h := range c.byChild {
		end := h.next
		if !end.After(now) {
			end = end.Add(quietPeriod)
		}
		if h.backoff > 0 {
			wake = times.Earliest(wake, end)
		}
	}
	return wake
}
