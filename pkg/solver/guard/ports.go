package guard

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/naming"
	"github.com/workspace-routing/workspace-routing/pkg/solver"
)

// firstPort is far from the ports that development tools open by default.
const firstPort = 14180

// Ports allocates ports for sidecars, avoiding the port of every endpoint, whether exposed or not. Call NewPorts in each Solve. A
// running sidecar keeps its port unless an endpoint now uses it. Other ports are allocated in the order of the calls.
type Ports struct {
	taken    map[int32]bool
	sidecars map[string]int32
	next     int32
}

// NewPorts returns a port allocator for one routing.
func NewPorts(in *solver.Input) *Ports {
	ports := &Ports{taken: map[int32]bool{}, sidecars: map[string]int32{}, next: firstPort}
	for _, endpoints := range in.Routing.Spec.Endpoints {
		for i := range endpoints {
			ports.taken[endpoints[i].TargetPort] = true
		}
	}
	for _, sidecar := range ptr.Deref(in.Running, v1alpha1.PodAdditions{}).Containers {
		for _, port := range sidecar.Ports {
			if ports.Claim(port.ContainerPort) {
				ports.sidecars[port.Name] = port.ContainerPort
			}
		}
	}
	return ports
}

// Claim reserves a port that a running sidecar listens on but does not declare, and reports whether the port was free.
// Call it before Next, Proxy or ProxyFor.
func (p *Ports) Claim(port int32) bool {
	free := !p.taken[port]
	p.taken[port] = true
	return free
}

// Next allocates a free port.
func (p *Ports) Next() int32 {
	for p.taken[p.next] {
		p.next++
	}
	p.taken[p.next] = true
	return p.next
}

// Proxy returns the Service port for a login sidecar. The same name always gives the same port. The Service targets the
// port by name, so a pod that lacks the sidecar gets no traffic, even if something else listens on that number. The name
// has to be valid for a container port: up to 15 lower-case letters, digits and dashes.
func (p *Ports) Proxy(name string) corev1.ServicePort {
	if p.sidecars[name] == 0 {
		p.sidecars[name] = p.Next()
	}
	return corev1.ServicePort{Name: name, Protocol: corev1.ProtocolTCP, Port: p.sidecars[name], TargetPort: intstr.FromString(name)}
}

// ProxyFor is Proxy for a class that runs one sidecar per endpoint. It derives the port's name from the endpoint's.
func (p *Ports) ProxyFor(e *solver.Endpoint) corev1.ServicePort {
	return p.Proxy(naming.Object("login", e.Name))
}
