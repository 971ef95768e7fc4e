package child

import (
	"maps"
	"time"
)

const (
	// freeRepairs is how often a child is put right in quick succession before we take it for a fight.
	freeRepairs = 8
	// calm is how long a child has to stay right, past any hold, for its repairs to be forgotten.
	calm = 20 * time.Second

	firstHold = time.Second
	maxHold   = 5 * time.Minute
)

// Contention paces the writes to children that something else keeps undoing. The zero value is ready for use.
// It is for one spec and config: a change of either is written at once.
type Contention struct{ byChild map[ID]fight }

type fight struct {
	repairs int
	// next is when we may write again.
	next time.Time
	hold time.Duration
	// cause says what was undone last.
	cause string
}

// Repaired notes a write that only restored what we had written before.
func (f *Contention) Repaired(id ID, cause string, now time.Time) { f.note(id, cause, now, 1) }

// Overridden notes a write that the API server took, but stored as something else. Trying again at once cannot help.
func (f *Contention) Overridden(id ID, cause string, now time.Time) {
	f.note(id, cause, now, freeRepairs)
}

func (f *Contention) note(id ID, cause string, now time.Time, weight int) {
	if f.byChild == nil {
		f.byChild = map[ID]fight{}
	}
	one := f.byChild[id]
	if one.repairs += weight; one.repairs >= freeRepairs {
		one.hold = min(max(2*one.hold, firstHold), maxHold)
	}
	one.cause, one.next = cause, now.Add(one.hold)
	f.byChild[id] = one
}

// IsBackingOff reports whether a write has to wait.
func (f *Contention) IsBackingOff(id ID, now time.Time) bool { return f.byChild[id].next.After(now) }

// Describe describes the fight over a child, or is empty if there is none.
func (f *Contention) Describe(id ID) string {
	if one := f.byChild[id]; one.hold > 0 {
		return "something else keeps " + one.cause + ", so the controller is backing off"
	}
	return ""
}

// Expire forgets the children that have stayed right.
func (f *Contention) Expire(now time.Time) {
	maps.DeleteFunc(f.byChild, func(_ ID, one fight) bool { return !now.Before(one.next.Add(calm)) })
}

// Wake is when a hold or a fight ends next, or zero.
func (f *Contention) Wake(now time.Time) (wake time.Time) {
	for _, one := range f.byChild {
		end := one.next
		if !end.After(now) {
			end = end.Add(calm)
		}
		if one.hold > 0 && (wake.IsZero() || end.Before(wake)) {
			wake = end
		}
	}
	return wake
}
