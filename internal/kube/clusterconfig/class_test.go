package clusterconfig

import (
	"fmt"
	"testing"

	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/workspace-routing/workspace-routing/internal/router"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

func TestTheRouterOfAnIngress(t *testing.T) {
	class := func(name, controller string, defaultSince int64) networkingv1.IngressClass {
		c := networkingv1.IngressClass{ObjectMeta: metav1.ObjectMeta{Name: name, CreationTimestamp: metav1.Unix(defaultSince, 0)}}
		c.Spec.Controller, c.Annotations = controller, map[string]string{networkingv1.AnnotationIsDefaultIngressClass: fmt.Sprint(defaultSince > 0)}
		return c
	}
	type classes = []networkingv1.IngressClass
	// Both of these call their class nginx.
	community, f5 := class("nginx", "k8s.io/ingress-nginx", 0), class("nginx", "nginx.org/ingress-controller", 0)
	haproxy, alb := class("edge", "haproxy.org/ingress-controller/edge", 0), class("alb", "ingress.k8s.aws/alb", 1)
	for _, tc := range []struct {
		classes     classes
		named, want string
		missing     bool
	}{
		{classes{community, alb}, "nginx", "ingress-nginx", false},
		{classes{f5, alb}, "nginx", "nginx", false},
		{classes{haproxy, alb}, "", "aws-alb", false},
		{classes{alb, class("new", "traefik.io/ingress-controller", 2)}, "", "traefik", false},
		// Traefik may be serving beside it, with no class at all.
		{classes{haproxy}, "", "generic", true},
		{classes{class("kong", "ingress-controllers.konghq.com/kong", 1)}, "", "generic", false},
		{classes{haproxy, f5}, "", "generic", true},
		{classes{alb}, "typo", "generic", true},
		{nil, "", "generic", true},
		{nil, "gce", "gke", false},
	} {
		found := chooseIngressClass(tc.classes, &config.Config{IngressClass: tc.named})
		if got := router.Recognise("ingress", found.Controller).Name; got != tc.want || (found.Missing != nil) != tc.missing {
			t.Errorf("%q of %d classes: got %s by %+v, want %s", tc.named, len(tc.classes), got, found, tc.want)
		}
	}
}
