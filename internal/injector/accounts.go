package injector

import (
	"context"
	"maps"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/internal/kube/accounts"
	"github.com/workspace-routing/workspace-routing/internal/model/inject"
)

// syncAccounts keeps the annotations of labelled ServiceAccounts current. It checks each minute whether the injector has the right to.
func (i *injector) syncAccounts(ctx context.Context) {
	var annotator *accounts.Annotator
	enqueue := i.startWorker(ctx, "annotate", func(ctx context.Context, key client.ObjectKey) (time.Duration, error) {
		return 0, annotator.Annotate(ctx, key, func() ([]inject.Source, error) { return i.routings.forAccount(key), nil })
	})
	annotator = accounts.New(i.client, enqueue)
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
	i.startWorker(ctx, "watch ServiceAccounts", func(ctx context.Context, _ client.ObjectKey) (time.Duration, error) {
		return time.Minute, annotator.Follow(ctx)
	})(client.ObjectKey{})
}
