package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// WorkspaceSignOut records the logins that one person has ended before they expired. The login service writes it in the
// controller's namespace, and the controller deletes it once all of its entries have expired.
//
// +kubebuilder:object:root=true
// +kubebuilder:printcolumn:name="User",type=string,JSONPath=`.spec.user`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type WorkspaceSignOut struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Whose logins have ended, and which.
	Spec WorkspaceSignOutSpec `json:"spec"`
}

// WorkspaceSignOutList is a list of WorkspaceSignOuts.
//
// +kubebuilder:object:root=true
type WorkspaceSignOutList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []WorkspaceSignOut `json:"items"`
}

// WorkspaceSignOutSpec lists one person's ended logins.
type WorkspaceSignOutSpec struct {
	// The person.
	// +kubebuilder:validation:MaxLength=320
	User string `json:"user"`

	// The ended logins, the oldest first.
	// +optional
	// +kubebuilder:validation:MaxItems=256
	Logins []EndedLogin `json:"logins,omitempty"`
}

// EndedLogin is a browser's or a terminal's login that is no longer valid.
type EndedLogin struct {
	// The identifier of the login. For a workspace, it is the one that the browser has there.
	// +kubebuilder:validation:MaxLength=64
	ID string `json:"id"`

	// The routing's namespace and name, with a slash between them. It is empty for a login at the login service itself.
	// +optional
	// +kubebuilder:validation:MaxLength=317
	Workspace string `json:"workspace,omitempty"`

	// When the login would have expired at the latest. The entry is not needed after that.
	ExpiresAt metav1.Time `json:"expiresAt"`
}
