package routing

import (
	"context"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/model/delivery"
	"github.com/workspace-routing/workspace-routing/internal/model/sleep"
	"github.com/workspace-routing/workspace-routing/internal/model/status"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

// reportWithUsage is reportStatus with the last use added, provided that the status is written in any case, or is due for a write.
func (r *Controller) reportWithUsage(ctx context.Context, routing *v1alpha1.WorkspaceRouting, next v1alpha1.WorkspaceRoutingStatus, written []kube.Write, usage delivery.Usage, cfg *config.Config, s *state) statusResult {
	now, withUsage := time.Now(), next
	// The CRDs of an earlier release would drop these fields from every write.
	isNew := r.hasCurrentCRDs() && sleep.AddUsage(&withUsage, usage, cfg.Sleep.MaxHold, now)
	s.usageDue = sleep.NextUsageWrite(&routing.Status, &withUsage, s.usageReportedAt)
	if isNew && now.Before(s.usageDue) && !status.NeedsWrite(&routing.Status, next) {
		return statusResult{stored: true, usageDue: s.usageDue}
	}
	result := r.reportStatus(ctx, routing, withUsage, written, s.lastError)
	if isNew && result.stored {
		s.usageReportedAt = now
	}
	return result
}

// used schedules the pass that reports a later use.
func (r *Controller) used(key client.ObjectKey) {
	r.queue.AddAfter(key, time.Until(r.states.Get(key).usageDue))
}
