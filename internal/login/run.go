// Package login is the login service, the only OpenID Connect client of class oidc. Any replica can serve any request: the
// browser holds the signed session and the encrypted state of a login in progress, and the cluster holds blocks and sign-outs.
package login

import (
	"context"

	"github.com/go-logr/logr"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/kube/clusterconfig"
	"github.com/workspace-routing/workspace-routing/internal/login/directory"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
	"github.com/workspace-routing/workspace-routing/internal/web"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

// Options are the flags of the login command.
type Options struct {
	URL, Issuer, IssuerCAFile  string
	ClientID, ClientSecretFile string
	Scopes                     []string
	UserClaim, GroupsClaim     string
	TrustEmail                 bool
	SigningKeys                string
	// Namespace is the namespace of the controller's ConfigMap.
	Namespace                                  string
	Listen, HealthProbeAddress, MetricsAddress string
}

// Run serves logins until ctx ends. It first waits until the API server and the identity provider respond.
func Run(ctx context.Context, cluster *rest.Config, options Options) error {
	client, err := kube.NewClient(cluster)
	if err != nil {
		return err
	}
	revoked := newClusterRevocations(client, options.Namespace)
	workspaces := directory.New(client, revoked.Store)
	s, err := newServer(options, workspaces, workspaces, revoked, logr.FromContextOrDiscard(ctx))
	if err != nil {
		return err
	}
	// Once started, the service stays ready, because it serves logins from its cache while the API server is unreachable.
	started, err := kube.ServeProbes(ctx, options.HealthProbeAddress, func() error { return nil })
	if err != nil {
		return err
	}
	// Start-up does not wait for the ConfigMap, because each sidecar enforces the session lifetime by itself.
	s.watchSettings(ctx, client, options.Namespace, workspaces.Configure)
	if client.Await(ctx, "discover the issuer", s.provider.discover) != nil || workspaces.Start(ctx) != nil {
		return nil //nolint:nilerr // Both calls fail only when ctx ends, which is a normal shutdown.
	}

	started()
	s.log.Info("Started", "redirectURI", s.origin+callbackPath)
	servers, ctx := errgroup.WithContext(ctx)
	servers.Go(func() error { return web.Serve(ctx, options.Listen, s.handler()) })
	if options.MetricsAddress != "0" && options.MetricsAddress != "" {
		servers.Go(func() error { return web.Serve(ctx, options.MetricsAddress, s.audit.metricsHandler()) })
	}
	return servers.Wait()
}

// watchSettings applies each valid version of the controller's ConfigMap, and passes it to onLoad.
func (s *server) watchSettings(ctx context.Context, client *kube.Client, namespace string, onLoad func(*config.Config)) {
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
		onLoad(settings)
		s.log.Info("A new config is in force", "sessionLifetime", settings.OIDC.SessionLifetime)
		if settings.OIDC.Identity == config.IdentityName && !s.provider.claims.byName() {
			s.log.Error(nil, "oidc.identity is name, but without --user-claim people are known by email address")
		}
	})
	store.Start(ctx, client)
}
