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

// spokenTo says what the router has to speak to an endpoint's backend, and what to tell the user.
func spokenTo(e *v1alpha1.Endpoint, exposure *solver.Exposure) (protocol, note string) {
	protocol, known := attribute.AppProtocol(e)
	if !known {
		note = "the attribute appProtocol is ignored: it has to be http, https or h2c (which is gRPC's)"
	}
	if exposure.AnyProtocol && protocol == attribute.HTTPS {
		protocol = attribute.HTTP
	}
	return protocol, note
}

// via says how the router in force reaches an app.
func (r *renderer) via(protocol string) router.Backend {
	switch profile := platform.Profile(r.Config); protocol {
	case attribute.HTTPS:
		return profile.HTTPS
	case attribute.H2C:
		return profile.H2C
	default:
		return profile.HTTP
	}
}

// protocolProblem says why an exposed endpoint's app cannot be reached as it asks.
func (r *renderer) protocolProblem(e *Endpoint, anyProtocol bool) string {
	via := r.via(e.speaks)
	others := r.spokenAt[e.Backend]
	switch {
	case e.Protected && e.speaks != attribute.HTTP && !anyProtocol:
		return "the login proxy speaks plain HTTP to the app, so appProtocol " + e.speaks + " cannot be protected"
	case len(others) > 0 && others[0].speaks != e.speaks && !anyProtocol:
		return fmt.Sprintf("endpoint %q has the same port, with appProtocol %s", others[0].Name, others[0].speaks)
	case e.Publish != solver.PublishRoute:
	case via.Cannot != "":
		return fmt.Sprintf("router %s cannot serve appProtocol %s: %s", r.Config.Router, e.speaks, via.Cannot)
	case via.NeedsTLS && r.Config.TLS != config.TLSRouter && r.Config.TLS != config.TLSCertManager:
		return fmt.Sprintf("router %s cannot serve appProtocol %s unless it ends TLS, and cluster.routing.tls is %s", r.Config.Router, e.speaks, r.Config.TLS)
	}
	return ""
}

// labelPorts tells routers and meshes what each port speaks.
//
// A routed app that speaks something other than HTTP gets a further Service, one for each protocol, because Traefik
// has one scheme for a whole Service. Every router gets it, so that a change of router changes no name.
func (r *renderer) labelPorts() {
	own := map[child.ID]*corev1.Service{}
	planned := r.Services
	for _, service := range planned {
		for i := range service.Spec.Ports {
			port, unlabelled := &service.Spec.Ports[i], service.Spec.Ports[i]
			backend := solver.Backend{Service: service.Name, PortName: port.Name, Port: port.Port}
			for _, e := range r.spokenAt[backend] {
				via, labelled := r.via(e.speaks), unlabelled
				if labelled.AppProtocol == nil && via.PortProtocol != "" {
					labelled.AppProtocol = new(via.PortProtocol)
				}
				// A proxy's port, which takes several protocols, is labelled as HTTP if any endpoint wants that.
				if e.speaks == attribute.HTTP || len(r.spokenAt[backend]) == 1 {
					*port = labelled
				}
				if e.speaks == attribute.HTTP {
					continue
				}
				id := child.Service(r.protocolService(backend, e.speaks))
				if own[id] == nil {
					own[id] = &corev1.Service{
						ObjectMeta: metav1.ObjectMeta{Name: id.Name, Annotations: maps.Clone(via.OnService)},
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
