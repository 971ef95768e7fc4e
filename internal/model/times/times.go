// Package times chooses between points in time.
package times

import (
	"slices"
	"time"
)

// Latest returns the latest of one or more times.
func Latest(all ...time.Time) time.Time { return slices.MaxFunc(all, time.Time.Compare) }

// Earliest returns the earlier of two wake-up times, where zero means never.
func Earliest(a, b time.Time) time.Time {
	if a.IsZero() || (!b.IsZero() && b.Before(a)) {
		return b
	}
	return a
}
