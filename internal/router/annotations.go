package router

import "maps"

// The prefixes of each router's annotations.
const (
	traefik      = "traefik.ingress.kubernetes.io/"
	ingressNGINX = "nginx.ingress.kubernetes.io/"
	f5           = "nginx.org/"
	haproxyTech  = "haproxy.org/"
	haproxyOther = "haproxy-ingress.github.io/"
	contour      = "projectcontour.io/"
	openShift    = "haproxy.router.openshift.io/"
	alb          = "alb.ingress.kubernetes.io/"
	cilium       = "ingress.cilium.io/"
)

// AddressAnnotations are the annotations that move a route to another load balancer address when their value changes.
var AddressAnnotations = []string{alb + "group.name", cilium + "loadbalancer-mode"}

// ServiceNameAnnotations are the annotations whose value has to name the route's Service.
var ServiceNameAnnotations = []string{f5 + "websocket-services", f5 + "ssl-services", f5 + "grpc-services"}

// nginx responds with 502 unless all of a response's headers fit in one buffer, which has 4 kB by default. It also refuses its
// whole config, and so every later reload, unless the three sizes suit one another. Each set therefore has all three,
// so that none comes from the router's ConfigMap or its defaults: ingress-nginx 1.13.0 and 1.13.1 default to 8k of busy buffers.
var (
	ingressNGINXBuffers = Annotations{ingressNGINX + "proxy-buffer-size": "32k", ingressNGINX + "proxy-buffers-number": "4", ingressNGINX + "proxy-busy-buffers-size": "64k"}
	f5Buffers           = Annotations{f5 + "proxy-buffer-size": "32k", f5 + "proxy-buffers": "4 32k", f5 + "proxy-busy-buffers-size": "64k"}
	bufferSets          = []Annotations{ingressNGINXBuffers, f5Buffers}
)

// IsBufferSize reports whether an annotation is one of nginx's buffer sizes.
func IsBufferSize(key string) bool { return ingressNGINXBuffers[key] != "" || f5Buffers[key] != "" }

// YieldBufferSizes removes a profile's buffer sizes from a route's annotations if overrides has one of the same router's sizes.
// A mix of the two could be a config that nginx refuses.
func YieldBufferSizes(annotations, overrides Annotations) {
	for _, set := range bufferSets {
		for key := range set {
			if _, isOverridden := overrides[key]; isOverridden {
				maps.DeleteFunc(annotations, func(key, value string) bool { return value != "" && set[key] == value })
			}
		}
	}
}

func join(sets ...Annotations) Annotations {
	all := Annotations{}
	for _, set := range sets {
		maps.Copy(all, set)
	}
	return all
}
