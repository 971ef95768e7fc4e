// Package v1alpha1 holds the resources WorkspaceRouting, WorkspaceShare, WorkspaceBlock, WorkspaceSignOut and WorkspaceRequest.
//
// +kubebuilder:object:generate=true
// +groupName=workspacerouting.io
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the API group and version of this package.
var GroupVersion = schema.GroupVersion{Group: "workspacerouting.io", Version: "v1alpha1"}

// AddToScheme registers the types of this package.
func AddToScheme(s *runtime.Scheme) error {
	s.AddKnownTypes(GroupVersion, &WorkspaceRouting{}, &WorkspaceRoutingList{}, &WorkspaceShare{}, &WorkspaceShareList{})
	s.AddKnownTypes(GroupVersion, &WorkspaceBlock{}, &WorkspaceBlockList{}, &WorkspaceSignOut{}, &WorkspaceSignOutList{})
	s.AddKnownTypes(GroupVersion, &WorkspaceRequest{}, &WorkspaceRequestList{})
	metav1.AddToGroupVersion(s, GroupVersion)
	return nil
}
