package render

import (
	"encoding/json"
	"slices"
	"strconv"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/attribute"
	"github.com/workspace-routing/workspace-routing/internal/model/child"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
	"github.com/workspace-routing/workspace-routing/internal/model/platform"
	"github.com/workspace-routing/workspace-routing/internal/model/share"
	"github.com/workspace-routing/workspace-routing/internal/naming"
	"github.com/workspace-routing/workspace-routing/pkg/solver"
)

// finish evaluates the shares, gives each port on demand a route, and writes the sidecar's policy.
// It runs after the solver, so that a share cannot change the pod, the Services or the routing's own URLs.
func (r *renderer) finish(related Related) *Rendering {
	r.Shares = share.Evaluator{Routing: r.Routing, Additions: r.PodAdditions, Config: r.Config, Blocks: related.Revoked.Blocks}.Evaluate(related.Shares, related.Now)
	secret := r.PolicySecret()
	if secret == nil {
		return r.Rendering
	}
	inForce := share.InForce(r.Routing, r.Shares)
	for i, s := range inForce {
		if s.Port != 0 && r.Port(s.Port) == nil {
			inForce[i].Origin = r.addPort(s.Port, s.HostHash)
		}
	}
	complete := func(p *access.Policy) {
		p.Sleep, r.Revoked = related.Sleep, related.Revoked.ApplyTo(p, r.Config, related.Now)
	}
	if r.policyBuilder == nil {
		r.policy = amendLegacyPolicy(secret, inForce, complete)
	} else {
		r.policy = r.policyBuilder.Build(inForce)
		complete(r.policy)
		secret.Data[access.PolicyFile], _ = json.Marshal(r.policy) // Strings and numbers always encode.
	}
	return r.Rendering
}

// addPort adds a port on demand, and returns its origin if it gets a route.
func (r *renderer) addPort(port int32, hostHash string) (origin string) {
	e := &Endpoint{
		Endpoint:  &v1alpha1.Endpoint{Name: strconv.Itoa(int(port)), TargetPort: port},
		Protected: true, Backend: r.sidecar, Publish: solver.PublishRoute, backendProtocol: attribute.HTTP,
	}
	r.ports = append(r.ports, e)
	r.chooseHost(e, hostHash)
	e.Problem = e.hostProblem
	if r.sidecar.Service == "" {
		e.Problem = "the workspace's login is not being served; see its routing's message"
	}
	if e.Problem != "" {
		return ""
	}
	r.addRoute(e)
	return e.Origin
}

// Port returns a port on demand, or nil.
func (r *Rendering) Port(number int32) *Endpoint {
	if at := slices.IndexFunc(r.ports, func(e *Endpoint) bool { return e.TargetPort == number }); at >= 0 {
		return r.ports[at]
	}
	return nil
}

// IsPortRoute reports whether a child is the route of a port on demand, which may have closed. A fault on such a route is reported
// on the share, and does not affect the routing's phase.
func (r *Rendering) IsPortRoute(id child.ID, c child.Child) bool {
	if r.isOpenPortRoute(id) {
		return true
	}
	if id.Kind.Role != kinds.AsRoute || c.Object == nil {
		return false
	}
	port, _ := strconv.ParseUint(c.Object.GetAnnotations()[v1alpha1.AnnotationEndpointName], 10, 16)
	return naming.HostHashOf(platform.Wrap(c.Object).Host()) == naming.PortHash(r.Routing.Namespace, r.WorkspaceID, int32(port))
}

func (r *Rendering) isOpenPortRoute(id child.ID) bool {
	return slices.ContainsFunc(r.ports, func(e *Endpoint) bool { return e.Route != nil && child.IDOf(e.Route) == id })
}

// portRoutes returns the routes of the ports on demand. Their URLs are short-lived, so unlike an endpoint's route, one that was
// made under an earlier config is not kept.
func (r *Rendering) portRoutes() (wants []RouteWant) {
	for _, e := range r.ports {
		if e.Route != nil {
			wants = append(wants, RouteWant{Want: wantObject(e.Route, r.Config.WhyNoNewRoutes == ""), Endpoint: e, Current: true, Origin: e.Origin})
		}
	}
	return wants
}
