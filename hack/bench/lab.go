package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/localcluster"
	"github.com/workspace-routing/workspace-routing/internal/model/dwr"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
)

const (
	workers    = 16
	namespaces = 100
)

// lab is a fresh control plane, with a watch that notes when each routing becomes Ready.
type lab struct {
	*localcluster.Cluster
	client     *kube.Client
	routings   *kube.Store[*v1alpha1.WorkspaceRouting]
	config     map[string]string
	controller *localcluster.Process
	metricsURL string
	// shape changes each routing before it is made, and throughAdapter makes a DevWorkspaceRouting in its place.
	shape          func(*v1alpha1.WorkspaceRouting)
	throughAdapter bool

	mu             sync.Mutex
	created, ready map[string]time.Time
}

func inLab(ctx context.Context, options localcluster.Options, experiment func(context.Context, *lab) error) (err error) {
	l := &lab{
		config:  map[string]string{"cluster.routing.suffix": "apps.example.com", "ingress.wait_for_address": "false"},
		shape:   func(*v1alpha1.WorkspaceRouting) {},
		created: map[string]time.Time{}, ready: map[string]time.Time{},
	}
	if l.Cluster, err = localcluster.Start(ctx, options); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer func() {
		cancel()
		if l.controller != nil {
			l.controller.Kill()
		}
		err = errors.Join(err, l.Stop())
	}()
	if l.client, err = kube.NewClient(l.Config); err != nil {
		return err
	}
	if err := parallel(ctx, namespaces, func(i int) error { return l.createNamespace(ctx, namespaceOf(i)) }); err != nil {
		return err
	}
	l.routings = kube.NewStore(kube.Source{Kind: kinds.WorkspaceRouting}, func(r *v1alpha1.WorkspaceRouting, _ error) *v1alpha1.WorkspaceRouting { return r }, nil)
	l.routings.OnChange(func(_, e *kube.Entry[*v1alpha1.WorkspaceRouting]) {
		l.mu.Lock()
		defer l.mu.Unlock()
		if e == nil || l.created[e.Key.Name].IsZero() || !l.ready[e.Key.Name].IsZero() {
			return
		}
		if phase := e.Value.Status.Phase; phase == v1alpha1.PhaseReady || phase == v1alpha1.PhaseStopped {
			l.ready[e.Key.Name] = time.Now()
		}
	})
	l.routings.Start(ctx, l.client)
	if err := l.routings.Wait(ctx); err != nil {
		return err
	}
	return experiment(ctx, l)
}

// wholeObjects is a cache as a plain client would have it.
func wholeObjects(source kube.Source) *kube.Store[client.Object] {
	return kube.NewStore(source, func(object client.Object, _ error) client.Object { return object }, nil)
}

func namespaceOf(i int) string { return fmt.Sprint("team-", i%namespaces) }

func parallel(ctx context.Context, count int, do func(i int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(workers)
	for i := 0; i < count && ctx.Err() == nil; i++ {
		group.Go(func() error { return do(i) })
	}
	return group.Wait()
}

func await(ctx context.Context, what string, holds func() bool) error {
	if err := wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, 30*time.Minute, true, func(context.Context) (bool, error) { return holds(), nil }); err != nil {
		return fmt.Errorf("waiting until %s: %w", what, err)
	}
	return nil
}

// startController replaces any running one.
func (l *lab) startController(ctx context.Context, flags ...string) error {
	if l.controller != nil {
		l.controller.Kill()
	}
	if err := l.Configure(ctx, localcluster.Name, l.config); err != nil {
		return err
	}
	address, _, err := localcluster.FreeAddress(ctx)
	if err != nil {
		return err
	}
	l.metricsURL = "http://" + address + "/metrics"
	if l.controller, err = l.StartController(ctx, *controllerPath, append(flags, "--health-probe-bind-address=0", "--metrics-bind-address="+address)...); err != nil {
		return err
	}
	return await(ctx, "the controller has started", func() bool {
		return strings.Contains(l.controller.Log(), `"Starting workers" controller=workspacerouting`)
	})
}

// install applies a file that we ship, and returns a kubeconfig with the rights of one of its ServiceAccounts.
func (l *lab) install(ctx context.Context, file, name string) (kubeconfig string, err error) {
	if _, err := l.Kubectl(ctx, "", "apply", "-f", file); err != nil {
		return "", err
	}
	account, err := l.As(ctx, localcluster.Name, name)
	if err != nil {
		return "", err
	}
	kubeconfig = filepath.Join(l.Dir, name+".kubeconfig")
	return kubeconfig, localcluster.WriteKubeconfig(kubeconfig, account)
}

// backlog is the length of the controller's queues for routings and for checks of its permissions.
func (l *lab) backlog(ctx context.Context) (float64, error) {
	families, err := scrape(ctx, http.DefaultClient, l.metricsURL)
	return sum(families["workqueue_depth"], func(labels map[string]string) bool {
		return strings.HasSuffix(labels["name"], "workspacerouting") || labels["name"] == "permissions"
	}), err
}

func newRouting(name, namespace string) *v1alpha1.WorkspaceRouting {
	return &v1alpha1.WorkspaceRouting{
		ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: namespace},
		Spec: v1alpha1.WorkspaceRoutingSpec{PodSelector: map[string]string{"app": name}, Endpoints: map[string]v1alpha1.EndpointList{"tools": {
			{Name: "editor", TargetPort: 3100}, {Name: "web", TargetPort: 8080}, {Name: "api", TargetPort: 9090},
			{Name: "debug", TargetPort: 5005, Exposure: v1alpha1.ExposureInternal},
		}}},
	}
}

func (l *lab) create(ctx context.Context, name, namespace string) (*v1alpha1.WorkspaceRouting, error) {
	routing := newRouting(name, namespace)
	l.shape(routing)
	l.mu.Lock()
	l.created[name] = time.Now()
	l.mu.Unlock()
	if l.throughAdapter {
		spec := dwr.Spec{DevWorkspaceID: name, RoutingClass: "workspace-routing", PodSelector: routing.Spec.PodSelector, Endpoints: routing.Spec.Endpoints}
		return routing, l.client.Create(ctx, &dwr.DevWorkspaceRouting{ObjectMeta: routing.ObjectMeta, Spec: spec})
	}
	return routing, l.client.Create(ctx, routing)
}

// waits blocks until every routing is Ready or Stopped, and returns the seconds that each took since its creation.
func (l *lab) waits(ctx context.Context) (map[string]float64, error) {
	err := await(ctx, "all are Ready", func() bool {
		l.mu.Lock()
		defer l.mu.Unlock()
		return len(l.ready) == len(l.created)
	})
	l.mu.Lock()
	defer l.mu.Unlock()
	waits := map[string]float64{}
	for name, at := range l.ready {
		waits[name] = at.Sub(l.created[name]).Seconds()
	}
	return waits, err
}
