package status

import (
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/delivery"
	"github.com/workspace-routing/workspace-routing/internal/model/render"
)

// setPolicyApplied sets the condition PolicyApplied and the applied shares. While the pods are being called, both keep their
// previous values, so that they never claim too much, and a change that is confirmed at once costs no extra write.
func setPolicyApplied(status *v1alpha1.WorkspaceRoutingStatus, r *render.Rendering, result *delivery.Result, now time.Time) {
	if result == nil {
		meta.RemoveStatusCondition(&status.Conditions, v1alpha1.ConditionPolicyApplied)
		return
	}
	if result.State != delivery.Pending {
		condition := result.Condition()
		condition.Message = Truncate(condition.Message, maxMessage)
		condition.ObservedGeneration, condition.LastTransitionTime = status.ObservedGeneration, metav1.NewTime(now).Rfc3339Copy()
		meta.SetStatusCondition(&status.Conditions, condition)
	}
	if result.State == delivery.Pending || result.State == delivery.NotStored {
		status.AppliedShares = r.Routing.Status.AppliedShares
		return
	}
	for _, share := range r.Shares {
		if share.IsInForce() {
			status.AppliedShares = append(status.AppliedShares, share.Name)
		}
	}
}
