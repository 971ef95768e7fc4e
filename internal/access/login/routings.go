package login

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
	"github.com/workspace-routing/workspace-routing/internal/model/naming"
)

// newRoutings returns a store that finds routings by the origins to which people may be returned.
func newRoutings() *kube.Store[*v1alpha1.WorkspaceRouting] {
	return kube.NewStore(kube.StoreOptions[*v1alpha1.WorkspaceRouting]{
		Kind:  kinds.WorkspaceRouting,
		Index: originsOf,
		Shrink: func(routing *v1alpha1.WorkspaceRouting) {
			routing.ObjectMeta = metav1.ObjectMeta{Namespace: routing.Namespace, Name: routing.Name, ResourceVersion: routing.ResourceVersion}
			if routing.Status.PodAdditions == nil {
				// No sidecar, so no login.
				routing.Spec, routing.Status = v1alpha1.WorkspaceRoutingSpec{}, v1alpha1.WorkspaceRoutingStatus{}
			}
			routing.Status.PodAdditions, routing.Status.Conditions = nil, nil
		},
	})
}

// originsOf reads the status, which users cannot write, and still takes only hosts that carry their endpoint's hash.
func originsOf(routing *v1alpha1.WorkspaceRouting) []string {
	var origins []string
	id := naming.WorkspaceID(routing.Spec.WorkspaceID, routing.Name)
	for _, endpoints := range routing.Status.ExposedEndpoints {
		for i := range endpoints {
			for _, route := range endpoints[i].Routes {
				host, secure := strings.CutPrefix(route.Origin, "https://")
				if secure && naming.HostHashOf(host) == naming.HostHash(routing.Namespace, id, endpoints[i].Name) {
					origins = append(origins, route.Origin)
				}
			}
		}
	}
	return origins
}
