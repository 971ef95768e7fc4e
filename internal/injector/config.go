package injector

import (
	"context"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/util/version"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/kube/clusterconfig"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
)

// nativeSidecarsSince is the first version in which native sidecars are stable, and cannot be switched off.
var nativeSidecarsSince = version.MajorMinor(1, 33)

// watchConfig keeps the last valid config, as the controller does. It also reloads each minute, for the apps domain, the router
// and the version of Kubernetes.
func (i *injector) watchConfig(ctx context.Context) {
	var current clusterconfig.Loaded
	enqueue := i.startWorker(ctx, "load", func(ctx context.Context, key client.ObjectKey) (time.Duration, error) {
		apis, err := i.client.Discover(ctx)
		if err != nil {
			return 0, err
		}
		kubernetes, err := i.client.Version(ctx)
		if err != nil {
			return 0, err
		}
		i.nativeSidecars.Store(kubernetes.AtLeast(nativeSidecarsSince))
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
