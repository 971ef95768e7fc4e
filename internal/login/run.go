// Package login is the login service, the only client of class oidc's identity provider. Any replica can serve any request: the
// browser holds the signed session and the encrypted state of a login in progress, and the cluster holds blocks and sign-outs.
package login

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/rest"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/login/directory"
	"github.com/workspace-routing/workspace-routing/internal/web"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

// Options are the flags of the login command.
type Options struct {
	Provider                       config.Provider
	URL, Issuer, IssuerCAFile      string
	ClientID, ClientSecretFile     string
	Scopes                         []string
	UserClaim, GroupsClaim         string
	TrustEmail, AllowVirtualGroups bool
	SigningKeys                    string
	// Namespace is the controller's namespace, which holds the ConfigMap, the blocks, the sign-outs and the requests.
	Namespace                                  string
	Listen, HealthProbeAddress, MetricsAddress string
	ShutdownDelay                              time.Duration
}

// Run serves logins until stop ends, and for ShutdownDelay after that. It first waits for a valid config, for the identity
// provider, and for the routings, shares, blocks and sign-outs to be loaded.
func Run(stop context.Context, cluster *rest.Config, options Options) error {
	// The caches and the probes have to outlast stop. Until keepRunning is called, there is nothing to delay, so stop ends ctx too.
	ctx, cancel := context.WithCancel(context.WithoutCancel(stop))
	defer cancel()
	keepRunning := context.AfterFunc(stop, cancel)
	client, err := kube.NewClient(cluster)
	if err != nil {
		return err
	}
	revoked := newClusterRevocations(client, options.Namespace)
	workspaces := directory.New(client, options.Namespace, revoked.Store)
	s, err := newServer(options, workspaces, workspaces, kube.OpenShiftLogin{Client: client, Config: cluster}, revoked, logr.FromContextOrDiscard(ctx))
	if err != nil {
		return err
	}
	workspaces.Accounts = s.provider.traits().Accounts
	var isServing atomic.Bool
	started, err := kube.ServeProbes(ctx, options.HealthProbeAddress, func() error {
		switch {
		case stop.Err() != nil:
			return errors.New("shutting down")
		case isServing.Load():
			// The service stays ready while the API server is unreachable, because it serves logins from its cache.
			return nil
		}
		return client.Health.Err()
	})
	if err != nil {
		return err
	}
	if s.followSettings(ctx, client, options.Namespace, workspaces.Configure) != nil ||
		client.Await(ctx, "discover the issuer", s.provider.discover) != nil || workspaces.Start(ctx) != nil || !keepRunning() {
		// These calls fail only when stop ends, which is a normal shutdown.
		return nil
	}
	// Routers learn that a pod is terminating some time after it gets its signal, and send it requests until then.
	context.AfterFunc(stop, func() {
		s.log.Info("Shutting down once routers have dropped this pod", "delay", options.ShutdownDelay)
		time.AfterFunc(options.ShutdownDelay, cancel)
	})

	isServing.Store(true)
	started()
	s.log.Info("Started", "redirectURI", s.origin+access.ProviderCallbackPath)
	servers, ctx := errgroup.WithContext(ctx)
	servers.Go(func() error { return web.Serve(ctx, options.Listen, s.handler()) })
	if options.MetricsAddress != "0" && options.MetricsAddress != "" {
		servers.Go(func() error { return web.Serve(ctx, options.MetricsAddress, s.audit.metricsHandler()) })
	}
	return servers.Wait()
}
