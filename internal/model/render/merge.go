package render

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
	"github.com/workspace-routing/workspace-routing/internal/model/platform"
	"github.com/workspace-routing/workspace-routing/internal/router"
	"github.com/workspace-routing/workspace-routing/pkg/solver"
)

// Merge returns a copy of the live object in which our fields have their desired values and all others are unchanged.
func Merge(live, desired solver.Object) solver.Object {
	merged := live.DeepCopyObject().(solver.Object)
	mergeMetadata(merged, desired)
	kinds.Of(desired).Merge(merged, desired)
	return merged
}

// mergeKeepingAddress is Merge for the route of a running workspace. Annotations that would move the route to another address are changed
// only at the next start, unless the admin or the user has set them explicitly.
func (r *Rendering) mergeKeepingAddress(e *Endpoint, live solver.Object) solver.Object {
	merged := Merge(live, e.Route)
	if len(live.GetAnnotations()) == 0 {
		// Every route that we make has annotations. Someone has erased them, so there is no address left to keep.
		return merged
	}
	annotations := merged.GetAnnotations()
	for _, key := range router.AddressAnnotations {
		if r.Config.Annotations[key] != "" || e.Annotations[key] != "" {
			continue
		}
		was, has := live.GetAnnotations()[key]
		if delete(annotations, key); has {
			// The key stays listed as ours, so that the next start removes it.
			annotations[key], annotations[annotationManagedAnnotations] = was, managedKeysWith(live, annotations, key)
		}
	}
	return merged
}

// followSpec returns a copy of a route that was made under an earlier config, updated to match the spec. The admin's labels,
// annotations and TLS settings are left alone, because the new ones may be meant for another router.
func (r *Rendering) followSpec(e *Endpoint, live solver.Object, host string) solver.Object {
	kept := live.DeepCopyObject().(solver.Object)
	platform.Wrap(kept).SetHostAndBackend(host, e.Backend)

	labels, annotations, allowed := writable(kept.GetLabels()), writable(kept.GetAnnotations()), map[string]string{}
	for key, value := range e.Annotations {
		// An annotation that is no longer allowed may restrict access, so it keeps its old value.
		if slices.Contains(r.Config.AllowedEndpointAnnotations, key) {
			allowed[key] = value
		} else if isRecorded(annotations, annotationEndpointAnnotations, key) {
			allowed[key] = annotations[key]
		}
	}
	dropRecorded(annotations, annotations, annotationEndpointAnnotations)
	router.YieldBufferSizes(annotations, allowed)
	annotateRoute(annotations, e, allowed)
	labels[v1alpha1.LabelWorkspaceID] = r.WorkspaceID
	kept.SetLabels(labels)
	kept.SetAnnotations(annotations)
	return kept
}

// withoutClosedPorts returns a copy of a live Service without the ports that the spec has closed, or nil if no port is left. It is used when
// there is no plan to take the Service from.
func (r *Rendering) withoutClosedPorts(live *corev1.Service) *corev1.Service {
	served := r.Endpoints
	if name, discoverable := live.Annotations[v1alpha1.AnnotationEndpointName]; discoverable {
		served = slices.DeleteFunc(slices.Clone(r.uses[name]), func(e *Endpoint) bool {
			return e.Exposure == v1alpha1.ExposureNone || !e.IsDiscoverable()
		})
		if len(served) == 0 {
			return nil
		}
	}
	// Ports are compared by their target ports, because a class can name them as it likes.
	open, protected := r.sidecarPorts(), map[podPort]bool{}
	for _, e := range served {
		t := podPortOf(solver.DirectPort(e.Endpoint))
		open[t], protected[t] = true, protected[t] || e.Protected
	}
	narrowed := live.DeepCopy()
	narrowed.Spec.Ports = slices.DeleteFunc(narrowed.Spec.Ports, func(port corev1.ServicePort) bool {
		// Only the solver knows what a named target port refers to, so such a port stays.
		return port.TargetPort.Type == intstr.Int && (!open[podPortOf(port)] || protected[podPortOf(port)])
	})
	if len(narrowed.Spec.Ports) == 0 {
		return nil
	}
	return narrowed
}

type podPort struct {
	protocol corev1.Protocol
	port     int32
}

func podPortOf(port corev1.ServicePort) podPort {
	return podPort{cmp.Or(port.Protocol, corev1.ProtocolTCP), cmp.Or(port.TargetPort.IntVal, port.Port)}
}

func (r *Rendering) sidecarPorts() map[podPort]bool {
	ports := map[podPort]bool{}
	for _, container := range ptr.Deref(r.PodAdditions, v1alpha1.PodAdditions{}).Containers {
		for _, port := range container.Ports {
			ports[podPort{cmp.Or(port.Protocol, corev1.ProtocolTCP), port.ContainerPort}] = true
		}
	}
	return ports
}
