package routing

import (
	"context"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/workspace-routing/workspace-routing/controllers/internal/cached"
	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/kube/accounts"
	"github.com/workspace-routing/workspace-routing/internal/model/inject"
)

// accountRecheck is how soon a ServiceAccount is looked at again while the controller's rights in its namespace are not known yet.
const accountRecheck = 5 * time.Second

// startAnnotator adds the controller for ServiceAccounts, which is idle unless the controller may watch them. It has that right
// only with rights by namespace, so that one RoleBinding is enough and the injector needs none.
func (r *Controller) startAnnotator(mgr manager.Manager) error {
	queue := &kube.Queue{}
	r.annotator = accounts.New(r.client, func(key client.ObjectKey) { queue.Add(key, kube.Urgent) })
	r.routings.OnChange(func(old, current *cached.Entry) {
		for _, e := range []*cached.Entry{old, current} {
			if e != nil && e.Value.Account != "" {
				queue.Add(client.ObjectKey{Namespace: e.Key.Namespace, Name: e.Value.Account}, kube.Urgent)
			}
		}
	})
	reconciler := reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
		key := request.NamespacedName
		if grants := r.permissions.In(key.Namespace); grants == nil && r.routings.HasAnyIn(key.Namespace) {
			return reconcile.Result{RequeueAfter: accountRecheck}, nil
		} else if grants == nil || !grants.Writes {
			// The statuses of the namespace's routings change when the rights come, which brings another request.
			return reconcile.Result{}, nil
		}
		return reconcile.Result{}, kube.IgnoreBenign(r.annotator.Annotate(ctx, key, func() ([]inject.Source, error) { return r.sourcesFor(ctx, key) }))
	})
	return queue.Register(mgr, "serviceaccount", controller.Options{Reconciler: reconciler}, kube.Limits{MaxQuick: 4, SlowAfter: time.Second, MaxTotal: 16}, func() {
		if store := r.annotator.In(""); store != nil {
			for _, e := range store.List() {
				queue.Add(e.Key, kube.Background)
			}
		}
	})
}

func (r *Controller) sourcesFor(ctx context.Context, account client.ObjectKey) (sources []inject.Source, _ error) {
	for _, e := range r.routings.In(account.Namespace) {
		if e.Value.Account != account.Name {
			continue
		}
		routing, err := r.routings.Load(ctx, e)
		if err != nil {
			return nil, err
		}
		sources = append(sources, inject.FromStatus(routing))
	}
	return sources, nil
}
