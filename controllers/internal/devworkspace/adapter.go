// Package devworkspace serves the DevWorkspace Operator's routings: it keeps a WorkspaceRouting
// for each one of our classes, and mirrors the status back.
package devworkspace

import (
	"cmp"
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/controllers/internal/cached"
	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/model/dwr"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
	"github.com/workspace-routing/workspace-routing/internal/model/status"
)

// summary is what is kept of a DevWorkspaceRouting. Of another controller's it is nothing.
type summary struct {
	ours, ready bool
	// unreadable says why the spec does not fit our types.
	unreadable string
	packed     kube.Packed
}

type entry = kube.Entry[summary]

type adapter struct {
	client   *kube.Client
	sources  *kube.Store[summary]
	routings cached.Routings
	// owners has the user of each namespace.
	owners *kube.Store[string]
	echoes kube.Echoes
}

// Start begins to cache the operator's routings, and adds the adapter to the manager.
func Start(ctx context.Context, mgr manager.Manager, c *kube.Client, routings cached.Routings) error {
	a := &adapter{
		client: c, routings: routings,
		sources: kube.NewStore(kube.Source{Kind: kinds.DevWorkspaceRouting}, summarize, byNamespace),
		owners:  kube.NewStore(kube.Source{Kind: kinds.Namespace}, func(n *corev1.Namespace, _ error) string { return namespaceOwner(n) }, nil),
	}
	queue := &kube.Queue{}
	enqueue := func(sources []*entry) {
		for _, source := range sources {
			queue.Add(source.Key, kube.Background)
		}
	}
	// Every change counts, because stopping touches only an annotation.
	a.sources.OnChange(func(old, current *entry) { queue.Add(cmp.Or(current, old).Key, kube.Urgent) })
	routings.OnChange(func(old, current *cached.Entry) {
		key, priority := cmp.Or(current, old).Key, kube.FollowUp
		if source := a.sources.Get(key); source != nil {
			if !source.Value.ready {
				priority = kube.Finishing
			}
			queue.Add(key, priority)
		}
	})
	a.owners.OnChange(func(old, current *kube.Entry[string]) {
		if current != nil && (old == nil || old.Value != current.Value) {
			enqueue(a.sources.Find(current.Key.Name))
		}
	})
	a.sources.Start(ctx, c)
	a.owners.Start(ctx, c)
	limits := kube.Limits{Quick: 8, Slow: time.Second, All: 64}
	return queue.Register(mgr, "devworkspacerouting", controller.Options{Reconciler: a}, limits, func() { enqueue(a.sources.List()) })
}

func summarize(source *dwr.DevWorkspaceRouting, err error) (s summary) {
	if _, s.ours = classOf(source); !s.ours {
		return s
	}
	if err != nil {
		s.unreadable, source.Spec.Endpoints, source.Status.ExposedEndpoints = status.Truncate(err.Error(), 512), nil, nil
	}
	s.ready, s.packed = source.Status.Phase == v1alpha1.PhaseReady, kube.Pack(source)
	return s
}

func byNamespace(e *entry) []string {
	if !e.Value.ours {
		return nil
	}
	return []string{e.Key.Namespace}
}

func (a *adapter) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	key := request.NamespacedName
	if wait := a.echoes.Await(key, a.shows); wait > 0 {
		return reconcile.Result{RequeueAfter: wait}, nil
	}
	source := a.sources.Get(key)
	if source == nil || source.Deleting {
		return reconcile.Result{}, nil
	}
	p := pass{adapter: a, entry: source}
	err := p.run(ctx)
	a.echoes.Expect(key, p.writes)
	if isRoutine(err) {
		return reconcile.Result{RequeueAfter: time.Second}, nil
	}
	return reconcile.Result{}, err
}

func (a *adapter) shows(write kube.Write) bool {
	if write.Kind == kinds.WorkspaceRouting {
		return a.routings.Shows(write)
	}
	return a.sources.Shows(write)
}
