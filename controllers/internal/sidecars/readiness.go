package sidecars

import (
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/internal/kube"
)

// HasReadyPod reports whether a Service has a ready pod. It returns nil while the EndpointSlices are not watched.
func (d *Deliverer) HasReadyPod(service client.ObjectKey) *bool {
	if service.Name == "" || !d.slices.IsFilled() {
		return nil
	}
	return new(slices.ContainsFunc(d.slices.Find(serviceKey(service.Namespace, service.Name)), func(e *kube.Entry[slice]) bool { return e.Value.hasReadyPod }))
}

// OnReadinessChange calls changed for each Service whose result of HasReadyPod may have changed. It has to be called before Watch.
func (d *Deliverer) OnReadinessChange(changed func(service client.ObjectKey)) {
	readyService := func(e *kube.Entry[slice]) client.ObjectKey {
		if e == nil || !e.Value.hasReadyPod {
			return client.ObjectKey{}
		}
		return client.ObjectKey{Namespace: e.Key.Namespace, Name: e.Value.service}
	}
	d.slices.OnChange(func(old, current *kube.Entry[slice]) {
		before, after := readyService(old), readyService(current)
		for _, service := range []client.ObjectKey{before, after} {
			if before != after && service.Name != "" {
				changed(service)
			}
		}
	})
}
