package status

import (
	"fmt"
	"slices"

	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/workspace-routing/workspace-routing/internal/model/isolation"
	"github.com/workspace-routing/workspace-routing/pkg/solver"
)

// blockedNote says if another routing's NetworkPolicy keeps traffic away from the endpoint, and is empty otherwise.
// It does not change the phase, because many clusters enforce no NetworkPolicy.
func (e endpoint) blockedNote() string {
	if len(e.seen.OthersNetworkPolicies) == 0 || e.Backend.Service == "" {
		return ""
	}
	policies := slices.Clone(e.seen.OthersNetworkPolicies)
	for _, object := range e.rendering.Objects {
		if own, is := object.(*networkingv1.NetworkPolicy); is {
			policies = append(policies, own)
		}
	}
	blocker := isolation.Blocker(policies, solver.DirectPort(e.Endpoint.Endpoint).Protocol, e.Backend.Port)
	if blocker == nil || metav1.GetControllerOfNoCopy(blocker) == nil {
		return ""
	}
	return fmt.Sprintf("NetworkPolicy %s does not allow port %d of these pods, so where it is enforced no traffic arrives; move this endpoint into WorkspaceRouting %s, which has that policy",
		blocker.Name, e.Backend.Port, metav1.GetControllerOfNoCopy(blocker).Name)
}
