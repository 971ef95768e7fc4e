package routing

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
	"github.com/workspace-routing/workspace-routing/internal/model/status"
)

type statusResult struct {
	// stored means that the API server has the complete status.
	stored bool
	// heldUntil is set if the write was postponed, so that several small changes share one write.
	heldUntil time.Time
	// usageDue is set if a later use was left out, because it is too soon for a write that only reports that.
	usageDue time.Time
	writes   []kube.Write
	err      error
}

// reportStatus writes the status if it has changed. A failure becomes a Warning Event, unless it repeats lastError.
func (r *Controller) reportStatus(ctx context.Context, routing *v1alpha1.WorkspaceRouting, next v1alpha1.WorkspaceRoutingStatus, written []kube.Write, lastError string) (result statusResult) {
	if hold := status.HoldUntil(&routing.Status, &next); time.Until(hold) > 0 && status.NeedsWrite(&routing.Status, next) {
		return statusResult{heldUntil: hold}
	}
	result.writes, result.err = r.writeStatus(ctx, routing, next, written)
	result.stored = result.err == nil
	if kube.IsTooLarge(result.err) {
		result.writes, result.err = r.writeStatus(ctx, routing, status.WithoutEndpoints(next, &routing.Status, time.Now()), written)
	}
	if kube.IgnoreBenign(result.err) == nil {
		return result
	}
	result.err = fmt.Errorf("cannot store the status: %w", result.err)
	// If the API server did not respond at all, an Event would not reach it either.
	if response := apierrors.APIStatus(nil); errors.As(result.err, &response) && result.err.Error() != lastError {
		kube.Warn(r.recorder, routing, v1alpha1.ReasonStatusNotStored, result.err.Error())
	}
	return result
}

func (r *Controller) writeStatus(ctx context.Context, routing *v1alpha1.WorkspaceRouting, next v1alpha1.WorkspaceRoutingStatus, written []kube.Write) ([]kube.Write, error) {
	if !status.NeedsWrite(&routing.Status, next) {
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
		r.metrics.observeReady(routing)
	}
	return []kube.Write{kube.WroteOver(routing)}, nil
}
