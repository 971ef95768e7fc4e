// Package isolation says whether NetworkPolicies keep all traffic away from a port of a pod.
package isolation

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
)

// Blocker takes the policies that select a pod. If they restrict its ingress and none of them allows the port from any
// source, it returns the first of them by name. Otherwise it returns nil.
func Blocker(policies []*networkingv1.NetworkPolicy, protocol corev1.Protocol, port int32) (blocker *networkingv1.NetworkPolicy) {
	allows := func(rule networkingv1.NetworkPolicyIngressRule) bool {
		return len(rule.Ports) == 0 || slices.ContainsFunc(rule.Ports, func(p networkingv1.NetworkPolicyPort) bool { return covers(p, protocol, port) })
	}
	for _, policy := range policies {
		switch {
		case !slices.Contains(policy.Spec.PolicyTypes, networkingv1.PolicyTypeIngress):
		case slices.ContainsFunc(policy.Spec.Ingress, allows):
			return nil
		case blocker == nil || policy.Name < blocker.Name:
			blocker = policy
		}
	}
	return blocker
}

func covers(allowed networkingv1.NetworkPolicyPort, protocol corev1.Protocol, port int32) bool {
	if ptr.Deref(allowed.Protocol, corev1.ProtocolTCP) != cmp.Or(protocol, corev1.ProtocolTCP) {
		return false
	}
	// Only the pod knows the number of a named port, so a name is assumed to match.
	if allowed.Port == nil || allowed.Port.Type == intstr.String {
		return true
	}
	return allowed.Port.IntVal <= port && port <= ptr.Deref(allowed.EndPort, allowed.Port.IntVal)
}
