package permissions

import (
	"context"
	"fmt"
	"time"
)

type namespace struct {
	// grants is nil until the first check. clusterGrants are the cluster's at that check, and a change of those outdates it.
	grants, clusterGrants *Grants
	// lostAt is set from when a right is found missing until that is published. Passes wait meanwhile.
	lostAt            time.Time
	triggeredAt       time.Time
	hasWaitingRouting bool
	// caches needs no lock, because the queue runs one check of a namespace at a time.
	caches caches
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
	if err := n.caches.fill(ctx, grants.readable); err != nil {
		return 0, err
	}
	published, changed, recheckAfter := t.publish(name, n, cluster, grants)
	if published {
		n.caches.keepOnly(grants.readable)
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
			n.caches.keepOnly(nil)
			delete(t.namespaces, name)
		}
		return t.cluster, nil
	}
	if n == nil {
		n = &namespace{triggeredAt: time.Now(), caches: caches{namespace: name}}
		t.namespaces[name] = n
	}
	return t.cluster, n
}

func (t *Tracker) publish(name string, n *namespace, cluster, grants *Grants) (published, changed bool, recheckAfter time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	now, wasKnown := time.Now(), n.clusterGrants == cluster && n.lostAt.IsZero()
	n.lostAt = lostSince(n.lostAt, grants.hasLost(n.grants), now)
	published, recheckAfter = findings{
		grants: grants, lostAt: n.lostAt, triggeredAt: n.triggeredAt,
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
