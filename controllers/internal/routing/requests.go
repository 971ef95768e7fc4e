package routing

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/kube"
)

func answers(status *v1alpha1.SleepStatus, request *v1alpha1.WorkspaceRequest) bool {
	return status != nil && status.LastRequest != nil && status.LastRequest.UID == request.UID
}

// nextRequest returns the oldest request for a routing. It returns nil until the request that the status answers has been deleted,
// because the status has room for one answer, and that request would otherwise be carried out again.
func (r *Controller) nextRequest(routing *v1alpha1.WorkspaceRouting) (next *v1alpha1.WorkspaceRequest) {
	for _, request := range r.requests.For(client.ObjectKeyFromObject(routing)) {
		if answers(routing.Status.Sleep, request) {
			return nil
		} else if next == nil && request.Spec.RoutingUID == routing.UID {
			next = request
		}
	}
	return next
}

// deleteAnswered deletes the request that a routing's stored status answers, and those that it never will: they are for an earlier
// routing of its name, or it has no workloads.
func (r *Controller) deleteAnswered(ctx context.Context, key client.ObjectKey, uid types.UID, stored *v1alpha1.SleepStatus) error {
	for _, request := range r.requests.For(key) {
		if stored != nil && request.Spec.RoutingUID == uid && !answers(stored, request) {
			continue
		}
		if err := kube.IgnoreBenign(r.client.Delete(ctx, request.DeepCopy(), client.Preconditions{UID: &request.UID})); err != nil {
			return fmt.Errorf("delete WorkspaceRequest %s: %w", request.Name, err)
		}
	}
	return nil
}
