package devworkspace

import (
	"cmp"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/dwr"
)

// failedDelay is how long a failure that may be transient is hidden from the operator, which stops a Failed workspace.
const failedDelay = 30 * time.Second

// delayFailure reports a Failed status as Preparing until it has lasted for failedDelay, unless the failure is permanent.
// It takes and returns the time at which the failure was first seen, which is zero while no failure is being delayed.
func delayFailure(previous, next dwr.Status, permanent bool, since, now time.Time) (dwr.Status, time.Time) {
	if next.Phase != v1alpha1.PhaseFailed || previous.Phase == v1alpha1.PhaseFailed || permanent && since.IsZero() {
		return next, time.Time{}
	}
	since = cmp.Or(since, now)
	if now.Sub(since) >= failedDelay {
		return next, since
	}
	return withPhase(previous, v1alpha1.PhasePreparing, next.Message), since
}

// isPermanentFailure reports whether a workspace that is still starting has an invalid spec. A running workspace never
// counts: it has more to lose, and the cause may be an edit of the config that is about to be undone.
func isPermanentFailure(previous dwr.Status, routing *v1alpha1.WorkspaceRouting) bool {
	ready := meta.FindStatusCondition(routing.Status.Conditions, v1alpha1.ConditionReady)
	return ready != nil && ready.Reason == v1alpha1.ReasonInvalid && previous.Phase != v1alpha1.PhaseReady && len(previous.ExposedEndpoints) == 0
}
