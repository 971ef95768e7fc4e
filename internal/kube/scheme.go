// Package kube is the plumbing between our programs and the API server.
package kube

import (
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
)

// newScheme knows our kinds and no others.
func newScheme() *runtime.Scheme {
	scheme := runtime.NewScheme()
	for _, k := range kinds.All() {
		if !scheme.IsVersionRegistered(k.GroupVersion()) {
			metav1.AddToGroupVersion(scheme, k.GroupVersion())
		}
		scheme.AddKnownTypes(k.GroupVersion(), k.New(), k.NewList())
	}
	return scheme
}

func newMapper() meta.RESTMapper {
	mapper := meta.NewDefaultRESTMapper(nil)
	for _, k := range kinds.All() {
		resource := k.GroupVersion().WithResource(k.Resource)
		mapper.AddSpecific(k.GroupVersionKind, resource, resource, k.Scope)
	}
	return mapper
}
