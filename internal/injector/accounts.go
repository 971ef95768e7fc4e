package injector

import (
	"context"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/model/inject"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
)

// syncAccounts keeps the annotations of labelled ServiceAccounts current, because a routing's host can change without a new pod.
func (i *injector) syncAccounts(ctx context.Context) {
	accounts := kube.NewStore(kube.Source{Kind: kinds.ServiceAccount, Label: inject.Label}, func(client.Object, error) struct{} { return struct{}{} }, nil)
	enqueue := i.startWorker(ctx, "annotate", func(ctx context.Context, key client.ObjectKey) (time.Duration, error) {
		if accounts.Get(key) == nil {
			return 0, nil
		}
		return 0, client.IgnoreNotFound(i.annotate(ctx, key))
	})
	accounts.OnChange(func(_, current *kube.Entry[struct{}]) {
		if current != nil {
			enqueue(current.Key)
		}
	})
	i.routings.OnChange(func(old, current *entry) {
		if old != nil && current != nil && old.Value.account == current.Value.account && maps.Equal(old.Value.annotations, current.Value.annotations) {
			return
		}
		for _, e := range []*entry{old, current} {
			if e != nil && e.Value.account != "" {
				enqueue(client.ObjectKey{Namespace: e.Key.Namespace, Name: e.Value.account})
			}
		}
	})
	accounts.Start(ctx, i.client)
}

func (i *injector) annotate(ctx context.Context, key client.ObjectKey) error {
	var account corev1.ServiceAccount
	if err := i.client.Get(ctx, key, &account); err != nil || !inject.IsRequested(account.Labels) {
		return err
	}
	annotations := inject.Annotate(key.Name, account.Annotations, i.routings.forAccount(key))
	if maps.Equal(annotations, account.Annotations) {
		return nil
	}
	patch := client.MergeFromWithOptions(account.DeepCopy(), client.MergeFromWithOptimisticLock{})
	account.Annotations = annotations
	return i.client.Patch(ctx, &account, patch)
}
