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

// Merge returns a copy of the live object with our fields as desired and everyone else's as they are.
func Merge(live, desired solver.Object) solver.Object {
	merged := live.DeepCopyObject().(solver.Object)
	mergeMetadata(merged, desired)
	kinds.Of(desired).Merge(merged, desired)
	return merged
}

// mergeInPlace is Merge for the route of a running workspace. What would give it another address
// waits for the next start, unless a person has asked for it.
func (r *Rendering) mergeInPlace(e *Endpoint, live solver.Object) solver.Object {
	merged := Merge(live, e.Route)
	annotations := merged.GetAnnotations()
	for _, key := range router.AddressAnnotations {
		if r.Config.Annotations[key] != "" || e.Annotations[key] != "" {
			continue
		}
		was, has := live.GetAnnotations()[key]
		if delete(annotations, key); has {
			// The record lets the next start take it away.
			annotations[key], annotations[annotationManagedAnnotations] = was, withRecordOf(live, annotations, key)
		}
	}
	return merged
}

// followSpec returns a copy of a route that the config no longer describes, brought in line with the spec.
// The admin's labels, annotations and TLS stay, because the new ones may be meant for another router.
func (r *Rendering) followSpec(e *Endpoint, live solver.Object, host string) solver.Object {
	kept := live.DeepCopyObject().(solver.Object)
	platform.Wrap(kept).SetHostAndBackend(host, e.Backend)

	labels, annotations, allowed := writable(kept.GetLabels()), writable(kept.GetAnnotations()), map[string]string{}
	for key, value := range e.Annotations {
		// One that is no longer allowed may be an access rule, so it stays as it is.
		if slices.Contains(r.Config.AllowedEndpointAnnotations, key) {
			allowed[key] = value
		} else if isRecorded(annotations, annotationEndpointAnnotations, key) {
			allowed[key] = annotations[key]
		}
	}
	dropRecorded(annotations, annotations, annotationEndpointAnnotations)
	annotateRoute(annotations, e, allowed)
	labels[v1alpha1.LabelWorkspaceID] = r.WorkspaceID
	kept.SetLabels(labels)
	kept.SetAnnotations(annotations)
	return kept
}

// narrow is for a routing with no plan. It returns a copy of a live Service without what
// the spec has closed, or nil if nothing is left.
func (r *Rendering) narrow(live *corev1.Service) *corev1.Service {
	served := r.Endpoints
	if name, discoverable := live.Annotations[v1alpha1.AnnotationEndpointName]; discoverable {
		served = slices.DeleteFunc(slices.Clone(r.uses[name]), func(e *Endpoint) bool {
			return e.Exposure == v1alpha1.ExposureNone || !e.IsDiscoverable()
		})
		if len(served) == 0 {
			return nil
		}
	}
	// Ports go by their targets, since a class may name them as it likes.
	open, protected := r.sidecarPorts(), map[target]bool{}
	for _, e := range served {
		t := targetOf(solver.DirectPort(e.Endpoint))
		open[t], protected[t] = true, protected[t] || e.Protected
	}
	narrowed := live.DeepCopy()
	narrowed.Spec.Ports = slices.DeleteFunc(narrowed.Spec.Ports, func(port corev1.ServicePort) bool {
		// What a named target stands for, only the solver knows.
		return port.TargetPort.Type == intstr.Int && (!open[targetOf(port)] || protected[targetOf(port)])
	})
	if len(narrowed.Spec.Ports) == 0 {
		return nil
	}
	return narrowed
}

// target is a port of the pod.
type target struct {
	protocol corev1.Protocol
	port     int32
}

func targetOf(port corev1.ServicePort) target {
	return target{cmp.Or(port.Protocol, corev1.ProtocolTCP), cmp.Or(port.TargetPort.IntVal, port.Port)}
}

func (r *Rendering) sidecarPorts() map[target]bool {
	ports := map[target]bool{}
	for _, container := range ptr.Deref(r.PodAdditions, v1alpha1.PodAdditions{}).Containers {
		for _, port := range container.Ports {
			ports[target{cmp.Or(port.Protocol, corev1.ProtocolTCP), port.ContainerPort}] = true
		}
	}
	return ports
}
