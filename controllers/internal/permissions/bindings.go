package permissions

import (
	"cmp"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
	"github.com/workspace-routing/workspace-routing/internal/model/status"
)

// bindings caches which RoleBindings refer to the tenant role. They only say when to ask the API server, which alone knows the rights.
type bindings struct{ *kube.Scope[bool] }

func newBindings(c *kube.Client, changed func(namespace string)) bindings {
	isForTenantRole := func(binding *rbacv1.RoleBinding, _ error) bool {
		return binding.RoleRef.Kind == "ClusterRole" && binding.RoleRef.Name == status.TenantRole
	}
	byNamespace := func(e *kube.Entry[bool]) []string {
		if e.Value {
			return []string{e.Key.Namespace}
		}
		return nil
	}
	return bindings{kube.NewScope(c, kube.Source{Kind: kinds.RoleBinding}, func(source kube.Source) *kube.Store[bool] {
		store := kube.NewStore(source, isForTenantRole, byNamespace)
		store.OnChange(func(old, current *kube.Entry[bool]) {
			if old != nil && old.Value || current != nil && current.Value {
				changed(cmp.Or(current, old).Key.Namespace)
			}
		})
		return store
	})}
}

func (b bindings) has(namespace string) bool {
	store := b.In(namespace)
	return store != nil && store.Has(namespace)
}

// namespaces lists those that have such a binding.
func (b bindings) namespaces() (found []string) {
	if store := b.In(""); store != nil {
		for _, e := range store.List() {
			if e.Value {
				found = append(found, e.Key.Namespace)
			}
		}
	}
	return found
}
