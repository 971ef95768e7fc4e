// Package policy reads from a routing who may open what. The controller and the login service
// both go by it, so that the sidecar and the login never disagree for long.
package policy

import (
	"iter"
	"maps"
	"net/url"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/attribute"
	"github.com/workspace-routing/workspace-routing/internal/naming"
)

// For returns a routing's policy, with no endpoint yet.
func For(routing *v1alpha1.WorkspaceRouting) *access.Policy {
	people := routing.Spec.Access
	return &access.Policy{
		Workspace: routing.Namespace + "/" + routing.Name,
		People:    access.People{Users: append([]string{people.Owner}, people.Users...), Groups: people.Groups},
		Endpoints: map[string]access.Endpoint{},
	}
}

// Endpoint returns the entry of a protected endpoint.
func Endpoint(e *v1alpha1.Endpoint) access.Endpoint {
	if !e.IsHTTP() {
		return access.Endpoint{App: access.App{Port: e.TargetPort, Protocol: access.ProtocolTCP}, People: access.People(e.Access)}
	}
	host, _ := attribute.AppHost(e)
	app := access.App{Port: e.TargetPort, Localhost: host == attribute.Localhost}
	if protocol, _ := attribute.AppProtocol(e); protocol != attribute.HTTP {
		app.Protocol = protocol
	}
	return access.Endpoint{App: app, HealthPath: healthPath(e), People: access.People(e.Access)}
}

// Endpoints yields those of a routing's spec, with the components sorted by name.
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

// ProxyPort is where the sidecar of class oidc listens. It is 0 if the additions, which may be nil, have none.
func ProxyPort(additions *v1alpha1.PodAdditions) int32 {
	if additions != nil {
		if at := slices.IndexFunc(additions.Containers, func(c corev1.Container) bool { return c.Name == access.Container && len(c.Ports) > 0 }); at >= 0 {
			return additions.Containers[at].Ports[0].ContainerPort
		}
	}
	return 0
}

// healthPath is where the DevWorkspace Operator probes: under the endpoint's own path.
func healthPath(e *v1alpha1.Endpoint) string {
	u, err := url.Parse("http://host" + naming.Path(e.Path))
	if err != nil {
		return ""
	}
	return path.Join(u.Path, "healthz")
}
