package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// WorkspaceBlock keeps a person or a ServiceAccount out of every workspace in class oidc. It counts only in the controller's
// namespace. Lift it with the command unblock: deleting it would make the person's old sessions valid again.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="User",type=string,JSONPath=`.spec.user`
// +kubebuilder:printcolumn:name="Unblocked",type=string,JSONPath=`.spec.unblockedAt`
// +kubebuilder:printcolumn:name="Confirmed",type=integer,JSONPath=`.status.confirmed`
// +kubebuilder:printcolumn:name="Unconfirmed",type=integer,JSONPath=`.status.unconfirmed`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type WorkspaceBlock struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Who is blocked, and since when.
	Spec WorkspaceBlockSpec `json:"spec"`
	// Which workspaces have confirmed the spec.
	// +optional
	Status WorkspaceBlockStatus `json:"status,omitzero"`
}

// WorkspaceBlockList is a list of WorkspaceBlocks.
//
// +kubebuilder:object:root=true
type WorkspaceBlockList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []WorkspaceBlock `json:"items"`
}

// WorkspaceBlockSpec says who is blocked, and since when.
//
// +kubebuilder:validation:XValidation:rule="!has(oldSelf.unblockedAt) || (has(self.unblockedAt) ? self.unblockedAt >= oldSelf.unblockedAt : has(self.blockedAt) && self.blockedAt >= oldSelf.unblockedAt)",message="unblockedAt cannot go back; to block again, use the command block"
// +kubebuilder:validation:XValidation:rule="!has(oldSelf.blockedAt) || has(self.blockedAt) && self.blockedAt >= oldSelf.blockedAt",message="blockedAt cannot go back"
// +kubebuilder:validation:XValidation:rule="!has(self.blockedAt) || !has(self.unblockedAt) || self.unblockedAt > self.blockedAt",message="unblockedAt has to be later than blockedAt"
type WorkspaceBlockSpec struct {
	// The person or the ServiceAccount, named as in a routing's access list. Immutable.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=320
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="user is immutable"
	User string `json:"user"`

	// When the block began, if that is later than the object's creation.
	// +optional
	// +kubebuilder:validation:XValidation:rule="self > timestamp('2000-01-01T00:00:00Z')",message="give a time such as 2030-01-01T12:00:00Z"
	BlockedAt *metav1.Time `json:"blockedAt,omitempty"`

	// When the block was lifted. The person can log in again, and their earlier logins, shares and links stay invalid.
	// +optional
	// +kubebuilder:validation:XValidation:rule="self > timestamp('2000-01-01T00:00:00Z')",message="give a time such as 2030-01-01T12:00:00Z"
	UnblockedAt *metav1.Time `json:"unblockedAt,omitempty"`
}

// WorkspaceBlockStatus says which workspaces have confirmed a block, or that it was lifted.
type WorkspaceBlockStatus struct {
	// The generation of the spec that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// How many workspaces have confirmed. Only those that name the person or any group are counted.
	// +optional
	Confirmed int32 `json:"confirmed"`

	// How many of those workspaces have not confirmed.
	// +optional
	Unconfirmed int32 `json:"unconfirmed"`

	// The workspaces, with the unconfirmed ones first.
	// +optional
	// +kubebuilder:validation:MaxItems=2000
	Workspaces []BlockedWorkspace `json:"workspaces,omitempty"`
}

// BlockedWorkspace is the state of a block in one workspace.
type BlockedWorkspace struct {
	// The routing's namespace and name, with a slash between them.
	Name string `json:"name"`

	// Confirmed if every running pod has the block. Pending while the controller is delivering it. Delayed if the kubelet delivers
	// it, within two minutes. NeedsRestart if a pod's sidecar may be too old to enforce it. Failed if the policy cannot be written.
	State BlockState `json:"state"`

	// Why the workspace has not confirmed.
	// +optional
	Message string `json:"message,omitempty"`
}

// BlockState says how far a block has got in one workspace.
type BlockState string

// The states of a block in a workspace.
const (
	BlockConfirmed    BlockState = "Confirmed"
	BlockPending      BlockState = "Pending"
	BlockDelayed      BlockState = "Delayed"
	BlockNeedsRestart BlockState = "NeedsRestart"
	BlockFailed       BlockState = "Failed"
)
