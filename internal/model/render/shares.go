package render

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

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

// AddShares puts shares into the proxy's policy, and gives each port on demand a route.
// No solver sees them, so they cannot change the pod, the Services or the routing's own URLs.
func (r *Rendering) AddShares(verdicts []share.Evaluation) {
	secret := r.PolicySecret()
	var policy access.Policy
	if secret == nil || !slices.ContainsFunc(verdicts, share.Evaluation.IsInForce) || json.Unmarshal(secret.Data[access.PolicyFile], &policy) != nil {
		return
	}
	share.Apply(&policy, r.Routing, verdicts)
	for _, v := range verdicts {
		if v.IsInForce() && v.Spec.Port != 0 && r.Port(v.Spec.Port) == nil {
			r.ports = append(r.ports, (&renderer{Rendering: r}).portOnDemand(&v.Spec))
		}
	}
	for _, port := range r.ports {
		if port.Route != nil {
			policy.Origins = append(policy.Origins, port.Origin)
		}
	}
	secret.Data = maps.Clone(secret.Data)
	secret.Data[access.PolicyFile], _ = json.Marshal(policy) // It has just been decoded.
}

// PolicySecret returns the plan's Secret for the proxy of class oidc, or nil.
func (r *Rendering) PolicySecret() *corev1.Secret {
	for _, object := range r.Objects {
		if secret, is := object.(*corev1.Secret); is && secret.Data[access.PolicyFile] != nil {
			return secret
		}
	}
	return nil
}

func (r *renderer) portOnDemand(spec *v1alpha1.WorkspaceShareSpec) *Endpoint {
	e := &Endpoint{
		Endpoint:  &v1alpha1.Endpoint{Name: share.Target(spec), TargetPort: spec.Port},
		Protected: true, Backend: r.proxy, Publish: solver.PublishRoute, speaks: attribute.HTTP,
	}
	r.chooseHost(e, share.HostHash(r.Routing, spec))
	if e.Problem = e.hostProblem; r.proxy.Service == "" {
		e.Problem = "the workspace's login is not being served; see its routing's message"
	}
	if e.Problem == "" {
		r.addRoute(e)
	}
	return e
}

// Port returns a port on demand, or nil.
func (r *Rendering) Port(number int32) *Endpoint {
	if at := slices.IndexFunc(r.ports, func(e *Endpoint) bool { return e.TargetPort == number }); at >= 0 {
		return r.ports[at]
	}
	return nil
}

// IsPortRoute reports whether a child is the route of a port on demand, open or closed. Its faults are not the routing's.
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

// portRoutes do not outlive a change of config, as an endpoint's do: nobody keeps their URLs for long.
func (r *Rendering) portRoutes() (wants []RouteWant) {
	for _, e := range r.ports {
		if e.Route != nil {
			wants = append(wants, RouteWant{Want: merging(e.Route, true), Endpoint: e, Current: true, Origin: e.Origin})
		}
	}
	return wants
}
