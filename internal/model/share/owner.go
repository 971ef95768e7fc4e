package share

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
)

// AnnotationOwner binds a share to the person who owned its routing, so that the share does not apply to someone else's later
// routing of the same name. Unlike a UID or a status, an annotation survives a restore.
const AnnotationOwner = "workspacerouting.io/owner"

// whyNotThisRouting says why a share may have been meant for an earlier routing of the same name, or is empty.
func whyNotThisRouting(s *v1alpha1.WorkspaceShare, routing *v1alpha1.WorkspaceRouting) string {
	switch owner, bound := s.Annotations[AnnotationOwner]; {
	case bound && owner != routing.Spec.Access.Owner:
		return fmt.Sprintf("it was made when the workspace's owner was %.320q; make a new share", owner)
	case !bound && s.CreationTimestamp.Before(&routing.CreationTimestamp):
		return "it is older than its routing; create it again, or put the routing's owner into its annotation " + AnnotationOwner
	}
	return ""
}

// Bind sets AnnotationOwner on a share, and keeps a port's AnnotationGeneration up to date. If the share has no owner reference, Bind
// adds the routing's, so that both are deleted together. It reports whether it changed the share, and never changes one that may be
// meant for an earlier routing. The routing has to have the status that the share was evaluated with.
func Bind(s *v1alpha1.WorkspaceShare, routing *v1alpha1.WorkspaceRouting) (changed bool) {
	if whyNotThisRouting(s, routing) != "" {
		return false
	}
	changed = recordGeneration(s, routing)
	_, bound := s.Annotations[AnnotationOwner]
	owned := len(s.OwnerReferences) > 0
	if bound && owned || routing.Spec.Access.Owner == "" {
		return changed
	}
	metav1.SetMetaDataAnnotation(&s.ObjectMeta, AnnotationOwner, routing.Spec.Access.Owner)
	if kind := kinds.WorkspaceRouting; !owned {
		s.OwnerReferences = append(s.OwnerReferences, metav1.OwnerReference{APIVersion: kind.GroupVersion().String(), Kind: kind.Kind, Name: routing.Name, UID: routing.UID})
	}
	return true
}
