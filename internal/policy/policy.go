// Package policy builds the access policy of a routing from its spec and its shares. The controller builds the policy
// that it gives to the sidecar, and the login service builds the one by which it issues grants. Both use this package,
// so that they agree on who may open what.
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

// Builder holds everything that a policy is built from, except for the shares.
type Builder struct {
	Routing   *v1alpha1.WorkspaceRouting
	Endpoints []Endpoint
	// Open lists the endpoints that have a route and no login.
	Open []Endpoint
	// Settings has the policy's fields that come from the config, such as the login URL.
	Settings access.Policy
}

// Endpoint is an endpoint with the origins of its routes.
type Endpoint struct {
	*v1alpha1.Endpoint
	Origins []string
}

// Share is a WorkspaceShare that is in force.
type Share struct {
	access.Share
	// PathLink is set in place of the people and the link, if the share is of one path.
	PathLink *access.PathLink
	// HostHash identifies the endpoint or port that is shared.
	HostHash string
	// Port is set for a port on demand, and Origin once that port has a route.
	Port   int32
	Origin string
	// WantsPublicHost means that the app on that port is to get the public host in place of localhost.
	WantsPublicHost bool
}

// Build returns the policy. It ignores a share of an endpoint that the policy does not cover.
func (b *Builder) Build(shares []Share) *access.Policy {
	p, routing := b.Settings, b.Routing
	p.Workspace = routing.Namespace + "/" + routing.Name
	p.People = access.People{Users: append([]string{routing.Spec.Access.Owner}, routing.Spec.Access.Users...), Groups: routing.Spec.Access.Groups}
	p.Endpoints = map[string]access.Endpoint{}
	id := naming.WorkspaceID(routing.Spec.WorkspaceID, routing.Name)
	for _, e := range b.Endpoints {
		p.Endpoints[naming.HostHash(routing.Namespace, id, e.Name)] = entryOf(e.Endpoint)
		// A tunnel serves no pages, so no browser request may come from its origin.
		if e.IsHTTP() {
			p.Origins = append(p.Origins, e.Origins...)
		}
	}
	for _, share := range shares {
		AddShare(&p, share)
	}
	// These two fields are left out where they are not needed, so that an upgrade rewrites few policies.
	if hasEndpoint(&p, func(e access.Endpoint) bool { return e.Localhost }) {
		p.OpenOrigins = b.openOrigins()
	}
	if !hasEndpoint(&p, func(e access.Endpoint) bool { return e.LoginCallbackPath != "" }) {
		p.Suffixes = nil
	}
	// Earlier releases' policies lack the port. Omitting it where the origins imply it saves an upgrade from rewriting them.
	p.HTTPSPort = 0
	if p.URLPort() != b.Settings.HTTPSPort {
		p.HTTPSPort = b.Settings.HTTPSPort
	}
	return &p
}

func hasEndpoint(p *access.Policy, matches func(access.Endpoint) bool) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(p.Endpoints)), matches)
}

func (b *Builder) openOrigins() map[int32]string {
	if len(b.Open) == 0 {
		return nil
	}
	origins := map[int32]string{}
	for _, e := range slices.Backward(b.Open) {
		if len(e.Origins) > 0 {
			origins[e.TargetPort] = e.Origins[0]
		}
	}
	return origins
}

func entryOf(e *v1alpha1.Endpoint) access.Endpoint {
	if !e.IsHTTP() {
		return access.Endpoint{App: access.App{Port: e.TargetPort, Protocol: access.ProtocolTCP}, People: access.People(e.Access)}
	}
	host, _ := attribute.AppHost(e)
	app := access.App{Port: e.TargetPort, Localhost: host == attribute.Localhost}
	if protocol, _ := attribute.AppProtocol(e); protocol != attribute.HTTP {
		app.Protocol = protocol
	}
	callbackPath, _ := attribute.LoginCallbackPath(e)
	hasScript, _ := attribute.ActivityScript(e)
	return access.Endpoint{App: app, HealthPath: healthPath(e), LoginCallbackPath: callbackPath, NoScript: !hasScript, People: access.People(e.Access)}
}

// healthPath returns the path that the DevWorkspace Operator probes, which is under the endpoint's own path.
func healthPath(e *v1alpha1.Endpoint) string {
	u, err := url.Parse("http://host" + naming.Path(e.Path))
	if err != nil {
		return ""
	}
	return path.Join(u.Path, "healthz")
}

// AddShare adds one share to a policy.
func AddShare(p *access.Policy, share Share) {
	e, covered := p.Endpoints[share.HostHash]
	if share.Port != 0 {
		// A port stays open until the last of its shares ends, and gets the public host if any of them asks for that.
		isLocalhost := !share.WantsPublicHost && (e.Localhost || !covered)
		e.App, e.ClosesAt = access.App{Port: share.Port, Localhost: isLocalhost}, max(e.ClosesAt, share.Until)
	} else if !covered {
		return
	}
	if share.PathLink != nil {
		e.PathLinks = append(e.PathLinks, *share.PathLink)
	} else if len(share.Users) > 0 || len(share.Groups) > 0 || share.Link != "" {
		e.Shares = append(e.Shares, share.Share)
	}
	p.Endpoints[share.HostHash] = e
	if share.Origin != "" && !slices.Contains(p.Origins, share.Origin) {
		p.Origins = append(p.Origins, share.Origin)
	}
}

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
