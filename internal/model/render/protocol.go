package render

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/child"
	"github.com/workspace-routing/workspace-routing/internal/model/naming"
	"github.com/workspace-routing/workspace-routing/internal/model/platform"
	"github.com/workspace-routing/workspace-routing/internal/model/router"
	"github.com/workspace-routing/workspace-routing/pkg/config"
	"github.com/workspace-routing/workspace-routing/pkg/solver"
)

// What an app speaks, by the attribute appProtocol.
const (
	speaksHTTP  = "http"
	speaksHTTPS = "https"
	speaksH2C   = "h2c"
)

// appProtocol takes a value that we do not know for http, and says so: attributes are free-form, and older routings may have any.
func appProtocol(e *v1alpha1.Endpoint) (protocol, note string) {
	const unknown = "the attribute appProtocol is ignored: it has to be http, https or h2c (which is gRPC's)"
	var text string
	if raw := e.Attributes["appProtocol"].Raw; e.IsHTTP() && len(raw) > 0 && json.Unmarshal(raw, &text) != nil {
		return speaksHTTP, unknown
	}
	switch protocol = strings.TrimPrefix(strings.ToLower(strings.TrimSpace(text)), "kubernetes.io/"); protocol {
	case "", speaksHTTP:
		return speaksHTTP, ""
	case speaksHTTPS, speaksH2C:
		return protocol, ""
	}
	return speaksHTTP, unknown
}

// via says how the router in force reaches an app.
func (r *renderer) via(protocol string) router.Backend {
	switch profile := platform.Profile(r.Config); protocol {
	case speaksHTTPS:
		return profile.HTTPS
	case speaksH2C:
		return profile.H2C
	default:
		return profile.HTTP
	}
}

// protocolProblem says why an exposed endpoint's app cannot be reached as it asks.
func (r *renderer) protocolProblem(e *Endpoint) string {
	via := r.via(e.speaks)
	switch other := r.spokenAt[e.Backend]; {
	case e.Protected && e.speaks != speaksHTTP:
		return "the login proxy speaks plain HTTP to the app, so appProtocol " + e.speaks + " cannot be protected"
	case other != nil && other.speaks != e.speaks:
		return fmt.Sprintf("endpoint %q has the same port, with appProtocol %s", other.Name, other.speaks)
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
			port := &service.Spec.Ports[i]
			backend := solver.Backend{Service: service.Name, PortName: port.Name, Port: port.Port}
			e := r.spokenAt[backend]
			if e == nil {
				continue
			}
			via := r.via(e.speaks)
			if port.AppProtocol == nil && via.PortProtocol != "" {
				port.AppProtocol = new(via.PortProtocol)
			}
			if e.speaks == speaksHTTP {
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
			own[id].Spec.Ports = append(own[id].Spec.Ports, *port)
		}
	}
}

func (r *renderer) protocolService(backend solver.Backend, protocol string) string {
	return naming.Object(r.WorkspaceID+"-"+protocol, backend.Service)
}
