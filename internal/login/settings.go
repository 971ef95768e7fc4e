package login

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/kube/clusterconfig"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

// followSettings keeps our last good keys in force, from the controller's ConfigMap.
func (s *server) followSettings(ctx context.Context, client *kube.Client, namespace string, loaded func(*config.Config)) {
	source := kube.Source{Kind: kinds.ConfigMap, Namespace: namespace, Name: clusterconfig.Name}
	store := kube.NewStore(source, func(configMap *corev1.ConfigMap, _ error) map[string]string { return configMap.Data }, nil)
	store.OnChange(func(_, current *kube.Entry[map[string]string]) {
		if current == nil {
			return
		}
		settings, err := config.ParseForLogin(current.Value)
		if err != nil {
			s.log.Error(err, "The last good config stays in force")
			return
		}
		s.settings.Store(settings)
		loaded(settings)
		s.log.Info("A new config is in force", "sessionLifetime", settings.OIDC.SessionLifetime)
		if settings.OIDC.Identity == config.IdentityName && !s.provider.claims.byName() {
			s.log.Error(nil, "oidc.identity is name, but without --user-claim people are known by email address")
		}
	})
	store.Start(ctx, client)
}
