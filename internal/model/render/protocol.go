package render

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/attribute"
	"github.com/workspace-routing/workspace-routing/internal/model/child"
	"github.com/workspace-routing/workspace-routing/internal/model/platform"
	"github.com/workspace-routing/workspace-routing/internal/naming"
	"github.com/workspace-routing/workspace-routing/internal/router"
	"github.com/workspace-routing/workspace-routing/pkg/config"
	"github.com/workspace-routing/workspace-routing/pkg/solver"
)

// backendProtocol returns the protocol in which the router talks to an endpoint's backend, and a note for the endpoint's status.
func backendProtocol(e *v1alpha1.Endpoint, exposure *solver.Exposure) (protocol, note string) {
	protocol, known := attribute.AppProtocol(e)
	if !known {
		note = "the attribute appProtocol is ignored: it has to be http, https or h2c (which is gRPC's)"
	}
	if exposure.AnyProtocol && protocol == attribute.HTTPS {
		protocol = attribute.HTTP
	}
	return protocol, note
}

// routerBackend returns the router's settings for a backend that speaks a protocol.
func (r *renderer) routerBackend(protocol string) router.Backend {
	switch profile := platform.Profile(r.Config); protocol {
	case attribute.HTTPS:
		return profile.HTTPS
	case attribute.H2C:
		return profile.H2C
	default:
		return profile.HTTP
	}
}

// protocolProblem says why an endpoint's appProtocol cannot be served, or returns empty.
func (r *renderer) protocolProblem(e *Endpoint, anyProtocol bool) string {
	settings := r.routerBackend(e.backendProtocol)
	others := r.usersOf[e.Backend]
	switch {
	case e.Protected && e.backendProtocol != attribute.HTTP && !anyProtocol:
		return "the login proxy speaks plain HTTP to the app, so appProtocol " + e.backendProtocol + " cannot be protected"
	case len(others) > 0 && others[0].backendProtocol != e.backendProtocol && !anyProtocol:
		return fmt.Sprintf("endpoint %q has the same port, with appProtocol %s", others[0].Name, others[0].backendProtocol)
	case e.Publish != solver.PublishRoute:
	case settings.Cannot != "":
		return fmt.Sprintf("router %s cannot serve appProtocol %s: %s", r.Config.Router, e.backendProtocol, settings.Cannot)
	case settings.NeedsTLS && r.Config.TLS != config.TLSRouter && r.Config.TLS != config.TLSCertManager:
		return fmt.Sprintf("router %s cannot serve appProtocol %s unless it ends TLS, and cluster.routing.tls is %s", r.Config.Router, e.backendProtocol, r.Config.TLS)
	}
	return ""
}

// labelPorts sets appProtocol on the Service ports, for routers and service meshes.
//
// Each protocol other than HTTP that a route uses gets an additional Service, because Traefik takes one scheme for a whole
// Service. That Service is made for every router, so that changing the router renames nothing.
func (r *renderer) labelPorts() {
	own := map[child.ID]*corev1.Service{}
	planned := r.Services
	for _, service := range planned {
		for i := range service.Spec.Ports {
			port, unlabelled := &service.Spec.Ports[i], service.Spec.Ports[i]
			backend := solver.Backend{Service: service.Name, PortName: port.Name, Port: port.Port}
			for _, e := range r.usersOf[backend] {
				settings, labelled := r.routerBackend(e.backendProtocol), unlabelled
				if labelled.AppProtocol == nil && settings.PortProtocol != "" {
					labelled.AppProtocol = new(settings.PortProtocol)
				}
				// The sidecar's port accepts several protocols, and is labelled as HTTP if any endpoint uses HTTP.
				if e.backendProtocol == attribute.HTTP || len(r.usersOf[backend]) == 1 {
					*port = labelled
				}
				if e.backendProtocol == attribute.HTTP {
					continue
				}
				id := child.Service(r.protocolService(backend, e.backendProtocol))
				if own[id] == nil {
					own[id] = &corev1.Service{
						ObjectMeta: metav1.ObjectMeta{Name: id.Name, Annotations: maps.Clone(settings.OnService)},
						Spec:       corev1.ServiceSpec{Type: service.Spec.Type, Selector: service.Spec.Selector},
					}
					r.Services = append(slices.Clip(r.Services), own[id])
				}
				own[id].Spec.Ports = append(own[id].Spec.Ports, labelled)
			}
		}
	}
}

func (r *renderer) protocolService(backend solver.Backend, protocol string) string {
	return naming.Object(r.WorkspaceID+"-"+protocol, backend.Service)
}
