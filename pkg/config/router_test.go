package config

import (
	"os"
	"strings"
	"testing"

	"github.com/workspace-routing/workspace-routing/internal/router"
)

func TestRouters(t *testing.T) {
	const secret = "wildcard"
	gateway := data{keyPlatform: "gateway", keyGatewayParent: "a/b"}
	for _, tc := range []struct {
		detected string
		keys     data
		// want is the router and the TLS mode in force, or part of the error.
		want string
	}{
		{"", nil, "generic off"},
		{"contour", nil, "contour off"},
		{"contour", data{keyRouter: " Generic", keyTLS: "router"}, "generic router"},
		{"gke", gateway, "gke off"},
		{"", data{keyRouter: "f5"}, "is not one of auto, generic, traefik"},
		{"", data{keyRouter: "envoy-gateway"}, "does not serve platform ingress; set cluster.routing.platform to gateway"},
		{"", data{keyRouter: "ingress-nginx", keyPlatform: "gateway", keyGatewayParent: "a/b"}, "set cluster.routing.platform to ingress"},
		{"", data{keyRouter: "gke"}, "set cluster.routing.platform to gateway"},
		{"gke", nil, "GKE's Ingress"},

		{"contour", data{keyTLS: "router"}, "set ingress.tls_secret"},
		{"contour", data{keyTLSSecret: secret}, "contour router"},
		{"contour", data{keyTLS: "cert-manager", keyIssuer: "acme"}, "contour cert-manager"},
		{"", data{keyRouter: "nginx", keyTLS: "router"}, "set ingress.default_certificate to true"},
		{"", data{keyRouter: "nginx", keyTLS: "router", keyDefaultCertificate: "true"}, "nginx router"},
		{"nginx", data{keyTLS: "router"}, "nginx router"},
		{"openshift", data{keyTLS: "router"}, "openshift router"},
		{"aws-alb", data{keyTLS: "router"}, "aws-alb router"},
		{"", data{keyRouter: "aws-alb", keyTLS: "cert-manager", keyIssuer: "acme"}, "takes no certificate from a Secret"},
		{"aws-alb", data{keyTLSSecret: secret}, "takes no certificate from a Secret"},
		{"aws-alb", data{keyTLS: "cert-manager", keyIssuer: "acme"}, "aws-alb cert-manager"},
		{"eks-auto-mode", data{keyTLS: "cert-manager", keyIssuer: "acme"}, "eks-auto-mode cert-manager"},
		{"eks-auto-mode", data{keyRouter: "aws-alb", keyTLS: "router"}, "aws-alb router"},
		{"", data{keyRouter: "cilium", keyTLS: "router"}, "if it runs with ingressController.defaultSecretName, set ingress.default_certificate"},
		{"", data{keyRouter: "kgateway"}, "set cluster.routing.platform to gateway"},
		{"istio", data{keyTLSSecret: secret}, "use external, or use platform gateway"},
		{"istio", data{keyTLS: "external"}, "istio external"},
		{"", data{keyTLS: "external", keyTLSSecret: secret}, "ingress.tls_secret: is for cluster.routing.tls router"},
	} {
		cluster := kubernetes
		cluster.Router = tc.detected
		c, err := parse(cluster, tc.keys)
		if err == nil && c.Router+" "+string(c.TLS) != tc.want {
			t.Errorf("%s %v: got %s %s, want %s", tc.detected, tc.keys, c.Router, c.TLS, tc.want)
		} else if err != nil && !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%s %v: got %v, want %s", tc.detected, tc.keys, err, tc.want)
		}
	}
}

func TestTheManualHasEveryRouter(t *testing.T) {
	page, err := os.ReadFile("../../docs/routers.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range router.Names() {
		if !strings.Contains(string(page), "\n| `"+name+"`") {
			t.Errorf("docs/routers.md has no row for %s", name)
		}
	}
}
