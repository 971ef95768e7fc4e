package render

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/attribute"
	"github.com/workspace-routing/workspace-routing/internal/model/child"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
	"github.com/workspace-routing/workspace-routing/internal/model/platform"
	"github.com/workspace-routing/workspace-routing/internal/naming"
	"github.com/workspace-routing/workspace-routing/pkg/config"
	"github.com/workspace-routing/workspace-routing/pkg/solver"
)

// listEndpoints derives the endpoints from the spec alone, so that they are known even if the solver fails.
func (r *renderer) listEndpoints() {
	spec := &r.Routing.Spec
	r.uses = map[string][]*Endpoint{}
	for _, component := range slices.Sorted(maps.Keys(spec.Endpoints)) {
		for i := range spec.Endpoints[component] {
			e := &Endpoint{Endpoint: &spec.Endpoints[component][i], Component: component}
			r.uses[e.Name] = append(r.uses[e.Name], e)
			if e.Exposure == v1alpha1.ExposureNone {
				continue
			}
			if e.IsPublic() && e.IsHTTP() {
				e.Publish = solver.PublishRoute
			}
			e.Protected = r.class.Login && (e.IsSecure() || r.Config.ProtectAll && e.Publish == solver.PublishRoute)
			if r.class.Tunnels && e.Protected && e.IsPublic() && e.Protocol == v1alpha1.ProtocolTCP {
				if e.awaitsStart = r.hasLegacyRefusal(e); !e.awaitsStart {
					e.Tunnelled, e.Publish = true, solver.PublishRoute
				}
			}
			r.Endpoints = append(r.Endpoints, e)
		}
	}
	r.readStatus()
	for _, e := range r.Endpoints {
		if len(r.uses[e.Name]) > 1 && e.Problem == "" {
			r.markDuplicates(r.uses[e.Name])
		}
	}
	r.named = map[string]*Endpoint{}
	for _, e := range r.Endpoints {
		if !e.Duplicate {
			r.named[e.Name] = e
		}
		if e.Publish == solver.PublishRoute && e.Problem == "" {
			r.chooseHost(e, naming.HostHash(r.Routing.Namespace, r.WorkspaceID, e.Name))
		}
	}
}

// maxComponents limits the length of the message about a duplicate name, which is repeated for each use of the name.
const maxComponents = 2

// markDuplicates fails every endpoint that shares a name. The one that is already served keeps its routes.
func (r *renderer) markDuplicates(uses []*Endpoint) {
	var components []string
	var served *Endpoint
	var protected bool
	for _, e := range uses {
		components = append(components, strconv.Quote(e.Component))
		protected = protected || e.Protected
		wasServed := r.servedIn[e.Name] == e.Component
		if e.Exposure != v1alpha1.ExposureNone && (served == nil || wasServed && e.Component != served.Component) {
			served = e
		}
	}
	if components = slices.Compact(components); len(components) > maxComponents {
		components = append(components[:maxComponents], "others")
	}
	problem := "the name is used more than once, in components " + strings.Join(components, " and ")
	for _, e := range uses {
		e.Problem, e.Duplicate, e.Protected = problem, e != served, protected
	}
}

func (r *renderer) chooseHost(e *Endpoint, hash string) {
	suffix := cmp.Or(naming.Suffix(r.Routing.Spec.RoutingSuffix), r.Config.Suffix)
	if suffix != r.Config.Suffix && !slices.Contains(r.Config.AllowedSuffixes, suffix) {
		e.hostProblem = fmt.Sprintf("spec.routingSuffix %q is not in cluster.routing.allowed_suffixes", suffix)
		return
	}
	readable, err := r.Config.ReadableHost(config.HostFields{
		Namespace: r.Routing.Namespace, WorkspaceID: r.WorkspaceID, Endpoint: e.Name, Owner: r.Routing.Spec.Access.Owner,
	})
	if err != nil {
		e.hostProblem = "cluster.routing.host_template: " + err.Error()
		return
	}
	e.host = naming.HostLabel(readable, hash) + "." + suffix
	e.Origin = Origin(r.Config, e.host)
}

// Origin returns the scheme, host and port at which a host is published.
func Origin(cfg *config.Config, host string) string {
	scheme, port, defaultPort := "https", cfg.HTTPSPort, 443
	if cfg.TLS == config.TLSOff {
		scheme, port, defaultPort = "http", cfg.HTTPPort, 80
	}
	if port == defaultPort {
		return scheme + "://" + host
	}
	return scheme + "://" + host + ":" + strconv.Itoa(port)
}

func (r *renderer) expose(e *Endpoint, exposure *solver.Exposure) {
	refusal := cmp.Or(exposure.Refusal, r.mismatch(exposure))
	if r.closeWithoutLogin(e, exposure.Publish) {
		return
	}
	if exposure.Refusal == "" && refusal != "" && r.onOtherPlatform(e) {
		// A problem with the new platform must not close the route on the old one.
		e.Problem = "cannot move: " + refusal
	} else if refusal != "" {
		e.Problem, e.Publish = "not exposed: "+refusal, solver.PublishNothing
		if e.awaitsStart {
			e.Problem = awaitingStart
		}
		return
	}
	if exposure.Protected && exposure.AnyProtocol && r.mismatch(&solver.Exposure{Protected: true, Publish: solver.PublishRoute}) == "" {
		r.sidecar = exposure.Backend
	}
	protocol, note := backendProtocol(e.Endpoint, exposure)
	e.Backend, e.Publish, e.backendProtocol, e.Note = exposure.Backend, exposure.Publish, protocol, JoinNotes(exposure.Note, note)
	if problem := r.protocolProblem(e, exposure.AnyProtocol); problem != "" {
		e.Problem = cmp.Or(e.Problem, problem)
		return
	}
	if e.Publish != solver.PublishRoute {
		return
	}
	if !slices.ContainsFunc(r.usersOf[e.Backend], func(other *Endpoint) bool { return other.backendProtocol == e.backendProtocol }) {
		r.usersOf[e.Backend] = append(r.usersOf[e.Backend], e)
	}
	if e.backendProtocol != attribute.HTTP {
		e.Backend.Service, e.Note = r.protocolService(e.Backend, e.backendProtocol), JoinNotes(e.Note, r.routerBackend(e.backendProtocol).Caveat)
	}
	e.Problem = cmp.Or(e.Problem, e.hostProblem)
	for _, key := range slices.Sorted(maps.Keys(e.Annotations)) {
		if e.Problem == "" && !slices.Contains(r.Config.AllowedEndpointAnnotations, key) {
			e.Problem = fmt.Sprintf("annotation %q is not in cluster.routing.allowed_endpoint_annotations", key)
		}
	}
	if e.Problem == "" {
		r.addRoute(e)
	}
}

func (r *renderer) addRoute(e *Endpoint) {
	name := routeName(r.WorkspaceID, e.Name, e.host, platform.RouterKey(r.Config), e.Protected)
	e.Route = platform.Build(r.Config, platform.Params{Name: name, Host: e.host, Backend: e.Backend, Via: r.routerBackend(e.backendProtocol), Probed: e.Protected}).Object()
	r.setMetadata(e.Route, e)
}

// JoinNotes joins two remarks, either of which may be empty.
func JoinNotes(a, b string) string { return strings.Trim(a+"; "+b, "; ") }

// closeWithoutLogin closes a secure endpoint in a class that has no login, if the admin requires one. It reports whether it did.
func (r *renderer) closeWithoutLogin(e *Endpoint, publish solver.Publish) bool {
	if publish != solver.PublishRoute || !e.IsSecure() || r.class.Login {
		return false
	}
	if e.LacksLogin = !r.Config.RequireLogin; !e.LacksLogin {
		e.Problem, e.Publish = "not exposed: it is secure, class "+r.Class+" has no login, and cluster.routing.require_login is set", solver.PublishNothing
	}
	return !e.LacksLogin
}

func routeName(workspaceID, endpoint, host, router string, protected bool) string {
	return naming.Object(workspaceID+"-"+endpoint, host, router, strconv.FormatBool(protected))
}

// mismatch says why the platform cannot serve an exposure without dropping its TLS or its login, or returns empty.
func (r *renderer) mismatch(exposure *solver.Exposure) string {
	switch {
	case exposure.Publish != solver.PublishRoute:
	case exposure.Protected && r.Config.TLS == config.TLSOff:
		return "a login needs TLS, and cluster.routing.tls is off"
	case exposure.Backend.TLS && (r.Config.Platform != config.PlatformRoute || r.Config.TLS != config.TLSRouter):
		return "class " + r.Class + " needs reencrypt Routes: cluster.routing.platform route with cluster.routing.tls router"
	}
	return ""
}

// onOtherPlatform reports whether an endpoint has routes, and all of them are of a platform other than the configured one.
func (r *renderer) onOtherPlatform(e *Endpoint) bool {
	routes := e.Was.Routes
	return len(routes) > 0 && !slices.ContainsFunc(routes, func(route v1alpha1.RouteStatus) bool { return route.Kind == platform.Kind(r.Config) })
}

// RecordedRoute is a route that the stored status lists.
type RecordedRoute struct {
	v1alpha1.RouteStatus
	endpoint string
}

// readStatus gives each endpoint its entry in the status, even if it has moved to another component.
func (r *renderer) readStatus() {
	r.RecordedRoutes = map[child.ID]RecordedRoute{}
	previous := map[string]*v1alpha1.ExposedEndpoint{}
	for component, endpoints := range r.Routing.Status.ExposedEndpoints {
		for i := range endpoints {
			was := &endpoints[i]
			// If two endpoints have the same name, at most one of them was served.
			if was.InternalURL != "" || len(was.Routes) > 0 {
				previous[was.Name], r.servedIn[was.Name] = was, component
			}
			for _, route := range was.Routes {
				if kind := kinds.RouteNamed(route.Kind); kind != nil {
					r.RecordedRoutes[child.ID{Kind: kind, Name: route.Name}] = RecordedRoute{route, was.Name}
				}
			}
		}
	}
	for _, e := range r.Endpoints {
		if was := previous[e.Name]; was != nil {
			e.Was = *was
		}
	}
}
