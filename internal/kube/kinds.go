// Package kube is the plumbing between our programs and the API server.
package kube

import (
	"reflect"

	configv1 "github.com/openshift/api/config/v1"
	routev1 "github.com/openshift/api/route/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/dwr"
)

// Kind is a kind of object that we read or write.
type Kind struct {
	schema.GroupVersionKind
	Resource     string
	scope        meta.RESTScope
	object, list reflect.Type
}

// The kinds. Listing them here spares the discovery requests that a REST mapper would make.
var (
	WorkspaceRouting    = kind[v1alpha1.WorkspaceRouting, v1alpha1.WorkspaceRoutingList](v1alpha1.GroupVersion, "workspaceroutings", meta.RESTScopeNamespace)
	DevWorkspaceRouting = kind[dwr.DevWorkspaceRouting, dwr.DevWorkspaceRoutingList](dwr.GroupVersion, "devworkspaceroutings", meta.RESTScopeNamespace)
	Service             = kind[corev1.Service, corev1.ServiceList](corev1.SchemeGroupVersion, "services", meta.RESTScopeNamespace)
	Secret              = kind[corev1.Secret, corev1.SecretList](corev1.SchemeGroupVersion, "secrets", meta.RESTScopeNamespace)
	ConfigMap           = kind[corev1.ConfigMap, corev1.ConfigMapList](corev1.SchemeGroupVersion, "configmaps", meta.RESTScopeNamespace)
	Pod                 = kind[corev1.Pod, corev1.PodList](corev1.SchemeGroupVersion, "pods", meta.RESTScopeNamespace)
	Namespace           = kind[corev1.Namespace, corev1.NamespaceList](corev1.SchemeGroupVersion, "namespaces", meta.RESTScopeRoot)
	Ingress             = kind[networkingv1.Ingress, networkingv1.IngressList](networkingv1.SchemeGroupVersion, "ingresses", meta.RESTScopeNamespace)
	NetworkPolicy       = kind[networkingv1.NetworkPolicy, networkingv1.NetworkPolicyList](networkingv1.SchemeGroupVersion, "networkpolicies", meta.RESTScopeNamespace)
	Role                = kind[rbacv1.Role, rbacv1.RoleList](rbacv1.SchemeGroupVersion, "roles", meta.RESTScopeNamespace)
	RoleBinding         = kind[rbacv1.RoleBinding, rbacv1.RoleBindingList](rbacv1.SchemeGroupVersion, "rolebindings", meta.RESTScopeNamespace)
	Route               = kind[routev1.Route, routev1.RouteList](routev1.GroupVersion, "routes", meta.RESTScopeNamespace)
	ClusterIngress      = kind[configv1.Ingress, configv1.IngressList](configv1.GroupVersion, "ingresses", meta.RESTScopeRoot)
	HTTPRoute           = kind[gatewayv1.HTTPRoute, gatewayv1.HTTPRouteList](schema.GroupVersion(gatewayv1.GroupVersion), "httproutes", meta.RESTScopeNamespace)
	ServiceAccount      = kind[corev1.ServiceAccount, corev1.ServiceAccountList](corev1.SchemeGroupVersion, "serviceaccounts", meta.RESTScopeNamespace)

	accessReview = &Kind{
		GroupVersionKind: authorizationv1.SchemeGroupVersion.WithKind("SelfSubjectAccessReview"),
		Resource:         "selfsubjectaccessreviews", scope: meta.RESTScopeRoot, object: reflect.TypeFor[authorizationv1.SelfSubjectAccessReview](),
	}

	kinds = []*Kind{
		WorkspaceRouting, Service, Ingress, Route, HTTPRoute, Secret, NetworkPolicy, Role, RoleBinding,
		DevWorkspaceRouting, ConfigMap, Pod, Namespace, ClusterIngress, ServiceAccount, accessReview,
	}
)

func kind[Object, List any](gv schema.GroupVersion, resource string, scope meta.RESTScope) *Kind {
	object := reflect.TypeFor[Object]()
	return &Kind{gv.WithKind(object.Name()), resource, scope, object, reflect.TypeFor[List]()}
}

// KindOf returns the kind of an object, or nil if it is not one of ours.
func KindOf(object runtime.Object) *Kind {
	objectType := reflect.TypeOf(object).Elem()
	for _, k := range kinds {
		if k.object == objectType {
			return k
		}
	}
	return nil
}

// RouteKind returns Route, Ingress or HTTPRoute by name, or nil.
func RouteKind(name string) *Kind {
	for _, k := range []*Kind{Ingress, Route, HTTPRoute} {
		if k.Kind == name {
			return k
		}
	}
	return nil
}

// New returns an empty object.
func (k *Kind) New() client.Object { return reflect.New(k.object).Interface().(client.Object) }

// NewList returns an empty list.
func (k *Kind) NewList() client.ObjectList {
	return reflect.New(k.list).Interface().(client.ObjectList)
}

// Scheme knows our kinds and no others.
func Scheme() *runtime.Scheme {
	scheme, registered := runtime.NewScheme(), map[schema.GroupVersion]bool{}
	for _, k := range kinds {
		if !registered[k.GroupVersion()] {
			registered[k.GroupVersion()] = true
			metav1.AddToGroupVersion(scheme, k.GroupVersion())
		}
		scheme.AddKnownTypes(k.GroupVersion(), k.New())
		if k.list != nil {
			scheme.AddKnownTypes(k.GroupVersion(), k.NewList())
		}
	}
	return scheme
}

func mapper() meta.RESTMapper {
	mapper := meta.NewDefaultRESTMapper(nil)
	for _, k := range kinds {
		resource := k.GroupVersion().WithResource(k.Resource)
		mapper.AddSpecific(k.GroupVersionKind, resource, resource, k.scope)
	}
	return mapper
}
