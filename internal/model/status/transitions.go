package status

import (
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
)

// progressDelay is how long the router has to accept all of a routing's routes before partial progress is written to the status.
const progressDelay = 2 * time.Second

func isProgress(reason string) bool {
	return reason == v1alpha1.ReasonWaitingForRouter || reason == v1alpha1.ReasonMoving
}

// NeedsWrite reports whether the next status differs enough from the stored one to be written.
func NeedsWrite(stored *v1alpha1.WorkspaceRoutingStatus, next v1alpha1.WorkspaceRoutingStatus) bool {
	if mayHaveLegacySchema(stored) {
		next.Router = ""
	}
	return !equality.Semantic.DeepEqual(stored, &next)
}

// HoldUntil returns the time until which writing the new status can wait, or zero. Routers accept routes one by one, and
// a status write for each route would cost requests and tell users little.
func HoldUntil(before, after *v1alpha1.WorkspaceRoutingStatus) time.Time {
	was := meta.FindStatusCondition(before.Conditions, v1alpha1.ConditionReady)
	is := meta.FindStatusCondition(after.Conditions, v1alpha1.ConditionReady)
	stillWaiting := was != nil && was.Reason == v1alpha1.ReasonWaitingForRouter && is.Reason == was.Reason
	if !stillWaiting || after.ObservedGeneration != before.ObservedGeneration || after.RoutingClass != before.RoutingClass {
		return time.Time{}
	}
	return was.LastTransitionTime.Add(progressDelay)
}

// NewWarning returns the condition that deserves a Warning Event after a change of status, or nil. routeWritten says that
// the pass has written a route. The router needs a moment to report on that route again, which is no cause for a warning.
func NewWarning(before, after *v1alpha1.WorkspaceRoutingStatus, routeWritten bool) *metav1.Condition {
	ready := meta.FindStatusCondition(after.Conditions, v1alpha1.ConditionReady)
	isNew := changedCondition(before, after, v1alpha1.ConditionReady) != nil
	lostURL := before.Phase == v1alpha1.PhaseReady && before.ObservedGeneration == after.ObservedGeneration
	switch {
	case after.Phase == v1alpha1.PhaseFailed && (isNew || before.Phase != v1alpha1.PhaseFailed):
		return ready
	case after.Phase == v1alpha1.PhasePreparing && ready.Reason == v1alpha1.ReasonRejected:
		// If the rejection persists, the phase becomes Failed, and the warning is given then.
	case after.Phase == v1alpha1.PhasePreparing && isNew && before.Phase != v1alpha1.PhaseFailed && (lostURL || !isProgress(ready.Reason)):
		return ready
	case IsOpenToAll(after) && !IsOpenToAll(before):
		return &metav1.Condition{Reason: v1alpha1.ReasonNoLogin, Message: after.Message}
	}
	degraded := changedCondition(before, after, v1alpha1.ConditionDegraded)
	if degraded == nil || isProgress(degraded.Reason) {
		return nil
	}
	silent := degraded.Reason == v1alpha1.ReasonRouterSilent || degraded.Reason == v1alpha1.ReasonMeltdown
	if silent && (routeWritten || meta.IsStatusConditionTrue(before.Conditions, v1alpha1.ConditionDegraded)) {
		return nil
	}
	return degraded
}

// changedCondition returns the named condition if it is new or its reason has changed, and otherwise nil.
func changedCondition(before, after *v1alpha1.WorkspaceRoutingStatus, name string) *metav1.Condition {
	was, is := meta.FindStatusCondition(before.Conditions, name), meta.FindStatusCondition(after.Conditions, name)
	if was != nil && is != nil && was.Reason == is.Reason {
		return nil
	}
	return is
}
