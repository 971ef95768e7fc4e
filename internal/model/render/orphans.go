package render

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/child"
	"github.com/workspace-routing/workspace-routing/pkg/solver"
)

// annotationMadeFor holds the routing's name and the object's own name, so it does not match on a renamed copy. Like the owner
// reference, it is added when the object is written and is not part of a rendering.
const annotationMadeFor = "workspacerouting.io/made-for"

// Mark annotates an object so that its routing can recognise it after it has lost its owner reference, as happens in a restore.
func (r *Rendering) Mark(object solver.Object) {
	annotations := writable(object.GetAnnotations())
	annotations[annotationMadeFor] = r.Routing.Name + "/" + object.GetName()
	object.SetAnnotations(annotations)
}

// IsOrphan reports whether an object has no controller and looks like one that a routing has made.
func IsOrphan(object solver.Object) bool {
	if !isUncontrolled(object) {
		return false
	}
	if mark, marked := object.GetAnnotations()[annotationMadeFor]; marked {
		return strings.HasSuffix(mark, "/"+object.GetName())
	}
	return hasLegacyName(object)
}

func isUncontrolled(object solver.Object) bool {
	return metav1.GetControllerOfNoCopy(object) == nil && object.GetDeletionTimestamp() == nil
}

// Recognises reports whether an object has no controller and was made for this routing, which may therefore adopt it.
func (r *Rendering) Recognises(object solver.Object) bool {
	if !isUncontrolled(object) || object.GetLabels()[v1alpha1.LabelWorkspaceID] != r.WorkspaceID {
		return false
	}
	if mark, marked := object.GetAnnotations()[annotationMadeFor]; marked {
		return mark == r.Routing.Name+"/"+object.GetName()
	}
	return r.recognisesLegacy(object)
}

func (r *Rendering) plannedObject(id child.ID) solver.Object {
	if r.objectsByID == nil {
		r.objectsByID = map[child.ID]solver.Object{}
		for _, object := range r.Objects {
			r.objectsByID[child.IDOf(object)] = object
		}
	}
	return r.objectsByID[id]
}

func sharesKey(a, b *corev1.Secret) bool {
	for key := range a.Data {
		if _, shared := b.Data[key]; shared {
			return true
		}
	}
	return false
}
