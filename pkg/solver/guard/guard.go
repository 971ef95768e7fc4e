// Package guard plans a routing class with a login: which endpoints go behind a proxy, which are refused,
// and the NetworkPolicy that leaves no way around it. The class has to set Login, or no endpoint is protected.
package guard

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/pkg/solver"
)

// Proxied returns the endpoints that a proxy stands in front of. A fault that closes one of them
// does not change the list, so it restarts no pod.
func Proxied(in *solver.Input) []*solver.Endpoint {
	return slices.DeleteFunc(slices.Clone(in.Endpoints), func(e *solver.Endpoint) bool { return !e.Protected || !canProxy(e) })
}

func canProxy(e *solver.Endpoint) bool { return e.IsHTTP() || e.Tunnelled }

// Options tell Plan about a class's login.
type Options struct {
	// ProxyPort gives the port of the proxy in front of an endpoint, from Ports. It is required. It is called
	// once for each of Proxied, in order and also for those that are refused, so that a fault moves no port.
	ProxyPort func(*solver.Endpoint) corev1.ServicePort
	// Refusal, unless empty, says why nobody can log in, such as a missing setting. It closes the protected endpoints.
	Refusal string
}

// Plan serves open endpoints directly and protected ones through their proxy's port. It refuses an open endpoint
// on a protected port, and a protected one that neither speaks HTTP nor is tunnelled, or whose routing has no owner.
//
// Unless the admin has switched it off, the plan has a NetworkPolicy named in.ObjectName("login"), which allows
// only the ports served here. The caller adds the proxies to the pod.
func Plan(in *solver.Input, options Options) *solver.Plan {
	refusal := options.Refusal
	if in.Routing.Spec.Access.Owner == "" {
		refusal = "it needs a login, and spec.access.owner is empty"
	}
	proxyPorts := map[string]corev1.ServicePort{}
	for _, e := range Proxied(in) {
		proxyPorts[e.Name] = options.ProxyPort(e)
	}
	protectedBy := map[string]string{}
	for _, e := range in.Endpoints {
		if e.Protected {
			protectedBy[solver.DirectPort(e.Endpoint).Name] = e.Name
		}
	}

	plan := &solver.Plan{}
	for _, e := range in.Endpoints {
		direct := solver.DirectPort(e.Endpoint)
		switch {
		case !e.Protected && protectedBy[direct.Name] != "":
			plan.Refuse(e, fmt.Sprintf("it would open port %d, which endpoint %q protects; make both secure or neither", e.TargetPort, protectedBy[direct.Name]))
		case !e.Protected:
			plan.Serve(in, e, direct)
		case !canProxy(e):
			plan.Refuse(e, fmt.Sprintf("it is secure, and a login cannot protect protocol %s", e.Protocol))
		case refusal != "":
			plan.Refuse(e, refusal)
		default:
			exposure := plan.Serve(in, e, proxyPorts[e.Name])
			exposure.Protected = true
			if !e.IsPublic() {
				exposure.Note = "secure but not public: there is no host to log in at, so the proxy refuses every caller"
			}
		}
	}
	if in.Config.NetworkPolicy && (len(protectedBy) > 0 || hidesSecurePort(in)) {
		plan.Objects = append(plan.Objects, networkPolicy(in, plan.WorkspaceService()))
	}
	return plan
}

// hidesSecurePort reports whether a secure endpoint has exposure none. Its app still listens.
func hidesSecurePort(in *solver.Input) bool {
	for _, endpoints := range in.Routing.Spec.Endpoints {
		if slices.ContainsFunc(endpoints, func(e v1alpha1.Endpoint) bool { return e.Exposure == v1alpha1.ExposureNone && e.IsSecure() }) {
			return true
		}
	}
	return false
}

func networkPolicy(in *solver.Input, service *corev1.Service) *networkingv1.NetworkPolicy {
	policy := &networkingv1.NetworkPolicy{
		ObjectMeta: metav1.ObjectMeta{Name: in.ObjectName("login")},
		Spec: networkingv1.NetworkPolicySpec{
			PodSelector: metav1.LabelSelector{MatchLabels: maps.Clone(in.Routing.Spec.PodSelector)},
			PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeIngress},
		},
	}
	// A rule with no ports would allow them all.
	if service == nil {
		return policy
	}
	var rule networkingv1.NetworkPolicyIngressRule
	for _, port := range service.Spec.Ports {
		// By number, because not every network plug-in resolves names.
		rule.Ports = append(rule.Ports, networkingv1.NetworkPolicyPort{Protocol: new(port.Protocol), Port: new(intstr.FromInt32(port.Port))})
	}
	policy.Spec.Ingress = []networkingv1.NetworkPolicyIngressRule{rule}
	return policy
}
