// Package login is the one OpenID Connect client of class oidc. It keeps no state:
// a login in progress is a signed cookie.
package login

import (
	"context"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"

	"github.com/workspace-routing/workspace-routing/internal/access/web"
	"github.com/workspace-routing/workspace-routing/internal/kube"
)

// Options are the flags of the login command.
type Options struct {
	URL, Issuer, IssuerCAFile  string
	ClientID, ClientSecretFile string
	Scopes                     []string
	GroupsClaim, SigningKeys   string
	Listen, HealthProbeAddress string
}

// Run serves logins until ctx ends. It waits for the cluster and the identity provider.
func Run(ctx context.Context, cluster *rest.Config, options Options) error {
	routings := newWorkspaces()
	s, err := newServer(options, routings.at, logr.FromContextOrDiscard(ctx))
	if err != nil {
		return err
	}
	client, err := kube.NewClient(cluster)
	if err != nil {
		return err
	}
	// Only the start decides readiness: logins go on from the cache while the API server is away.
	started, err := kube.ServeProbes(ctx, options.HealthProbeAddress, func() error { return nil })
	if err != nil {
		return err
	}
	routings.Start(ctx, client)
	err = wait.PollUntilContextCancel(ctx, 2*time.Second, true, func(context.Context) (bool, error) {
		err := s.provider.discover(ctx)
		client.Health.Report(s.log, "discover the issuer", err)
		return err == nil, nil
	})
	if err != nil || routings.Wait(ctx) != nil {
		return nil //nolint:nilerr // Both end only with ctx.
	}

	started()
	s.log.Info("Started", "redirectURI", s.origin+callbackPath)
	return web.Serve(ctx, options.Listen, s.handler())
}
