// Package policy reads from a routing who may open what. The controller and the login service
// both go by it, so that the sidecar and the login never disagree for long.
package policy

import (
	"net/url"
	"path"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/model/attribute"
	"github.com/workspace-routing/workspace-routing/internal/model/naming"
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
	host, _ := attribute.AppHost(e)
	app := access.App{Port: e.TargetPort, Localhost: host == attribute.Localhost}
	if protocol, _ := attribute.AppProtocol(e); protocol != attribute.HTTP {
		app.Protocol = protocol
	}
	return access.Endpoint{App: app, HealthPath: healthPath(e), People: access.People(e.Access)}
}

// healthPath is where the DevWorkspace Operator probes: under the endpoint's own path.
func healthPath(e *v1alpha1.Endpoint) string {
	u, err := url.Parse("http://host" + naming.Path(e.Path))
	if err != nil {
		return ""
	}
	return path.Join(u.Path, "healthz")
}
