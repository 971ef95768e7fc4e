package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// WorkspaceShare opens one endpoint or port of a workspace in class oidc, for a while.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=wrs
// +kubebuilder:printcolumn:name="Routing",type=string,JSONPath=`.spec.routing`
// +kubebuilder:printcolumn:name="Endpoint",type=string,JSONPath=`.spec.endpoint`
// +kubebuilder:printcolumn:name="Port",type=integer,JSONPath=`.spec.port`
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Expires",type=string,JSONPath=`.status.expiresAt`
// +kubebuilder:printcolumn:name="URL",type=string,JSONPath=`.status.url`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.message`
type WorkspaceShare struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// What to share, and with whom.
	Spec WorkspaceShareSpec `json:"spec"`
	// Whether it works.
	// +optional
	Status WorkspaceShareStatus `json:"status,omitzero"`
}

// WorkspaceShareList is a list of WorkspaceShares.
//
// +kubebuilder:object:root=true
type WorkspaceShareList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []WorkspaceShare `json:"items"`
}

// WorkspaceShareSpec says what to share, and with whom.
//
// +kubebuilder:validation:XValidation:rule="(has(self.endpoint) && size(self.endpoint) > 0) != has(self.port)",message="give either endpoint or port"
// +kubebuilder:validation:XValidation:rule="has(self.port) || has(self.users) && size(self.users) > 0 || has(self.groups) && size(self.groups) > 0 || has(self.linkDigest) && size(self.linkDigest) > 0",message="a share of an endpoint needs users, groups or a linkDigest"
type WorkspaceShareSpec struct {
	// The WorkspaceRouting, in the same namespace. Immutable.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="routing is immutable"
	Routing string `json:"routing"`

	// One of its protected public endpoints.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	Endpoint string `json:"endpoint,omitempty"`

	// Or a port that it does not list. With nobody named, only the workspace's own people get in.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	Port int32 `json:"port,omitempty"`

	// Users, named like the routing's owner.
	// +optional
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=320
	Users []string `json:"users,omitempty"`

	// Groups, as the identity provider names them.
	// +optional
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=320
	Groups []string `json:"groups,omitempty"`

	// The SHA-256, in hex, of a link's secret. The admin has to allow links.
	// +optional
	// +kubebuilder:validation:Pattern=`^([0-9a-fA-F]{64})?$`
	LinkDigest string `json:"linkDigest,omitempty"`

	// When it ends. That is never later than shares.max_duration after its creation.
	// +optional
	// +kubebuilder:validation:XValidation:rule="self > timestamp('2000-01-01T00:00:00Z')",message="give a time such as 2030-01-01T12:00:00Z"
	ExpiresAt *metav1.Time `json:"expiresAt,omitempty"`
}

// SharePhase sums up a share.
//
// +kubebuilder:validation:Enum=Preparing;Ready;Failed;Expired
type SharePhase string

// The phases of a share.
const (
	SharePreparing SharePhase = "Preparing"
	ShareReady     SharePhase = "Ready"
	ShareFailed    SharePhase = "Failed"
	ShareExpired   SharePhase = "Expired"
)

// WorkspaceShareStatus says whether a share works.
type WorkspaceShareStatus struct {
	// Preparing until the URL is there, then Ready. Failed when a person has to act.
	// +optional
	Phase SharePhase `json:"phase,omitempty"`

	// What the share waits for, what is wrong, or what to know about it.
	// +optional
	Message string `json:"message,omitempty"`

	// The generation of the spec that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Where to reach the endpoint or the port.
	// +optional
	URL string `json:"url,omitempty"`

	// When it ends, under the admin's cap.
	// +optional
	ExpiresAt *metav1.Time `json:"expiresAt,omitempty"`
}
