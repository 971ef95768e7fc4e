package routing

import (
	"slices"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/controllers/internal/cached"
	"github.com/workspace-routing/workspace-routing/controllers/internal/children"
	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/kube/shares"
	"github.com/workspace-routing/workspace-routing/internal/model/lifecycle"
)

func (r *Controller) routingChanged(old, current *cached.Entry) {
	switch {
	case current == nil:
		r.queue.Add(old.Key, kube.Background)
	case old == nil || old.UID != current.UID || old.Value.Generation != current.Value.Generation:
		r.queue.Add(current.Key, kube.Urgent)
	case !r.memos.get(current.Key).retrying:
		// While retrying, an error whose text differs each time would loop through its own status.
		r.queue.Add(current.Key, kube.Background)
	}
}

func (r *Controller) shareChanged(old, current *shares.Entry) {
	if current == nil {
		r.logShare("Share removed", old.Value)
	}
	priority := kube.Urgent
	if old != nil && current != nil && old.Value.Generation == current.Value.Generation && old.Deleting == current.Deleting {
		// As for a routing, an error whose text differs each time would loop through the status.
		if priority = kube.FollowUp; r.memos.get(shares.RoutingOf(current)).retrying {
			return
		}
	}
	// A share that was deleted and made again while we did not watch may name another routing.
	for _, e := range []*shares.Entry{old, current} {
		if e != nil {
			r.queue.Add(shares.RoutingOf(e), priority)
		}
	}
}

func (r *Controller) childChanged(old, current *children.Entry) {
	if r.pulse.add(verdicts(current) - verdicts(old)) {
		r.wake(slices.DeleteFunc(r.routings.List(), func(e *cached.Entry) bool { return e.Value.Degraded == "" }))
	}
	if current == nil {
		// Its name may be what another routing is waiting for.
		r.wake(r.routings.FailedIn(old.Key.Namespace))
	} else if id := current.Value.OrphanOf; id != "" {
		r.wake(r.routings.WithID(current.Key.Namespace, id))
	}
	r.wakeOwner(current)
	if old != nil && (current == nil || current.Value.Owner != old.Value.Owner) {
		r.wakeOwner(old)
	}
}

func (r *Controller) wakeOwner(child *children.Entry) {
	if child == nil || child.Value.Owner == "" {
		return
	}
	key := client.ObjectKey{Namespace: child.Key.Namespace, Name: child.Value.Owner}
	priority := kube.FollowUp
	if routing := r.routings.Get(key); routing != nil && routing.Value.Phase == v1alpha1.PhasePreparing {
		priority = kube.Finishing
	}
	r.queue.Add(key, priority)
}

func (r *Controller) wake(routings []*cached.Entry) {
	for _, routing := range routings {
		r.queue.Add(routing.Key, kube.FollowUp)
	}
}

func verdicts(child *children.Entry) int { return count(child != nil && child.Value.HasRouterStatus) }

// pulse counts the routes in the cluster that have a verdict. With none, the router is at fault.
type pulse struct {
	mu      sync.Mutex
	reports int
	since   time.Time
}

// add reports whether the pulse has stopped or come back.
func (p *pulse) add(delta int) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	was := p.reports > 0
	p.reports += delta
	changed := was != (p.reports > 0)
	if changed {
		p.since = time.Now()
	}
	return changed
}

func (p *pulse) read() lifecycle.Uptime {
	p.mu.Lock()
	defer p.mu.Unlock()
	return lifecycle.Uptime{Up: p.reports > 0, Since: p.since}
}
