// Package login is the one OpenID Connect client of class oidc. It keeps no state:
// the browser holds the signed session and the encrypted login in progress.
package login

import (
	"context"

	"github.com/go-logr/logr"
	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/rest"

	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/login/directory"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

// Options are the flags of the login command.
type Options struct {
	URL, Issuer, IssuerCAFile  string
	ClientID, ClientSecretFile string
	Scopes                     []string
	UserClaim, GroupsClaim     string
	TrustEmail                 bool
	SigningKeys                string
	// Namespace holds the controller's ConfigMap.
	Namespace                                  string
	Listen, HealthProbeAddress, MetricsAddress string
}

// Run serves logins until ctx ends. It waits for the cluster and the identity provider.
func Run(ctx context.Context, cluster *rest.Config, options Options) error {
	client, err := kube.NewClient(cluster)
	if err != nil {
		return err
	}
	workspaces := directory.New(client)
	s, err := newServer(options, workspaces, workspaces, logr.FromContextOrDiscard(ctx))
	if err != nil {
		return err
	}
	// Only the start decides readiness: logins go on from the cache while the API server is away.
	started, err := kube.ServeProbes(ctx, options.HealthProbeAddress, func() error { return nil })
	if err != nil {
		return err
	}
	// Nothing waits for the settings. Each sidecar holds its sessions to the lifetime by itself.
	s.followSettings(ctx, client, options.Namespace, workspaces.Configure)
	if client.Await(ctx, "discover the issuer", s.provider.discover) != nil || workspaces.Start(ctx) != nil {
		return nil //nolint:nilerr // Both end only with ctx.
	}

	started()
	s.log.Info("Started", "redirectURI", s.origin+callbackPath)
	servers, ctx := errgroup.WithContext(ctx)
	servers.Go(func() error { return web.Serve(ctx, options.Listen, s.handler(workspaces)) })
	if options.MetricsAddress != "0" && options.MetricsAddress != "" {
		servers.Go(func() error { return web.Serve(ctx, options.MetricsAddress, s.record.metrics()) })
	}
	return servers.Wait()
}
