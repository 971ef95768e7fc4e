// Package dwr has the part of the DevWorkspace Operator's API that the adapter uses.
//
// +kubebuilder:object:generate=true
package dwr

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
)

// GroupVersion is the operator's API group and version.
var GroupVersion = schema.GroupVersion{Group: "controller.devfile.io", Version: "v1alpha1"}

// DevWorkspaceRouting is the operator's request for routing.
//
// +kubebuilder:object:root=true
type DevWorkspaceRouting struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              Spec   `json:"spec"`
	Status            Status `json:"status,omitzero"`
}

// Spec is a DevWorkspaceRouting's spec. It reuses our endpoint type, since both APIs have devfile endpoints.
type Spec struct {
	DevWorkspaceID string                           `json:"devworkspaceId"`
	RoutingClass   string                           `json:"routingClass,omitempty"`
	PodSelector    map[string]string                `json:"podSelector"`
	Endpoints      map[string]v1alpha1.EndpointList `json:"endpoints"`
}

// Status is a DevWorkspaceRouting's status. It has no observedGeneration, so the operator acts even on an outdated phase.
type Status struct {
	Phase            v1alpha1.Phase               `json:"phase,omitempty"`
	Message          string                       `json:"message,omitempty"`
	PodAdditions     *v1alpha1.PodAdditions       `json:"podAdditions,omitempty"`
	ExposedEndpoints map[string][]ExposedEndpoint `json:"exposedEndpoints,omitempty"`
}

// ExposedEndpoint is an endpoint with a URL.
type ExposedEndpoint struct {
	Name       string              `json:"name"`
	URL        string              `json:"url"`
	Attributes v1alpha1.Attributes `json:"attributes,omitempty"`
}

// WorkspaceGroupVersion is the API group and version of DevWorkspaces.
var WorkspaceGroupVersion = schema.GroupVersion{Group: "workspace.devfile.io", Version: "v1alpha2"}

// DevWorkspace is the operator's resource for a workspace, with only the fields that the controller reads.
//
// +kubebuilder:object:root=true
type DevWorkspace struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              WorkspaceSpec   `json:"spec,omitzero"`
	Status            WorkspaceStatus `json:"status,omitzero"`
}

// WorkspaceSpec is a DevWorkspace's spec.
type WorkspaceSpec struct {
	Started bool `json:"started"`
	// RoutingClass is empty for the operator's default class, which may or may not be one of ours.
	RoutingClass string   `json:"routingClass,omitempty"`
	Template     Template `json:"template,omitzero"`
}

// Template is a DevWorkspace's devfile.
type Template struct {
	Attributes TemplateAttributes `json:"attributes,omitzero"`
}

// TemplateAttributes are the attributes of that devfile.
type TemplateAttributes struct {
	StorageType string `json:"controller.devfile.io/storage-type,omitempty"`
}

// WorkspaceStatus is a DevWorkspace's status.
type WorkspaceStatus struct {
	DevWorkspaceID string `json:"devworkspaceId,omitempty"`
	Phase          string `json:"phase,omitempty"`
	Message        string `json:"message,omitempty"`
}
