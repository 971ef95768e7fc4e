package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// WorkspaceRequest asks the controller to start or stop a workspace, or to keep it awake. The login service creates it in the
// controller's namespace. The controller writes the result to the routing's status, and then deletes the request.
//
// +kubebuilder:object:root=true
// +kubebuilder:printcolumn:name="Action",type=string,JSONPath=`.spec.action`
// +kubebuilder:printcolumn:name="Workspace Namespace",type=string,JSONPath=`.spec.namespace`
// +kubebuilder:printcolumn:name="Routing",type=string,JSONPath=`.spec.routing`
// +kubebuilder:printcolumn:name="User",type=string,JSONPath=`.spec.user`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type WorkspaceRequest struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// What to do, and with which workspace. Immutable.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="spec is immutable"
	Spec WorkspaceRequestSpec `json:"spec"`
}

// WorkspaceRequestList is a list of WorkspaceRequests.
//
// +kubebuilder:object:root=true
type WorkspaceRequestList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []WorkspaceRequest `json:"items"`
}

// WorkspaceRequestSpec says what to do, and with which workspace.
type WorkspaceRequestSpec struct {
	// Start, Stop, KeepAwake, or Wake, which starts the workspace only if it has stopped for being idle.
	Action RequestAction `json:"action"`

	// The routing's namespace.
	// +kubebuilder:validation:MaxLength=63
	Namespace string `json:"namespace"`

	// The routing's name.
	// +kubebuilder:validation:MaxLength=253
	Routing string `json:"routing"`

	// The routing's UID, so that the request does not apply to a later routing of the same name.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=64
	RoutingUID types.UID `json:"routingUid"`

	// Who has asked.
	// +kubebuilder:validation:MaxLength=320
	User string `json:"user"`

	// For KeepAwake, the length of the hold in seconds. It replaces an earlier hold by a person, and 0 only ends that.
	// +optional
	// +kubebuilder:validation:Minimum=0
	HoldSeconds int32 `json:"holdSeconds,omitempty"`
}

// RequestAction is what a WorkspaceRequest asks for.
//
// +kubebuilder:validation:Enum=Start;Wake;Stop;KeepAwake
type RequestAction string

// The actions.
const (
	ActionStart     RequestAction = "Start"
	ActionWake      RequestAction = "Wake"
	ActionStop      RequestAction = "Stop"
	ActionKeepAwake RequestAction = "KeepAwake"
)
