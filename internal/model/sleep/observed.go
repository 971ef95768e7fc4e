// Package sleep decides when a routing's workloads are stopped and started, and what its status says about that.
package sleep

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
	"github.com/workspace-routing/workspace-routing/internal/model/times"
)

// This file has what other programs conclude from a stored routing.

// IsStopped reports whether a workspace is stopped, by its spec or because all of its workloads are.
func IsStopped(routing *v1alpha1.WorkspaceRouting) bool {
	return routing.Spec.Stopped || StopOf(routing) != nil
}

// StopOf returns why a routing's workloads are stopped. It returns nil if there are none, or if any of them still runs.
func StopOf(routing *v1alpha1.WorkspaceRouting) *v1alpha1.Stop {
	if s := routing.Status.Sleep; s != nil && s.Stop != nil && !s.Stop.Pending {
		return s.Stop
	}
	return nil
}

// IsStoppedBySpec reports whether spec.stopped forbids a start. On a DevWorkspace's routing, that field only mirrors the DevWorkspace.
func IsStoppedBySpec(routing *v1alpha1.WorkspaceRouting) bool {
	s := routing.Status.Sleep
	return routing.Spec.Stopped && (s == nil || !slices.ContainsFunc(s.Workloads, func(w v1alpha1.Workload) bool { return w.Kind == kinds.DevWorkspace.Kind }))
}

// DueAt returns the earliest time at which a running workspace sleeps, or zero if it does not. The status reports a use up to
// ReportInterval late, so the result can be in the past for a workspace that is in use.
func DueAt(routing *v1alpha1.WorkspaceRouting) time.Time {
	status := &routing.Status
	if status.Sleep == nil || status.Sleep.After == nil || IsStopped(routing) || !meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionMaySleep) {
		return time.Time{}
	}
	idleSince := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionMaySleep).LastTransitionTime.Time
	if pod := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionPodReady); pod != nil && pod.Status == metav1.ConditionTrue {
		idleSince = pod.LastTransitionTime.Time
	}
	if status.LastUsedAt != nil {
		idleSince = times.Latest(idleSince, status.LastUsedAt.Time)
	}
	return times.Latest(idleSince.Add(status.Sleep.After.Duration), heldUntil(status.Sleep))
}

// ReportInterval is the shortest time between two writes of a status that only report a later use. It is just over a quarter of an hour.
const ReportInterval = 15*time.Minute + 5*time.Second

// heldUntil returns the end of the holds and the back-off, or zero.
func heldUntil(s *v1alpha1.SleepStatus) (until time.Time) {
	for _, hold := range s.Holds {
		until = times.Latest(until, hold.Until.Time)
	}
	if s.BackOff != nil {
		until = times.Latest(until, s.BackOff.Until.Time)
	}
	return until
}
