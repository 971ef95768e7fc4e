package router

import (
	"strings"
	"testing"
)

func TestRecognise(t *testing.T) {
	for controller, want := range map[string]string{
		"ingress k8s.io/ingress-nginx":                     "ingress-nginx",
		"ingress k8s.io/internal-ingress-nginx":            Generic,
		"ingress webapprouting.kubernetes.azure.com/nginx": "aks-nginx",
		"ingress approuting.kubernetes.azure.com/internal": "aks-nginx",
		"ingress ingress.k8s.aws/alb":                      "aws-alb",
		"ingress eks.amazonaws.com/alb":                    "eks-auto-mode",
		"ingress cilium.io/ingress-controller":             "cilium",
		"gateway io.cilium/gateway-controller":             "cilium",
		"gateway kgateway.dev/kgateway":                    "kgateway",
		"gateway kgateway.dev/agentgateway":                Generic,
		"ingress alb.networking.azure.io/alb-controller":   "azure-alb",
		"gateway alb.networking.azure.io/alb-controller":   "azure-alb",
	} {
		platform, name, _ := strings.Cut(controller, " ")
		if got := Recognise(platform, name).Name; got != want {
			t.Errorf("%s is %s, want %s", controller, got, want)
		}
	}
}

func TestEveryProfileHasAdvice(t *testing.T) {
	for _, row := range Table {
		for _, platform := range []string{"route", "ingress", "gateway"} {
			switch profile := row.On(platform); {
			case profile == nil || profile.Unusable != "":
			case profile.Remedies == Remedies{}:
				t.Errorf("%s on %s has no remedies", row.Name, platform)
			case (profile.OwnCertificate == IfConfigured) != (profile.CertificateSetting != ""):
				t.Errorf("%s on %s needs CertificateSetting exactly with IfConfigured", row.Name, platform)
			}
		}
	}
}
