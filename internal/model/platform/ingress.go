package platform

import (
	"strconv"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/utils/ptr"

	"github.com/workspace-routing/workspace-routing/pkg/config"
	"github.com/workspace-routing/workspace-routing/pkg/solver"
)

type ingress struct{ *networkingv1.Ingress }

func newIngress(cfg *config.Config, name, host string) ingress {
	// ingress-nginx counts these in bare seconds, between two reads or two writes.
	idle := strconv.Itoa(int(cfg.IdleTimeout.Seconds()))
	i := ingress{&networkingv1.Ingress{}}
	i.Annotations = map[string]string{
		"nginx.ingress.kubernetes.io/proxy-read-timeout": idle,
		"nginx.ingress.kubernetes.io/proxy-send-timeout": idle,
	}
	if cfg.IngressClass != "" {
		i.Spec.IngressClassName = new(cfg.IngressClass)
	}
	if cfg.TLS == config.TLSRouter || cfg.TLS == config.TLSCertManager {
		// With no Secret named, routers use their own certificate.
		i.Spec.TLS = []networkingv1.IngressTLS{{Hosts: []string{host}}}
		// Traefik takes spec.tls as a source of certificates only.
		i.Annotations["traefik.ingress.kubernetes.io/router.tls"] = "true"
	}
	if cfg.TLS == config.TLSCertManager {
		i.Spec.TLS[0].SecretName = name + "-tls"
		key := "cert-manager.io/cluster-issuer"
		if cfg.CertManagerIssuer.Namespaced {
			key = "cert-manager.io/issuer"
		}
		i.Annotations[key] = cfg.CertManagerIssuer.Name
	}
	return i
}

func (i ingress) Object() solver.Object { return i.Ingress }

func (i ingress) Host() string {
	if len(i.Spec.Rules) == 0 {
		return ""
	}
	return i.Spec.Rules[0].Host
}

// Routers allows for a class that the API server has filled in.
func (i ingress) Routers() []string {
	return []string{Router(&config.Config{}), Router(&config.Config{IngressClass: ptr.Deref(i.Spec.IngressClassName, "")})}
}

func (i ingress) Point(host string, backend solver.Backend) {
	i.Spec.DefaultBackend = nil
	i.Spec.Rules = []networkingv1.IngressRule{{
		Host: host,
		IngressRuleValue: networkingv1.IngressRuleValue{HTTP: &networkingv1.HTTPIngressRuleValue{
			Paths: []networkingv1.HTTPIngressPath{{
				Path:     "/",
				PathType: new(networkingv1.PathTypePrefix),
				Backend: networkingv1.IngressBackend{Service: &networkingv1.IngressServiceBackend{
					Name: backend.Service,
					Port: networkingv1.ServiceBackendPort{Number: backend.Port},
				}},
			}},
		}},
	}}
}

func (i ingress) Verdict() Verdict {
	if len(i.Status.LoadBalancer.Ingress) > 0 {
		return Verdict{State: Accepted}
	}
	return Verdict{Detail: "the router to give the Ingress an address"}
}
