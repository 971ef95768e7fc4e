package render

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/child"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
	"github.com/workspace-routing/workspace-routing/internal/model/platform"
	"github.com/workspace-routing/workspace-routing/internal/naming"
	"github.com/workspace-routing/workspace-routing/pkg/solver"
)

// annotationMadeFor holds the routing's name and the object's own, so that it means nothing on a copy.
// Like the owner reference, it is set on the way to the cluster and is no part of a rendering.
const annotationMadeFor = "workspacerouting.io/made-for"

// Mark lets a routing know an object again once that has lost its owner reference, as it does in a restore.
func (r *Rendering) Mark(object solver.Object) {
	annotations := writable(object.GetAnnotations())
	annotations[annotationMadeFor] = r.Routing.Name + "/" + object.GetName()
	object.SetAnnotations(annotations)
}

// IsOrphan reports whether an object has no controller and looks like one that a routing has made.
func IsOrphan(object solver.Object) bool {
	if !isFree(object) {
		return false
	}
	if mark, marked := object.GetAnnotations()[annotationMadeFor]; marked {
		return strings.HasSuffix(mark, "/"+object.GetName())
	}
	return hasOurName(object)
}

func isFree(object solver.Object) bool {
	return metav1.GetControllerOfNoCopy(object) == nil && object.GetDeletionTimestamp() == nil
}

// Recognises reports whether an object has no controller and carries this routing's own marks.
func (r *Rendering) Recognises(object solver.Object) bool {
	if !isFree(object) || object.GetLabels()[v1alpha1.LabelWorkspaceID] != r.WorkspaceID {
		return false
	}
	if mark, marked := object.GetAnnotations()[annotationMadeFor]; marked {
		return mark == r.Routing.Name+"/"+object.GetName()
	}
	// The first release set no such mark, so its objects are known by their names and their content.
	planned := r.guard(child.IDOf(object))
	if planned == nil && !hasOurName(object) {
		return false
	}
	switch object := object.(type) {
	case *corev1.Service:
		isUnnamed := func(port corev1.ServicePort) bool { return port.Name == "" }
		return maps.Equal(object.Spec.Selector, r.Routing.Spec.PodSelector) && !slices.ContainsFunc(object.Spec.Ports, isUnnamed)
	case *networkingv1.NetworkPolicy:
		return maps.Equal(object.Spec.PodSelector.MatchLabels, r.Routing.Spec.PodSelector)
	case *corev1.Secret:
		return planned == nil || sharesKey(object, planned.(*corev1.Secret))
	case *rbacv1.Role:
		return planned == nil || equality.Semantic.DeepEqual(object.Rules, planned.(*rbacv1.Role).Rules)
	case *rbacv1.RoleBinding:
		return planned == nil || object.RoleRef == planned.(*rbacv1.RoleBinding).RoleRef
	}
	return true
}

// guard returns one of the plan's objects, or nil.
func (r *Rendering) guard(id child.ID) solver.Object {
	if r.guards == nil {
		r.guards = map[child.ID]solver.Object{}
		for _, guard := range r.Objects {
			r.guards[child.IDOf(guard)] = guard
		}
	}
	return r.guards[id]
}

func sharesKey(a, b *corev1.Secret) bool {
	for key := range a.Data {
		if _, shared := b.Data[key]; shared {
			return true
		}
	}
	return false
}

// hasOurName reports whether an object's name follows from its label and its content, as ours do.
func hasOurName(object solver.Object) bool {
	name, id, endpoint := object.GetName(), object.GetLabels()[v1alpha1.LabelWorkspaceID], object.GetAnnotations()[v1alpha1.AnnotationEndpointName]
	if route := platform.Wrap(object); route != nil {
		return slices.ContainsFunc(route.RouterKeys(), func(router string) bool {
			return name == routeName(id, endpoint, route.Host(), router, isProtected(object))
		})
	}
	switch {
	case kinds.Of(object) != kinds.Service:
		in := solver.Input{WorkspaceID: id}
		return name == in.ObjectName("login") || name == in.ObjectName(naming.PurposeOf(name, id))
	case endpoint != "":
		return name == naming.Discoverable(endpoint)
	}
	return name == naming.Object(id)
}
