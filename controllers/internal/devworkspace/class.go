package devworkspace

import (
	"cmp"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/dwr"
	"github.com/workspace-routing/workspace-routing/internal/naming"
)

const (
	// annotationClass has the class of a routing's latest source, if that is not the class that the routing was made with.
	annotationClass = "workspacerouting.io/devworkspace-class"
	// annotationEarlierClasses is set on a routing that has moved from openshift-oauth to oidc. It lists the classes whose
	// annotations counted at that moment, the one that wins first.
	annotationEarlierClasses = "workspacerouting.io/devworkspace-earlier-classes"
)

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

// earlierClasses returns the classes whose annotations count besides those of the workspace's present class. No other class counts,
// even if it means the same: it may name people who never had access.
func earlierClasses(routing *v1alpha1.WorkspaceRouting, class string) []string {
	if moved := routing.Annotations[annotationEarlierClasses]; moved != "" {
		return split(moved)
	}
	if named, _ := dwr.ClassOf(class); named != routing.Spec.RoutingClass {
		return []string{operatorClass(routing.Spec.RoutingClass)}
	}
	return nil
}

// classesAfterMove is earlierClasses for a routing that is about to move to oidc for a source of this class.
func classesAfterMove(routing *v1alpha1.WorkspaceRouting, sourceClass string) []string {
	latest := latestClass(routing)
	return append([]string{sourceClass, latest}, earlierClasses(routing, latest)...)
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
	return class == latest || resolve(routing) == resolve.ofNew(class)
}

// movesToOIDC reports whether a source of this class asks for the one change of class that the CRD allows.
func (resolve classResolver) movesToOIDC(routing *v1alpha1.WorkspaceRouting, sourceClass string) bool {
	class, isOurs := dwr.ClassOf(sourceClass)
	return isOurs && !resolve.serves(routing, sourceClass) && resolve(routing) == naming.OpenShiftOAuthClass && resolve.ofNew(class) == naming.OIDCClass
}

func (resolve classResolver) ofNew(class string) string {
	return resolve(&v1alpha1.WorkspaceRouting{Spec: v1alpha1.WorkspaceRoutingSpec{RoutingClass: class}})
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
