package directory

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/share"
	"github.com/workspace-routing/workspace-routing/internal/policy"
)

// newShareGrace is how long the controller may take over a new share before the page warns of it.
const newShareGrace = 5 * time.Second

// HasApplied reports whether a share is in the policy that the controller last delivered.
func (w *Workspace) HasApplied(shareName string) bool {
	return slices.Contains(w.routing().Status.AppliedShares, shareName)
}

// isStillApplied reports whether an applied share ought to be gone, but may still give access.
func (w *Workspace) isStillApplied(shareName string) bool {
	return !slices.ContainsFunc(w.shares, func(e share.Evaluation) bool {
		// The sidecar ends a share by itself, at the time that the controller last gave it.
		return e.Name == shareName && (e.IsInForce() || e.Status.ExpiresAt != nil && !w.now.Before(e.Status.ExpiresAt.Time))
	})
}

// pendingChange describes a change of access that the controller has not delivered yet, or returns "" if there is none.
func (w *Workspace) pendingChange() string {
	const askAdmin = " The controller has to pass the change on. If this message stays, ask an admin to check the controller."
	routing := w.routing()
	applied := meta.FindStatusCondition(routing.Status.Conditions, v1alpha1.ConditionPolicyApplied)
	isUnseen := func(e share.Evaluation) bool {
		return e.IsInForce() && e.Status.ObservedGeneration != e.Generation && w.now.Sub(e.CreationTimestamp.Time) > newShareGrace
	}
	switch {
	case policy.SidecarPort(w.evaluator.Additions) == 0:
		return ""
	case slices.ContainsFunc(routing.Status.AppliedShares, w.isStillApplied):
		return "Taking back a share or closing a port has not taken effect yet, so whoever got in by it may still be in." + askAdmin
	case routing.Status.ObservedGeneration < routing.Generation || applied != nil && applied.ObservedGeneration < routing.Generation:
		return "The last change to the workspace's routing has not taken effect yet, so anyone whom it removes may still be in." + askAdmin
	case slices.ContainsFunc(w.shares, isUnseen):
		return "A new or changed share has not reached the workspace yet, so it may not work." + askAdmin
	}
	return ""
}

// deliveryProblem says why changes of access reach the workspace late or not at all. It returns "" if the controller reports no
// such problem.
func (w *Workspace) deliveryProblem() string {
	const late = "A change of access, such as taking back a share, takes up to two minutes to reach this workspace, because "
	switch applied := meta.FindStatusCondition(w.routing().Status.Conditions, v1alpha1.ConditionPolicyApplied); {
	case applied == nil || applied.Status == metav1.ConditionTrue:
		return ""
	case applied.Reason == v1alpha1.ReasonWriteFailed:
		return "No change of access reaches this workspace, because the controller cannot store it. Ask an admin to run workspace-routing doctor."
	case applied.Reason == v1alpha1.ReasonSidecarOutdated:
		return late + "it has been running since before an upgrade. Its owner can stop and start it to make changes quick."
	}
	return late + "the controller cannot reach its pod. If that lasts, ask an admin to run workspace-routing doctor."
}
