// Package guard builds the plan for a class with a login: it puts endpoints behind a login sidecar or refuses them, and adds a
// NetworkPolicy so that the sidecar cannot be bypassed. The class has to set config.Class.Login, or no endpoint is protected.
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

// Proxied returns the endpoints that need a login sidecar. The list includes endpoints that Plan refuses, so that
// refusing an endpoint does not change the pod additions and restart the pod.
func Proxied(in *solver.Input) []*solver.Endpoint {
	return slices.DeleteFunc(slices.Clone(in.Endpoints), func(e *solver.Endpoint) bool { return !e.Protected || !canProtect(e) })
}

func canProtect(e *solver.Endpoint) bool { return e.IsHTTP() || e.Tunnelled }

// Options describe a class's login to Plan.
type Options struct {
	// ProxyPort is required. It returns the port, from Ports, of the sidecar that protects an endpoint. Plan calls it once for each
	// endpoint of Proxied, in order and including refused endpoints, so that a refusal does not renumber the other ports.
	ProxyPort func(*solver.Endpoint) corev1.ServicePort
	// Refusal, if set, says why nobody can log in, such as a missing setting. Plan then refuses every protected endpoint.
	Refusal string
}

// Plan serves unprotected endpoints directly, and protected endpoints through their sidecar's port. It refuses an
// unprotected endpoint that has the port of a protected one. It also refuses a protected endpoint if the routing has no
// owner, or if the endpoint neither speaks HTTP nor is tunnelled.
//
// Unless the admin has disabled it, the plan has a NetworkPolicy named in.ObjectName("login") that allows traffic only to
// the ports that the plan serves. The caller has to add the sidecars to the pod.
func Plan(in *solver.Input, options Options) *solver.Plan {
	refusal := options.Refusal
	if in.Routing.Spec.Access.Owner == "" {
		refusal = "it needs a login, and spec.access.owner is empty"
	}
	sidecarPorts := map[string]corev1.ServicePort{}
	for _, e := range Proxied(in) {
		sidecarPorts[e.Name] = options.ProxyPort(e)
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
		case !canProtect(e):
			plan.Refuse(e, fmt.Sprintf("it is secure, and a login cannot protect protocol %s", e.Protocol))
		case refusal != "":
			plan.Refuse(e, refusal)
		default:
			exposure := plan.Serve(in, e, sidecarPorts[e.Name])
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

// hidesSecurePort reports whether a secure endpoint has exposure none. Its app is still reachable at the pod's IP address.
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
	// A rule without ports would allow every port, so a plan without a Service gets no rule.
	if service == nil {
		return policy
	}
	var rule networkingv1.NetworkPolicyIngressRule
	for _, port := range service.Spec.Ports {
		// Ports are given by number, because not every network plug-in resolves named ports.
		rule.Ports = append(rule.Ports, networkingv1.NetworkPolicyPort{Protocol: new(port.Protocol), Port: new(intstr.FromInt32(port.Port))})
	}
	policy.Spec.Ingress = []networkingv1.NetworkPolicyIngressRule{rule}
	return policy
}
