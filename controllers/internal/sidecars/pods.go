package sidecars

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/utils/ptr"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/kube"
)

// These limit the work that one routing can cause. Its further pods get the policy from the kubelet.
const (
	maxPods   = 100
	maxSlices = 8
)

// endpoint is a pod's sidecar, as an EndpointSlice lists it.
type endpoint struct {
	// name is the pod's name or, if the slice does not give that, its address. id also tells a later pod of the same name apart.
	id, name string
	// address is invalid if the controller must not call it.
	address netip.AddrPort
	isReady bool
}

// slice is what the cache keeps of an EndpointSlice. It is empty if the slice leads to no pod.
type slice struct {
	service     string
	hasReadyPod bool
	// endpoints is empty unless the slice has a sidecar's port.
	endpoints []endpoint
}

func isReady(e discoveryv1.Endpoint) bool { return ptr.Deref(e.Conditions.Ready, true) }

func summarize(s *discoveryv1.EndpointSlice, _ error) (summary slice) {
	if len(s.Ports) == 0 || len(s.Endpoints) == 0 {
		return summary
	}
	summary.service, summary.hasReadyPod = s.Labels[discoveryv1.LabelServiceName], slices.ContainsFunc(s.Endpoints, isReady)
	at := slices.IndexFunc(s.Ports, func(p discoveryv1.EndpointPort) bool {
		return ptr.Deref(p.Name, "") == access.PortName && p.Port != nil
	})
	if at < 0 {
		return summary
	}
	// One more than the limit is kept, to show that the limit has been passed.
	for _, e := range s.Endpoints[:min(len(s.Endpoints), maxPods+1)] {
		if len(e.Addresses) == 0 {
			continue
		}
		pod := endpoint{address: callable(e.Addresses[0], *s.Ports[at].Port), isReady: isReady(e)}
		pod.name = e.Addresses[0]
		if pod.address.IsValid() {
			pod.name = pod.address.String()
		}
		pod.id = pod.name
		if ref := e.TargetRef; ref != nil && ref.Name != "" {
			// A dual-stack Service lists each pod twice, and one call is enough.
			pod.name, pod.id = truncate(ref.Name), truncate(cmp.Or(string(ref.UID), ref.Name))
		}
		summary.endpoints = append(summary.endpoints, pod)
	}
	return summary
}

// truncate bounds text that the API server does not validate.
func truncate(text string) string { return fmt.Sprintf("%.253s", text) }

// callable returns the address of a pod, or the zero value. Whoever can write an EndpointSlice chooses where the controller
// connects, so names are never resolved, and link-local addresses, where clouds serve credentials, are never called.
func callable(host string, port int32) netip.AddrPort {
	ip, err := netip.ParseAddr(host)
	if ip = ip.Unmap(); err != nil || ip.Zone() != "" || !ip.IsGlobalUnicast() && !ip.IsLoopback() || port < 1 || port > 65535 {
		return netip.AddrPort{}
	}
	return netip.AddrPortFrom(ip, uint16(port))
}

func serviceKey(namespace, service string) string { return namespace + "/" + service }

func indexByService(e *kube.Entry[slice]) []string {
	if e.Value.service == "" {
		return nil
	}
	return []string{serviceKey(e.Key.Namespace, e.Value.service)}
}

// endpointsOf lists each pod in some slices once, in a stable order. It prefers a pod's IPv4 address.
func endpointsOf(entries []*kube.Entry[slice]) (all []endpoint) {
	slices.SortFunc(entries, func(a, b *kube.Entry[slice]) int { return cmp.Compare(a.Key.Name, b.Key.Name) })
	for _, e := range entries[:min(len(entries), maxSlices)] {
		all = append(all, e.Value.endpoints...)
	}
	slices.SortFunc(all, func(a, b endpoint) int { return cmp.Or(cmp.Compare(a.id, b.id), a.address.Compare(b.address)) })
	return slices.CompactFunc(all, func(a, b endpoint) bool { return a.id == b.id })
}
