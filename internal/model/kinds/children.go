package kinds

import (
	"maps"
	"slices"
	"strings"

	routev1 "github.com/openshift/api/route/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/workspace-routing/workspace-routing/pkg/solver"
)

// The kinds of children. Listing a kind here gives it a cache and a permission check, and its Role decides when a pass writes it.
var (
	Service       = child[corev1.ServiceList](corev1.SchemeGroupVersion, "services", AsBackend, Core, mergeService)
	Ingress       = child[networkingv1.IngressList](networkingv1.SchemeGroupVersion, "ingresses", AsRoute, Core, mergeIngress)
	Route         = child[routev1.RouteList](routev1.GroupVersion, "routes", AsRoute, OpenShift, mergeRoute)
	HTTPRoute     = child[gatewayv1.HTTPRouteList](schema.GroupVersion(gatewayv1.GroupVersion), "httproutes", AsRoute, GatewayAPI, mergeHTTPRoute)
	Secret        = child[corev1.SecretList](corev1.SchemeGroupVersion, "secrets", AsAccessControl, Core, mergeSecret)
	NetworkPolicy = child[networkingv1.NetworkPolicyList](networkingv1.SchemeGroupVersion, "networkpolicies", AsAccessControl, Core, mergeNetworkPolicy)
	RBACRole      = child[rbacv1.RoleList](rbacv1.SchemeGroupVersion, "roles", AsAccessControl, OpenShift, mergeRole)
	RoleBinding   = child[rbacv1.RoleBindingList](rbacv1.SchemeGroupVersion, "rolebindings", AsAccessControl, OpenShift, mergeRoleBinding)
)

// Role is what a child does for its routing.
type Role int

const (
	// AsAccessControl is for a plan's Objects. They are kept while the workspace is stopped, and protected routes depend on them.
	AsAccessControl Role = iota + 1
	// AsBackend is for Services.
	AsBackend
	// AsRoute is for Routes, Ingresses and HTTPRoutes.
	AsRoute
)

// API is the set of APIs that a cluster must serve for the controller to manage a kind there.
type API int

// The APIs.
const (
	Core API = iota
	OpenShift
	GatewayAPI
)

func child[List, Object any](gv schema.GroupVersion, resource string, role Role, needs API, merge func(live, want *Object)) *Kind {
	k := define[Object, List](gv, resource, meta.RESTScopeNamespace)
	k.Role, k.Needs = role, needs
	k.merge = func(live, want solver.Object) { merge(any(live).(*Object), any(want).(*Object)) }
	return k
}

// Children returns the kinds that a routing can have on a cluster.
func Children(openShift, gatewayAPI bool) []*Kind {
	served := map[API]bool{Core: true, OpenShift: openShift, GatewayAPI: gatewayAPI}
	return slices.DeleteFunc(slices.Clone(all), func(k *Kind) bool { return k.Role == 0 || !served[k.Needs] })
}

// IsOptional reports whether the controller runs without the rights to a kind of child, which only some classes and platforms need.
func (k *Kind) IsOptional() bool { return k.Role == AsAccessControl || k.Needs == GatewayAPI }

// RouteNamed returns Route, Ingress or HTTPRoute by name, or nil.
func RouteNamed(name string) *Kind {
	for _, k := range all {
		if k.Role == AsRoute && k.Kind == name {
			return k
		}
	}
	return nil
}

// Merge copies the fields that we manage from want to live. It changes neither the metadata nor fields that others manage.
func (k *Kind) Merge(live, want solver.Object) { k.merge(live, want) }

func mergeService(live, want *corev1.Service) {
	spec := &live.Spec
	spec.Type, spec.Selector, spec.Ports, spec.ExternalName = want.Spec.Type, want.Spec.Selector, want.Spec.Ports, ""
}

func mergeIngress(live, want *networkingv1.Ingress) {
	class := live.Spec.IngressClassName
	rules := WithACMEChallenges(want.Spec.Rules, live.Spec.Rules)
	live.Spec = want.Spec
	live.Spec.Rules = rules
	if live.Spec.IngressClassName == nil {
		// The API server filled in the cluster's default.
		live.Spec.IngressClassName = class
	}
}

// WithACMEChallenges returns the one desired rule, with the HTTP-01 challenge paths that cert-manager has added to the live rule.
func WithACMEChallenges(desired, live []networkingv1.IngressRule) []networkingv1.IngressRule {
	var challenges []networkingv1.HTTPIngressPath
	for _, rule := range live {
		for _, path := range ptr.Deref(rule.HTTP, networkingv1.HTTPIngressRuleValue{}).Paths {
			if rule.Host == desired[0].Host && strings.HasPrefix(path.Path, "/.well-known/acme-challenge/") {
				challenges = append(challenges, path)
			}
		}
	}
	if challenges == nil {
		return desired
	}
	rule := desired[0]
	rule.HTTP = &networkingv1.HTTPIngressRuleValue{Paths: append(challenges, rule.HTTP.Paths...)}
	return []networkingv1.IngressRule{rule}
}

// mergeRoute keeps a certificate that another controller has added.
func mergeRoute(live, want *routev1.Route) {
	spec, tls := &live.Spec, want.Spec.TLS
	spec.Host, spec.Path, spec.To, spec.Port, spec.AlternateBackends = want.Spec.Host, want.Spec.Path, want.Spec.To, want.Spec.Port, nil
	if spec.TLS == nil || tls == nil {
		spec.TLS = tls
		return
	}
	spec.TLS.Termination, spec.TLS.InsecureEdgeTerminationPolicy = tls.Termination, tls.InsecureEdgeTerminationPolicy
}

func mergeHTTPRoute(live, want *gatewayv1.HTTPRoute) { live.Spec = want.Spec }

// mergeSecret keeps the live value of each key that the plan leaves nil, since nil stands for a value that is generated once.
func mergeSecret(live, want *corev1.Secret) {
	data := maps.Clone(want.Data)
	for key, value := range data {
		if value == nil && len(live.Data[key]) > 0 {
			data[key] = live.Data[key]
		}
	}
	live.Data = data
}

func mergeNetworkPolicy(live, want *networkingv1.NetworkPolicy) { live.Spec = want.Spec }

func mergeRole(live, want *rbacv1.Role) { live.Rules = want.Rules }

func mergeRoleBinding(live, want *rbacv1.RoleBinding) { live.Subjects = want.Subjects }
