package delivery

import (
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/model/times"
)

// usagePatience is how long calls have to fail before the status says so. One lost call must not cost two writes.
const usagePatience = 5 * time.Second

// Usage is what the sidecars of a routing have reported, with times on the controller's clock.
type Usage struct {
	// Obstacle is set if some pod's use cannot be learnt. Its state is then Unreachable or Outdated.
	Obstacle Result
	// IsComplete means that there are pods, and that each has answered its last call. AskedAt is when the oldest of those calls began.
	IsComplete bool
	AskedAt    time.Time
	// IdleSince is no earlier than the last use or start of any sidecar. HeldUntil is no earlier than the end of any hold.
	IdleSince, HeldUntil time.Time

	// LastUse happened at LastUsedAt. Both are zero if no sidecar has seen a use.
	LastUse    access.Use
	LastUsedAt time.Time
	// OwnHoldUntil is the end of the hold from inside a pod, which may have passed. It is zero if no sidecar has had one.
	OwnHoldUntil time.Time
	// HasEndedHold means that a hold from before the sidecars started no longer counts.
	HasEndedHold bool
}

// usageOf converts a report to times. The sidecar took its measurements between began and now.
// The workspace's owner controls the report, so nothing unbounded or unprintable is kept.
func usageOf(report access.Usage, began, now time.Time) Usage {
	const longest = 10 * 365 * access.Day
	bounded := func(d time.Duration) time.Duration { return min(max(d, 0), longest) }
	u := Usage{IsComplete: true, AskedAt: began, HasEndedHold: report.HasEndedHold, IdleSince: now.Add(-bounded(report.IdleFor))}
	if report.HeldFor > 0 {
		u.HeldUntil = now.Add(bounded(report.HeldFor))
	}
	if report.OwnHold != nil {
		u.OwnHoldUntil = began.Add(bounded(*report.OwnHold))
	}
	use := report.LastUse
	if slices.Contains([]access.UseKind{access.UseInput, access.UseBrowser, access.UseProgram, access.UseTunnel, access.UseHold}, use.Kind) {
		printable := strings.Map(func(c rune) rune {
			if unicode.IsPrint(c) {
				return c
			}
			return -1
		}, strings.ToValidUTF8(use.User[:min(len(use.User), access.MaxUseUser)], ""))
		u.LastUse, u.LastUsedAt = access.Use{Kind: use.Kind, User: printable}, began.Add(-bounded(report.IdleFor))
	}
	return u
}

// CombineUsage returns the usage of all of a routing's pods. Those that are gone count only for the last use.
func CombineUsage(listed, gone []Pod, wanted string) Usage {
	slices.SortFunc(listed, func(a, b Pod) int { return strings.Compare(b.Name, a.Name) })
	all := Usage{IsComplete: len(listed) > 0}
	for i, p := range listed {
		switch {
		case p.last.IsOutdated || p.last.Digest != "" && p.last.Usage == nil && p.last.Cause == "":
			all.Obstacle = p.obstacle(Outdated)
		case p.failingFor >= usagePatience && !p.isStarting(wanted):
			all.Obstacle = p.obstacle(Unreachable)
		}
		all.IsComplete = all.IsComplete && p.last.Usage != nil
		if i == 0 || p.usage.AskedAt.Before(all.AskedAt) {
			all.AskedAt = p.usage.AskedAt
		}
		all.IdleSince, all.HeldUntil = times.Latest(all.IdleSince, p.usage.IdleSince), times.Latest(all.HeldUntil, p.usage.HeldUntil)
		all.OwnHoldUntil, all.HasEndedHold = times.Latest(all.OwnHoldUntil, p.usage.OwnHoldUntil), all.HasEndedHold || p.usage.HasEndedHold
	}
	for _, p := range slices.Concat(listed, gone) {
		if p.usage.LastUsedAt.After(all.LastUsedAt) {
			all.LastUse, all.LastUsedAt = p.usage.LastUse, p.usage.LastUsedAt
		}
	}
	return all
}

// Tolerance covers the latency of a call and the rounding of a stored time. Two times that are closer stand for the same event.
const Tolerance = 2 * time.Second

// HasOtherHold reports whether the hold from inside a pod has been set, extended or ended since an earlier usage.
func (u Usage) HasOtherHold(earlier Usage) bool {
	isActive := u.OwnHoldUntil.After(u.AskedAt.Add(Tolerance)) || earlier.OwnHoldUntil.After(u.AskedAt.Add(Tolerance))
	return u.HasEndedHold && !earlier.HasEndedHold || isActive && u.OwnHoldUntil.Sub(earlier.OwnHoldUntil).Abs() > Tolerance
}
