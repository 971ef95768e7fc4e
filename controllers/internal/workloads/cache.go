// Package workloads caches the workloads that have consented to being stopped and started, and changes them.
package workloads

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/controllers/internal/permissions"
	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
	"github.com/workspace-routing/workspace-routing/internal/model/workload"
)

type entry = kube.Entry[workload.Summary]

// Cache has a store for each kind of workload that the controller may watch.
type Cache struct {
	client *kube.Client
	scopes map[*workload.Kind]*kube.Scope[workload.Summary]
}

// NewCache returns an empty cache. It calls changed for the routing of each workload that changes, and refused if a watch is forbidden.
func NewCache(c *kube.Client, changed func(routing client.ObjectKey), refused func(namespace string)) *Cache {
	cache := &Cache{client: c, scopes: map[*workload.Kind]*kube.Scope[workload.Summary]{}}
	for _, kind := range workload.Kinds {
		summarize := func(object client.Object, err error) workload.Summary {
			if err != nil || object.GetDeletionTimestamp() != nil {
				return workload.Summary{}
			}
			return kind.Summarize(object)
		}
		cache.scopes[kind] = kube.NewScope(c, kube.Source{Kind: kind.Kind, Label: kind.Label}, func(source kube.Source) *kube.Store[workload.Summary] {
			store := kube.NewStore(source, summarize, index)
			store.OnChange(func(old, current *entry) { announce(old, current, changed) })
			return store
		})
		cache.scopes[kind].Refused = refused
	}
	return cache
}

func routingOf(e *entry) client.ObjectKey {
	return client.ObjectKey{Namespace: e.Key.Namespace, Name: e.Value.Routing}
}

func index(e *entry) []string {
	if e.Value.Routing == "" {
		return nil
	}
	return []string{routingOf(e).String()}
}

// announce ignores a change that leaves the summary alone, such as most changes of a workload's status.
func announce(old, current *entry, changed func(routing client.ObjectKey)) {
	if old != nil && current != nil && old.UID == current.UID && old.Value == current.Value {
		return
	}
	for _, e := range []*entry{old, current} {
		if e != nil && e.Value.Routing != "" {
			changed(routingOf(e))
		}
	}
}

// Sources returns the kinds that the cluster serves. Each is cached once the controller may watch it.
func (c *Cache) Sources(apis kube.APIs) []kube.Watchable {
	sources := []kube.Watchable{c.scopes[workload.Deployment], c.scopes[workload.StatefulSet]}
	if apis.Sandboxes {
		sources = append(sources, c.scopes[workload.Sandbox])
	}
	if apis.Notebooks {
		sources = append(sources, c.scopes[workload.Notebook])
	}
	if apis.DevWorkspaces {
		sources = append(sources, devWorkspaces{c.scopes[workload.DevWorkspace], c.client})
	}
	return sources
}

// devWorkspaces is the scope of DevWorkspaces. The adapter may watch them in any case, so only the right to patch shows that sleep is switched on.
type devWorkspaces struct {
	kube.Watchable
	client *kube.Client
}

// MayWatch implements kube.Watchable. With rights by namespace, it leaves the question about patching to Of.
func (d devWorkspaces) MayWatch(ctx context.Context, namespace string) (bool, error) {
	if allowed, err := d.Watchable.MayWatch(ctx, namespace); err != nil || !allowed {
		return false, err
	}
	if isClusterWide, err := permissions.MayWrite(ctx, d.client, metav1.NamespaceAll); err != nil || !isClusterWide {
		return err == nil, err
	}
	return mayPatchDevWorkspaces(ctx, d.client, metav1.NamespaceAll)
}

func mayPatchDevWorkspaces(ctx context.Context, c *kube.Client, namespace string) (bool, error) {
	return c.Can(ctx, authorizationv1.ResourceAttributes{Namespace: namespace, Verb: "patch", Group: kinds.DevWorkspace.Group, Resource: kinds.DevWorkspace.Resource})
}

// Of returns the workloads that a routing may stop and start, in a stable order.
func (c *Cache) Of(ctx context.Context, routing *v1alpha1.WorkspaceRouting) (found []workload.Workload, _ error) {
	for _, kind := range workload.Kinds {
		store := c.scopes[kind].In(routing.Namespace)
		if store == nil {
			continue
		}
		entries := store.Find(client.ObjectKeyFromObject(routing).String())
		slices.SortFunc(entries, func(a, b *entry) int { return cmp.Compare(a.Key.Name, b.Key.Name) })
		for _, e := range entries {
			w := workload.Workload{Kind: kind, Name: e.Key.Name, UID: e.UID, ResourceVersion: e.ResourceVersion, Summary: e.Value}
			if kind != workload.DevWorkspace {
				found = append(found, w)
			} else if controls, err := c.controlsDevWorkspace(ctx, routing, w); err != nil {
				return nil, fmt.Errorf("check permissions: %w", err)
			} else if controls {
				found = append(found, w)
			}
		}
	}
	return found, nil
}

// controlsDevWorkspace requires that the adapter has made the routing for this DevWorkspace, and has found an annotation that counts.
func (c *Cache) controlsDevWorkspace(ctx context.Context, routing *v1alpha1.WorkspaceRouting, w workload.Workload) (bool, error) {
	if routing.Spec.SleepAfter == "" || !slices.ContainsFunc(routing.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.UID == w.UID }) {
		return false, nil
	} else if routing.Status.Sleep != nil {
		return true, nil
	}
	return mayPatchDevWorkspaces(ctx, c.client, routing.Namespace)
}

// Apply stops or starts a workload in a namespace.
func (c *Cache) Apply(ctx context.Context, namespace string, change workload.Change) error {
	object := change.Workload.Kind.New()
	object.SetNamespace(namespace)
	object.SetName(change.Workload.Name)
	return c.client.MergePatch(ctx, object, change.Workload.Kind.Subresource, change.Patch(time.Now()))
}
