package login

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/model/naming"
	"github.com/workspace-routing/workspace-routing/internal/model/policy"
	"github.com/workspace-routing/workspace-routing/internal/model/status"
)

// workspace is what a login needs to know of a routing.
type workspace struct {
	// Policy has every endpoint with a route. Its origins are those to which people may be returned.
	*access.Policy
	// guarded are the origins that surely lead to the proxy, and carry a URL. They come first in the policy's.
	guarded []string
}

// workspaceOf takes origins from the status, which users cannot write, and still only those that carry their endpoint's hash.
func workspaceOf(routing *v1alpha1.WorkspaceRouting) *workspace {
	w, port := &workspace{Policy: policy.For(routing)}, proxyPort(routing)
	if port == 0 {
		return w
	}
	status.Migrate(&routing.Status)
	id := naming.WorkspaceID(routing.Spec.WorkspaceID, routing.Name)
	for component, endpoints := range routing.Status.ExposedEndpoints {
		specs := routing.Spec.Endpoints[component]
		for i := range endpoints {
			exposed := &endpoints[i]
			at := slices.IndexFunc(specs, func(e v1alpha1.Endpoint) bool { return e.Name == exposed.Name && e.IsPublic() })
			if at >= 0 {
				w.add(&specs[at], exposed, naming.HostHash(routing.Namespace, id, exposed.Name), port)
			}
		}
	}
	slices.Sort(w.guarded)
	w.Origins = slices.Concat(w.guarded, w.Origins)
	return w
}

func (w *workspace) add(e *v1alpha1.Endpoint, exposed *v1alpha1.ExposedEndpoint, hash string, proxyPort int32) {
	// The port shows what cluster.routing.protect_all has put behind the proxy.
	protected := e.IsSecure() || exposed.Service != nil && exposed.Service.Port == proxyPort
	for _, route := range exposed.Routes {
		if !strings.HasPrefix(route.Origin, "https://") || access.HostHashAt(route.Origin) != hash {
			continue
		}
		if w.Endpoints[hash] = policy.Endpoint(e); protected && route.State.CarriesURL() {
			w.guarded = append(w.guarded, route.Origin)
		} else {
			w.Origins = append(w.Origins, route.Origin)
		}
	}
}

// proxyPort is 0 for a routing without our sidecar.
func proxyPort(routing *v1alpha1.WorkspaceRouting) int32 {
	if additions := routing.Status.PodAdditions; additions != nil {
		if at := slices.IndexFunc(additions.Containers, func(c corev1.Container) bool { return c.Name == access.Container && len(c.Ports) > 0 }); at >= 0 {
			return additions.Containers[at].Ports[0].ContainerPort
		}
	}
	return 0
}

// groupsOf returns the person's groups that the workspace names, first those that count at an origin.
func (w *workspace) groupsOf(who access.Identity, origin string) []string {
	named := slices.Concat(w.People.Groups, w.Endpoints[access.HostHashAt(origin)].People.Groups)
	for _, other := range w.guarded {
		named = append(named, w.Endpoints[access.HostHashAt(other)].People.Groups...)
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(named, func(group string) bool {
		again := seen[group]
		seen[group] = true
		return again || !who.IsIn(group)
	})
}
