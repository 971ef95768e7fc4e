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

// Ports hands out ports that no endpoint of the routing uses, exposed or not. Make one with NewPorts in each Solve.
// A running proxy keeps its number, unless an endpoint has taken it. The others follow the order of the calls.
type Ports struct {
	taken   map[int32]bool
	proxies map[string]int32
	next    int32
}

// NewPorts starts handing out ports for a routing.
func NewPorts(in *solver.Input) *Ports {
	ports := &Ports{taken: map[int32]bool{}, proxies: map[string]int32{}, next: firstPort}
	for _, endpoints := range in.Routing.Spec.Endpoints {
		for i := range endpoints {
			ports.taken[endpoints[i].TargetPort] = true
		}
	}
	for _, sidecar := range ptr.Deref(in.Running, v1alpha1.PodAdditions{}).Containers {
		for _, port := range sidecar.Ports {
			if ports.Claim(port.ContainerPort) {
				ports.proxies[port.Name] = port.ContainerPort
			}
		}
	}
	return ports
}

// Claim takes a port that a running sidecar has and does not declare, and reports whether it was free. Call it before any is handed out.
func (p *Ports) Claim(port int32) bool {
	free := !p.taken[port]
	p.taken[port] = true
	return free
}

// Next returns a free port.
func (p *Ports) Next() int32 {
	for p.taken[p.next] {
		p.next++
	}
	p.taken[p.next] = true
	return p.next
}

// Proxy returns the Service port of a proxy, the same each time for one name. Its target is that name, so a pod
// that lacks the proxy gets no traffic, whatever else listens on the number. The name has to suit a container's
// port: up to 15 lower-case letters, digits and dashes.
func (p *Ports) Proxy(name string) corev1.ServicePort {
	if p.proxies[name] == 0 {
		p.proxies[name] = p.Next()
	}
	return corev1.ServicePort{Name: name, Protocol: corev1.ProtocolTCP, Port: p.proxies[name], TargetPort: intstr.FromString(name)}
}

// ProxyFor is Proxy for a class that gives each endpoint a proxy of its own. It chooses the name.
func (p *Ports) ProxyFor(e *solver.Endpoint) corev1.ServicePort {
	return p.Proxy(naming.Object("login", e.Name))
}
