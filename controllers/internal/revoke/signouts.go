package revoke

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/kube/revocations"
)

// StartSignOutCleaner adds a controller to the manager that deletes each WorkspaceSignOut when its last entry has expired.
func StartSignOutCleaner(mgr manager.Manager, c *kube.Client, store *revocations.Store) error {
	queue := &kube.Queue{}
	store.SignOutStore.OnChange(func(_, current *revocations.SignOutEntry) {
		if current != nil {
			queue.Add(current.Key, kube.Background)
		}
	})
	reconciler := reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
		e := store.SignOutStore.Get(request.NamespacedName)
		if e == nil {
			return reconcile.Result{}, nil
		}
		var remaining time.Duration
		for _, login := range e.Value.Logins {
			remaining = max(remaining, time.Until(login.ExpiresAt.Time))
		}
		if remaining > 0 {
			return reconcile.Result{RequeueAfter: remaining}, nil
		}
		// The precondition protects an entry that the login service has just added, whose event brings another pass.
		record := &v1alpha1.WorkspaceSignOut{ObjectMeta: metav1.ObjectMeta{Namespace: e.Key.Namespace, Name: e.Key.Name}}
		return reconcile.Result{}, kube.IgnoreBenign(c.Delete(ctx, record, client.Preconditions{UID: &e.UID, ResourceVersion: &e.ResourceVersion}))
	})
	return queue.Register(mgr, "workspacesignout", controller.Options{Reconciler: reconciler}, kube.OneAtATime, func() {
		for _, e := range store.SignOutStore.List() {
			queue.Add(e.Key, kube.Background)
		}
	})
}
