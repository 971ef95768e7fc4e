package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Use says who or what has used a workspace. It comes from the sidecar, which the workspace's owner controls.
type Use struct {
	// Input is typing, clicking or scrolling in a page. Browser is other traffic of a browser whose input cannot be seen. Program is
	// a request with a token or a path link, Tunnel is data in a tunnel, and Hold is a call of keep-awake from inside the pod.
	Kind string `json:"kind"`

	// The person, the ServiceAccount or the link. It is empty for a call from inside the pod.
	// +optional
	User string `json:"user,omitempty"`
}

// SleepStatus describes the workloads that a routing may stop and start.
type SleepStatus struct {
	// The workloads that have consented.
	Workloads []Workload `json:"workloads"`

	// The idle time after which the workspace sleeps, with the admin's default and cap applied. It is absent if there is none.
	// +optional
	After *metav1.Duration `json:"after,omitempty"`

	// What keeps the workspace awake without use: at most one hold that a person has set, and one from inside the pod.
	// +optional
	Holds []Hold `json:"holds,omitempty"`

	// Why the workloads are stopped, or are being stopped. It is absent once they have been started.
	// +optional
	Stop *Stop `json:"stop,omitempty"`

	// Present after a stop has been refused, or undone by another program.
	// +optional
	BackOff *BackOff `json:"backOff,omitempty"`

	// The result of the last WorkspaceRequest.
	// +optional
	LastRequest *RequestResult `json:"lastRequest,omitempty"`
}

// Workload is an object in the routing's namespace that runs the workspace's pods.
type Workload struct {
	// Deployment, StatefulSet, Sandbox, Notebook or DevWorkspace.
	Kind string `json:"kind"`

	// The object's name.
	Name string `json:"name"`

	// The number of replicas that it last ran with, which a start gives back. It is 1 for a kind that has no replicas.
	Replicas int32 `json:"replicas"`

	// True if it is stopped along with the workspace. A start leaves the others alone.
	// +optional
	Stopped bool `json:"stopped,omitempty"`
}

// Hold keeps a workspace awake until a time.
type Hold struct {
	// When the hold ends.
	Until metav1.Time `json:"until"`

	// Who has set it. It is empty for a call from inside the pod.
	// +optional
	User string `json:"user,omitempty"`
}

// Stop says why a workspace's workloads are stopped.
type Stop struct {
	// Idle, StoppedByUser, ScaledToZero if something else has stopped them, or Stopped for spec.stopped.
	Reason string `json:"reason"`

	// Who has asked for the stop, with reason StoppedByUser.
	// +optional
	User string `json:"user,omitempty"`

	// When the controller decided on the stop, or noticed it.
	At metav1.Time `json:"at"`

	// True until all of the workloads have been seen stopped.
	// +optional
	Pending bool `json:"pending,omitempty"`
}

// BackOff postpones the next stop that the controller makes by itself.
type BackOff struct {
	// How many stops in a row have not lasted. The delay doubles with each.
	Count int32 `json:"count"`

	// When the controller may try again.
	Until metav1.Time `json:"until"`

	// What has happened, and who has to do what.
	Message string `json:"message"`
}

// RequestResult is the answer to a WorkspaceRequest.
type RequestResult struct {
	// The UID of the request.
	UID types.UID `json:"uid"`

	// What was asked for.
	Action RequestAction `json:"action"`

	// Who has asked.
	// +optional
	User string `json:"user,omitempty"`

	// When the controller answered.
	At metav1.Time `json:"at"`

	// Why the request was not carried out. It is absent after a success.
	// +optional
	Error string `json:"error,omitempty"`
}
