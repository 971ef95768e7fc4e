// Package devworkspace serves the DevWorkspace Operator's routings: it keeps a WorkspaceRouting
// for each one of our classes, and mirrors the status back.
package devworkspace

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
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
	// workspace is the key of its DevWorkspace.
	workspace string
	packed    kube.Packed
}

type entry = kube.Entry[summary]

// Adapter is idle until the cluster has the operator's CRDs.
type Adapter struct {
	manager    manager.Manager
	client     *kube.Client
	sources    *kube.Store[summary]
	workspaces *kube.Store[kube.Packed]
	routings   cached.Routings
	// owners has the user of each namespace.
	owners         *kube.Store[string]
	readWorkspaces kube.OptionalPermission
	started        bool

	echoes kube.Expectations
	doubts doubts
}

// New makes no request.
func New(mgr manager.Manager, c *kube.Client, routings cached.Routings) *Adapter {
	return &Adapter{
		manager: mgr, client: c, routings: routings, workspaces: newWorkspaces(), doubts: doubts{since: map[client.ObjectKey]time.Time{}},
		readWorkspaces: kube.OptionalPermission{Kind: kinds.DevWorkspace, Verbs: []string{"get", "list", "watch"}, Without: "people stay in when a DevWorkspace loses the annotation that names them"},
		sources:        kube.NewStore(kube.Source{Kind: kinds.DevWorkspaceRouting}, summarize, index),
		owners:         kube.NewStore(kube.Source{Kind: kinds.Namespace}, func(n *corev1.Namespace, _ error) string { return namespaceOwner(n) }, nil),
	}
}

// Watch begins to follow the operator's kinds that it does not follow yet. One call runs at a time.
func (a *Adapter) Watch(ctx context.Context, apis kube.APIs) error {
	if apis.DevWorkspaces {
		if gained, err := a.readWorkspaces.Check(ctx, a.client); err != nil {
			return err
		} else if gained {
			a.workspaces.Start(ctx, a.client)
		}
	}
	if apis.DevWorkspaceRoutings && !a.started {
		a.started = true
		return a.start(ctx)
	}
	return nil
}

func (a *Adapter) start(ctx context.Context) error {
	queue := &kube.Queue{}
	enqueue := func(sources []*entry) {
		for _, source := range sources {
			queue.Add(source.Key, kube.Background)
		}
	}
	// Every change counts, because stopping touches only an annotation.
	a.sources.OnChange(func(old, current *entry) { queue.Add(cmp.Or(current, old).Key, kube.Urgent) })
	a.workspaces.OnChange(func(old, current *kube.Entry[kube.Packed]) {
		if current != nil && (old == nil || current.Value == nil || !bytes.Equal(old.Value, current.Value)) {
			// A source that names no DevWorkspace may have lost this one in a restore.
			for _, source := range slices.Concat(a.sources.Find(current.Key.String()), a.sources.Find(current.Key.Namespace+"/")) {
				queue.Add(source.Key, kube.Urgent)
			}
		}
	})
	a.routings.OnChange(func(old, current *cached.Entry) {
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
	a.sources.Start(ctx, a.client)
	a.owners.Start(ctx, a.client)
	limits := kube.Limits{MaxQuick: 8, SlowAfter: time.Second, MaxTotal: 64}
	return queue.Register(a.manager, "devworkspacerouting", controller.Options{Reconciler: a}, limits, func() { enqueue(a.sources.List()) })
}

func summarize(source *dwr.DevWorkspaceRouting, err error) (s summary) {
	if _, s.ours = classOf(source); !s.ours {
		return s
	}
	if err != nil {
		s.unreadable, source.Spec.Endpoints, source.Status.ExposedEndpoints = status.Truncate(err.Error(), 512), nil, nil
	}
	key, _ := workspaceOf(source)
	s.workspace = source.Namespace + "/" + key.Name
	s.ready, s.packed = source.Status.Phase == v1alpha1.PhaseReady, kube.Pack(source)
	return s
}

// index is by namespace and by DevWorkspace.
func index(e *entry) []string {
	if !e.Value.ours {
		return nil
	}
	return []string{e.Key.Namespace, e.Value.workspace}
}

// Reconcile makes one pass over a DevWorkspaceRouting.
func (a *Adapter) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	key := request.NamespacedName
	if wait := a.echoes.Delay(key, a.shows); wait > 0 {
		return reconcile.Result{RequeueAfter: wait}, nil
	}
	source := a.sources.Get(key)
	if source == nil || source.Deleting {
		a.doubts.set(key, time.Time{})
		return reconcile.Result{}, nil
	}
	p := pass{Adapter: a, entry: source}
	err := p.run(ctx)
	a.echoes.Expect(key, p.writes)
	if isRoutine(err) {
		return reconcile.Result{RequeueAfter: time.Second}, nil
	}
	if left := time.Until(a.doubts.get(key).Add(failedDelay)); err == nil && left > 0 {
		return reconcile.Result{RequeueAfter: left}, nil
	}
	return reconcile.Result{}, err
}

func (a *Adapter) shows(write kube.Write) bool {
	if write.Kind == kinds.WorkspaceRouting {
		return a.routings.Reflects(write)
	}
	return a.sources.Reflects(write)
}
