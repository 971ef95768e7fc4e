// Package workloadapi has the fields that the controller reads of other projects' workloads.
//
// +kubebuilder:object:generate=true
package workloadapi

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// The API groups and versions of the two kinds.
var (
	SandboxGroupVersion  = schema.GroupVersion{Group: "agents.x-k8s.io", Version: "v1beta1"}
	NotebookGroupVersion = schema.GroupVersion{Group: "kubeflow.org", Version: "v1"}
)

// Sandbox is the resource of the project agent-sandbox.
//
// +kubebuilder:object:root=true
type Sandbox struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              SandboxSpec `json:"spec"`
}

// SandboxSpec is a Sandbox's spec.
type SandboxSpec struct {
	OperatingMode string      `json:"operatingMode,omitempty"`
	PodTemplate   PodTemplate `json:"podTemplate"`
}

// Notebook is Kubeflow's resource.
//
// +kubebuilder:object:root=true
type Notebook struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              NotebookSpec `json:"spec"`
}

// NotebookSpec is a Notebook's spec.
type NotebookSpec struct {
	Template PodTemplate `json:"template"`
}

// PodTemplate is the template of a pod.
type PodTemplate struct {
	Spec PodSpec `json:"spec"`
}

// PodSpec is the spec of a pod.
type PodSpec struct {
	Volumes []corev1.Volume `json:"volumes,omitempty"`
}
