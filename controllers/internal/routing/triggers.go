package routing

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/controllers/internal/cached"
	"github.com/workspace-routing/workspace-routing/controllers/internal/children"
	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/kube/requests"
	"github.com/workspace-routing/workspace-routing/internal/kube/shares"
	"github.com/workspace-routing/workspace-routing/internal/model/lifecycle"
)

// routingPriority says whether a change of a routing needs a pass, and how urgently. During retries a change that leaves
// the spec alone needs none: if an error's text differs each time, each status write would otherwise cause the next pass.
func routingPriority(old, current *cached.Entry, retrying bool) (_ kube.Priority, needsPass bool) {
	switch {
	case current == nil:
		return kube.Background, true
	case old == nil || old.UID != current.UID || old.Value.Generation != current.Value.Generation:
		return kube.Urgent, true
	}
	return kube.Background, !retrying
}

// sharePriority is like routingPriority, for a change of one of the routing's shares.
func sharePriority(old, current *shares.Entry, retrying bool) (_ kube.Priority, needsPass bool) {
	if old == nil || current == nil || old.Value.Generation != current.Value.Generation || old.Deleting != current.Deleting {
		return kube.Urgent, true
	}
	return kube.FollowUp, !retrying
}

// resyncPriority puts the routings whose status is for an older spec first.
func resyncPriority(routing *cached.Entry) kube.Priority {
	if routing.Value.StatusIsCurrent {
		return kube.Background
	}
	return kube.Urgent
}

// childPriority returns the priority of a pass after a change of a child. The routing is nil if it is not in the cache.
func childPriority(routing *cached.Entry) kube.Priority {
	if routing != nil && routing.Value.Phase == v1alpha1.PhasePreparing {
		return kube.Finishing
	}
	return kube.FollowUp
}

func (r *Controller) routingChanged(old, current *cached.Entry) {
	key := cmp.Or(current, old).Key
	if current == nil {
		r.permissions.RoutingDeleted(key.Namespace)
	}
	r.withWorkloads.Add(int64(oneIf(current != nil && current.Value.HasWorkloads) - oneIf(old != nil && old.Value.HasWorkloads)))
	for _, version := range []*cached.Entry{old, current} {
		if version != nil && !cached.SelectsSamePods(old, current) {
			// Whether a workspace may sleep depends on the other routings for its pods.
			r.enqueue(slices.DeleteFunc(r.routings.Siblings(version), func(e *cached.Entry) bool { return !e.Value.HasWorkloads }))
		}
	}
	if priority, needsPass := routingPriority(old, current, r.states.Get(key).retrying); needsPass {
		r.queue.Add(key, priority)
	}
}

func (r *Controller) shareChanged(old, current *shares.Entry) {
	if current == nil {
		r.shareLogger(old.Value).Info("Share removed")
	}
	// The two versions name different routings if the share was deleted and created again while the watch was down.
	for _, version := range []*shares.Entry{old, current} {
		if version == nil {
			continue
		}
		key := shares.RoutingOf(version)
		if priority, needsPass := sharePriority(old, current, r.states.Get(key).retrying); needsPass {
			r.queue.Add(key, priority)
		}
	}
}

func (r *Controller) requestChanged(old, current *requests.Entry) {
	for _, version := range []*requests.Entry{old, current} {
		if version != nil {
			r.queue.Add(requests.RoutingOf(version), kube.Urgent)
		}
	}
}

func (r *Controller) childChanged(old, current *children.Entry) {
	if r.router.update(old, current) {
		r.enqueue(slices.DeleteFunc(r.routings.List(), func(e *cached.Entry) bool { return e.Value.Degraded == "" }))
	}
	if current == nil {
		// Another routing may have failed because this child had the name that it needs.
		r.enqueue(r.routings.FailedIn(old.Key.Namespace))
	} else if id := current.Value.OrphanOf; id != "" {
		r.enqueue(r.routings.WithID(current.Key.Namespace, id))
	}
	for _, version := range []*children.Entry{old, current} {
		if version != nil && version.Value.Pods != "" {
			// Other routings for the same pods report whether this NetworkPolicy blocks them.
			r.enqueue(slices.DeleteFunc(r.routings.Selecting(version.Value.Pods), func(e *cached.Entry) bool { return e.Key.Name == version.Value.Owner }))
		}
	}
	r.enqueueOwner(current)
	if old != nil && (current == nil || current.Value.Owner != old.Value.Owner) {
		r.enqueueOwner(old)
	}
}

func (r *Controller) enqueueOwner(child *children.Entry) {
	if child != nil && child.Value.Owner != "" {
		key := client.ObjectKey{Namespace: child.Key.Namespace, Name: child.Value.Owner}
		r.queue.Add(key, childPriority(r.routings.Get(key)))
	}
}

func (r *Controller) enqueue(routings []*cached.Entry) {
	for _, routing := range routings {
		r.queue.Add(routing.Key, kube.FollowUp)
	}
}

// routerMonitor detects a router outage by counting the routes in the cluster on which a router has reported status.
type routerMonitor struct {
	mu       sync.Mutex
	reported int
	since    time.Time
}

// update counts a change of a child, and reports whether the router has stopped or resumed reporting status.
func (m *routerMonitor) update(old, current *children.Entry) (changed bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	wasUp := m.reported > 0
	m.reported += oneIf(current != nil && current.Value.HasRouterStatus) - oneIf(old != nil && old.Value.HasRouterStatus)
	if changed = wasUp != (m.reported > 0); changed {
		m.since = time.Now()
	}
	return changed
}

func (m *routerMonitor) uptime() lifecycle.Uptime {
	m.mu.Lock()
	defer m.mu.Unlock()
	return lifecycle.Uptime{Up: m.reported > 0, Since: m.since}
}
