// Package shares caches WorkspaceShares for the controller and the login service. An install from the first release lacks
// their CRD and its permissions, and the cache then stays empty.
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

// Store caches all shares. It is empty until Follow has found the CRD and the permissions.
type Store struct {
	*kube.OptionalStore[*v1alpha1.WorkspaceShare]
	client *kube.Client
}

// New returns a store that also requires the given verbs, besides list and watch. Index, which may be nil, adds keys for Find.
func New(c *kube.Client, index func(*v1alpha1.WorkspaceShare) []string, verbs ...string) *Store {
	keys := func(e *Entry) []string {
		keys := []string{RoutingOf(e).String()}
		if index != nil {
			keys = append(keys, index(e.Value)...)
		}
		return keys
	}
	store := kube.NewStore(kube.Source{Kind: kinds.WorkspaceShare}, Summarize, keys)
	return &Store{kube.Optional(store, "there are no shares and no ports on demand", verbs...), c}
}

// Summarize reduces a share, in place, to what is worth keeping in memory. err is the error from decoding it.
func Summarize(s *v1alpha1.WorkspaceShare, err error) *v1alpha1.WorkspaceShare {
	if err != nil {
		// The field that did not decode may be the expiry time, so the share counts as expired.
		s.Spec.ExpiresAt = &metav1.Time{Time: time.Unix(0, 0)}
	}
	// Users can make metadata arbitrarily large, so only the fields that affect a decision are kept.
	full := s.ObjectMeta
	s.ObjectMeta = metav1.ObjectMeta{
		Namespace: full.Namespace, Name: full.Name, UID: full.UID, ResourceVersion: full.ResourceVersion,
		Generation: full.Generation, CreationTimestamp: full.CreationTimestamp,
	}
	for _, key := range []string{share.AnnotationOwner, share.AnnotationGeneration} {
		if value, ok := full.Annotations[key]; ok {
			metav1.SetMetaDataAnnotation(&s.ObjectMeta, key, fmt.Sprintf("%.321s", value))
		}
	}
	if len(full.OwnerReferences) > 0 {
		s.OwnerReferences = []metav1.OwnerReference{{}}
	}
	return s
}

// RoutingOf returns the key of a share's routing.
func RoutingOf(e *Entry) client.ObjectKey {
	return client.ObjectKey{Namespace: e.Key.Namespace, Name: e.Value.Spec.Routing}
}

// Follow starts the store if the CRD and the permissions are there. An error means that it could not check the permissions.
func (s *Store) Follow(ctx context.Context, apis kube.APIs) error {
	return s.OptionalStore.Follow(ctx, s.client, apis.Shares)
}

// Of returns a routing's shares, except those that are being deleted. They belong to the cache and must not be modified.
func (s *Store) Of(routing client.ObjectKey) (shares []*v1alpha1.WorkspaceShare) {
	for _, e := range s.Find(routing.String()) {
		if !e.Deleting {
			shares = append(shares, e.Value)
		}
	}
	return shares
}
