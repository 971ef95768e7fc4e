package devworkspace

import (
	"cmp"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/dwr"
)

// annotationClass has the class of a routing's latest source, if that is not the class that the routing was made with.
const annotationClass = "workspacerouting.io/devworkspace-class"

// operatorClass is the inverse of dwr.ClassOf.
func operatorClass(class string) string {
	if class == "" {
		return dwr.Class
	}
	return dwr.Class + "-" + class
}

// latestClass returns the class of a routing's latest source.
func latestClass(routing *v1alpha1.WorkspaceRouting) string {
	return cmp.Or(routing.Annotations[annotationClass], operatorClass(routing.Spec.RoutingClass))
}

// namesForeignClass reports whether a DevWorkspace, which may be nil, names a class that is not one of ours.
func namesForeignClass(workspace *dwr.DevWorkspace) bool {
	if workspace == nil || workspace.Spec.RoutingClass == "" {
		return false
	}
	_, isOurs := dwr.ClassOf(workspace.Spec.RoutingClass)
	return !isOurs
}

// classResolver returns the class that serves a routing, or that would serve it if it were created now.
type classResolver func(*v1alpha1.WorkspaceRouting) string

// serves reports whether a routing can be kept for a source of this class. Classes are compared only when the source's class
// changes. So a later change of the default class replaces no routing, and takes no login away.
func (resolve classResolver) serves(routing *v1alpha1.WorkspaceRouting, sourceClass string) bool {
	class, isOurs := dwr.ClassOf(sourceClass)
	if !isOurs {
		return false
	}
	latest, _ := dwr.ClassOf(latestClass(routing))
	return class == latest ||
		resolve(routing) == resolve(&v1alpha1.WorkspaceRouting{Spec: v1alpha1.WorkspaceRoutingSpec{RoutingClass: class}})
}

// record notes the class of a routing's source, if the routing serves that class.
func (resolve classResolver) record(routing *v1alpha1.WorkspaceRouting, sourceClass string) {
	if !resolve.serves(routing, sourceClass) {
		return
	}
	if sourceClass == operatorClass(routing.Spec.RoutingClass) {
		delete(routing.Annotations, annotationClass)
	} else {
		setAnnotation(routing, annotationClass, sourceClass)
	}
}

// newName returns a DevWorkspace's class if that is another name for the class of the routing's latest source. Otherwise, or if
// the DevWorkspace is nil, it returns empty.
func (resolve classResolver) newName(routing *v1alpha1.WorkspaceRouting, workspace *dwr.DevWorkspace) string {
	if workspace == nil || workspace.Spec.RoutingClass == latestClass(routing) || !resolve.serves(routing, workspace.Spec.RoutingClass) {
		return ""
	}
	return workspace.Spec.RoutingClass
}
