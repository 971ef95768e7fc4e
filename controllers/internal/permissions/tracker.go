// Package permissions finds out what the controller may do in each namespace, and keeps the caches of optional kinds running
// wherever they may be read. It needs no setting: it asks the API server, and follows changes of RBAC while the controller runs.
package permissions

import (
	"cmp"
	"context"
	"fmt"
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
	"github.com/workspace-routing/workspace-routing/internal/model/lifecycle"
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

	// checkingCluster lets one check of the cluster run at a time, and guards sources.
	checkingCluster sync.Mutex
	sources         []kube.Watchable

	mu            sync.RWMutex
	cluster       *Grants
	clusterLostAt time.Time
	// namespaces is used while the cluster's grants are incomplete. It has the namespaces with a routing or a binding.
	namespaces map[string]*namespace
}

type namespace struct {
	// grants is nil until the first check. clusterGrants are the cluster's at that check, and a change of those outdates it.
	grants, clusterGrants *Grants
	// lostAt is set from when a right is found missing until that is published. Passes wait meanwhile.
	lostAt            time.Time
	triggeredAt       time.Time
	hasWaitingRouting bool
	// started has the sources whose caches may be running for this namespace.
	started []kube.Watchable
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
			return result, t.checkCluster(ctx, t.sources)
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

// Watch sets the optional sources, checks the rights in the whole cluster, and returns once the caches that they allow are filled.
func (t *Tracker) Watch(ctx context.Context, sources []kube.Watchable) error {
	t.checkingCluster.Lock()
	defer t.checkingCluster.Unlock()
	return t.checkCluster(ctx, sources)
}

func (t *Tracker) checkCluster(ctx context.Context, sources []kube.Watchable) error {
	grants, err := askCluster(ctx, t.client, sources)
	if err != nil {
		return fmt.Errorf("check permissions: %w", err)
	}
	if grants.Writes {
		t.bindings.Stop(metav1.NamespaceAll)
	} else if err := t.bindings.Follow(ctx); err != nil {
		return err
	}
	if err := cmp.Or(grants.start(ctx, metav1.NamespaceAll), awaitFilled(ctx, metav1.NamespaceAll, t.bindings)); err != nil {
		return err
	}
	if t.publishCluster(grants) {
		t.logCluster(grants)
		t.checkAll()
		t.routings.GrantsChanged(metav1.NamespaceAll)
	}
	grants.stopOthers(slices.Concat(t.sources, sources), metav1.NamespaceAll)
	t.sources = sources
	return nil
}

func (t *Tracker) publishCluster(grants *Grants) (changed bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if grants.equal(t.cluster) {
		return false
	}
	if grants.hasLost(t.cluster) {
		t.clusterLostAt = time.Now()
	}
	t.cluster = grants
	return true
}

func (t *Tracker) logCluster(grants *Grants) {
	var without []string
	for _, source := range grants.unreadable {
		without = append(without, source.Source().Kind.Resource)
	}
	scope := map[bool]string{true: "cluster", false: "namespaces"}[grants.Writes]
	t.log.Info("Checked the cluster-wide permissions", "scope", scope, "without", slices.Compact(without))
}

// checkNamespace brings the grants and the caches of one namespace up to date, and returns when to check it again, or zero.
func (t *Tracker) checkNamespace(ctx context.Context, name string) (time.Duration, error) {
	cluster, n := t.track(name)
	if n == nil {
		return 0, nil
	}
	grants, err := askNamespace(ctx, t.client, cluster, name)
	if err != nil {
		return 0, fmt.Errorf("check permissions: %w", err)
	}
	// Only this function uses n.started, and the queue runs it for one namespace at a time.
	n.started = append(slices.DeleteFunc(n.started, func(w kube.Watchable) bool { return slices.Contains(grants.readable, w) }), grants.readable...)
	if err := grants.start(ctx, name); err != nil {
		return 0, err
	}
	published, changed, recheckAfter := t.publish(name, n, cluster, grants)
	if published {
		grants.stopOthers(n.started, name)
		n.started = slices.Clone(grants.readable)
	}
	if changed {
		t.routings.GrantsChanged(name)
	}
	return recheckAfter, nil
}

// track returns the cluster's grants and a namespace's state. If the namespace needs no check, it drops the state and returns nil.
func (t *Tracker) track(name string) (*Grants, *namespace) {
	t.mu.Lock()
	defer t.mu.Unlock()
	n := t.namespaces[name]
	if t.cluster.isComplete() || !t.isInUse(name) {
		if n != nil {
			new(Grants).stopOthers(n.started, name)
			delete(t.namespaces, name)
		}
		return t.cluster, nil
	}
	if n == nil {
		n = &namespace{triggeredAt: time.Now()}
		t.namespaces[name] = n
	}
	return t.cluster, n
}

func (t *Tracker) publish(name string, n *namespace, cluster, grants *Grants) (published, changed bool, recheckAfter time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	now, wasKnown := time.Now(), n.clusterGrants == cluster && n.lostAt.IsZero()
	if !grants.hasLost(n.grants) {
		n.lostAt = time.Time{}
	} else if n.lostAt.IsZero() {
		n.lostAt = now
	}
	published, recheckAfter = findings{
		grants: grants, lostAt: lifecycle.Latest(n.lostAt, t.clusterLostAt), triggeredAt: n.triggeredAt,
		expectsWrites: cluster.Writes || t.bindings.has(name), hasWaitingRouting: n.hasWaitingRouting,
	}.decide(now)
	if !published || wasKnown && grants.equal(n.grants) {
		return published, false, recheckAfter
	}
	if n.grants != nil && n.grants.Writes != grants.Writes {
		t.log.Info("The permissions in a namespace have changed", "namespace", name, "bound", grants.Writes)
	}
	n.grants, n.clusterGrants, n.lostAt, n.hasWaitingRouting = grants, cluster, time.Time{}, false
	return true, true, recheckAfter
}
