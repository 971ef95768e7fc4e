package solver

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/naming"
)

// Object is a Kubernetes object.
type Object interface {
	metav1.Object
	runtime.Object
}

// Plan is a solver's answer: the objects that a routing needs, and how each endpoint is reached.
type Plan struct {
	// Services are deleted when the workspace stops. The first is the workspace's own; see WorkspaceService.
	Services []*corev1.Service
	// Objects are Secrets, NetworkPolicies and, on OpenShift, Roles and RoleBindings. They stay while the workspace is stopped.
	// Set every field that the API server would default, or the controller sees a difference in each pass. The controller fills a
	// Secret's nil value with 32 random characters, once.
	Objects []Object
	// Exposures has an entry for each endpoint of the input, by name.
	Exposures    map[string]*Exposure
	PodAdditions *v1alpha1.PodAdditions
}

// Exposure says how one endpoint is reached.
type Exposure struct {
	Backend Backend
	Publish Publish
	// Protected states that the backend is a login proxy.
	Protected bool
	// AnyProtocol states that the login proxy accepts both HTTP/1.1 and h2c, and speaks the endpoint's appProtocol to the app.
	AnyProtocol bool
	// Note is shown in the endpoint's status.
	Note string
	// Refusal closes the endpoint and makes the routing Failed with this message.
	Refusal string
}

// Backend is a port of one of the plan's Services.
type Backend struct {
	Service  string
	PortName string
	Port     int32
	// TLS means that the port speaks TLS, with OpenShift's serving certificate.
	TLS bool
}

// Publish says what kind of URL an endpoint gets in the status.
type Publish int

const (
	// PublishNothing gives the endpoint no URL.
	PublishNothing Publish = iota
	// PublishRoute gives it a URL on the router.
	PublishRoute
	// PublishInCluster gives it the URL of its Service.
	PublishInCluster
)

// DirectPort is the Service port that leads straight to an endpoint's app.
func DirectPort(e *v1alpha1.Endpoint) corev1.ServicePort {
	protocol := corev1.ProtocolTCP
	if e.Protocol == v1alpha1.ProtocolUDP {
		protocol = corev1.ProtocolUDP
	}
	return corev1.ServicePort{
		Name:       strings.ToLower(string(protocol)) + "-" + strconv.Itoa(int(e.TargetPort)),
		Protocol:   protocol,
		Port:       e.TargetPort,
		TargetPort: intstr.FromInt32(e.TargetPort),
	}
}

// WorkspaceService returns the Service to which Serve adds ports, or nil while the plan has none.
func (p *Plan) WorkspaceService() *corev1.Service {
	if len(p.Services) == 0 {
		return nil
	}
	return p.Services[0]
}

// Serve adds the port to the workspace's Service, and gives a discoverable endpoint a Service of its
// own with the same target. The exposure has a route if the endpoint is public and speaks HTTP, or is tunnelled.
func (p *Plan) Serve(in *Input, e *Endpoint, port corev1.ServicePort) *Exposure {
	workspace := p.WorkspaceService()
	if workspace == nil {
		workspace = newService(in, naming.Object(in.WorkspaceID))
		p.Services = append(p.Services, workspace)
	}
	byName := func(have corev1.ServicePort, name string) int { return strings.Compare(have.Name, name) }
	if at, found := slices.BinarySearchFunc(workspace.Spec.Ports, port.Name, byName); !found {
		workspace.Spec.Ports = slices.Insert(workspace.Spec.Ports, at, port)
	}
	if e.IsDiscoverable() {
		own, ownPort := newService(in, naming.Discoverable(e.Name)), port
		ownPort.Port = e.TargetPort
		own.Annotations = map[string]string{v1alpha1.AnnotationEndpointName: e.Name}
		own.Spec.Ports = []corev1.ServicePort{ownPort}
		p.Services = append(p.Services, own)
	}

	exposure := &Exposure{Backend: Backend{Service: workspace.Name, PortName: port.Name, Port: port.Port}}
	if e.IsPublic() && e.IsHTTP() || e.Tunnelled {
		exposure.Publish = PublishRoute
	} else if e.IsPublic() {
		exposure.Note = "no url: routers carry HTTP and WebSockets only, so " + string(e.Protocol) + " is reachable at internalUrl alone"
	}
	return p.set(e, exposure)
}

// Refuse closes an endpoint that cannot be exposed safely.
func (p *Plan) Refuse(e *Endpoint, reason string) { p.set(e, &Exposure{Refusal: reason}) }

func (p *Plan) set(e *Endpoint, exposure *Exposure) *Exposure {
	if p.Exposures == nil {
		p.Exposures = map[string]*Exposure{}
	}
	p.Exposures[e.Name] = exposure
	return exposure
}

func newService(in *Input, name string) *corev1.Service {
	return &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       corev1.ServiceSpec{Type: corev1.ServiceTypeClusterIP, Selector: maps.Clone(in.Routing.Spec.PodSelector)},
	}
}
