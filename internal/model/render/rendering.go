// Package render combines a solver and a platform into the objects and URLs of a routing.
package render

import (
	"net/url"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/attribute"
	"github.com/workspace-routing/workspace-routing/internal/model/child"
	"github.com/workspace-routing/workspace-routing/internal/model/revocation"
	"github.com/workspace-routing/workspace-routing/internal/model/share"
	"github.com/workspace-routing/workspace-routing/internal/naming"
	"github.com/workspace-routing/workspace-routing/pkg/config"
	"github.com/workspace-routing/workspace-routing/pkg/solver"
)

// Rendering is the desired state of one routing: its objects, endpoints and pod additions.
type Rendering struct {
	Routing *v1alpha1.WorkspaceRouting
	Config  *config.Config

	Class       string
	WorkspaceID string
	// Problem says why there is no usable plan. The routing then gets no new objects, and keeps those that its spec still needs.
	Problem string
	// Endpoints are in the order of the spec, with the components sorted by name.
	Endpoints    []*Endpoint
	Services     []*corev1.Service
	Objects      []solver.Object
	PodAdditions *v1alpha1.PodAdditions
	// Shares has the evaluation of each of the routing's shares, the oldest first.
	Shares []share.Evaluation
	// Revoked says how blocks and sign-outs concern the policy.
	Revoked revocation.Effect
	// RecordedRoutes are the routes that the stored status lists.
	RecordedRoutes map[child.ID]RecordedRoute

	// policy is the content of PolicySecret, or nil.
	policy  *access.Policy
	class   config.Class
	urlFile *corev1.Secret
	// ports are the ports on demand, whose routes all lead to the backend sidecar.
	ports       []*Endpoint
	sidecar     solver.Backend
	objectsByID map[child.ID]solver.Object
	// uses lists the endpoints with each name, including those with exposure none.
	uses  map[string][]*Endpoint
	named map[string]*Endpoint
}

// Endpoint is the desired state of one endpoint.
type Endpoint struct {
	*v1alpha1.Endpoint
	Component string
	// Was is the endpoint's entry in the status, if it was served.
	Was v1alpha1.ExposedEndpoint
	// Problem makes the endpoint Failed.
	Problem string
	Note    string
	// Duplicate marks an endpoint whose name another one has. It is reported in the status, and gets no objects.
	Duplicate bool
	Protected bool
	Tunnelled bool
	// LacksLogin marks a secure endpoint that is open to everyone, because its class has no login.
	LacksLogin bool

	// Backend has no Service if the endpoint was refused or there is no plan.
	Backend solver.Backend
	// OwnService is the Service of a discoverable endpoint.
	OwnService string
	Publish    solver.Publish
	// Route is nil if the endpoint has a problem. The endpoint then keeps its existing routes and gets no new one.
	Route solver.Object
	// Origin is the scheme, host and port of Route.
	Origin string

	// awaitsStart marks a tcp endpoint that gets its tunnel at the next start; see hasLegacyRefusal.
	awaitsStart bool
	// backendProtocol is the protocol in which the router talks to the backend.
	backendProtocol string
	// hostProblem says why there is no host. It fails the endpoint only if the solver asks for a route.
	host, hostProblem string
}

// Endpoint returns the endpoint with a name, or nil.
func (r *Rendering) Endpoint(name string) *Endpoint { return r.named[name] }

// All returns every object, in the order in which to create them.
func (r *Rendering) All() []solver.Object {
	all := append([]solver.Object(nil), r.keptWhileStopped()...)
	for _, service := range r.Services {
		all = append(all, service)
	}
	for _, e := range r.Endpoints {
		if e.Route != nil {
			all = append(all, e.Route)
		}
	}
	return all
}

// Problems lists what makes the routing Failed.
func (r *Rendering) Problems() []string {
	var problems []string
	if r.Problem != "" {
		problems = append(problems, r.Problem)
	}
	for _, e := range r.Endpoints {
		if e.Problem != "" && !e.Duplicate {
			problems = append(problems, e.Describe(e.Problem))
		}
	}
	return problems
}

// Describe puts the endpoint's name in front of a message.
func (e *Endpoint) Describe(message string) string { return `endpoint "` + e.Name + `": ` + message }

// URL is the endpoint's URL at an origin.
func (e *Endpoint) URL(origin string) string {
	if e.Protocol == v1alpha1.ProtocolWS || e.Protocol == v1alpha1.ProtocolWSS || e.Tunnelled {
		origin = "ws" + strings.TrimPrefix(origin, "http")
	}
	if e.Path == "" || e.Tunnelled {
		return origin
	}
	return origin + naming.Path(e.Path)
}

// Service returns the Service port at which the endpoint is reached inside the cluster, preferring the endpoint's own Service.
func (e *Endpoint) Service(ownIsUsable bool) v1alpha1.ServicePort {
	// OpenShift's serving certificate is valid only for the workspace's Service.
	if ownIsUsable && e.OwnService != "" && !e.Backend.TLS {
		return v1alpha1.ServicePort{Name: e.OwnService, Port: e.TargetPort}
	}
	return v1alpha1.ServicePort{Name: e.Backend.Service, Port: e.Backend.Port}
}

// InternalURL is the endpoint's URL at a Service.
func (e *Endpoint) InternalURL(namespace string, service v1alpha1.ServicePort) string {
	address := "://" + service.Name + "." + namespace + ".svc:" + strconv.Itoa(int(service.Port))
	switch {
	case !e.IsHTTP() && !e.Tunnelled:
		return string(e.Protocol) + address
	case e.Backend.TLS || (e.backendProtocol == attribute.HTTPS && !e.Protected):
		return e.URL("https" + address)
	}
	return e.URL("http" + address)
}

// HostOf returns the host of an origin.
func HostOf(origin string) string {
	u, err := url.Parse(origin)
	if err != nil {
		return ""
	}
	return u.Hostname()
}

// Main returns the HTTP endpoint of type main, or else the first public one, or nil. Endpoints that get no URL are skipped.
func (r *Rendering) Main() *Endpoint {
	var first *Endpoint
	for _, e := range r.Endpoints {
		hasURL := !e.Duplicate && e.IsHTTP() && (e.IsPublic() || e.Publish == solver.PublishInCluster)
		if hasURL && e.IsMain() {
			return e
		}
		if hasURL && e.IsPublic() && first == nil {
			first = e
		}
	}
	return first
}

// MainOrTunnel returns the endpoint whose URL is status.mainUrl: Main, or else the first tunnel, or nil.
func (r *Rendering) MainOrTunnel() *Endpoint {
	if main := r.Main(); main != nil {
		return main
	}
	for _, e := range r.Endpoints {
		if e.Tunnelled && !e.Duplicate {
			return e
		}
	}
	return nil
}
