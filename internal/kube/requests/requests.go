// Package requests caches the WorkspaceRequests in the controller's namespace, for the controller and the login service.
// An install from an earlier release lacks their CRD and permissions, and the cache then stays empty.
package requests

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
)

// Entry is a request in the store.
type Entry = kube.Entry[*v1alpha1.WorkspaceRequest]

// Store caches the requests that the controller has not deleted yet.
type Store struct {
	*kube.OptionalStore[*v1alpha1.WorkspaceRequest]
}

// New returns a store that is empty until Follow has found the CRD, and the given verbs besides list and watch.
func New(namespace string, verbs ...string) Store {
	index := func(e *Entry) []string { return []string{RoutingOf(e).String()} }
	store := kube.NewStore(kube.Source{Kind: kinds.WorkspaceRequest, Namespace: namespace}, summarize, index)
	return Store{kube.Optional(store, "nobody can start, stop or wake a workspace, and none sleeps", verbs...)}
}

func summarize(r *v1alpha1.WorkspaceRequest, _ error) *v1alpha1.WorkspaceRequest {
	r.ObjectMeta = metav1.ObjectMeta{Namespace: r.Namespace, Name: r.Name, UID: r.UID, ResourceVersion: r.ResourceVersion, CreationTimestamp: r.CreationTimestamp}
	return r
}

// RoutingOf returns the key of the routing that a request names.
func RoutingOf(e *Entry) client.ObjectKey {
	return client.ObjectKey{Namespace: e.Value.Spec.Namespace, Name: e.Value.Spec.Routing}
}

// For returns the requests that name a routing, the oldest first. They may be for an earlier routing of that name.
// They belong to the cache and must not be modified.
func (s Store) For(routing client.ObjectKey) (found []*v1alpha1.WorkspaceRequest) {
	for _, e := range s.Find(routing.String()) {
		if !e.Deleting {
			found = append(found, e.Value)
		}
	}
	// Creation times have only seconds. A request is never updated, so its resource version gives the order of creation.
	slices.SortFunc(found, func(a, b *v1alpha1.WorkspaceRequest) int {
		return cmp.Or(cmp.Compare(len(a.ResourceVersion), len(b.ResourceVersion)), cmp.Compare(a.ResourceVersion, b.ResourceVersion))
	})
	return found
}
