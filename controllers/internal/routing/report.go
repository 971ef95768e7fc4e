package routing

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
	"github.com/workspace-routing/workspace-routing/internal/model/status"
)

// report is what became of a status.
type report struct {
	// current means that the cluster has it, whole.
	current bool
	// heldUntil is set for one that is not worth a write yet.
	heldUntil time.Time
	writes    []kube.Write
	err       error
}

// report stores a status if it has changed, and tells the user if it cannot, unless they have been told.
func (r *Controller) report(ctx context.Context, routing *v1alpha1.WorkspaceRouting, next v1alpha1.WorkspaceRoutingStatus, written []kube.Write, told string) (result report) {
	if hold := status.HoldUntil(&routing.Status, &next); time.Until(hold) > 0 && !equality.Semantic.DeepEqual(&routing.Status, &next) {
		return report{heldUntil: hold}
	}
	result.writes, result.err = r.writeStatus(ctx, routing, next, written)
	result.current = result.err == nil
	if kube.IsTooLarge(result.err) {
		result.writes, result.err = r.writeStatus(ctx, routing, status.WithoutEndpoints(next, &routing.Status, time.Now()), written)
	}
	if kube.IgnoreBenign(result.err) == nil {
		return result
	}
	result.err = fmt.Errorf("cannot store the status: %w", result.err)
	// Where the API server does not answer at all, an Event would not get through either.
	if answer := apierrors.APIStatus(nil); errors.As(result.err, &answer) && result.err.Error() != told {
		kube.Warn(r.recorder, routing, v1alpha1.ReasonStatusNotStored, result.err.Error())
	}
	return result
}

func (r *Controller) writeStatus(ctx context.Context, routing *v1alpha1.WorkspaceRouting, next v1alpha1.WorkspaceRoutingStatus, written []kube.Write) ([]kube.Write, error) {
	if equality.Semantic.DeepEqual(&routing.Status, &next) {
		return nil, nil
	}
	if err := kube.UpdateStatus(ctx, r.client, routing, &next); err != nil {
		return nil, err
	}
	routeWritten := slices.ContainsFunc(written, func(w kube.Write) bool { return w.Kind.Role == kinds.AsRoute && !w.IsDeletion() })
	if condition := status.NewWarning(&routing.Status, &next, routeWritten); condition != nil {
		kube.Warn(r.recorder, routing, condition.Reason, condition.Message)
	}
	if next.Phase == v1alpha1.PhaseReady {
		r.metrics.becameReady(routing)
	}
	return []kube.Write{kube.WroteOver(routing)}, nil
}
