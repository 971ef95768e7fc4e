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
	"github.com/workspace-routing/workspace-routing/internal/model/platform"
	"github.com/workspace-routing/workspace-routing/internal/naming"
	"github.com/workspace-routing/workspace-routing/internal/policy"
	"github.com/workspace-routing/workspace-routing/pkg/config"
	"github.com/workspace-routing/workspace-routing/pkg/solver"
)

// listEndpoints says what the spec alone asks for, which holds even if the solver fails.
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
			r.chooseTunnel(e)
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

// refusedTCP is in the message that the first release gave a secure tcp endpoint. It stays there until a stop clears it.
const (
	refusedTCP    = "a login cannot protect protocol tcp"
	awaitingStart = "not exposed: it is secure, and " + refusedTCP + " in this pod; stop and start the workspace, and it gets a URL"
)

// chooseTunnel holds back for a pod that has run without a sidecar since that release, as adding one would restart it.
// It does so for a new pod too, which could not start without the Secret that the controller then does not make.
func (r *renderer) chooseTunnel(e *Endpoint) {
	if !r.class.Tunnels || !e.Protected || !e.IsPublic() || e.Protocol != v1alpha1.ProtocolTCP {
		return
	}
	status := &r.Routing.Status
	if policy.SidecarPort(status.PodAdditions) == 0 {
		e.awaitsStart = slices.ContainsFunc(status.ExposedEndpoints[e.Component], func(was v1alpha1.ExposedEndpoint) bool {
			return was.Name == e.Name && strings.Contains(was.Message, refusedTCP)
		})
	}
	if !e.awaitsStart {
		e.Tunnelled, e.Publish = true, solver.PublishRoute
	}
}

// maxComponents bounds a message that each use of a name repeats.
const maxComponents = 2

// markDuplicates lets the use of a name that is already served keep what it has.
func (r *renderer) markDuplicates(uses []*Endpoint) {
	var components []string
	var keeper *Endpoint
	var protected bool
	for _, e := range uses {
		components = append(components, strconv.Quote(e.Component))
		protected = protected || e.Protected
		wasServed := r.servedIn[e.Name] == e.Component
		if e.Exposure != v1alpha1.ExposureNone && (keeper == nil || wasServed && e.Component != keeper.Component) {
			keeper = e
		}
	}
	if components = slices.Compact(components); len(components) > maxComponents {
		components = append(components[:maxComponents], "others")
	}
	problem := "the name is used more than once, in components " + strings.Join(components, " and ")
	for _, e := range uses {
		e.Problem, e.Duplicate, e.Protected = problem, e != keeper, protected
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

// Origin is the scheme, host and port at which the config publishes a host.
func Origin(cfg *config.Config, host string) string {
	scheme, port, usual := "https", cfg.HTTPSPort, 443
	if cfg.TLS == config.TLSOff {
		scheme, port, usual = "http", cfg.HTTPPort, 80
	}
	if port == usual {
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
		// What is wrong with the new platform takes nothing away from the old route.
		e.Problem = "cannot move: " + refusal
	} else if refusal != "" {
		if e.Problem, e.Publish = "not exposed: "+refusal, solver.PublishNothing; e.awaitsStart {
			e.Problem = awaitingStart
		}
		return
	}
	if exposure.Protected && exposure.AnyProtocol && r.mismatch(&solver.Exposure{Protected: true, Publish: solver.PublishRoute}) == "" {
		r.proxy = exposure.Backend
	}
	speaks, note := spokenTo(e.Endpoint, exposure)
	e.Backend, e.Publish, e.speaks, e.Note = exposure.Backend, exposure.Publish, speaks, JoinNotes(exposure.Note, note)
	if problem := r.protocolProblem(e, exposure.AnyProtocol); problem != "" {
		e.Problem = cmp.Or(e.Problem, problem)
		return
	}
	if e.Publish != solver.PublishRoute {
		return
	}
	if !slices.ContainsFunc(r.spokenAt[e.Backend], func(other *Endpoint) bool { return other.speaks == e.speaks }) {
		r.spokenAt[e.Backend] = append(r.spokenAt[e.Backend], e)
	}
	if e.speaks != attribute.HTTP {
		e.Backend.Service, e.Note = r.protocolService(e.Backend, e.speaks), JoinNotes(e.Note, r.via(e.speaks).Caveat)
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
	e.Route = platform.Build(r.Config, platform.Params{Name: name, Host: e.host, Backend: e.Backend, Via: r.via(e.speaks), Probed: e.Protected}).Object()
	r.stamp(e.Route, e)
}

// JoinNotes joins two remarks, either of which may be empty.
func JoinNotes(a, b string) string { return strings.Trim(a+"; "+b, "; ") }

// closeWithoutLogin deals with an endpoint that asks for a login in a class that has none. It reports whether it has closed it.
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

// mismatch says why a class and the platform cannot work together, so that TLS or a login is never dropped.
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

// onOtherPlatform reports whether an endpoint is served, and only by a platform that the config has left.
func (r *renderer) onOtherPlatform(e *Endpoint) bool {
	routes := e.Was.Routes
	return len(routes) > 0 && !slices.ContainsFunc(routes, func(route v1alpha1.RouteStatus) bool { return route.Kind == platform.Kind(r.Config) })
}
