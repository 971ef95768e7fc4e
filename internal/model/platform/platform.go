// Package platform builds the Route, Ingress or HTTPRoute for an endpoint, and reads the admission status that the router gives it.
package platform

import (
	"strings"

	routev1 "github.com/openshift/api/route/v1"
	networkingv1 "k8s.io/api/networking/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/workspace-routing/workspace-routing/pkg/config"
	"github.com/workspace-routing/workspace-routing/pkg/solver"
)

// Route is a Route, Ingress or HTTPRoute.
type Route interface {
	Object() solver.Object
	// Host is the host that the object serves.
	Host() string
	// RouterKeys returns each value that RouterKey may have had when the object was created.
	RouterKeys() []string
	// SetHostAndBackend sets the host and the backend, and leaves the rest as it is.
	SetHostAndBackend(host string, backend solver.Backend)
	// Admission returns the status that the router has reported for the object's current spec.
	Admission() Admission
}

// Admission is a route's admission status: the router has accepted it, has rejected it, or has reported no status.
type Admission struct {
	State State
	// Detail is the router's reason for a rejection. In state Silent it completes the sentence "waiting for ...".
	Detail string
	// Advice says what to check when the route waits for something other than the router, such as a certificate.
	Advice string
}

// State is the outcome of a route's admission.
type State int

// The admission states. Silent means that the router has reported no status.
const (
	Silent State = iota
	Accepted
	Rejected
)

// Build makes the route for a host on the configured platform.
func Build(cfg *config.Config, params Params) Route {
	var route Route
	annotations := annotate(cfg, params)
	switch cfg.Platform {
	case config.PlatformRoute:
		route = newOpenShiftRoute(cfg)
	case config.PlatformGateway:
		route = newHTTPRoute(cfg)
	default:
		route = newIngress(cfg, params, annotations)
	}
	route.Object().SetName(params.Name)
	route.Object().SetAnnotations(annotations)
	route.SetHostAndBackend(params.Host, params.Backend)
	return route
}

// Kind is the kind of object that the configured platform makes.
func Kind(cfg *config.Config) string {
	switch cfg.Platform {
	case config.PlatformRoute:
		return "Route"
	case config.PlatformGateway:
		return "HTTPRoute"
	default:
		return "Ingress"
	}
}

// RouterKey identifies the router that a config selects. It is hashed into each route's name, because moving an existing
// route to another router would interrupt its traffic.
func RouterKey(cfg *config.Config) string {
	switch cfg.Platform {
	case config.PlatformRoute:
		return "route"
	case config.PlatformGateway:
		return "gateway " + cfg.GatewayParent.String()
	default:
		return "ingress " + cfg.IngressClass
	}
}

// Advice says what to check when no router reports a status.
func Advice(cfg *config.Config) string {
	switch cfg.Platform {
	case config.PlatformRoute:
		return "check that an OpenShift router is running and that its selectors match this Route"
	case config.PlatformGateway:
		return "check that gateway.parent names an existing Gateway and that its controller is running"
	default:
		return "look for the router's reason in the Ingress's Events, which workspace-routing doctor shows, and check that an ingress controller " +
			"is running for ingress.class; only if that controller gives no Ingress at all an address, set ingress.wait_for_address to false"
	}
}

// Wrap returns the object as a Route, or nil if it is of another kind.
func Wrap(object solver.Object) Route {
	switch o := object.(type) {
	case *routev1.Route:
		return openShiftRoute{o}
	case *networkingv1.Ingress:
		return ingress{o}
	case *gatewayv1.HTTPRoute:
		return httpRoute{o}
	}
	return nil
}

// AdmissionOf returns a route's admission status. With ingress.wait_for_address off, every Ingress counts as accepted.
func AdmissionOf(cfg *config.Config, route Route) Admission {
	if _, ok := route.(ingress); ok && !cfg.IngressWaitForAddress {
		return Admission{State: Accepted}
	}
	return route.Admission()
}

func explain(reason, message string) string {
	return strings.Trim(reason+": "+message, ": ")
}
