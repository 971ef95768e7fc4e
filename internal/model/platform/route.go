package platform

import (
	routev1 "github.com/openshift/api/route/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/workspace-routing/workspace-routing/pkg/config"
	"github.com/workspace-routing/workspace-routing/pkg/solver"
)

type openShiftRoute struct{ *routev1.Route }

func newOpenShiftRoute(cfg *config.Config) openShiftRoute {
	r := openShiftRoute{&routev1.Route{}}
	r.Spec.WildcardPolicy = routev1.WildcardPolicyNone
	if cfg.TLS == config.TLSRouter {
		r.Spec.TLS = &routev1.TLSConfig{InsecureEdgeTerminationPolicy: routev1.InsecureEdgeTerminationPolicyRedirect}
	}
	return r
}

func (r openShiftRoute) Object() solver.Object { return r.Route }

func (r openShiftRoute) Host() string { return r.Spec.Host }

func (openShiftRoute) RouterKeys() []string {
	return []string{RouterKey(&config.Config{Platform: config.PlatformRoute})}
}

func (r openShiftRoute) SetHostAndBackend(host string, backend solver.Backend) {
	r.Spec.Host, r.Spec.Path, r.Spec.AlternateBackends = host, "/", nil
	r.Spec.To = routev1.RouteTargetReference{Kind: "Service", Name: backend.Service, Weight: new(int32(100))}
	r.Spec.Port = &routev1.RoutePort{TargetPort: intstr.FromString(backend.PortName)}
	if r.Spec.TLS != nil && backend.TLS {
		r.Spec.TLS.Termination = routev1.TLSTerminationReencrypt
	} else if r.Spec.TLS != nil {
		r.Spec.TLS.Termination = routev1.TLSTerminationEdge
	}
}

// Admission is Accepted if any router has admitted the Route, even if other routers have rejected it.
func (r openShiftRoute) Admission() Admission {
	admission := Admission{Detail: "a router to admit the Route"}
	for _, report := range r.Status.Ingress {
		for _, condition := range report.Conditions {
			if report.Host != r.Spec.Host || condition.Type != routev1.RouteAdmitted {
				continue
			}
			if condition.Status == corev1.ConditionTrue {
				return Admission{State: Accepted}
			}
			if condition.Status == corev1.ConditionFalse && admission.State != Rejected {
				admission = Admission{State: Rejected, Detail: "router " + report.RouterName + " rejected the Route: " + explain(condition.Reason, condition.Message)}
			}
		}
	}
	return admission
}
