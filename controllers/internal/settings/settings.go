// Package settings keeps the last good config in force and follows edits to it.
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
	// An invalid config may only be waiting for a CRD.
	recheckInvalid = 5 * time.Second
	// The DevWorkspace Operator or the router may be installed after us.
	recheckAPIs = time.Minute
)

// Settings is the config in force.
type Settings struct {
	client  *kube.Client
	key     client.ObjectKey
	solvers render.Solvers

	current atomic.Pointer[config.Config]
	valid   atomic.Bool

	// One load runs at a time, so these need no lock.
	apis            kube.APIs
	latest, inForce clusterconfig.Loaded
	reported        string
	hasSigningKey   bool
}

// New returns settings that are empty until Load has succeeded.
func New(c *kube.Client, namespace string, solvers render.Solvers) *Settings {
	return &Settings{client: c, key: client.ObjectKey{Namespace: namespace, Name: clusterconfig.Name}, solvers: solvers}
}

// Config is the last good config. The pointer changes only when the config does.
func (s *Settings) Config() *config.Config { return s.current.Load() }

// Valid reports whether the ConfigMap as it is now is in force.
func (s *Settings) Valid() bool { return s.valid.Load() }

// Load reads the cluster's APIs and the ConfigMap, live.
func (s *Settings) Load(ctx context.Context) (kube.APIs, error) {
	apis, err := s.client.Discover(ctx)
	if err != nil {
		return s.apis, err
	}
	if s.Config() != nil {
		// A cluster does not become or stop being OpenShift, and believing so would move every URL.
		apis.Routes, apis.ClusterIngress = s.apis.Routes, s.apis.ClusterIngress
	}
	s.apis = apis

	if s.latest, err = clusterconfig.Load(ctx, s.client, s.key.Namespace, apis, s.solvers); err != nil {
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

// IsInvalid reports whether Load has found the ConfigMap missing or wrong.
func IsInvalid(err error) bool {
	_, invalid := errors.AsType[*clusterconfig.InvalidError](err)
	return invalid
}

// Summary is the config in force, as keys and values for a log line.
func (s *Settings) Summary() []any {
	cfg := s.Config()
	summary := []any{"platform", cfg.Platform, "router", cfg.Router, "suffix", cfg.Suffix}
	if sets := platform.Profile(cfg).AdminSets; sets != "" {
		summary = append(summary, "setOnTheRouter", sets)
	}
	return summary
}

// Follow reloads on every replica whenever something changes, and then calls loaded.
// The returned function waits until the watch is open.
func (s *Settings) Follow(ctx context.Context, mgr manager.Manager, recorder events.EventRecorder, loaded func(apis kube.APIs, changed bool) error) (func(context.Context) error, error) {
	queue := &kube.Queue{}
	reload := func() { queue.Add(s.key, kube.Urgent) }

	// The watches only tell when to look, so one that drops an object does no harm.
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
			if s.reported != err.Error() {
				s.reported = err.Error()
				log.Error(err, "The last good config stays in force")
				kube.Warn(recorder, s.latest.ConfigMap, "InvalidConfig", "The last good config stays in force: "+err.Error())
			}
			return reconcile.Result{RequeueAfter: recheckInvalid}, nil
		}
		s.client.Health.Report(log, activity, err)
		if err != nil {
			return reconcile.Result{RequeueAfter: time.Second}, nil //nolint:nilerr // Health has logged it.
		}
		s.reported = ""
		changed := s.Config() != before
		if changed {
			log.Info("A new config is in force", s.Summary()...)
		}
		return reconcile.Result{RequeueAfter: recheckAPIs}, loaded(apis, changed)
	})
	return configMaps.Wait, queue.Register(mgr, "config", controller.Options{Reconciler: reconciler, NeedLeaderElection: new(false)}, kube.Limits{MaxQuick: 1, SlowAfter: time.Hour, MaxTotal: 1}, reload)
}
