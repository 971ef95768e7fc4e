// Package permissions finds out what the controller may do in each namespace, and keeps the caches of optional kinds running
// wherever they may be read. It needs no setting: it asks the API server, and follows changes of RBAC while the controller runs.
package permissions

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/workspace-routing/workspace-routing/internal/kube"
)

// Routings is what the tracker needs from the controller for routings.
type Routings interface {
	// HasRoutings reports whether a namespace has any routing.
	HasRoutings(namespace string) bool
	// Namespaces lists the namespaces that have a routing.
	Namespaces() []string
	// GrantsChanged schedules a pass over the routings of a namespace, or over all for metav1.NamespaceAll.
	GrantsChanged(namespace string)
}

// Tracker knows the controller's grants. Its queue has a request for each namespace to check, and one with no name for the cluster.
type Tracker struct {
	client   *kube.Client
	routings Routings
	bindings bindings
	queue    kube.Queue
	log      logr.Logger

	// checkingCluster lets one check of the cluster run at a time, and guards the next three fields.
	checkingCluster sync.Mutex
	sources         []kube.Watchable
	clusterCaches   caches
	// clusterLostAt is set from when a cluster-wide right is found missing until that is published.
	clusterLostAt time.Time

	mu      sync.RWMutex
	cluster *Grants
	// namespaces is used while the cluster's grants are incomplete. It has the namespaces with a routing or a binding.
	namespaces map[string]*namespace
}

// Start adds a tracker to the manager. It runs on every replica, so that a standby has its caches filled. Call Watch before In.
func Start(ctx context.Context, mgr manager.Manager, c *kube.Client, routings Routings) (*Tracker, error) {
	t := &Tracker{client: c, routings: routings, log: logr.FromContextOrDiscard(ctx), namespaces: map[string]*namespace{}}
	t.bindings = newBindings(c, t.Recheck)
	t.bindings.Refused = t.Recheck
	// The caches have to outlast the request that starts them, so the checks use this function's context.
	reconciler := reconcile.Func(func(_ context.Context, request reconcile.Request) (result reconcile.Result, err error) {
		if request.Namespace == metav1.NamespaceAll {
			t.checkingCluster.Lock()
			defer t.checkingCluster.Unlock()
			return result, t.checkCluster(ctx)
		}
		result.RequeueAfter, err = t.checkNamespace(ctx, request.Namespace)
		return result, err
	})
	options := controller.Options{Reconciler: reconciler, NeedLeaderElection: new(false)}
	return t, t.queue.Register(mgr, "permissions", options, kube.Limits{MaxQuick: 16, SlowAfter: time.Second, MaxTotal: 64}, t.checkAll)
}

// In returns the grants in a namespace. While they are not known it returns nil, and GrantsChanged is called once they are.
func (t *Tracker) In(name string) *Grants {
	t.mu.RLock()
	defer t.mu.RUnlock()
	if t.cluster.isComplete() {
		return t.cluster
	} else if n := t.namespaces[name]; n != nil && n.clusterGrants == t.cluster && n.lostAt.IsZero() {
		return n.grants
	}
	return nil
}

// MayWrite reports whether the controller is known to have its rights in a namespace.
func (t *Tracker) MayWrite(name string) bool {
	grants := t.In(name)
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.cluster.Writes || grants != nil && grants.Writes
}

// Request schedules the check of a namespace whose grants are not known. Once a first check has begun, the tracker schedules the rest.
func (t *Tracker) Request(name string, priority kube.Priority) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	if t.namespaces[name] == nil {
		t.queue.Add(client.ObjectKey{Namespace: name}, priority)
	}
}

// Recheck schedules a check of a namespace, or of the cluster, whose rights may have changed. The cluster is checked in either case,
// because a move between the two scopes first shows in a namespace.
func (t *Tracker) Recheck(name string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if n := t.namespaces[name]; n != nil {
		n.triggeredAt = time.Now()
	}
	t.queue.Add(client.ObjectKey{Namespace: name}, kube.FollowUp)
	t.queue.AddAfter(client.ObjectKey{}, minPoll)
}

// RoutingWaits records that a routing lacks a right in a namespace, so that the tracker keeps looking for it.
func (t *Tracker) RoutingWaits(name string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if n := t.namespaces[name]; n != nil {
		n.hasWaitingRouting = true
	}
	// The delay lets the routings of a burst share one check.
	t.queue.AddAfter(client.ObjectKey{Namespace: name}, minPoll)
	t.queue.AddAfter(client.ObjectKey{}, minPoll)
}

// RoutingDeleted stops the caches of a namespace that has lost its last routing, unless it has a binding.
func (t *Tracker) RoutingDeleted(name string) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	if t.namespaces[name] != nil && !t.isInUse(name) {
		t.queue.Add(client.ObjectKey{Namespace: name}, kube.Background)
	}
}

// A namespace is checked as soon as it is bound, so that its first routing waits for nothing and costs no further request.
func (t *Tracker) isInUse(name string) bool {
	return t.routings.HasRoutings(name) || t.bindings.has(name)
}

func (t *Tracker) checkAll() {
	t.mu.RLock()
	defer t.mu.RUnlock()
	names := slices.Collect(maps.Keys(t.namespaces))
	if !t.cluster.isComplete() {
		names = slices.Concat(names, t.routings.Namespaces(), t.bindings.namespaces())
	}
	for _, name := range names {
		t.queue.Add(client.ObjectKey{Namespace: name}, kube.Background)
	}
}
