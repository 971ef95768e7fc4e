package render

import (
	"maps"
	"slices"

	routev1 "github.com/openshift/api/route/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/platform"
	"github.com/workspace-routing/workspace-routing/pkg/config"
	"github.com/workspace-routing/workspace-routing/pkg/solver"
)

// Merge returns a copy of the live object with our fields as desired and everyone else's as they are.
func Merge(live, desired solver.Object) solver.Object {
	merged := live.DeepCopyObject().(solver.Object)
	mergeMetadata(merged, desired)
	switch want := desired.(type) {
	case *corev1.Service:
		spec := &merged.(*corev1.Service).Spec
		spec.Type, spec.Selector, spec.Ports, spec.ExternalName = want.Spec.Type, want.Spec.Selector, want.Spec.Ports, ""
	case *networkingv1.Ingress:
		spec := &merged.(*networkingv1.Ingress).Spec
		class := spec.IngressClassName
		*spec = want.Spec
		if spec.IngressClassName == nil {
			// The API server filled in the cluster's default.
			spec.IngressClassName = class
		}
	case *routev1.Route:
		mergeRoute(&merged.(*routev1.Route).Spec, &want.Spec)
	case *gatewayv1.HTTPRoute:
		merged.(*gatewayv1.HTTPRoute).Spec = want.Spec
	case *networkingv1.NetworkPolicy:
		merged.(*networkingv1.NetworkPolicy).Spec = want.Spec
	case *rbacv1.Role:
		merged.(*rbacv1.Role).Rules = want.Rules
	case *rbacv1.RoleBinding:
		merged.(*rbacv1.RoleBinding).Subjects = want.Subjects
	case *corev1.Secret:
		secret := merged.(*corev1.Secret)
		data := maps.Clone(want.Data)
		for key, value := range data {
			if value == nil && len(secret.Data[key]) > 0 {
				data[key] = secret.Data[key]
			}
		}
		secret.Data = data
	}
	return merged
}

// mergeRoute keeps a certificate that another controller has added.
func mergeRoute(spec, want *routev1.RouteSpec) {
	spec.Host, spec.Path, spec.To, spec.Port, spec.AlternateBackends = want.Host, want.Path, want.To, want.Port, nil
	if spec.TLS == nil || want.TLS == nil {
		spec.TLS = want.TLS
		return
	}
	spec.TLS.Termination, spec.TLS.InsecureEdgeTerminationPolicy = want.TLS.Termination, want.TLS.InsecureEdgeTerminationPolicy
}

// Keep returns a copy of a route that the config no longer describes, brought in line with the spec.
// The admin's labels, annotations and TLS stay, because the new ones may be meant for another router.
func (r *Rendering) Keep(cfg *config.Config, e *Endpoint, live solver.Object, host string) solver.Object {
	kept := live.DeepCopyObject().(solver.Object)
	platform.Wrap(kept).Point(host, e.Backend)

	labels, annotations, allowed := writable(kept.GetLabels()), writable(kept.GetAnnotations()), map[string]string{}
	for key, value := range e.Annotations {
		// One that is no longer allowed may be an access rule, so it stays as it is.
		if slices.Contains(cfg.AllowedEndpointAnnotations, key) {
			allowed[key] = value
		} else if isRecorded(annotations, annotationEndpointAnnotations, key) {
			allowed[key] = annotations[key]
		}
	}
	dropRecorded(annotations, annotations, annotationEndpointAnnotations)
	annotateRoute(annotations, e, allowed)
	labels[v1alpha1.LabelWorkspaceID] = r.WorkspaceID
	kept.SetLabels(labels)
	kept.SetAnnotations(annotations)
	return kept
}

// Narrow is for a routing with no plan. It returns a copy of a live Service without what
// the spec has closed, or nil if nothing is left.
func (r *Rendering) Narrow(live *corev1.Service) *corev1.Service {
	owner, discoverable := live.Annotations[v1alpha1.AnnotationEndpointName]
	wanted, open := !discoverable, map[string]bool{}
	for _, e := range r.Endpoints {
		if discoverable && (e.Name != owner || !e.IsDiscoverable()) {
			continue
		}
		wanted = true
		name := solver.DirectPort(e.Endpoint).Name
		if earlier, seen := open[name]; !seen || earlier {
			open[name] = !e.Protected
		}
	}
	narrowed := live.DeepCopy()
	narrowed.Spec.Ports = slices.DeleteFunc(narrowed.Spec.Ports, func(port corev1.ServicePort) bool {
		// A named target is a sidecar's, which only the solver knows about.
		return port.TargetPort.Type == intstr.Int && !open[port.Name]
	})
	if !wanted || len(narrowed.Spec.Ports) == 0 {
		return nil
	}
	return narrowed
}
