package routing

import (
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/controllers/internal/children"
	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/model/lifecycle"
	"github.com/workspace-routing/workspace-routing/internal/model/platform"
)

func (r *Controller) routingChanged(old, current *v1alpha1.WorkspaceRouting) {
	if current == nil {
		r.queue.Add(client.ObjectKeyFromObject(old), kube.Background)
		return
	}
	key := client.ObjectKeyFromObject(current)
	switch {
	case old == nil || old.UID != current.UID || old.Generation != current.Generation:
		r.queue.Add(key, kube.Urgent)
	case !r.memos.get(key).retrying:
		// While retrying, an error whose text differs each time would loop through its own status.
		r.queue.Add(key, kube.Background)
	}
}

func (r *Controller) childChanged(old, current client.Object) {
	if r.pulse.add(reports(current) - reports(old)) {
		r.wake(indexDegraded)
	}
	if current == nil {
		// Its name may be what another routing is waiting for.
		r.wake(indexFailedIn + old.GetNamespace())
	}
	for _, child := range []client.Object{old, current} {
		owner := children.Owner(child)
		if owner == nil {
			continue
		}
		key := client.ObjectKey{Namespace: child.GetNamespace(), Name: owner.Name}
		priority := kube.FollowUp
		if routing := r.routings.Get(key); routing != nil && routing.Status.Phase == v1alpha1.PhasePreparing {
			priority = kube.Finishing
		}
		r.queue.Add(key, priority)
	}
}

func (r *Controller) wake(index string) {
	for _, routing := range r.routings.Find(index) {
		r.queue.Add(client.ObjectKeyFromObject(routing), kube.FollowUp)
	}
}

// reports is 1 for a route of ours on which a router has given a verdict.
func reports(object client.Object) int {
	if children.Owner(object) == nil {
		return 0
	}
	if route := platform.Wrap(object); route != nil && route.Verdict().State != platform.Silent {
		return 1
	}
	return 0
}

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

func (p *pulse) read() lifecycle.Streak {
	p.mu.Lock()
	defer p.mu.Unlock()
	return lifecycle.Streak{Holds: p.reports > 0, Since: p.since}
}
