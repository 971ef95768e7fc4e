package platform

import (
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/workspace-routing/workspace-routing/internal/router"
	"github.com/workspace-routing/workspace-routing/pkg/config"
	"github.com/workspace-routing/workspace-routing/pkg/solver"
)

type httpRoute struct{ *gatewayv1.HTTPRoute }

func newHTTPRoute(cfg *config.Config) httpRoute {
	parent := gatewayv1.ParentReference{
		Group:     new(gatewayv1.Group(gatewayv1.GroupName)),
		Kind:      new(gatewayv1.Kind("Gateway")),
		Namespace: new(gatewayv1.Namespace(cfg.GatewayParent.Namespace)),
		Name:      gatewayv1.ObjectName(cfg.GatewayParent.Name),
	}
	if cfg.GatewayParent.Listener != "" {
		parent.SectionName = new(gatewayv1.SectionName(cfg.GatewayParent.Listener))
	}
	r := httpRoute{&gatewayv1.HTTPRoute{}}
	r.Spec.ParentRefs = []gatewayv1.ParentReference{parent}
	if !Profile(cfg).RefusesTimeouts {
		// This time-out covers a whole request, and on some Gateways its default is a few seconds. Zero disables it.
		r.Spec.Rules = []gatewayv1.HTTPRouteRule{{Timeouts: &gatewayv1.HTTPRouteTimeouts{Request: new(gatewayv1.Duration("0s"))}}}
	}
	return r
}

func (r httpRoute) Object() solver.Object { return r.HTTPRoute }

func (r httpRoute) Host() string {
	if len(r.Spec.Hostnames) == 0 {
		return ""
	}
	return string(r.Spec.Hostnames[0])
}

func (r httpRoute) RouterKeys() (keys []string) {
	for _, ref := range r.Spec.ParentRefs {
		keys = append(keys, RouterKey(&config.Config{Platform: config.PlatformGateway, GatewayParent: r.parent(ref)}))
	}
	return keys
}

func (r httpRoute) SetHostAndBackend(host string, backend solver.Backend) {
	var timeouts *gatewayv1.HTTPRouteTimeouts
	if len(r.Spec.Rules) > 0 {
		timeouts = r.Spec.Rules[0].Timeouts
	}
	r.Spec.Hostnames = []gatewayv1.Hostname{gatewayv1.Hostname(host)}
	r.Spec.Rules = []gatewayv1.HTTPRouteRule{{
		Matches: []gatewayv1.HTTPRouteMatch{{
			Path: &gatewayv1.HTTPPathMatch{Type: new(gatewayv1.PathMatchPathPrefix), Value: new("/")},
		}},
		BackendRefs: []gatewayv1.HTTPBackendRef{{BackendRef: gatewayv1.BackendRef{
			BackendObjectReference: gatewayv1.BackendObjectReference{
				Group: new(gatewayv1.Group("")),
				Kind:  new(gatewayv1.Kind("Service")),
				Name:  gatewayv1.ObjectName(backend.Service),
				Port:  new(backend.Port),
			},
			Weight: new(int32(1)),
		}}},
		Timeouts: timeouts,
	}}
}

func (r httpRoute) Admission() Admission {
	if len(r.Spec.ParentRefs) == 0 {
		return Admission{Detail: "the HTTPRoute to get a parent"}
	}
	parent := r.parent(r.Spec.ParentRefs[0])
	admission := Admission{Detail: "Gateway " + parent.String() + " to accept the HTTPRoute"}
	for _, report := range r.Status.Parents {
		reporter := r.parent(report.ParentRef)
		if parent.Listener == "" {
			// The route names no listener, but some Gateways name the one that they chose in the status.
			reporter.Listener = ""
		}
		if reporter != parent {
			continue
		}
		accepted := true
		for _, name := range []gatewayv1.RouteConditionType{gatewayv1.RouteConditionAccepted, gatewayv1.RouteConditionResolvedRefs} {
			condition := meta.FindStatusCondition(report.Conditions, string(name))
			if condition == nil && name == gatewayv1.RouteConditionResolvedRefs && router.Recognise("gateway", string(report.ControllerName)).Gateway.OmitsResolvedRefs {
				continue
			}
			current := condition != nil && condition.ObservedGeneration == r.Generation
			accepted = accepted && current && condition.Status == metav1.ConditionTrue
			if !current || condition.Status != metav1.ConditionFalse || admission.State == Rejected {
				continue
			}
			why := explain(condition.Reason, condition.Message)
			switch gatewayv1.RouteConditionReason(condition.Reason) {
			case gatewayv1.RouteReasonPending, gatewayv1.RouteReasonBackendNotFound, "PortNotFound":
				// We create the Service and its port ourselves, so these reasons only mean that the Gateway has not seen them yet.
				admission.Detail += " (" + why + ")"
			default:
				admission = Admission{State: Rejected, Detail: "Gateway " + parent.String() + " rejected the HTTPRoute: " + why}
			}
		}
		if accepted {
			return Admission{State: Accepted}
		}
	}
	return admission
}

func (r httpRoute) parent(ref gatewayv1.ParentReference) config.GatewayParent {
	return config.GatewayParent{
		Namespace: string(ptr.Deref(ref.Namespace, gatewayv1.Namespace(r.Namespace))),
		Name:      string(ref.Name),
		Listener:  string(ptr.Deref(ref.SectionName, "")),
	}
}
