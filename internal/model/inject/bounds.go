package inject

import (
	"fmt"
	"math"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelper "k8s.io/component-helpers/resource"
)

// workingMinimum is the least with which a sidecar still works, unless the admin has configured less.
var workingMinimum = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("10m"), corev1.ResourceMemory: resource.MustParse("32Mi")}

// ceiling is an upper bound for one sidecar, with what to change if it is too low.
type ceiling struct {
	amount int64
	remedy string
}

func (c *ceiling) lower(amount int64, remedy string) {
	if amount < c.amount {
		*c = ceiling{amount, remedy}
	}
}

// bounds are the values that one sidecar may have for one resource.
type bounds struct {
	name corev1.ResourceName
	// min applies to the request and the limit. minLimit applies only if the sidecar has a limit.
	min, minLimit        int64
	maxRequest, maxLimit ceiling
	// maxRatio limits the limit divided by the request, in thousandths. It is 0 if there is no such limit.
	maxRatio int64
	// defaults are what the API server gives a container that names no value.
	defaults corev1.ResourceRequirements
}

// boundsFor divides what the apps leave of the pod's totals equally among the sidecars.
func boundsFor(name corev1.ResourceName, pod *corev1.Pod, limitRanges []corev1.LimitRange, sidecars int) bounds {
	b := bounds{name: name, maxRequest: ceiling{amount: math.MaxInt64}, maxLimit: ceiling{amount: math.MaxInt64}}
	requested := amountOf(name, resourcehelper.AggregateContainerRequests(pod, resourcehelper.PodResourcesOptions{})[name])
	limited := amountOf(name, resourcehelper.AggregateContainerLimits(pod, resourcehelper.PodResourcesOptions{})[name])
	left := func(total resource.Quantity, used int64) int64 {
		return max(amountOf(name, total)-used, 0) / int64(sidecars)
	}

	podLimit, hasPodLimit := pod.Spec.Resources.Limits[name]
	if hasPodLimit {
		remedy := fmt.Sprintf("raise the pod's spec.resources.limits.%s", name)
		b.maxLimit.lower(amountOf(name, podLimit), remedy)
		b.maxRequest.lower(left(podLimit, requested), remedy+", or lower its containers' requests")
	}
	for _, limitRange := range limitRanges {
		for _, item := range limitRange.Spec.Limits {
			maximum, hasMaximum := item.Max[name]
			switch {
			case item.Type == corev1.LimitTypeContainer:
				b.min = max(b.min, amountOf(name, item.Min[name]))
				b.addDefaults(item)
				if hasMaximum {
					b.maxLimit.lower(amountOf(name, maximum), fmt.Sprintf("ask your admin to raise the maximum for a container in LimitRange %s", limitRange.Name))
				}
			// With a limit of its own, the pod's totals stay within that limit whatever the sidecars get.
			case item.Type != corev1.LimitTypePod || hasPodLimit:
				continue
			case hasMaximum:
				remedy := fmt.Sprintf("give the pod's containers less, because LimitRange %s allows a pod %s in all", limitRange.Name, &maximum)
				b.maxLimit.lower(left(maximum, limited), remedy)
				b.maxRequest.lower(left(maximum, requested), remedy)
			}
			if item.Type == corev1.LimitTypePod && limited == 0 {
				// The sidecar's limit is then the only one, and counts as the pod's.
				b.minLimit = max(b.minLimit, amountOf(name, item.Min[name]))
			}
			// A pod stays within a ratio if what is added to it does.
			if ratio, has := item.MaxLimitRequestRatio[name]; has && (b.maxRatio == 0 || ratio.MilliValue() < b.maxRatio) {
				b.maxRatio = ratio.MilliValue()
			}
		}
	}
	b.maxRequest.lower(b.maxLimit.amount, b.maxLimit.remedy)
	return b
}

// addDefaults keeps earlier defaults, as the API server does.
func (b *bounds) addDefaults(item corev1.LimitRangeItem) {
	if _, has := b.defaults.Limits[b.name]; !has {
		b.defaults.Limits = item.Default
	}
	if _, has := b.defaults.Requests[b.name]; !has {
		b.defaults.Requests = item.DefaultRequest
	}
}

func (b *bounds) isDevice() bool {
	return b.name != corev1.ResourceCPU && b.name != corev1.ResourceMemory && b.name != corev1.ResourceEphemeralStorage
}

// preferred returns what a sidecar would get if nothing limited it. A limit of -1 means none.
func (b *bounds) preferred(sidecar *corev1.ResourceRequirements) (request, limit int64) {
	first := func(otherwise int64, lists ...corev1.ResourceList) int64 {
		for _, list := range lists {
			if quantity, has := list[b.name]; has {
				return amountOf(b.name, quantity)
			}
		}
		return otherwise
	}
	if b.isDevice() && first(-1, b.defaults.Limits) >= 0 {
		// A default for a device, such as a GPU, is meant for the apps.
		return first(0, sidecar.Requests, sidecar.Limits), first(0, sidecar.Limits)
	}
	return first(0, sidecar.Requests, sidecar.Limits, b.defaults.Requests), first(-1, sidecar.Limits, b.defaults.Limits)
}

// fit moves a sidecar's request and limit into the bounds. It prefers a higher request to a lower limit, which would slow traffic.
func (b *bounds) fit(sidecar *corev1.ResourceRequirements) error {
	request, limit := b.preferred(sidecar)
	if b.isDevice() && limit < b.min && b.min > 0 {
		return fmt.Errorf("a LimitRange requires %s of every container, and the sidecar has no use for it; ask your admin to remove that minimum", b.name)
	}
	least := amountOf(b.name, workingMinimum[b.name])
	if limit >= 0 {
		least = max(min(least, limit), b.minLimit)
	}
	least = max(least, b.min)
	leastRequest := b.min
	if b.maxRatio > 0 {
		if max(request, limit, least) <= 0 {
			return fmt.Errorf("a LimitRange requires a request and a limit for %s; ask your admin to add them to cluster.routing.sidecar_resources", b.name)
		}
		leastRequest = max(leastRequest, b.requestFor(least))
	}
	if b.maxLimit.amount < least {
		return fmt.Errorf("the sidecar needs a %s limit of %s, and %s is left for it; %s", b.name, quantityOf(b.name, least), quantityOf(b.name, b.maxLimit.amount), b.maxLimit.remedy)
	} else if b.maxRequest.amount < leastRequest {
		return fmt.Errorf("the sidecar needs a %s request of %s, and %s is left for it; %s", b.name, quantityOf(b.name, leastRequest), quantityOf(b.name, b.maxRequest.amount), b.maxRequest.remedy)
	}

	if limit < 0 && b.maxRatio > 0 {
		limit = b.limitFor(max(request, leastRequest))
	}
	if limit >= 0 {
		limit = min(max(limit, request, least), b.maxLimit.amount)
	}
	request = min(max(request, leastRequest), b.maxRequest.amount)
	if b.maxRatio > 0 {
		request = min(max(request, b.requestFor(limit)), b.maxRequest.amount)
		limit = min(limit, b.limitFor(request))
	}
	_, hasDefault := b.defaults.Requests[b.name]
	// A missing request would be replaced by the limit or by the default.
	if request > 0 || limit >= 0 || hasDefault || sidecar.Requests.Name(b.name, resource.DecimalSI).Sign() > 0 {
		b.set(&sidecar.Requests, request)
	}
	if limit >= 0 {
		b.set(&sidecar.Limits, limit)
	}
	return nil
}

// allows checks the ratio as the API server does, whose floating-point division can refuse a ratio that is exactly the maximum.
func (b *bounds) allows(request, limit int64) bool {
	return float64(limit)/float64(request)*1000 <= float64(b.maxRatio)
}

// requestFor returns the lowest request that the ratio allows for a limit.
func (b *bounds) requestFor(limit int64) int64 {
	request := max(int64(float64(limit)*1000/float64(b.maxRatio)), 1)
	for !b.allows(request, limit) {
		request++
	}
	return request
}

// limitFor returns the highest limit that the ratio allows for a request.
func (b *bounds) limitFor(request int64) int64 {
	limit := int64(min(math.Ceil(float64(request)*float64(b.maxRatio)/1000), maxQuantity))
	for !b.allows(request, limit) {
		limit--
	}
	return limit
}

// set leaves a value that is already right as it was written.
func (b *bounds) set(list *corev1.ResourceList, amount int64) {
	if *list == nil {
		*list = corev1.ResourceList{}
	}
	if have, has := (*list)[b.name]; !has || amountOf(b.name, have) != amount {
		(*list)[b.name] = *quantityOf(b.name, amount)
	}
}
