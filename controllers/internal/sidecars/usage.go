package sidecars

import (
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/internal/model/delivery"
)

// Usage returns what a routing's sidecars have last reported.
func (d *Deliverer) Usage(routing client.ObjectKey) delivery.Usage {
	if d.slices.IsMissing() {
		return delivery.Usage{Obstacle: delivery.NoEndpointSlices}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if w := d.workspaces[routing]; w != nil && w.closedAt.IsZero() {
		return w.usage()
	}
	return delivery.Usage{}
}

// Refresh calls a routing's pods now, and reports a change once all of them have answered.
func (d *Deliverer) Refresh(routing client.ObjectKey) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if w := d.workspaces[routing]; w != nil && w.refreshedAt.IsZero() {
		w.refreshedAt = time.Now()
		d.callPods(routing, w)
	}
}

// OnUse calls used whenever a sidecar reports a later use. It has to be called before Watch.
func (d *Deliverer) OnUse(used func(routing client.ObjectKey)) { d.used = used }

// announceUsage tells the routing's controller what is new since an earlier usage. It must be called with mu held.
func (d *Deliverer) announceUsage(routing client.ObjectKey, w *workspace, before delivery.Usage) {
	after := w.usage()
	isRefreshed := !w.refreshedAt.IsZero() && after.IsComplete && !after.AskedAt.Before(w.refreshedAt)
	if isRefreshed {
		w.refreshedAt = time.Time{}
	}
	// Apart from the last use, nothing here matters to a workspace that does not sleep.
	if w.MaySleep && (isRefreshed || after.Obstacle != before.Obstacle || after.IsComplete && !before.IsComplete || after.HasOtherHold(before)) {
		d.changed(routing)
	} else if after.LastUsedAt.After(before.LastUsedAt.Add(delivery.Tolerance)) {
		d.used(routing)
	}
}

func (w *workspace) usage() delivery.Usage {
	listed, gone := w.split()
	usage := delivery.CombineUsage(listed, gone, w.Digest)
	if w.podLeftAt.After(usage.IdleSince) {
		usage.IdleSince = w.podLeftAt
	}
	if w.hasTooMany {
		usage.IsComplete, usage.Obstacle = false, tooManyPods
	}
	return usage
}
