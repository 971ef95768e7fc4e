// Package devworkspace is the adapter for the DevWorkspace Operator. For each DevWorkspaceRouting of one of our classes,
// which this package calls a source, it maintains a WorkspaceRouting and copies that routing's status back.
// The operator deletes and replaces sources, so the routing belongs to the DevWorkspace too, and lasts as long as that does.
package devworkspace

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/controllers/internal/cached"
	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/model/dwr"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
	"github.com/workspace-routing/workspace-routing/internal/model/render"
	"github.com/workspace-routing/workspace-routing/internal/model/status"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

// summary is the cached form of a source. It is the zero value for a DevWorkspaceRouting of another controller's class.
type summary struct {
	hasOurClass, ready bool
	// unreadable is the error from decoding the source, or empty.
	unreadable string
	// workspace is the namespace and name of the source's DevWorkspace. The name is empty if no DevWorkspace controls it.
	workspace string
	packed    kube.Packed
}

type entry = kube.Entry[summary]

// Adapter is the controller for DevWorkspaceRoutings. It is idle until the cluster has the operator's CRDs.
type Adapter struct {
	manager    manager.Manager
	client     *kube.Client
	sources    *kube.Store[summary]
	workspaces *kube.Store[kube.Packed]
	routings   cached.Routings
	config     func() *config.Config
	// classInForce resolves the default class.
	classInForce classResolver
	// namespaceUsers has, for each namespace, the user that Eclipse Che has assigned it to.
	namespaceUsers                    *kube.Store[string]
	mayReadSources, mayReadWorkspaces kube.OptionalPermission
	// mayWrite reports whether the controller has its rights in a namespace.
	mayWrite func(namespace string) bool
	started  bool

	expectations kube.Expectations
	// failures has the time at which each source's delayed failure was first seen.
	failures kube.PerObject[time.Time]
	// replacements has the time at which each running routing began to wait for its source to be replaced.
	replacements kube.PerObject[time.Time]
}

// New returns an adapter without sending any request.
func New(mgr manager.Manager, c *kube.Client, routings cached.Routings, mayWrite func(namespace string) bool, solvers render.Solvers, cfg func() *config.Config) *Adapter {
	return &Adapter{
		manager: mgr, client: c, routings: routings, mayWrite: mayWrite, config: cfg, workspaces: newWorkspaces(),
		classInForce: func(r *v1alpha1.WorkspaceRouting) string { return solvers.ClassOf(r, cfg()) },
		mayReadSources: kube.OptionalPermission{
			Kind: kinds.DevWorkspaceRouting, Verbs: []string{"get", "list", "watch", "update status"}, Without: "no DevWorkspace is served",
			Remedy: "The cluster has the DevWorkspace Operator; to serve its workspaces, set the Helm value rbac.devWorkspaces or grant its rights",
		},
		mayReadWorkspaces: kube.OptionalPermission{
			Kind: kinds.DevWorkspace, Verbs: []string{"get", "list", "watch"},
			Without: "people keep their access when the annotation that names them is removed from a DevWorkspace, " +
				"and a workspace loses its shares when the operator deletes its DevWorkspaceRouting",
		},
		sources:        kube.NewStore(kube.Source{Kind: kinds.DevWorkspaceRouting}, summarize, index),
		namespaceUsers: kube.NewStore(kube.Source{Kind: kinds.Namespace}, namespaceOwner, nil),
	}
}

// Watch starts to watch those of the operator's kinds that have become available. It must not be called concurrently.
func (a *Adapter) Watch(ctx context.Context, apis kube.APIs) error {
	if apis.DevWorkspaceRoutings {
		if _, err := a.mayReadSources.Check(ctx, a.client); err != nil || a.mayReadSources.IsMissing() {
			return err
		}
	}
	if apis.DevWorkspaces {
		if gained, err := a.mayReadWorkspaces.Check(ctx, a.client); err != nil {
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
	enqueue := func(priority kube.Priority, sources []*entry) {
		for _, source := range sources {
			queue.Add(source.Key, priority)
		}
	}
	// A routing that has outlived its source is found only through the store of routings.
	enqueueRoutings := func(priority kube.Priority, routings []*cached.Entry) {
		for _, routing := range routings {
			if routing.Value.DevWorkspace != "" {
				queue.Add(routing.Key, priority)
			}
		}
	}
	// Changes are not filtered by generation, because stopping a workspace changes only an annotation.
	a.sources.OnChange(func(old, current *entry) { queue.Add(cmp.Or(current, old).Key, kube.Urgent) })
	a.workspaces.OnChange(func(old, current *kube.Entry[kube.Packed]) {
		if current != nil && (old == nil || current.Value == nil || !bytes.Equal(old.Value, current.Value)) {
			// Sources with no DevWorkspace are enqueued too: a restore may have dropped their owner reference to this one.
			enqueue(kube.Urgent, slices.Concat(a.sources.Find(current.Key.String()), a.sources.Find(current.Key.Namespace+"/")))
			enqueueRoutings(kube.Urgent, a.routings.OfDevWorkspace(current.Key))
		}
	})
	a.routings.OnChange(func(old, current *cached.Entry) {
		key, priority := cmp.Or(current, old).Key, kube.FollowUp
		if source := a.sources.Get(key); source != nil {
			if !source.Value.ready {
				priority = kube.Finishing
			}
			queue.Add(key, priority)
		} else if current != nil && current.Value.DevWorkspace != "" {
			queue.Add(key, priority)
		}
	})
	a.namespaceUsers.OnChange(func(old, current *kube.Entry[string]) {
		if current != nil && (old == nil || old.Value != current.Value) {
			enqueue(kube.Background, a.sources.Find(current.Key.Name))
			for _, workspace := range a.workspaces.Find(current.Key.Name) {
				enqueueRoutings(kube.Background, a.routings.OfDevWorkspace(workspace.Key))
			}
		}
	})
	a.sources.Start(ctx, a.client)
	a.namespaceUsers.Start(ctx, a.client)
	limits := kube.Limits{MaxQuick: 8, SlowAfter: time.Second, MaxTotal: 64}
	enqueueAll := func() {
		enqueue(kube.Background, a.sources.List())
		enqueueRoutings(kube.Background, a.routings.List())
	}
	return queue.Register(a.manager, "devworkspacerouting", controller.Options{Reconciler: a}, limits, enqueueAll)
}

func summarize(source *dwr.DevWorkspaceRouting, err error) (s summary) {
	if _, s.hasOurClass = dwr.ClassOf(source.Spec.RoutingClass); !s.hasOurClass {
		return s
	}
	if err != nil {
		s.unreadable, source.Spec.Endpoints, source.Status.ExposedEndpoints = status.Truncate(err.Error(), maxMessage), nil, nil
	}
	s.workspace = source.Namespace + "/"
	if owner := workspaceOf(source); owner != nil {
		s.workspace += owner.Name
	}
	s.ready, s.packed = source.Status.Phase == v1alpha1.PhaseReady, kube.Pack(source)
	return s
}

func index(e *entry) []string {
	if !e.Value.hasOurClass {
		return nil
	}
	return []string{e.Key.Namespace, e.Value.workspace}
}

// Reconcile makes one pass over the source and the routing of one name. Either may be missing.
func (a *Adapter) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	key := request.NamespacedName
	// Until the store is filled, every routing would seem to have lost its source.
	if err := a.sources.Wait(ctx); err != nil {
		return reconcile.Result{}, err
	}
	if wait := a.expectations.Delay(key, a.isReflected); wait > 0 {
		return reconcile.Result{RequeueAfter: wait}, nil
	}
	p := pass{Adapter: a, key: key, began: time.Now()}
	var due time.Time
	var err error
	if source := a.sources.Get(key); source != nil && !source.Deleting {
		a.replacements.Delete(key)
		err = p.run(ctx, source)
		due = a.failures.Get(key).Add(failedDelay)
	} else {
		a.failures.Delete(key)
		due, err = p.runWithoutSource(ctx)
	}
	a.expectations.Expect(key, p.writes)
	if isRetriedQuietly(err) {
		return reconcile.Result{RequeueAfter: time.Second}, nil
	}
	if err == nil && due.After(p.began) {
		return reconcile.Result{RequeueAfter: max(time.Until(due), time.Millisecond)}, nil
	}
	return reconcile.Result{}, err
}

func (a *Adapter) isReflected(write kube.Write) bool {
	if write.Kind == kinds.WorkspaceRouting {
		return a.routings.Reflects(write)
	}
	return a.sources.Reflects(write)
}
