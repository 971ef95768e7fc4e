package children

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/controllers/internal/cached"
	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/model/child"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
	"github.com/workspace-routing/workspace-routing/internal/model/lifecycle"
	"github.com/workspace-routing/workspace-routing/internal/model/platform"
	"github.com/workspace-routing/workspace-routing/internal/model/render"
	"github.com/workspace-routing/workspace-routing/internal/naming"
)

// Summary is what the cache keeps of an object that has our label. It is empty if the object is neither owned nor an orphan.
type Summary struct {
	// Owner is the name of the routing that controls the object.
	Owner string
	// OrphanOf is the workspace id of an object that has lost its owner.
	OrphanOf string
	// HasRouterStatus marks a route on which a router has reported.
	HasRouterStatus bool
	// Pods is set for a NetworkPolicy, and identifies the pods that it selects.
	Pods cached.Pods

	ownerUID types.UID
	packed   kube.Packed
}

// Entry is a child in the cache.
type Entry = kube.Entry[Summary]

// Cache holds the children of all routings.
type Cache struct {
	client   *kube.Client
	routings cached.Routings
	// scopes has a scope for each kind. That of a kind which the cluster lacks, or which may not be read, has no store.
	scopes map[*kinds.Kind]*kube.Scope[Summary]
}

// NewCache returns a cache that calls changed after each change of a child, and refused when it may not read a namespace.
func NewCache(c *kube.Client, routings cached.Routings, changed func(old, current *Entry), refused func(namespace string)) *Cache {
	cache := &Cache{client: c, routings: routings, scopes: map[*kinds.Kind]*kube.Scope[Summary]{}}
	newStore := func(source kube.Source) *kube.Store[Summary] {
		store := kube.NewStore(source, summarize, index)
		store.OnChange(changed)
		return store
	}
	for _, kind := range kinds.Children(true, true) {
		cache.scopes[kind] = kube.NewScope(c, kube.Source{Kind: kind, Label: v1alpha1.LabelWorkspaceID}, newStore)
		cache.scopes[kind].Refused = refused
	}
	return cache
}

func summarize(object client.Object, err error) (s Summary) {
	owner := routingOwner(object)
	if owner == nil {
		if render.IsOrphan(object) {
			s.OrphanOf = object.GetLabels()[v1alpha1.LabelWorkspaceID]
		}
		return s
	}
	s.Owner, s.ownerUID = owner.Name, owner.UID
	if route := platform.Wrap(object); route != nil {
		s.HasRouterStatus = route.Admission().State != platform.Silent
	}
	if policy, is := object.(*networkingv1.NetworkPolicy); is {
		s.Pods = cached.PodsOf(policy.Namespace, policy.Spec.PodSelector.MatchLabels)
	}
	if err == nil {
		s.packed = kube.Pack(object)
	}
	return s
}

func index(e *Entry) []string {
	switch {
	case e.Value.Owner != "":
		return []string{string(e.Value.ownerUID)}
	case e.Value.OrphanOf != "":
		return []string{orphansKey(e.Key.Namespace, e.Value.OrphanOf)}
	}
	return nil
}

func orphansKey(namespace, workspaceID string) string { return namespace + "/" + workspaceID }

// Watch starts to cache the kinds that every installation has, and returns the cluster's other kinds for the caller to start.
func (c *Cache) Watch(ctx context.Context, apis kube.APIs) (optional []kube.Watchable) {
	for _, kind := range apis.ChildKinds() {
		if kind.IsOptional() {
			optional = append(optional, c.scopes[kind])
		} else {
			c.scopes[kind].Start(ctx, metav1.NamespaceAll)
		}
	}
	return optional
}

// Wait blocks until the caches of the whole cluster are filled.
func (c *Cache) Wait(ctx context.Context) error {
	for _, scope := range c.scopes {
		if err := scope.Wait(ctx, metav1.NamespaceAll); err != nil {
			return err
		}
	}
	return nil
}

// Connection returns the combined state of the watches on the whole cluster. A watch on one namespace says nothing about the others.
func (c *Cache) Connection() lifecycle.Uptime {
	connection := lifecycle.Uptime{Up: true}
	for _, scope := range c.scopes {
		if store := scope.In(metav1.NamespaceAll); store != nil {
			connection = connection.And(store.Connection())
		}
	}
	return connection
}

// Reflects reports whether the cache has caught up with a write of a child, or never will because it lacks the kind.
func (c *Cache) Reflects(write kube.Write) bool {
	store := c.scopes[write.Kind].In(write.Key.Namespace)
	return store == nil || store.Reflects(write)
}

func (c *Cache) get(kind *kinds.Kind, key client.ObjectKey) *Entry {
	if store := c.scopes[kind].In(key.Namespace); store != nil {
		return store.Get(key)
	}
	return nil
}

func (c *Cache) find(kind *kinds.Kind, namespace, indexKey string) []*Entry {
	if store := c.scopes[kind].In(namespace); store != nil {
		return store.Find(indexKey)
	}
	return nil
}

// Service returns one of the cached Services, or nil.
func (c *Cache) Service(key client.ObjectKey) *Entry { return c.get(kinds.Service, key) }

// Snapshot returns a routing's children from the cache. Orphans and large objects, whose content is not cached, are Unknown.
func (c *Cache) Snapshot(routing *v1alpha1.WorkspaceRouting) child.Seen {
	seen, orphans := child.Seen{}, orphansKey(routing.Namespace, naming.WorkspaceID(routing.Spec.WorkspaceID, routing.Name))
	for kind := range c.scopes {
		for _, e := range slices.Concat(c.find(kind, routing.Namespace, string(routing.UID)), c.find(kind, routing.Namespace, orphans)) {
			// An owner reference in another namespace can have the same UID, but means nothing.
			if e.Key.Namespace != routing.Namespace {
				continue
			}
			var record child.Child
			if object := kind.New(); e.Value.packed.Unpack(object) {
				record = child.Child{Presence: child.Ours, Object: object}
			}
			seen[child.ID{Kind: kind, Name: e.Key.Name}] = record
		}
	}
	return seen
}

// NewSet returns the Set for one pass, which starts from a snapshot. hasLostRights tells a lost permission from a refusal by a quota
// or an admission policy.
func (c *Cache) NewSet(snapshot child.Seen, r *render.Rendering, history *History, hasLostRights func() bool) *Set {
	return &Set{Seen: snapshot, cache: c, rendering: r, history: history, hasLostRights: hasLostRights}
}

// LoadSecret returns a routing's Secret from the cache or, if the cache lacks its content, from the API server.
func (c *Cache) LoadSecret(ctx context.Context, key client.ObjectKey) (*corev1.Secret, error) {
	var packed kube.Packed
	if e := c.get(kinds.Secret, key); e != nil {
		packed = e.Value.packed
	}
	secret := &corev1.Secret{}
	return secret, c.client.Load(ctx, key, packed, secret)
}

// ReadUnknownSecrets reads the Secrets whose content a snapshot lacks, which include all orphaned ones.
func (c *Cache) ReadUnknownSecrets(ctx context.Context, namespace string, snapshot child.Seen) (secrets []*corev1.Secret, _ error) {
	for id, known := range snapshot {
		if id.Kind != kinds.Secret || known.Presence != child.Unknown {
			continue
		}
		secret := &corev1.Secret{}
		if err := c.client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: id.Name}, secret); err == nil {
			secrets = append(secrets, secret)
		} else if !apierrors.IsNotFound(err) {
			return nil, fmt.Errorf("cannot read %s: %w", id, err)
		}
	}
	return secrets, nil
}

// isBeingFreed reports whether an object that holds a name we need is about to be deleted. If that cannot be found out it returns
// true, so that the routing waits instead of failing.
func (c *Cache) isBeingFreed(ctx context.Context, object client.Object) bool {
	owner := metav1.GetControllerOfNoCopy(object)
	if object.GetDeletionTimestamp() != nil || owner == nil {
		return object.GetDeletionTimestamp() != nil
	}
	key := client.ObjectKey{Namespace: object.GetNamespace(), Name: owner.Name}
	switch owner.Kind {
	case kinds.WorkspaceRouting.Kind:
		e := c.routings.Get(key)
		if e == nil || e.UID != owner.UID {
			return true
		}
		routing, err := c.routings.Load(ctx, e)
		return err != nil || isGivingUp(routing, object)
	case kinds.DevWorkspaceRouting.Kind:
		// When a workspace's class changes, the operator replaces its DevWorkspaceRouting, whose children are then deleted.
		live, err := c.client.Metadata(ctx, kinds.DevWorkspaceRouting, key)
		return err != nil || live.UID != owner.UID || live.DeletionTimestamp != nil
	}
	return false
}

// routingOwner returns the reference to the routing that controls an object, or nil.
func routingOwner(object client.Object) *metav1.OwnerReference {
	owner := metav1.GetControllerOfNoCopy(object)
	if owner == nil || owner.Kind != kinds.WorkspaceRouting.Kind {
		return nil
	}
	return owner
}
