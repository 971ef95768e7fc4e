package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// WorkspaceShare gives temporary access to one endpoint or port of a workspace in class oidc.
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
	// Whether the share works.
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
// +kubebuilder:validation:XValidation:rule="has(self.port) || has(self.users) && size(self.users) > 0 || has(self.groups) && size(self.groups) > 0 || has(self.linkDigest) && size(self.linkDigest) > 0 || has(self.pathLinkDigest)",message="a share of an endpoint needs users, groups, a linkDigest or a pathLinkDigest"
// +kubebuilder:validation:XValidation:rule="has(self.path) == has(self.pathLinkDigest)",message="give path and pathLinkDigest together"
// +kubebuilder:validation:XValidation:rule="!has(self.path) || (!has(self.users) || size(self.users) == 0) && (!has(self.groups) || size(self.groups) == 0) && (!has(self.linkDigest) || size(self.linkDigest) == 0)",message="a path limits only its own link, so put users, groups and linkDigest into another share"
// +kubebuilder:validation:XValidation:rule="has(self.port) || !has(self.appHost)",message="appHost is for a port; an endpoint has the attribute appHost in its routing"
type WorkspaceShareSpec struct {
	// The WorkspaceRouting, in the same namespace. Immutable.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="routing is immutable"
	Routing string `json:"routing"`

	// The name of a protected public endpoint of the routing. Set either this or port.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	Endpoint string `json:"endpoint,omitempty"`

	// A port of the pod that the routing does not list. If the share names nobody, only the workspace's own people have access.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	Port int32 `json:"port,omitempty"`

	// The Host header that the app on a port gets: localhost, which is the default, or public, for an app that builds its own URLs
	// from that header. A port gets the public host if any of its shares asks for that.
	// +optional
	// +kubebuilder:validation:Enum=localhost;public
	AppHost string `json:"appHost,omitempty"`

	// The owner's label for the share, such as whom a link was sent to. Guests do not see it.
	// +optional
	// +kubebuilder:validation:MaxLength=200
	Note string `json:"note,omitempty"`

	// The users to give access to, identified in the same way as the routing's owner.
	// +optional
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=320
	Users []string `json:"users,omitempty"`

	// The groups to give access to, as the identity provider names them.
	// +optional
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=320
	Groups []string `json:"groups,omitempty"`

	// The SHA-256 digest, in hex, of a share link's secret. The admin has to allow links.
	// +optional
	// +kubebuilder:validation:Pattern=`^([0-9a-fA-F]{64})?$`
	LinkDigest string `json:"linkDigest,omitempty"`

	// The path that the link in pathLinkDigest opens, with all paths below it, such as /hooks/git. Such a share names nobody else.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	// +kubebuilder:validation:Pattern=`^/[-A-Za-z0-9._~:@=,+/]*$`
	Path string `json:"path,omitempty"`

	// The SHA-256 digest, in hex, of the secret of a link that needs no cookie, as for a webhook. The admin has to allow links.
	// +optional
	// +kubebuilder:validation:Pattern=`^[0-9a-fA-F]{64}$`
	PathLinkDigest string `json:"pathLinkDigest,omitempty"`

	// When the share expires. It never lasts longer than shares.max_duration from its creation.
	// +optional
	// +kubebuilder:validation:XValidation:rule="self > timestamp('2000-01-01T00:00:00Z')",message="give a time such as 2030-01-01T12:00:00Z"
	ExpiresAt *metav1.Time `json:"expiresAt,omitempty"`
}

// SharePhase summarises the state of a share.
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
	// Preparing until the URL is available, then Ready. Failed when a person has to act.
	// +optional
	Phase SharePhase `json:"phase,omitempty"`

	// What the share waits for, what is wrong with it, or a note about it.
	// +optional
	Message string `json:"message,omitempty"`

	// The generation of the spec that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// The URL of the endpoint or the port.
	// +optional
	URL string `json:"url,omitempty"`

	// When the share expires, with shares.max_duration applied.
	// +optional
	ExpiresAt *metav1.Time `json:"expiresAt,omitempty"`
}
