package children

import (
	"context"
	"hash/maphash"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/model/child"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
)

// Cache holds the children of all routings.
type Cache struct {
	client   *kube.Client
	routings *kube.Store[*v1alpha1.WorkspaceRouting]
	// stores has one for each kind, indexed by the owner's UID. One that was never started is empty.
	stores map[*kinds.Kind]*kube.Store[client.Object]

	mu      sync.Mutex
	watched []*kube.Store[client.Object]
}

// NewCache returns a cache that calls changed after each change of a child.
func NewCache(c *kube.Client, routings *kube.Store[*v1alpha1.WorkspaceRouting], changed func(old, current client.Object)) *Cache {
	cache := &Cache{client: c, routings: routings, stores: map[*kinds.Kind]*kube.Store[client.Object]{}}
	share := &sharer{seed: maphash.MakeSeed()}
	for _, kind := range kinds.Children(true, true) {
		cache.stores[kind] = kube.NewStore(kube.StoreOptions[client.Object]{Kind: kind, Label: v1alpha1.LabelWorkspaceID, Index: byOwner, Shrink: share.child})
		cache.stores[kind].OnChange(changed)
	}
	return cache
}

// Watch begins to cache the kinds that it does not cache yet.
func (c *Cache) Watch(ctx context.Context, apis kube.APIs) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, kind := range apis.ChildKinds() {
		if store := c.stores[kind]; !slices.Contains(c.watched, store) {
			c.watched = append(c.watched, store)
			store.Start(ctx, c.client)
		}
	}
}

func (c *Cache) watchedStores() []*kube.Store[client.Object] {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.watched
}

// Wait blocks until the cache is filled.
func (c *Cache) Wait(ctx context.Context) error {
	for _, store := range c.watchedStores() {
		if err := store.Wait(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Contact holds while that of every store does.
func (c *Cache) Contact() kube.Contact {
	contact := kube.Contact{Holds: true}
	for _, store := range c.watchedStores() {
		contact = contact.And(store.Contact())
	}
	return contact
}

// Shows reports whether the cache has caught up with a write of a child.
func (c *Cache) Shows(write kube.Write) bool { return c.stores[write.Kind].Shows(write) }

// SetOf returns what the cache has of a routing's children.
func (c *Cache) SetOf(routing *v1alpha1.WorkspaceRouting) *Set {
	set := &Set{Seen: child.Seen{}, cache: c, routing: routing}
	for _, store := range c.watchedStores() {
		for _, object := range store.Find(string(routing.UID)) {
			// An object in another namespace can name our UID too.
			if object.GetNamespace() == routing.Namespace {
				set.Seen[child.IDOf(object)] = child.Child{Presence: child.Ours, Object: object}
			}
		}
	}
	return set
}

// holderOf returns the routing that controls an object, or nil.
func (c *Cache) holderOf(object client.Object) *v1alpha1.WorkspaceRouting {
	owner := Owner(object)
	if owner == nil {
		return nil
	}
	routing := c.routings.Get(client.ObjectKey{Namespace: object.GetNamespace(), Name: owner.Name})
	if routing == nil || routing.UID != owner.UID {
		return nil
	}
	return routing
}

func byOwner(object client.Object) []string {
	if owner := Owner(object); owner != nil {
		return []string{string(owner.UID)}
	}
	return nil
}

// Owner returns the reference to the routing that controls an object, or nil.
func Owner(object client.Object) *metav1.OwnerReference {
	if object == nil {
		return nil
	}
	owner := metav1.GetControllerOfNoCopy(object)
	if owner == nil || owner.Kind != kinds.WorkspaceRouting.Kind {
		return nil
	}
	return owner
}
