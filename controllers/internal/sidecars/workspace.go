package sidecars

import (
	"fmt"
	"net/netip"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/model/delivery"
)

// linger is how long a pod still gets new policies after it has left the EndpointSlices, and how long a closed policy is offered.
// Such a pod may run on with open connections, and the slices of a deleted routing can disappear before its pods have been told.
const linger = 2 * time.Minute

// Target is the policy that a routing's pods should have.
type Target struct {
	// Service and Secret are names in the routing's namespace.
	Service, Secret string
	// Key is the routing's key. Digest and Version are those of the policy in the Secret.
	Key, Digest string
	Version     int64
	// IsLarge means that the Secret may be too large to cache, so that each delivery reads it from the API server.
	IsLarge bool
	// MaySleep means that the policy has an idle time.
	MaySleep bool
}

// workspace is the state of the deliveries to one routing's pods.
type workspace struct {
	Target
	// closedAt is when the routing lost its policy, or zero. The pods then get a policy that admits nobody.
	closedAt time.Time
	pods     map[string]*pod
	// hasTooMany means that the slices list more than maxPods pods.
	hasTooMany bool
	// refreshedAt is set from a call of Refresh until every pod has answered.
	refreshedAt time.Time
	// podLeftAt is when a pod last left the EndpointSlices. It may have been in use until then.
	podLeftAt time.Time
}

type pod struct {
	delivery.Pod
	address netip.AddrPort
	// leftAt is when the pod left the EndpointSlices, or zero.
	leftAt time.Time
}

// setPods updates the pods from the EndpointSlices, and returns the IDs of those that need a call. startsWith is the digest of the
// policy that a pod which is not known yet will read, or empty if such a pod may have been running for some time.
func (w *workspace) setPods(slices []*kube.Entry[slice], startsWith string, now time.Time) (toCall []string) {
	endpoints := endpointsOf(slices)
	w.hasTooMany = len(endpoints) > maxPods || len(slices) > maxSlices
	listed := map[string]bool{}
	for _, e := range endpoints[:min(len(endpoints), maxPods)] {
		p, known := w.pods[e.id]
		if !known {
			p = &pod{Pod: delivery.Pod{Name: e.name, StartsWith: startsWith}}
			w.pods[e.id] = p
		}
		// A container that restarts reads the mounted Secret, which may be older than the policy that it had. Its readiness shows that.
		if p.SetReady(e.isReady) || !known || p.address != e.address || !p.leftAt.IsZero() {
			toCall = append(toCall, e.id)
		}
		p.address, p.leftAt, listed[e.id] = e.address, time.Time{}, true
	}
	for id, p := range w.pods {
		if !listed[id] && len(w.pods) > 2*maxPods {
			delete(w.pods, id)
		}
		if !listed[id] && p.leftAt.IsZero() {
			p.leftAt, w.podLeftAt = now, now
		}
	}
	return toCall
}

var tooManyPods = delivery.Result{State: delivery.Unreachable, Cause: fmt.Sprintf("the controller calls at most %d pods of a routing, from %d EndpointSlices", maxPods, maxSlices)}

// split returns the pods that the EndpointSlices list, and those that have left them.
func (w *workspace) split() (listed, gone []delivery.Pod) {
	for _, p := range w.pods {
		if p.leftAt.IsZero() {
			listed = append(listed, p.Pod)
		} else {
			gone = append(gone, p.Pod)
		}
	}
	return listed, gone
}

func (w *workspace) result() delivery.Result {
	listed, _ := w.split()
	result := delivery.Combine(listed, w.Digest)
	if result.State == delivery.Confirmed && w.hasTooMany {
		return tooManyPods
	}
	return result
}

// isDoneWith reports whether a pod will never need another call.
func (w *workspace) isDoneWith(p *pod, now time.Time) bool {
	if w.closedAt.IsZero() {
		return !p.leftAt.IsZero() && now.Sub(p.leftAt) >= linger
	}
	return now.Sub(w.closedAt) >= linger || p.HasConfirmed(w.Digest) || p.State(w.Digest) == delivery.Outdated
}
