// Package settings keeps the last good config in force and follows edits to it.
package settings

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	configv1 "github.com/openshift/api/config/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

const (
	configMapName      = "workspace-routing"
	clusterIngressName = "cluster"

	// An invalid config may only be waiting for a CRD.
	recheckInvalid = 5 * time.Second
	// The DevWorkspace Operator may be installed after us.
	recheckAPIs = time.Minute
)

// InvalidError means that the ConfigMap is missing or wrong, as opposed to unreadable.
type InvalidError struct{ message string }

func (e *InvalidError) Error() string { return e.message }

// Settings is the config in force.
type Settings struct {
	client        *kube.Client
	key           client.ObjectKey
	classes       []config.Class
	classSettings map[string][]config.Setting

	current atomic.Pointer[config.Config]
	valid   atomic.Bool

	// One load runs at a time, so these need no lock.
	apis       kube.APIs
	configMap  *corev1.ConfigMap
	data       map[string]string
	appsDomain string
	reported   string
}

// New returns settings that are empty until Load has succeeded.
func New(c *kube.Client, namespace string, classes []config.Class, classSettings map[string][]config.Setting) *Settings {
	return &Settings{client: c, key: client.ObjectKey{Namespace: namespace, Name: configMapName}, classes: classes, classSettings: classSettings}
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

	s.configMap = &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: s.key.Namespace, Name: s.key.Name}}
	if err := s.client.Get(ctx, s.key, s.configMap); apierrors.IsNotFound(err) {
		return apis, s.invalid("does not exist; it holds cluster.routing.suffix and the other settings")
	} else if err != nil {
		return apis, fmt.Errorf("read the ConfigMap: %w", err)
	}
	data := s.configMap.Data

	cluster := config.Cluster{OpenShift: apis.Routes, GatewayAPI: apis.HTTPRoutes, Classes: s.classes, ClassSettings: s.classSettings}
	if s.needsAppsDomain() {
		var ingress configv1.Ingress
		if err := s.client.Get(ctx, client.ObjectKey{Name: clusterIngressName}, &ingress); client.IgnoreNotFound(err) != nil {
			return apis, fmt.Errorf("read the cluster's apps domain: %w", err)
		}
		cluster.AppsDomain = cmp.Or(ingress.Spec.AppsDomain, ingress.Spec.Domain)
	}
	parsed, err := config.Parse(data, cluster)
	if err != nil {
		return apis, s.invalid("is invalid:\n" + err.Error())
	}
	if s.Config() == nil || !maps.Equal(data, s.data) || cluster.AppsDomain != s.appsDomain {
		s.data, s.appsDomain = data, cluster.AppsDomain
		s.current.Store(parsed)
	}
	s.valid.Store(true)
	return apis, nil
}

func (s *Settings) needsAppsDomain() bool {
	return s.apis.Routes && s.apis.ClusterIngress && strings.TrimSpace(s.configMap.Data["cluster.routing.suffix"]) == ""
}

func (s *Settings) invalid(problem string) error {
	s.valid.Store(false)
	return &InvalidError{"ConfigMap " + s.key.String() + " " + problem}
}

// Follow reloads on every replica whenever something changes, and then calls loaded.
// The returned function waits until the watch is open.
func (s *Settings) Follow(ctx context.Context, mgr manager.Manager, recorder events.EventRecorder, loaded func(apis kube.APIs, changed bool) error) (func(context.Context) error, error) {
	queue := &kube.Queue{}
	reload := func() { queue.Add(s.key, kube.Urgent) }

	// The watches only tell when to look, so one that drops an object does no harm.
	configMaps := kube.NewSignal(kube.Source{Kind: kinds.ConfigMap, Namespace: s.key.Namespace, Name: s.key.Name}, reload)
	configMaps.Start(ctx, s.client)
	followDomain := sync.OnceFunc(func() {
		kube.NewSignal(kube.Source{Kind: kinds.ClusterIngress, Name: clusterIngressName}, reload).Start(ctx, s.client)
	})

	const activity = "load the config"
	log := logr.FromContextOrDiscard(ctx)
	reconciler := reconcile.Func(func(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
		before := s.Config()
		apis, err := s.Load(ctx)
		if s.needsAppsDomain() {
			followDomain()
		}
		if invalid, ok := errors.AsType[*InvalidError](err); ok {
			s.client.Health.Report(log, activity, nil)
			if s.reported != invalid.message {
				s.reported = invalid.message
				log.Error(err, "The last good config stays in force")
				kube.Warn(recorder, s.configMap, "InvalidConfig", "The last good config stays in force: "+invalid.message)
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
			log.Info("A new config is in force")
		}
		if apis.DevWorkspaceRoutings {
			return reconcile.Result{}, loaded(apis, changed)
		}
		return reconcile.Result{RequeueAfter: recheckAPIs}, loaded(apis, changed)
	})
	return configMaps.Wait, queue.Register(mgr, "config", controller.Options{Reconciler: reconciler, NeedLeaderElection: new(false)}, kube.Limits{Quick: 1, Slow: time.Hour, All: 1}, reload)
}
