package injector

import (
	"context"
	"time"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/kube/clusterconfig"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
)

// watchConfig keeps the last valid config, as the controller does. It also reloads each minute, for the apps domain and the router.
func (i *injector) watchConfig(ctx context.Context) {
	var current clusterconfig.Loaded
	enqueue := i.startWorker(ctx, "load", func(ctx context.Context, key client.ObjectKey) (time.Duration, error) {
		apis, err := i.client.Discover(ctx)
		if err != nil {
			return 0, err
		}
		loaded, err := clusterconfig.Load(ctx, i.client, key.Namespace, apis, i.Solvers)
		if err != nil {
			return 0, err
		}
		if current.Config == nil || !loaded.SameAs(current) {
			current = loaded
			i.config.Store(loaded.Config)
			logr.FromContextOrDiscard(ctx).Info("A new config is in force", "suffix", loaded.Config.Suffix)
		}
		return time.Minute, nil
	})
	load := func() { enqueue(client.ObjectKey{Namespace: i.Namespace, Name: clusterconfig.Name}) }
	kube.NewNotifier(kube.Source{Kind: kinds.ConfigMap, Namespace: i.Namespace, Name: clusterconfig.Name}, load).Start(ctx, i.client)
	load()
}
