package share

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
)

// AnnotationOwner ties a share to its routing's owner. Unlike a UID or a status, it survives a restore.
const AnnotationOwner = "workspacerouting.io/owner"

// whyNotOwn says why a share may have been meant for an earlier routing of the same name, or is empty.
func whyNotOwn(s *v1alpha1.WorkspaceShare, routing *v1alpha1.WorkspaceRouting) string {
	switch owner, tied := s.Annotations[AnnotationOwner]; {
	case tied && owner != routing.Spec.Access.Owner:
		return fmt.Sprintf("it was made when the workspace's owner was %.320q; make a new share", owner)
	case !tied && s.CreationTimestamp.Before(&routing.CreationTimestamp):
		return "it is older than its routing; create it again, or put the routing's owner into its annotation " + AnnotationOwner
	}
	return ""
}

// Bind gives a share the routing's owner, and lets the garbage collector remove it with the routing unless it is something else's.
// It reports whether that has changed the share. It leaves alone one that may be another routing's.
func Bind(s *v1alpha1.WorkspaceShare, routing *v1alpha1.WorkspaceRouting) (changed bool) {
	_, tied := s.Annotations[AnnotationOwner]
	owned := len(s.OwnerReferences) > 0
	if tied && owned || routing.Spec.Access.Owner == "" || whyNotOwn(s, routing) != "" {
		return false
	}
	metav1.SetMetaDataAnnotation(&s.ObjectMeta, AnnotationOwner, routing.Spec.Access.Owner)
	if kind := kinds.WorkspaceRouting; !owned {
		s.OwnerReferences = append(s.OwnerReferences, metav1.OwnerReference{APIVersion: kind.GroupVersion().String(), Kind: kind.Kind, Name: routing.Name, UID: routing.UID})
	}
	return true
}
