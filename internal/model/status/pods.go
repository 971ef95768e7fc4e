package status

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/render"
)

// ServiceToWatch returns the Service whose pods the condition PodReady describes, or "" if the routing is not to have that
// condition. Only the login service's pages read it, so a routing that has no owner and no workloads is spared a write for each start.
func ServiceToWatch(r *render.Rendering) string {
	at := slices.IndexFunc(r.Endpoints, func(e *render.Endpoint) bool { return e.Route != nil })
	if at < 0 || r.Routing.Spec.Access.Owner == "" && r.Routing.Status.Sleep == nil || r.Routing.Spec.Stopped {
		return ""
	}
	return r.Endpoints[at].Backend.Service
}

func setPodReady(status *v1alpha1.WorkspaceRoutingStatus, seen Observed, now time.Time) {
	switch isReady := seen.HasReadyPod; {
	case isReady == nil:
		meta.RemoveStatusCondition(&status.Conditions, v1alpha1.ConditionPodReady)
	case *isReady:
		setCondition(status, v1alpha1.ConditionPodReady, true, finding{reason: v1alpha1.ReasonReady}, now)
	case seen.PodFailure != "":
		setCondition(status, v1alpha1.ConditionPodReady, false, finding{reason: v1alpha1.ReasonPodFailing, message: Truncate(seen.PodFailure, maxMessage)}, now)
	default:
		why := finding{reason: v1alpha1.ReasonNoReadyPod, message: "no pod that matches spec.podSelector is ready"}
		setCondition(status, v1alpha1.ConditionPodReady, false, why, now)
	}
}
