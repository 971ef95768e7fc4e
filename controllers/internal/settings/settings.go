// Package settings loads the controller's config and follows edits. After an invalid edit, the last valid config stays in use.
package settings

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/kube/clusterconfig"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
	"github.com/workspace-routing/workspace-routing/internal/model/platform"
	"github.com/workspace-routing/workspace-routing/internal/model/render"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

const (
	// An invalid config is checked again often, because installing a CRD can make it valid.
	invalidConfigRecheck = 5 * time.Second
	// Discovery is repeated, because the DevWorkspace Operator or the router may be installed after the controller.
	// The same reload picks up a new certificate of OpenShift's default router.
	apiRecheck = time.Minute
)

// Settings holds the config that is in use.
type Settings struct {
	client  *kube.Client
	key     client.ObjectKey
	solvers render.Solvers

	current atomic.Pointer[config.Config]
	valid   atomic.Bool

	// Only one Load runs at a time, so these fields need no lock.
	apis            kube.APIs
	latest, inForce clusterconfig.Loaded
	lastWarning     string
	hasSigningKey   bool
}

// New returns settings that are empty until Load has succeeded.
func New(c *kube.Client, namespace string, solvers render.Solvers) *Settings {
	return &Settings{client: c, key: client.ObjectKey{Namespace: namespace, Name: clusterconfig.Name}, solvers: solvers}
}

// Config returns the last valid config. The pointer changes only when the config does.
func (s *Settings) Config() *config.Config { return s.current.Load() }

// Namespace returns the controller's namespace.
func (s *Settings) Namespace() string { return s.key.Namespace }

// Valid reports whether the ConfigMap was valid when it was last read.
func (s *Settings) Valid() bool { return s.valid.Load() }

// Load discovers the cluster's APIs and reads the ConfigMap from the API server.
func (s *Settings) Load(ctx context.Context) (kube.APIs, error) {
	apis, err := s.client.Discover(ctx)
	if err != nil {
		return s.apis, err
	}
	if s.Config() != nil {
		// A cluster never becomes or stops being OpenShift, and acting on such a discovery result would change every URL.
		apis.Routes, apis.ClusterIngress = s.apis.Routes, s.apis.ClusterIngress
	}
	s.apis = apis

	if s.latest, err = clusterconfig.Load(ctx, s.client, s.key.Namespace, apis, s.solvers); err == nil {
		err = s.latest.TrustDefaultRouter(ctx, s.client)
	}
	if err != nil {
		if IsInvalid(err) {
			s.valid.Store(false)
		}
		return apis, err
	}
	if s.Config() == nil || !s.latest.SameAs(s.inForce) {
		s.inForce = s.latest
		s.current.Store(s.inForce.Config)
	}
	s.valid.Store(true)
	s.ensureSigningKey(ctx)
	return apis, nil
}

// IsInvalid reports whether an error from Load means that the ConfigMap is missing or invalid.
func IsInvalid(err error) bool {
	_, invalid := errors.AsType[*clusterconfig.InvalidError](err)
	return invalid
}

// Summary describes the config in use, as keys and values for a log line.
func (s *Settings) Summary() []any {
	cfg := s.Config()
	summary := []any{"platform", cfg.Platform, "router", cfg.Router, "suffix", cfg.Suffix}
	if sets := platform.Profile(cfg).AdminSets; sets != "" {
		summary = append(summary, "setOnTheRouter", sets)
	}
	if cfg.WhyNoNewRoutes != "" {
		summary = append(summary, "warning", cfg.WhyNoNewRoutes)
	}
	if err := s.inForce.ParamsForbidden; err != nil {
		summary = append(summary, "warning", "each Ingress may get a paid load balancer; apply this version's RBAC, so that the controller can check: "+err.Error())
	}
	if err := s.inForce.ClusterCAsForbidden; err != nil {
		summary = append(summary, "warning", "sidecars may not trust the login host; apply this version's RBAC, or set oidc.ca_bundle: "+err.Error())
	}
	return summary
}

// Follow reloads the config whenever one of its inputs changes, on every replica, and calls loaded after each successful
// load. The function that it returns blocks until the watch on the ConfigMap is open.
func (s *Settings) Follow(ctx context.Context, mgr manager.Manager, recorder events.EventRecorder, loaded func(apis kube.APIs, changed bool) error) (func(context.Context) error, error) {
	queue := &kube.Queue{}
	reload := func() { queue.Add(s.key, kube.Urgent) }

	// The watches only trigger a reload, which reads live, so their stores need not keep the objects.
	configMaps := kube.NewNotifier(kube.Source{Kind: kinds.ConfigMap, Namespace: s.key.Namespace, Name: s.key.Name}, reload)
	configMaps.Start(ctx, s.client)
	followDomain := sync.OnceFunc(func() {
		kube.NewNotifier(kube.Source{Kind: kinds.ClusterIngress, Name: clusterconfig.ClusterIngressName}, reload).Start(ctx, s.client)
	})

	const activity = "load the config"
	log := logr.FromContextOrDiscard(ctx)
	reconciler := reconcile.Func(func(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
		before := s.Config()
		apis, err := s.Load(ctx)
		if s.latest.FollowsAppsDomain {
			followDomain()
		}
		if IsInvalid(err) {
			s.client.Health.Report(log, activity, nil)
			if s.lastWarning != err.Error() {
				s.lastWarning = err.Error()
				log.Error(err, "The last good config stays in force")
				kube.Warn(recorder, s.latest.ConfigMap, "InvalidConfig", "The last good config stays in force: "+err.Error())
			}
			return reconcile.Result{RequeueAfter: invalidConfigRecheck}, nil
		}
		s.client.Health.Report(log, activity, err)
		if err != nil {
			return reconcile.Result{RequeueAfter: time.Second}, nil //nolint:nilerr // Health has logged it.
		}
		s.lastWarning = ""
		changed := s.Config() != before
		if changed {
			log.Info("A new config is in force", s.Summary()...)
		}
		return reconcile.Result{RequeueAfter: apiRecheck}, loaded(apis, changed)
	})
	options := controller.Options{Reconciler: reconciler, NeedLeaderElection: new(false)}
	return configMaps.Wait, queue.Register(mgr, "config", options, kube.OneAtATime, reload)
}
