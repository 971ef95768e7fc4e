package policy

import (
	"iter"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
)

// Endpoints yields the endpoints of a routing's spec in a stable order, with the components sorted by name.
func Endpoints(routing *v1alpha1.WorkspaceRouting) iter.Seq[*v1alpha1.Endpoint] {
	return func(yield func(*v1alpha1.Endpoint) bool) {
		for _, component := range slices.Sorted(maps.Keys(routing.Spec.Endpoints)) {
			for i := range routing.Spec.Endpoints[component] {
				if !yield(&routing.Spec.Endpoints[component][i]) {
					return
				}
			}
		}
	}
}

// SidecarPort returns the port on which the sidecar of class oidc listens, or 0 if the pod additions have no such sidecar.
func SidecarPort(additions *v1alpha1.PodAdditions) int32 {
	if additions != nil {
		if at := slices.IndexFunc(additions.Containers, func(c corev1.Container) bool { return c.Name == access.Container && len(c.Ports) > 0 }); at >= 0 {
			return additions.Containers[at].Ports[0].ContainerPort
		}
	}
	return 0
}
