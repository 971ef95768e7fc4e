package login

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/kube/clusterconfig"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

// followSettings applies each valid version of the controller's ConfigMap, and passes it to onLoad. It blocks until the first
// one, because the defaults may allow longer sessions than the admin does. It fails only when ctx ends.
//
// The first release's RBAC does not let the login service read the ConfigMap. It then starts on the defaults, with sharing off,
// and each sidecar still enforces the admin's session lifetime.
func (s *server) followSettings(ctx context.Context, c *kube.Client, namespace string, onLoad func(*config.Config)) error {
	key := client.ObjectKey{Namespace: namespace, Name: clusterconfig.Name}
	store := kube.NewStore(kube.Source{Kind: kinds.ConfigMap, Namespace: key.Namespace, Name: key.Name},
		func(configMap *corev1.ConfigMap, _ error) map[string]string { return configMap.Data }, nil)
	var isStarted atomic.Bool
	store.OnChange(func(_, current *kube.Entry[map[string]string]) {
		settings, err := parseSettings(key, current)
		if err == nil {
			err = s.transport.trust(fromConfig, settings.OIDC.CABundle)
		}
		if err != nil {
			if isStarted.Load() {
				s.log.Error(err, "The last good config stays in force")
			}
			return
		}
		s.settings.Store(settings)
		onLoad(settings)
		isStarted.Store(true)
		s.log.Info("A new config is in force", "sessionLifetime", settings.OIDC.SessionLifetime)
		if traits := s.provider.traits(); settings.OIDC.Provider != traits.name {
			s.log.Error(nil, "The ConfigMap's oidc.provider has to be the same as --provider", "key", settings.OIDC.Provider, "flag", traits.name)
		} else if settings.OIDC.Identity == config.IdentityName && !traits.byName {
			s.log.Error(nil, "oidc.identity is name, but without --user-claim people are known by email address")
		}
	})
	store.Start(ctx, c)

	for _, verb := range []string{"list", "watch"} {
		var allowed bool
		attributes := authorizationv1.ResourceAttributes{Namespace: key.Namespace, Name: key.Name, Verb: verb, Resource: kinds.ConfigMap.Resource}
		if err := c.Await(ctx, "check permissions", func(ctx context.Context) (err error) {
			allowed, err = c.Can(ctx, attributes)
			return err
		}); err != nil {
			return err
		}
		if !allowed {
			isStarted.Store(true)
			s.log.Info("Starting with the default settings and no shares; check --namespace, and apply the newest RBAC",
				"missing", "the permission to "+verb+" ConfigMap "+key.String())
			return nil
		}
	}
	if err := store.Wait(ctx); err != nil {
		return err
	}
	return c.Await(ctx, "read the config", func(context.Context) error {
		if isStarted.Load() {
			return nil
		}
		_, err := parseSettings(key, store.Get(key))
		return cmp.Or(err, errors.New("the config is being applied"))
	})
}

// parseSettings reads the ConfigMap's entry, which is nil if there is no ConfigMap.
func parseSettings(key client.ObjectKey, entry *kube.Entry[map[string]string]) (*config.Config, error) {
	if entry == nil {
		return nil, fmt.Errorf("ConfigMap %s does not exist; create it, or set --namespace to the controller's", key)
	}
	settings, err := config.ParseForLogin(entry.Value)
	if err != nil {
		return nil, fmt.Errorf("ConfigMap %s is invalid: %w", key, err)
	}
	return settings, nil
}
