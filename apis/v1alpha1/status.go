package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Phase summarises the state of a routing or an endpoint.
//
// +kubebuilder:validation:Enum=Preparing;Ready;Failed;Stopped
type Phase string

// The phases.
const (
	// PhasePreparing means that the controller is waiting for something that needs no action from a person.
	PhasePreparing Phase = "Preparing"
	// PhaseReady means that the router has accepted every public endpoint.
	PhaseReady Phase = "Ready"
	// PhaseFailed means that a person has to act. Endpoints that have no problem are still served.
	PhaseFailed Phase = "Failed"
	// PhaseStopped means that the controller has seen spec.stopped, or that all of the workspace's workloads are stopped.
	PhaseStopped Phase = "Stopped"
)

// WorkspaceRoutingStatus says what is exposed.
type WorkspaceRoutingStatus struct {
	// Preparing until the router has accepted every public endpoint, then Ready. Failed when a person has to act.
	// +optional
	Phase Phase `json:"phase,omitempty"`

	// What the routing waits for, or what is wrong.
	// +optional
	Message string `json:"message,omitempty"`

	// The generation of the spec that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// The class that serves the routing. It stays the same if the default class is changed later.
	// +optional
	RoutingClass string `json:"routingClass,omitempty"`

	// The name of the router profile in force, such as traefik or generic. A status from an earlier release gets it with its next change.
	// +optional
	Router string `json:"router,omitempty"`

	// The URL of the HTTP endpoint with the attribute type: main, or else of the first public one. If there is neither, the wss
	// URL of the first tcp endpoint that has a tunnel.
	// +optional
	MainURL string `json:"mainUrl,omitempty"`

	// When the controller first saw that the workspace is stopped. The grace period starts at this time.
	// +optional
	StoppedAt *metav1.MicroTime `json:"stoppedAt,omitempty"`

	// When a person or a program last used the workspace through the sidecar of class oidc. While the use goes on, this is up to
	// about 16 minutes behind.
	// +optional
	LastUsedAt *metav1.Time `json:"lastUsedAt,omitempty"`

	// Who or what that was.
	// +optional
	LastUsedBy *Use `json:"lastUsedBy,omitempty"`

	// The workloads that the routing may stop and start. It is absent if there are none.
	// +optional
	Sleep *SleepStatus `json:"sleep,omitempty"`

	// The condition Ready, the condition Degraded while something is wrong that does not change the phase, and in class oidc the
	// condition PolicyApplied. Where the login service is set up, a running workspace with an owner or workloads also has the condition PodReady.
	// One with a workload to stop has the condition MaySleep.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// The names of the WorkspaceShares in the stored policy, updated once the pods have confirmed it or failed to.
	// A share that has been deleted and is still listed here may still give access.
	// +optional
	AppliedShares []string `json:"appliedShares,omitempty"`

	// The state of each endpoint, by component. Endpoints with exposure none are left out.
	// +optional
	ExposedEndpoints map[string][]ExposedEndpoint `json:"exposedEndpoints,omitempty"`

	// The containers, volumes and annotations that the pod's creator has to merge into the pod.
	// +optional
	PodAdditions *PodAdditions `json:"podAdditions,omitempty"`
}

// ExposedEndpoint is the state of one endpoint.
type ExposedEndpoint struct {
	// The name as written in the spec.
	Name string `json:"name"`

	// The endpoint's own phase.
	// +optional
	Phase Phase `json:"phase,omitempty"`

	// What the endpoint waits for, what is wrong with it, or a note about it.
	// +optional
	Message string `json:"message,omitempty"`

	// The endpoint's URL, once the router has accepted its route. The scheme is https or wss exactly when clients connect over TLS.
	// +optional
	URL string `json:"url,omitempty"`

	// The endpoint's URL inside the cluster.
	// +optional
	InternalURL string `json:"internalUrl,omitempty"`

	// The Service and the port that internalUrl leads to. After a stop, the Service that has not been deleted yet.
	// +optional
	Service *ServicePort `json:"service,omitempty"`

	// The attributes from the spec. If a routing's attributes exceed 64 KiB, only type, discoverable, secure, appProtocol and appHost.
	// +optional
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=object
	// +kubebuilder:pruning:PreserveUnknownFields
	Attributes Attributes `json:"attributes,omitempty"`

	// The endpoint's Routes, Ingresses or HTTPRoutes. There is normally one, and more after a change of config.
	// +optional
	Routes []RouteStatus `json:"routes,omitempty"`
}

// ServicePort is a port of a Service in the routing's namespace.
type ServicePort struct {
	// The Service's name.
	Name string `json:"name"`

	// The port's number.
	Port int32 `json:"port"`
}

// RouteStatus is the state of one Route, Ingress or HTTPRoute.
type RouteStatus struct {
	// Route, Ingress or HTTPRoute.
	Kind string `json:"kind"`

	// The object's name.
	Name string `json:"name"`

	// The scheme, host and port that the route serves.
	Origin string `json:"origin"`

	// Pending until the router reports on the route, and Rejected if the router refuses it. Settling while it waits to
	// replace an older route. Published while it provides the endpoint's URL, or Silent if the router has stopped
	// reporting on it. Retiring once it has been replaced.
	State RouteState `json:"state"`

	// When the route entered its state, if that state has a timer.
	// +optional
	Since *metav1.MicroTime `json:"since,omitempty"`
}

// RouteState is a step in the life of a route.
type RouteState string

// The states of a route.
const (
	RoutePending   RouteState = "Pending"
	RouteRejected  RouteState = "Rejected"
	RouteSettling  RouteState = "Settling"
	RoutePublished RouteState = "Published"
	RouteSilent    RouteState = "Silent"
	RouteRetiring  RouteState = "Retiring"
)

// CarriesURL reports whether a route in this state is the active route, whose origin is in the endpoint's URL.
func (s RouteState) CarriesURL() bool { return s == RoutePublished || s == RouteSilent }

// PodAdditions is what a routing class needs in the workspace's pod.
type PodAdditions struct {
	// Containers to append.
	// +optional
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	Containers []corev1.Container `json:"containers,omitempty"`

	// Volumes to append.
	// +optional
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	Volumes []corev1.Volume `json:"volumes,omitempty"`

	// Mounts to append to every container.
	// +optional
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	VolumeMounts []corev1.VolumeMount `json:"volumeMounts,omitempty"`

	// Secrets to append to the pod's imagePullSecrets, for the images of the containers.
	// +optional
	// +listType=atomic
	PullSecrets []corev1.LocalObjectReference `json:"pullSecrets,omitempty"`

	// Annotations to set on the pod's ServiceAccount.
	// +optional
	ServiceAccountAnnotations map[string]string `json:"serviceAccountAnnotations,omitempty"`
}
