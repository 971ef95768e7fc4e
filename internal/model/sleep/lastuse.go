package sleep

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/delivery"
)

// AddUsage puts the last use and the hold from inside the pod into a status, and reports whether that has changed it.
func AddUsage(status *v1alpha1.WorkspaceRoutingStatus, usage delivery.Usage, maxHold time.Duration, now time.Time) (changed bool) {
	// A time in the future was written under a wrong clock.
	isNewer := status.LastUsedAt == nil || usage.LastUsedAt.After(status.LastUsedAt.Add(delivery.Tolerance)) || status.LastUsedAt.After(now.Add(delivery.Tolerance))
	if changed = isNewer && !usage.LastUsedAt.IsZero(); changed {
		status.LastUsedAt = new(metav1.NewTime(usage.LastUsedAt).Rfc3339Copy())
		status.LastUsedBy = &v1alpha1.Use{Kind: string(usage.LastUse.Kind), User: usage.LastUse.User}
	}
	s := status.Sleep
	if s == nil || s.Stop != nil && !s.Stop.Pending || usage.OwnHoldUntil.IsZero() || lacksStoredHold(usage, s) {
		return changed
	}
	stored, until := podsHold(s), usage.OwnHoldUntil
	if until.After(now.Add(maxHold)) {
		until = now.Add(maxHold)
	}
	if !stored.After(now) && !until.After(now) || until.Sub(stored).Abs() <= delivery.Tolerance {
		return changed
	}
	status.Sleep = s.DeepCopy()
	status.Sleep.Holds = slices.DeleteFunc(status.Sleep.Holds, isPods)
	if until.After(now) {
		status.Sleep.Holds = append(status.Sleep.Holds, v1alpha1.Hold{Until: metav1.NewTime(until).Rfc3339Copy()})
	}
	return true
}

// lacksStoredHold reports whether the sidecars have restarted and forgotten a longer hold from inside the pod, which then still counts.
func lacksStoredHold(usage delivery.Usage, s *v1alpha1.SleepStatus) bool {
	return !usage.HasEndedHold && podsHold(s).After(usage.OwnHoldUntil.Add(delivery.Tolerance))
}

// podsHold returns the end of the hold from inside the pod, or zero.
func podsHold(s *v1alpha1.SleepStatus) time.Time {
	if s != nil {
		if at := slices.IndexFunc(s.Holds, isPods); at >= 0 {
			return s.Holds[at].Until.Time
		}
	}
	return time.Time{}
}

// NextUsageWrite returns the earliest time for a write of a status that only reports usage. reportedAt is when a write last did so.
// The first use after a start needs no wait, and neither does a hold from inside the pod that is new, much longer or ended early.
func NextUsageWrite(stored, next *v1alpha1.WorkspaceRoutingStatus, reportedAt time.Time) time.Time {
	ready := meta.FindStatusCondition(stored.Conditions, v1alpha1.ConditionReady)
	isFirstUse := stored.LastUsedAt == nil || ready != nil && stored.LastUsedAt.Before(&ready.LastTransitionTime) && reportedAt.Before(ready.LastTransitionTime.Time)
	if isFirstUse || podsHold(next.Sleep).Sub(podsHold(stored.Sleep)).Abs() > ReportInterval {
		return time.Time{}
	}
	if reportedAt.IsZero() && !next.LastUsedAt.Before(stored.LastUsedAt) {
		// The controller has restarted, and the stored use is the best guess of when the last write was.
		reportedAt = stored.LastUsedAt.Time
	}
	return reportedAt.Add(ReportInterval)
}
