package children

import (
	networkingv1 "k8s.io/api/networking/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/controllers/internal/cached"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
)

// OthersNetworkPolicies returns the cached NetworkPolicies of the other routings that have the same podSelector as a routing.
func (c *Cache) OthersNetworkPolicies(routing *v1alpha1.WorkspaceRouting) (policies []*networkingv1.NetworkPolicy) {
	pods := cached.PodsOf(routing.Namespace, routing.Spec.PodSelector)
	for _, other := range c.routings.Selecting(pods) {
		if other.UID == routing.UID {
			continue
		}
		for _, e := range c.find(kinds.NetworkPolicy, routing.Namespace, string(other.UID)) {
			if policy := (&networkingv1.NetworkPolicy{}); e.Value.Pods == pods && e.Value.packed.Unpack(policy) {
				policies = append(policies, policy)
			}
		}
	}
	return policies
}
