// Package accounts keeps the annotations that routings need on labelled ServiceAccounts current, because a routing's host can change
// without a new pod. Whichever program may watch ServiceAccounts does this: the injector, or with rights by namespace the controller.
package accounts

import (
	"context"
	"maps"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/model/inject"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
)

// Annotator caches the labelled ServiceAccounts for as long as Follow finds that it may.
type Annotator struct {
	*kube.Scope[struct{}]
	client *kube.Client
}

// New returns an annotator that calls changed for each ServiceAccount that needs Annotate.
func New(c *kube.Client, changed func(client.ObjectKey)) *Annotator {
	scope := kube.NewScope(c, kube.Source{Kind: kinds.ServiceAccount, Label: inject.Label}, func(source kube.Source) *kube.Store[struct{}] {
		store := kube.NewStore(source, func(client.Object, error) struct{} { return struct{}{} }, nil)
		store.OnChange(func(_, current *kube.Entry[struct{}]) {
			if current != nil {
				changed(current.Key)
			}
		})
		return store
	})
	// The right has moved to the other program. If it comes back, Follow starts the cache again.
	scope.Refused = scope.Stop
	return &Annotator{scope, c}
}

// Annotate gives a ServiceAccount the annotations of the routings that sources returns. It leaves one without the label alone.
func (a *Annotator) Annotate(ctx context.Context, key client.ObjectKey, sources func() ([]inject.Source, error)) error {
	// An account's event can arrive before the whole list has.
	if err := a.Wait(ctx, ""); err != nil {
		return err
	} else if store := a.In(key.Namespace); store == nil || store.Get(key) == nil {
		return nil
	}
	var account corev1.ServiceAccount
	if err := a.client.Get(ctx, key, &account); err != nil || !inject.IsRequested(account.Labels) {
		return client.IgnoreNotFound(err)
	}
	routings, err := sources()
	annotations := inject.Annotate(key.Name, account.Annotations, routings)
	if err != nil || maps.Equal(annotations, account.Annotations) {
		return err
	}
	patch := client.MergeFromWithOptions(account.DeepCopy(), client.MergeFromWithOptimisticLock{})
	account.Annotations = annotations
	return client.IgnoreNotFound(a.client.Patch(ctx, &account, patch))
}
