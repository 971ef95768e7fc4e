package login

import (
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
	"github.com/workspace-routing/workspace-routing/internal/model/naming"
)

// workspace is what a login needs to know of a routing.
type workspace struct {
	// origins are those to which people may be returned.
	origins []string
	// groups are those that the routing names anywhere.
	groups []string
}

// workspaces finds routings by their origins.
type workspaces struct{ *kube.Store[workspace] }

func newWorkspaces() workspaces {
	keep := func(routing *v1alpha1.WorkspaceRouting, err error) workspace {
		// With no sidecar there is no login.
		if err != nil || routing.Status.PodAdditions == nil {
			return workspace{}
		}
		return workspaceOf(routing)
	}
	index := func(e *kube.Entry[workspace]) []string { return e.Value.origins }
	return workspaces{kube.NewStore(kube.Source{Kind: kinds.WorkspaceRouting}, keep, index)}
}

func (w workspaces) at(origin string) (found []workspace) {
	for _, e := range w.Find(origin) {
		found = append(found, e.Value)
	}
	return found
}

func workspaceOf(routing *v1alpha1.WorkspaceRouting) workspace {
	groups := sets.New(routing.Spec.Access.Groups...)
	for _, endpoints := range routing.Spec.Endpoints {
		for i := range endpoints {
			groups.Insert(endpoints[i].Access.Groups...)
		}
	}
	return workspace{originsOf(routing), groups.UnsortedList()}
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
