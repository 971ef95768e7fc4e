package permissions

import (
	"context"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/internal/kube"
)

// Watch sets the optional sources, checks the rights in the whole cluster, and returns once the caches that they allow are filled.
func (t *Tracker) Watch(ctx context.Context, sources []kube.Watchable) error {
	t.checkingCluster.Lock()
	defer t.checkingCluster.Unlock()
	t.sources = sources
	return t.checkCluster(ctx)
}

func (t *Tracker) checkCluster(ctx context.Context) error {
	grants, err := askCluster(ctx, t.client, t.sources, t.bindings)
	if err != nil {
		return fmt.Errorf("check permissions: %w", err)
	}
	// Only this function writes t.cluster, so it needs no lock to read it.
	previous, now := t.cluster, time.Now()
	if t.clusterLostAt = lostSince(t.clusterLostAt, grants.hasLost(previous), now); now.Sub(t.clusterLostAt) < lossDelay {
		t.queue.AddAfter(client.ObjectKey{}, minPoll)
		return nil
	}
	t.clusterLostAt = time.Time{}
	if err := t.clusterCaches.fill(ctx, grants.readable); err != nil {
		return err
	}
	if !grants.equal(previous) {
		t.mu.Lock()
		t.cluster = grants
		t.mu.Unlock()
		t.logCluster(grants)
		t.checkAll()
		t.routings.GrantsChanged(metav1.NamespaceAll)
	}
	t.clusterCaches.keepOnly(grants.readable)
	return nil
}

func (t *Tracker) logCluster(grants *Grants) {
	var without []string
	for _, source := range grants.unreadable {
		without = append(without, source.Source().Kind.Resource)
	}
	scope := map[bool]string{true: "cluster", false: "namespaces"}[grants.Writes]
	t.log.Info("Checked the cluster-wide permissions", "scope", scope, "without", slices.Compact(without))
}
