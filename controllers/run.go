// Package controllers runs the controller for WorkspaceRoutings and WorkspaceShares, and the DevWorkspace adapter.
package controllers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/workspace-routing/workspace-routing/controllers/internal/devworkspace"
	"github.com/workspace-routing/workspace-routing/controllers/internal/routing"
	"github.com/workspace-routing/workspace-routing/controllers/internal/settings"
	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/pkg/solver"
)

const name = "workspace-routing"

// Options configure Run.
type Options struct {
	// Solvers are the routing classes to serve.
	Solvers []solver.Solver
	// Namespace holds the ConfigMap and, with LeaderElect, the Lease for leader election.
	Namespace   string
	LeaderElect bool
	// HealthProbeAddress and MetricsAddress are addresses to listen on. An empty address or "0" disables that server.
	HealthProbeAddress, MetricsAddress string
}

// Run reconciles routings until ctx ends, and logs to the logger in ctx. It keeps retrying while the cluster is unreachable or a
// CRD or permission is missing. It returns an error if the ConfigMap is invalid at start-up, or if it loses the Lease.
func Run(ctx context.Context, cluster *rest.Config, options Options) error {
	running, stop := context.WithCancel(ctx)
	defer stop()
	err := run(running, cluster, options)
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}

func run(ctx context.Context, cluster *rest.Config, options Options) error {
	log := logr.FromContextOrDiscard(ctx)
	client, err := kube.NewClient(cluster)
	if err != nil {
		return err
	}
	started, err := kube.ServeProbes(ctx, options.HealthProbeAddress, client.Health.Err)
	if err != nil {
		return err
	}

	// The manager starts only after these checks have passed, so that a replica that cannot work never holds the Lease.
	config := settings.New(client, options.Namespace, options.Solvers)
	var apis kube.APIs
	if err := wait.PollUntilContextCancel(ctx, 2*time.Second, true, func(ctx context.Context) (bool, error) {
		if apis, err = config.Load(ctx); err == nil {
			err = checkPermissions(ctx, client, apis, options)
		}
		if settings.IsInvalid(err) || ctx.Err() != nil {
			return false, err
		}
		client.Health.Report(log, "start", err)
		return err == nil, nil
	}); err != nil {
		return err
	}

	mgr, err := newManager(cluster, client, options, log)
	if err != nil {
		return fmt.Errorf("set up the manager: %w", err)
	}
	recorder := mgr.GetEventRecorder(name)
	routings, err := routing.Start(ctx, mgr, client, config, options.Solvers, recorder)
	if err != nil {
		return err
	}
	for _, collector := range []prometheus.Collector{routings.Metrics(), client.WriteErrors} {
		if err := metrics.Registry.Register(collector); err != nil {
			return err
		}
		defer metrics.Registry.Unregister(collector)
	}

	adapter := devworkspace.New(mgr, client, routings.Store(), routings.MayWrite, options.Solvers, config.Config)
	loaded := func(apis kube.APIs, changed bool) error {
		err := routings.Watch(ctx, apis)
		if changed {
			routings.EnqueueAll()
		}
		return errors.Join(err, adapter.Watch(ctx, apis))
	}
	// The stores have to be filled before the first pass, which would otherwise revoke every share and lift every block.
	if err := client.Await(ctx, "start", func(context.Context) error { return loaded(apis, false) }); err != nil {
		return err
	}
	if err := routings.Wait(ctx); err != nil {
		return err
	}
	waitForConfig, err := config.Follow(ctx, mgr, recorder, loaded)
	if err != nil {
		return err
	}
	if err := waitForConfig(ctx); err != nil {
		return err
	}
	started()
	log.Info("Started", config.Summary()...)
	return mgr.Start(ctx)
}

func newManager(cluster *rest.Config, client *kube.Client, options Options, log logr.Logger) (manager.Manager, error) {
	return manager.New(cluster, manager.Options{
		Logger:                        log,
		Scheme:                        client.Scheme(),
		MapperProvider:                func(*rest.Config, *http.Client) (meta.RESTMapper, error) { return client.RESTMapper(), nil },
		Metrics:                       metricsserver.Options{BindAddress: cmp.Or(options.MetricsAddress, "0")},
		LeaderElection:                options.LeaderElect,
		LeaderElectionID:              name,
		LeaderElectionNamespace:       options.Namespace,
		LeaderElectionReleaseOnCancel: true,
	})
}
