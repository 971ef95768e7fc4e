// Package kube is our programs' access to the API server: a client, caches, a work queue and health probes.
package kube

import (
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
)

// newSchemeAndMapper registers only the kinds that package kinds lists.
func newSchemeAndMapper() (*runtime.Scheme, meta.RESTMapper) {
	scheme, mapper := runtime.NewScheme(), meta.NewDefaultRESTMapper(nil)
	for _, k := range kinds.All() {
		if !scheme.IsVersionRegistered(k.GroupVersion()) {
			metav1.AddToGroupVersion(scheme, k.GroupVersion())
		}
		scheme.AddKnownTypes(k.GroupVersion(), k.New(), k.NewList())
		resource := k.GroupVersion().WithResource(k.Resource)
		mapper.AddSpecific(k.GroupVersionKind, resource, resource, k.Scope)
	}
	return scheme, mapper
}
