package v1alpha1

import (
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// WorkspaceRouting lists the endpoints of one workspace and reports their URLs.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=wr
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Class",type=string,JSONPath=`.status.routingClass`
// +kubebuilder:printcolumn:name="URL",type=string,JSONPath=`.status.mainUrl`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Owner",type=string,JSONPath=`.spec.access.owner`,priority=1
// +kubebuilder:validation:XValidation:rule="has(self.spec.routingClass) ? has(oldSelf.spec.routingClass) && self.spec.routingClass == oldSelf.spec.routingClass || self.spec.routingClass == 'oidc' && (has(oldSelf.spec.routingClass) ? oldSelf.spec.routingClass == 'openshift-oauth' : has(oldSelf.status) && has(oldSelf.status.routingClass) && oldSelf.status.routingClass == 'openshift-oauth') : !has(oldSelf.spec.routingClass)",message="routingClass is immutable, except that openshift-oauth may change to oidc",fieldPath=".spec.routingClass"
type WorkspaceRouting struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// What to expose.
	Spec WorkspaceRoutingSpec `json:"spec"`
	// What is exposed.
	// +optional
	Status WorkspaceRoutingStatus `json:"status,omitzero"`
}

// WorkspaceRoutingList is a list of WorkspaceRoutings.
//
// +kubebuilder:object:root=true
type WorkspaceRoutingList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []WorkspaceRouting `json:"items"`
}

// WorkspaceRoutingSpec says what to expose.
//
// +kubebuilder:validation:XValidation:rule="has(self.workspaceId) ? has(oldSelf.workspaceId) && self.workspaceId == oldSelf.workspaceId : !has(oldSelf.workspaceId)",message="workspaceId is immutable",fieldPath=".workspaceId"
type WorkspaceRoutingSpec struct {
	// Names the workspace in hosts and object names. Immutable. By default it is made from metadata.name.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	WorkspaceID string `json:"workspaceId,omitempty"`

	// How to expose the endpoints: basic, cluster, cluster-tls, openshift-oauth or oidc.
	// Any other class is left to another controller. By default the cluster's default class.
	// Immutable, except that a routing in class openshift-oauth may change to oidc.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	RoutingClass string `json:"routingClass,omitempty"`

	// The domain under which hosts are generated, in place of the default one. The admin has to allow it.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	RoutingSuffix string `json:"routingSuffix,omitempty"`

	// The labels of the workspace's pod.
	// +kubebuilder:validation:MinProperties=1
	// +kubebuilder:validation:MaxProperties=32
	// +kubebuilder:validation:XValidation:rule="self.all(k, size(k) <= 317 && size(self[k]) <= 63)",message="a label key may have 317 characters and a value 63"
	PodSelector map[string]string `json:"podSelector"`

	// Stops the workspace. The Services of discoverable endpoints are deleted at once, and the other Services and the
	// routes after the grace period. Starting again gives the same URLs. The workloads that have the label
	// workspacerouting.io/sleeps-with are stopped and started with it, and once they are stopped there is no grace period.
	// +optional
	Stopped bool `json:"stopped,omitempty"`

	// The idle time after which the workloads with the label workspacerouting.io/sleeps-with are stopped, in class oidc:
	// a duration of at least 10s, such as 30m or 2d, or never.
	// By default it is the admin's sleep.after, and sleep.max_after caps it.
	// +optional
	// +kubebuilder:validation:MaxLength=24
	// +kubebuilder:validation:XValidation:rule="self.lowerAscii().matches('^(never|[1-9][0-9]{0,3}d([0-9]{1,4}[hms])*)?$') || self.lowerAscii().matches('^([0-9]{1,6}([.][0-9]+)?[hms])+$') && duration(self.lowerAscii()) >= duration('10s')",message="give a duration of at least 10s, such as 30m, 8h or 2d, or never"
	SleepAfter string `json:"sleepAfter,omitempty"`

	// The pod's ServiceAccount, for class openshift-oauth. By default the workspace id followed by -sa.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	ServiceAccountName string `json:"serviceAccountName,omitempty"`

	// Who may open the protected endpoints, in the classes with a login.
	// +optional
	Access Access `json:"access,omitzero"`

	// The endpoints, by component. An endpoint's name is unique in the routing.
	// A component may have 128, or 2560 divided by the number of components if that is less.
	// ---
	// This rule admits any 100 endpoints. A limit on the sum would be simpler, but Kubernetes 1.29 cannot estimate its CEL cost.
	// +optional
	// +kubebuilder:validation:MaxProperties=128
	// +kubebuilder:validation:XValidation:rule="self.all(k, size(k) <= 63)",message="a component's name may have 63 characters"
	// +kubebuilder:validation:XValidation:rule="self.all(k, size(self[k]) * size(self) <= 2560)",message="too many endpoints: a component may have 2560 divided by the number of components"
	Endpoints map[string]EndpointList `json:"endpoints,omitempty"`
}

// EndpointList holds the endpoints of one component.
//
// +kubebuilder:validation:MaxItems=128
type EndpointList []Endpoint

// Endpoint has the fields of a devfile 2 endpoint.
type Endpoint struct {
	// The endpoint's name, which may be any printable text.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[\p{L}\p{M}\p{N}\p{P}\p{S}\p{Zs}]*$`
	Name string `json:"name"`

	// The port on which the app listens.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	TargetPort int32 `json:"targetPort"`

	// From where the endpoint can be reached: outside the cluster, inside it, or only inside the pod.
	// +optional
	// +kubebuilder:default=public
	Exposure Exposure `json:"exposure,omitempty"`

	// The protocol that clients use. With https and wss the app itself still speaks its appProtocol, and the admin
	// decides whether the router uses TLS. Protocols tcp and udp get no public URL, except that class oidc gives a secure
	// tcp endpoint a wss URL for the connect command.
	// +optional
	// +kubebuilder:default=http
	Protocol Protocol `json:"protocol,omitempty"`

	// Requires a login, in the classes that have one. The attribute secure has the same effect.
	// +optional
	Secure bool `json:"secure,omitempty"`

	// The path, query and fragment of the published URL. All paths of the host are routed, whatever this says.
	// +optional
	// +kubebuilder:validation:MaxLength=2048
	Path string `json:"path,omitempty"`

	// Any JSON, copied to the status. The controller reads type: main, discoverable and secure, where
	// true and "true" mean the same; appProtocol: what the app itself speaks, http (the default), https or h2c;
	// appHost: the Host that the app sees behind the login of class oidc, public (the default) or localhost;
	// loginCallbackPath: the one path at which such an app takes a form from its own identity provider; and
	// activityScript: false, which keeps the script that detects input out of the app's pages in a workspace that may sleep.
	// +optional
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=object
	// +kubebuilder:pruning:PreserveUnknownFields
	Attributes Attributes `json:"attributes,omitempty"`

	// Annotations for the endpoint's Route, Ingress or HTTPRoute. The admin has to allow each key.
	// +optional
	// +kubebuilder:validation:MaxProperties=32
	// +kubebuilder:validation:XValidation:rule="self.all(k, size(k) <= 317 && size(self[k]) <= 4096)",message="an annotation key may have 317 characters and a value 4096"
	Annotations map[string]string `json:"annotations,omitempty"`

	// Shares this endpoint with more people.
	// +optional
	Access People `json:"access,omitzero"`
}

// Attributes are the free-form properties of an endpoint.
type Attributes map[string]apiextensionsv1.JSON

// Access names the owner of a workspace and the people that it is shared with.
type Access struct {
	// The owner: a user name in class openshift-oauth, a verified email address in class oidc unless oidc.identity is name.
	// +optional
	// +kubebuilder:validation:MaxLength=320
	Owner string `json:"owner,omitempty"`

	People `json:",inline"`
}

// People lists users and groups.
type People struct {
	// Users, identified in the same way as the owner.
	// +optional
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=320
	Users []string `json:"users,omitempty"`

	// Groups, as the identity provider names them.
	// +optional
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=320
	Groups []string `json:"groups,omitempty"`
}

// Exposure says from where an endpoint can be reached. Empty means public.
//
// +kubebuilder:validation:Enum=public;internal;none
type Exposure string

// The exposures.
const (
	ExposurePublic   Exposure = "public"
	ExposureInternal Exposure = "internal"
	ExposureNone     Exposure = "none"
)

// Protocol says what an endpoint's clients speak. Empty means http.
//
// +kubebuilder:validation:Enum=http;https;ws;wss;tcp;udp
type Protocol string

// The protocols.
const (
	ProtocolHTTP  Protocol = "http"
	ProtocolHTTPS Protocol = "https"
	ProtocolWS    Protocol = "ws"
	ProtocolWSS   Protocol = "wss"
	ProtocolTCP   Protocol = "tcp"
	ProtocolUDP   Protocol = "udp"
)
