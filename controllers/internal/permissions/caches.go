package permissions

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/kube"
)

// fillTimeout lets a list that the API server has begun to refuse lead to a new check. The list itself goes on.
const fillTimeout = 2 * time.Minute

// caches are the sources that have been started for one namespace, or for the cluster.
type caches struct {
	namespace string
	started   []kube.Watchable
}

// fill starts the sources and waits for them. It has to return before their grants are published, so that no pass takes an object
// that is not cached yet for one that does not exist.
func (c *caches) fill(ctx context.Context, sources []kube.Watchable) error {
	for _, source := range sources {
		if !slices.Contains(c.started, source) {
			c.started = append(c.started, source)
			source.Start(ctx, c.namespace)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, fillTimeout)
	defer cancel()
	for _, source := range sources {
		if err := source.Wait(ctx, c.namespace); err != nil {
			return fmt.Errorf("list %s: %w", source.Source().Kind.Resource, err)
		}
	}
	return nil
}

// keepOnly stops all other sources. It has to follow the publication of the grants, for the same reason.
func (c *caches) keepOnly(sources []kube.Watchable) {
	c.started = slices.DeleteFunc(c.started, func(source kube.Watchable) bool {
		isKept := slices.Contains(sources, source)
		if !isKept {
			source.Stop(c.namespace)
		}
		return !isKept
	})
}
