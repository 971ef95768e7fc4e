package routing

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/render"
	"github.com/workspace-routing/workspace-routing/internal/model/status"
	"github.com/workspace-routing/workspace-routing/internal/model/workload"
)

// The pods of a workspace that is not ready are read after a quarter of the time that it has waited, within these limits.
const minPodCheck, maxPodCheck = 3 * time.Second, 5 * time.Minute

// podCheck is the result of the last look at the pods of a workspace that has no ready one.
type podCheck struct {
	failure string
	next    time.Time
}

func (r *Controller) hasReadyPod(rendering *render.Rendering) *bool {
	return r.sidecars.HasReadyPod(client.ObjectKey{Namespace: rendering.Routing.Namespace, Name: status.ServiceToWatch(rendering)})
}

// checkPods finds out why a workspace that the controller can start has no ready pod. Pods are not cached, because only a few
// workspaces are in that state at any time. The DevWorkspace Operator reports such failures itself.
func (r *Controller) checkPods(ctx context.Context, routing *v1alpha1.WorkspaceRouting, workloads []workload.Workload, hasReadyPod *bool, last podCheck) podCheck {
	if len(workloads) == 0 || workloads[0].Kind == workload.DevWorkspace || hasReadyPod == nil || *hasReadyPod {
		return podCheck{}
	}
	now, stored := time.Now(), meta.FindStatusCondition(routing.Status.Conditions, v1alpha1.ConditionPodReady)
	if stored == nil || stored.Status != metav1.ConditionFalse {
		return podCheck{next: now.Add(minPodCheck)}
	} else if now.Before(last.next) {
		return last
	}
	waited := now.Sub(stored.LastTransitionTime.Time)
	check := podCheck{failure: last.failure, next: now.Add(min(max(waited/4, minPodCheck), maxPodCheck))}
	pods := &corev1.PodList{}
	// Without the right to list pods, the status only says that none is ready.
	if r.client.List(ctx, pods, client.InNamespace(routing.Namespace), client.MatchingLabels(routing.Spec.PodSelector), client.Limit(8)) == nil {
		check.failure = workload.WhyFailing(workloads, pods.Items, waited)
	}
	return check
}
