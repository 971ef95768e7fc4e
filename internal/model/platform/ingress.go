package platform

import (
	"slices"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/utils/ptr"

	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
	"github.com/workspace-routing/workspace-routing/internal/router"
	"github.com/workspace-routing/workspace-routing/pkg/config"
	"github.com/workspace-routing/workspace-routing/pkg/solver"
)

type ingress struct{ *networkingv1.Ingress }

func newIngress(cfg *config.Config, params Params, annotations map[string]string) ingress {
	i := ingress{&networkingv1.Ingress{}}
	if cfg.IngressClass != "" {
		i.Spec.IngressClassName = new(cfg.IngressClass)
	}
	tls := networkingv1.IngressTLS{Hosts: []string{params.Host}, SecretName: cfg.IngressTLSSecret}
	switch cfg.TLS {
	case config.TLSRouter:
		if tls.SecretName == "" && Profile(cfg).OwnCertificate == router.ByEmptyEntry {
			tls.Hosts = nil
		}
	case config.TLSCertManager:
		tls.SecretName = params.Name + "-tls"
		key := "cert-manager.io/cluster-issuer"
		if cfg.CertManagerIssuer.Namespaced {
			key = "cert-manager.io/issuer"
		}
		annotations[key] = cfg.CertManagerIssuer.Name
	default:
		return i
	}
	i.Spec.TLS = []networkingv1.IngressTLS{tls}
	return i
}

// CertificateSecret returns the name of the Secret with a route's TLS certificate. It is empty if the route names none.
func CertificateSecret(route solver.Object) string {
	if i, ok := route.(*networkingv1.Ingress); ok && len(i.Spec.TLS) > 0 {
		return i.Spec.TLS[0].SecretName
	}
	return ""
}

func (i ingress) Object() solver.Object { return i.Ingress }

func (i ingress) Host() string {
	if len(i.Spec.Rules) == 0 {
		return ""
	}
	return i.Spec.Rules[0].Host
}

// RouterKeys includes the key for no class, because the API server may have filled in the default class.
func (i ingress) RouterKeys() []string {
	return []string{RouterKey(&config.Config{}), RouterKey(&config.Config{IngressClass: ptr.Deref(i.Spec.IngressClassName, "")})}
}

func (i ingress) SetHostAndBackend(host string, backend solver.Backend) {
	i.Spec.DefaultBackend = nil
	for _, key := range router.ServiceNameAnnotations {
		if names, has := i.Annotations[key]; has && !slices.Contains(strings.Split(names, ","), backend.Service) {
			i.Annotations[key] = backend.Service
		}
	}
	service := &networkingv1.IngressServiceBackend{Name: backend.Service, Port: networkingv1.ServiceBackendPort{Number: backend.Port}}
	rule := networkingv1.IngressRule{Host: host}
	rule.HTTP = &networkingv1.HTTPIngressRuleValue{Paths: []networkingv1.HTTPIngressPath{{
		Path: "/", PathType: new(networkingv1.PathTypePrefix), Backend: networkingv1.IngressBackend{Service: service},
	}}}
	i.Spec.Rules = kinds.WithACMEChallenges([]networkingv1.IngressRule{rule}, i.Spec.Rules)
}

func (i ingress) Admission() Admission {
	if len(i.Status.LoadBalancer.Ingress) > 0 {
		return Admission{State: Accepted}
	}
	return Admission{Detail: "the router to give the Ingress an address"}
}
