package doctor

import (
	"cmp"
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/internal/model/isolation"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
)

// checkNetworkPolicies only adds a likely cause to the later checks, so it is silent if it cannot read what it needs.
func (e *endpoint) checkNetworkPolicies(ctx context.Context) finding {
	var service corev1.Service
	var policies networkingv1.NetworkPolicyList
	if len(e.pods) == 0 || e.Client.Get(ctx, e.key(e.Service.Name), &service) != nil || e.Client.List(ctx, &policies, client.InNamespace(e.routing.Namespace)) != nil {
		return finding{}
	}
	for _, port := range service.Spec.Ports {
		if port.Port == e.Service.Port {
			// A named target is a sidecar's port, which has the same number in the Service.
			return diagnoseNetworkPolicies(&e.pods[0], policies.Items, port.Protocol, cmp.Or(port.TargetPort.IntVal, port.Port))
		}
	}
	return finding{}
}

// diagnoseNetworkPolicies gives a warning at most, because many clusters enforce no NetworkPolicy.
func diagnoseNetworkPolicies(pod *corev1.Pod, all []networkingv1.NetworkPolicy, protocol corev1.Protocol, port int32) finding {
	var selecting []*networkingv1.NetworkPolicy
	for i := range all {
		if selector, err := metav1.LabelSelectorAsSelector(&all[i].Spec.PodSelector); err == nil && selector.Matches(labels.Set(pod.Labels)) {
			selecting = append(selecting, &all[i])
		}
	}
	blocker := isolation.Blocker(selecting, protocol, port)
	if blocker == nil {
		return finding{}
	}
	advice := "where policies are enforced, add one that allows this port from the router, or ask your admin to"
	if owner := metav1.GetControllerOfNoCopy(blocker); owner != nil && owner.Kind == kinds.WorkspaceRouting.Kind {
		advice = "where policies are enforced, move this endpoint into WorkspaceRouting " + owner.Name + ", which has that policy"
	}
	return finding{warning, fmt.Sprintf("%s selects pod %s, and no policy allows its port %d", blocker.Name, pod.Name, port), advice}
}
