package inject

import (
	"errors"
	"maps"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelper "k8s.io/component-helpers/resource"
)

// maxQuantity keeps the arithmetic exact and quick. No node has this much of any resource.
const maxQuantity = 1e15

// fitResources changes the sidecars' resources as little as the pod's own resources and the namespace's LimitRanges require.
func (m *merger) fitResources() error {
	names := constrainedResources(m.target.LimitRanges, m.resources)
	if len(names) == 0 {
		return nil
	}
	pod, err := m.appsAsPod()
	if err != nil {
		return err
	}
	for _, name := range names {
		b := boundsFor(name, pod, m.target.LimitRanges, len(m.wanted.sidecars))
		var requested int64
		for i := range m.wanted.sidecars {
			sidecar := &m.wanted.sidecars[i].Resources
			if err := b.fit(sidecar); err != nil {
				return err
			}
			requested += amountOf(name, sidecar.Requests[name])
		}
		if err := m.raisePodRequest(name, pod, requested); err != nil {
			return err
		}
	}
	return nil
}

func constrainedResources(limitRanges []corev1.LimitRange, podLevel corev1.ResourceRequirements) (names []corev1.ResourceName) {
	// A pod's own names are not validated yet, so only those that a sidecar needs are taken from it.
	for name := range workingMinimum {
		_, hasRequest := podLevel.Requests[name]
		if _, hasLimit := podLevel.Limits[name]; hasRequest || hasLimit {
			names = append(names, name)
		}
	}
	var lists []corev1.ResourceList
	for _, limitRange := range limitRanges {
		for _, item := range limitRange.Spec.Limits {
			if item.Type == corev1.LimitTypeContainer || item.Type == corev1.LimitTypePod {
				lists = append(lists, item.Min, item.Max, item.MaxLimitRequestRatio, item.Default, item.DefaultRequest)
			}
		}
	}
	for _, list := range lists {
		names = slices.AppendSeq(names, maps.Keys(list))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// appsAsPod returns the resources of the pod without its sidecars. A missing request is the limit, as the API server would have it.
func (m *merger) appsAsPod() (*corev1.Pod, error) {
	lists := []corev1.ResourceList{m.resources.Requests, m.resources.Limits}
	apps := func(all []container) (found []corev1.Container) {
		for _, c := range all {
			if own := c.value.Resources; !m.isSidecar(c.value.Name) {
				requests := corev1.ResourceList{}
				maps.Copy(requests, own.Limits)
				maps.Copy(requests, own.Requests)
				lists = append(lists, requests, own.Limits)
				found = append(found, corev1.Container{RestartPolicy: c.value.RestartPolicy, Resources: corev1.ResourceRequirements{Requests: requests, Limits: own.Limits}})
			}
		}
		return found
	}
	pod := &corev1.Pod{Spec: corev1.PodSpec{Containers: apps(m.containers), InitContainers: apps(m.initContainers), Resources: &m.resources}}
	for _, list := range lists {
		for _, quantity := range list {
			// A zero with a huge exponent gives NaN, which fails this comparison too.
			if isPlausible := math.Abs(quantity.AsApproximateFloat64()) <= maxQuantity; !isPlausible {
				return nil, errors.New("the pod has a resource request or limit above 1P; correct it")
			}
		}
	}
	for i, c := range pod.Spec.InitContainers {
		// An ordinary init container has ended before a regular sidecar starts, so it takes no room from that.
		if m.placement == regular && c.RestartPolicy == nil {
			pod.Spec.InitContainers[i].Resources = corev1.ResourceRequirements{Requests: zeroed(c.Resources.Requests)}
		}
	}
	return pod, nil
}

// zeroed keeps the names, because whether any container has a request decides the default of a pod-level request.
func zeroed(list corev1.ResourceList) corev1.ResourceList {
	zeros := corev1.ResourceList{}
	for name := range list {
		zeros[name] = resource.Quantity{}
	}
	return zeros
}

// raisePodRequest makes a pod-level request cover the containers' requests together with the sidecars'.
func (m *merger) raisePodRequest(name corev1.ResourceName, pod *corev1.Pod, sidecars int64) error {
	apps, appsRequest := resourcehelper.AggregateContainerRequests(pod, resourcehelper.PodResourcesOptions{})[name]
	request, isSet := m.resources.Requests[name]
	if !isSet {
		// The API server defaults the request to the sum for the containers or, if they request nothing, to the pod's limit.
		// A sidecar's request must not change that default to less.
		limit, hasLimit := m.resources.Limits[name]
		if !hasLimit || appsRequest || sidecars == 0 {
			return nil
		}
		return setPath(m.spec, limit, "resources", "requests", string(name))
	}
	if needed := amountOf(name, apps) + sidecars; needed > amountOf(name, request) {
		return setPath(m.spec, quantityOf(name, needed), "resources", "requests", string(name))
	}
	return nil
}

// amountOf returns CPU in thousandths, and other resources in whole units.
func amountOf(name corev1.ResourceName, quantity resource.Quantity) int64 {
	if quantity.AsApproximateFloat64() > maxQuantity {
		quantity = *resource.NewQuantity(maxQuantity, resource.DecimalSI)
	}
	if name == corev1.ResourceCPU {
		return quantity.MilliValue()
	}
	return quantity.Value()
}

func quantityOf(name corev1.ResourceName, amount int64) *resource.Quantity {
	if name == corev1.ResourceCPU {
		return resource.NewMilliQuantity(amount, resource.DecimalSI)
	}
	return resource.NewQuantity(amount, resource.BinarySI)
}
