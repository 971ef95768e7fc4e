// Package kinds lists the kinds of object that our programs read or write. With this list they need no discovery for REST mapping.
package kinds

import (
	"reflect"

	configv1 "github.com/openshift/api/config/v1"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/dwr"
	"github.com/workspace-routing/workspace-routing/internal/model/eks"
	"github.com/workspace-routing/workspace-routing/internal/model/workloadapi"
	"github.com/workspace-routing/workspace-routing/pkg/solver"
)

// Kind describes a Kubernetes kind and its Go types.
type Kind struct {
	schema.GroupVersionKind
	Resource string
	Scope    meta.RESTScope
	// Role and Needs are set for the kinds that a routing can have as children.
	Role  Role
	Needs API

	object, list reflect.Type
	merge        func(live, want solver.Object)
}

// The kinds that are not children. metav1.List stands in for a list type that no program needs.
var (
	WorkspaceRouting    = define[v1alpha1.WorkspaceRouting, v1alpha1.WorkspaceRoutingList](v1alpha1.GroupVersion, "workspaceroutings", meta.RESTScopeNamespace)
	WorkspaceShare      = define[v1alpha1.WorkspaceShare, v1alpha1.WorkspaceShareList](v1alpha1.GroupVersion, "workspaceshares", meta.RESTScopeNamespace)
	WorkspaceBlock      = define[v1alpha1.WorkspaceBlock, v1alpha1.WorkspaceBlockList](v1alpha1.GroupVersion, "workspaceblocks", meta.RESTScopeNamespace)
	WorkspaceSignOut    = define[v1alpha1.WorkspaceSignOut, v1alpha1.WorkspaceSignOutList](v1alpha1.GroupVersion, "workspacesignouts", meta.RESTScopeNamespace)
	WorkspaceRequest    = define[v1alpha1.WorkspaceRequest, v1alpha1.WorkspaceRequestList](v1alpha1.GroupVersion, "workspacerequests", meta.RESTScopeNamespace)
	DevWorkspaceRouting = define[dwr.DevWorkspaceRouting, metav1.List](dwr.GroupVersion, "devworkspaceroutings", meta.RESTScopeNamespace)
	DevWorkspace        = define[dwr.DevWorkspace, metav1.List](dwr.WorkspaceGroupVersion, "devworkspaces", meta.RESTScopeNamespace)
	ConfigMap           = define[corev1.ConfigMap, corev1.ConfigMapList](corev1.SchemeGroupVersion, "configmaps", meta.RESTScopeNamespace)
	Pod                 = define[corev1.Pod, corev1.PodList](corev1.SchemeGroupVersion, "pods", meta.RESTScopeNamespace)
	EndpointSlice       = define[discoveryv1.EndpointSlice, discoveryv1.EndpointSliceList](discoveryv1.SchemeGroupVersion, "endpointslices", meta.RESTScopeNamespace)
	ServiceAccount      = define[corev1.ServiceAccount, corev1.ServiceAccountList](corev1.SchemeGroupVersion, "serviceaccounts", meta.RESTScopeNamespace)
	_                   = define[corev1.LimitRange, corev1.LimitRangeList](corev1.SchemeGroupVersion, "limitranges", meta.RESTScopeNamespace)
	Namespace           = define[corev1.Namespace, corev1.NamespaceList](corev1.SchemeGroupVersion, "namespaces", meta.RESTScopeRoot)
	ClusterIngress      = define[configv1.Ingress, configv1.IngressList](configv1.GroupVersion, "ingresses", meta.RESTScopeRoot)
	_                   = define[networkingv1.IngressClass, networkingv1.IngressClassList](networkingv1.SchemeGroupVersion, "ingressclasses", meta.RESTScopeRoot)
	IngressClassParams  = define[eks.IngressClassParams, metav1.List](eks.GroupVersion, "ingressclassparams", meta.RESTScopeRoot)
	_                   = define[corev1.Event, corev1.EventList](corev1.SchemeGroupVersion, "events", meta.RESTScopeNamespace)
	_                   = define[gatewayv1.Gateway, gatewayv1.GatewayList](schema.GroupVersion(gatewayv1.GroupVersion), "gateways", meta.RESTScopeNamespace)
	_                   = define[gatewayv1.GatewayClass, gatewayv1.GatewayClassList](schema.GroupVersion(gatewayv1.GroupVersion), "gatewayclasses", meta.RESTScopeRoot)
	Deployment          = define[appsv1.Deployment, appsv1.DeploymentList](appsv1.SchemeGroupVersion, "deployments", meta.RESTScopeNamespace)
	StatefulSet         = define[appsv1.StatefulSet, appsv1.StatefulSetList](appsv1.SchemeGroupVersion, "statefulsets", meta.RESTScopeNamespace)
	Sandbox             = define[workloadapi.Sandbox, metav1.List](workloadapi.SandboxGroupVersion, "sandboxes", meta.RESTScopeNamespace)
	Notebook            = define[workloadapi.Notebook, metav1.List](workloadapi.NotebookGroupVersion, "notebooks", meta.RESTScopeNamespace)
	Lease               = define[coordinationv1.Lease, coordinationv1.LeaseList](coordinationv1.SchemeGroupVersion, "leases", meta.RESTScopeNamespace)
	Webhook             = define[admissionv1.MutatingWebhookConfiguration, admissionv1.MutatingWebhookConfigurationList](admissionv1.SchemeGroupVersion, "mutatingwebhookconfigurations", meta.RESTScopeRoot)
	_                   = define[authorizationv1.SelfSubjectAccessReview, metav1.List](authorizationv1.SchemeGroupVersion, "selfsubjectaccessreviews", meta.RESTScopeRoot)
	_                   = define[authenticationv1.TokenReview, metav1.List](authenticationv1.SchemeGroupVersion, "tokenreviews", meta.RESTScopeRoot)
)

var all []*Kind

func define[Object, List any](gv schema.GroupVersion, resource string, scope meta.RESTScope) *Kind {
	object := reflect.TypeFor[Object]()
	k := &Kind{GroupVersionKind: gv.WithKind(object.Name()), Resource: resource, Scope: scope, object: object, list: reflect.TypeFor[List]()}
	all = append(all, k)
	return k
}

// All returns every kind.
func All() []*Kind { return all }

// Of returns the kind of an object, or nil if its type is not listed here.
func Of(object runtime.Object) *Kind {
	objectType := reflect.TypeOf(object).Elem()
	for _, k := range all {
		if k.object == objectType {
			return k
		}
	}
	return nil
}

// New returns an empty object.
func (k *Kind) New() solver.Object { return reflect.New(k.object).Interface().(solver.Object) }

// List is a list of objects.
type List interface {
	metav1.ListInterface
	runtime.Object
}

// NewList returns an empty list.
func (k *Kind) NewList() List { return reflect.New(k.list).Interface().(List) }
