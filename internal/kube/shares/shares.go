// Package shares caches WorkspaceShares, for the controller and the login service.
// An install may lack their CRD or its permissions, and then there are none.
package shares

import (
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
	"github.com/workspace-routing/workspace-routing/internal/model/share"
)

// Entry is a share in the store.
type Entry = kube.Entry[*v1alpha1.WorkspaceShare]

// Store is empty until Follow has found that it can be filled.
type Store struct {
	*kube.Store[*v1alpha1.WorkspaceShare]
	client *kube.Client
	right  kube.OptionalPermission
}

// New takes the verbs that its user needs besides list and watch.
// Index, which may be nil, gives more keys for Find.
func New(c *kube.Client, index func(*v1alpha1.WorkspaceShare) []string, verbs ...string) *Store {
	keys := func(e *Entry) []string {
		keys := []string{RoutingOf(e).String()}
		if index != nil {
			keys = append(keys, index(e.Value)...)
		}
		return keys
	}
	return &Store{
		Store: kube.NewStore(kube.Source{Kind: kinds.WorkspaceShare}, keep, keys), client: c,
		right: kube.OptionalPermission{Kind: kinds.WorkspaceShare, Verbs: append(verbs, "list", "watch"), Without: "there are no shares and no ports on demand"},
	}
}

func keep(s *v1alpha1.WorkspaceShare, err error) *v1alpha1.WorkspaceShare {
	if err != nil {
		// What could not be read may be its end.
		s.Spec.ExpiresAt = &metav1.Time{Time: time.Unix(0, 0)}
	}
	// Users can make metadata as large as they like, so only what decides anything is kept.
	all := s.ObjectMeta
	s.ObjectMeta = metav1.ObjectMeta{
		Namespace: all.Namespace, Name: all.Name, UID: all.UID, ResourceVersion: all.ResourceVersion, Generation: all.Generation, CreationTimestamp: all.CreationTimestamp,
	}
	if owner, tied := all.Annotations[share.AnnotationOwner]; tied {
		s.Annotations = map[string]string{share.AnnotationOwner: fmt.Sprintf("%.321s", owner)}
	}
	if len(all.OwnerReferences) > 0 {
		s.OwnerReferences = []metav1.OwnerReference{{}}
	}
	return s
}

// RoutingOf names a share's routing.
func RoutingOf(e *Entry) client.ObjectKey {
	return client.ObjectKey{Namespace: e.Key.Namespace, Name: e.Value.Spec.Routing}
}

// Follow starts the store once the cluster allows it. An error means that it could not tell.
func (s *Store) Follow(ctx context.Context, apis kube.APIs) error {
	if !apis.Shares {
		s.right.ReportMissing(ctx, "the CRD "+kinds.WorkspaceShare.Resource+"."+kinds.WorkspaceShare.Group)
		return nil
	}
	gained, err := s.right.Check(ctx, s.client)
	if gained {
		s.Start(ctx, s.client)
	}
	return err
}

// IsEnabled reports whether the cluster can have shares.
func (s *Store) IsEnabled() bool { return s.right.IsGranted() }

// Wait blocks until a store that is on is filled.
func (s *Store) Wait(ctx context.Context) error {
	if !s.IsEnabled() {
		return nil
	}
	return s.Store.Wait(ctx)
}

// Of returns a routing's shares, without those that are being deleted. They are shared: never change them.
func (s *Store) Of(routing client.ObjectKey) (shares []*v1alpha1.WorkspaceShare) {
	for _, e := range s.Find(routing.String()) {
		if !e.Deleting {
			shares = append(shares, e.Value)
		}
	}
	return shares
}
