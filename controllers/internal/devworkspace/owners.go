package devworkspace

import (
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/dwr"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
)

// A routing has two owner references: a controller reference to its source, and a plain one to its DevWorkspace. The garbage
// collector deletes an object only when all its owners are gone, so the routing and its shares outlive the source.

// workspaceOf returns the reference to the DevWorkspace that controls a source, or nil.
func workspaceOf(source *dwr.DevWorkspaceRouting) *metav1.OwnerReference {
	if owner := metav1.GetControllerOfNoCopy(source); owner != nil && owner.Kind == kinds.DevWorkspace.Kind {
		return owner
	}
	return nil
}

// isControlledByASource reports whether a routing's controller is a source of the same name, which may have been deleted.
func isControlledByASource(routing *v1alpha1.WorkspaceRouting) bool {
	owner := metav1.GetControllerOfNoCopy(routing)
	return owner != nil && owner.Kind == kinds.DevWorkspaceRouting.Kind && owner.Name == routing.Name
}

// keptBy returns the reference to the DevWorkspace for which the adapter keeps a routing, or nil.
func keptBy(routing *v1alpha1.WorkspaceRouting) *metav1.OwnerReference {
	if metav1.GetControllerOfNoCopy(routing) != nil && !isControlledByASource(routing) {
		return nil
	}
	for _, owner := range routing.OwnerReferences {
		if owner.Kind == kinds.DevWorkspace.Kind && owner.Name == routing.Annotations[dwr.AnnotationName] {
			return &owner
		}
	}
	return nil
}

// mayAdopt reports whether a source may become the controller of the routing of its name. That routing either was kept for the
// source's DevWorkspace, or was made for the source and has lost its owner references, as happens in a restore.
func mayAdopt(source *dwr.DevWorkspaceRouting, routing *v1alpha1.WorkspaceRouting) bool {
	if routing.DeletionTimestamp != nil {
		return false
	}
	if keeper, workspace := keptBy(routing), workspaceOf(source); keeper != nil && workspace != nil {
		// A new DevWorkspace with the name and id of a deleted one must not inherit its shares.
		return keeper.UID == workspace.UID
	}
	id := source.Spec.DevWorkspaceID
	return metav1.GetControllerOfNoCopy(routing) == nil && id != "" && routing.Labels[v1alpha1.LabelWorkspaceID] == id &&
		routing.Spec.WorkspaceID == id && maps.Equal(routing.Spec.PodSelector, source.Spec.PodSelector)
}

// belongsTo reports whether a routing is that of this DevWorkspace, and not of an earlier one with the same name. The source may be nil.
func belongsTo(routing *v1alpha1.WorkspaceRouting, source *dwr.DevWorkspaceRouting, workspace *dwr.DevWorkspace) bool {
	if source != nil && workspaceOf(source) != nil {
		return workspaceOf(source).UID == workspace.UID
	}
	if keeper := keptBy(routing); keeper != nil {
		return keeper.UID == workspace.UID
	}
	// A restore drops owner references, which leaves only the workspace id to compare.
	id := workspace.Status.DevWorkspaceID
	hasOtherController := source == nil && metav1.GetControllerOfNoCopy(routing) != nil
	return !hasOtherController && id != "" && routing.Spec.WorkspaceID == id && routing.Labels[v1alpha1.LabelWorkspaceID] == id
}

// ownersFor returns a routing's owner references, with those to its source and its DevWorkspace added. Either may be nil.
// A reference that blocks the source's deletion takes a right in the namespace. Without it the routing is still made, to say what is missing.
func ownersFor(routing *v1alpha1.WorkspaceRouting, source *dwr.DevWorkspaceRouting, workspace *dwr.DevWorkspace, mayBlock bool) []metav1.OwnerReference {
	owners := slices.Clone(routing.OwnerReferences)
	if source != nil && !metav1.IsControlledBy(routing, source) {
		// The garbage collector may not have removed the reference to the previous source yet.
		owners = slices.DeleteFunc(owners, func(owner metav1.OwnerReference) bool { return owner.Controller != nil && *owner.Controller })
		owner := metav1.NewControllerRef(source, kinds.DevWorkspaceRouting.GroupVersionKind)
		owner.BlockOwnerDeletion = &mayBlock
		owners = append(owners, *owner)
	}
	// While a DevWorkspace is being deleted, the garbage collector may remove the reference to it, which has to stay removed.
	if workspace == nil || workspace.DeletionTimestamp != nil || !belongsTo(routing, source, workspace) ||
		slices.ContainsFunc(owners, func(owner metav1.OwnerReference) bool { return owner.UID == workspace.UID }) {
		return owners
	}
	// The reference does not block the owner's deletion, since that would take a right to write to DevWorkspaces.
	kind := kinds.DevWorkspace
	return append(owners, metav1.OwnerReference{APIVersion: kind.GroupVersion().String(), Kind: kind.Kind, Name: workspace.Name, UID: workspace.UID})
}
