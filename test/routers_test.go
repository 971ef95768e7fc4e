package test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
	"github.com/workspace-routing/workspace-routing/internal/router"
)

// ingressClass makes a class that is this world's alone.
func (w *world) ingressClass(controller string) settings {
	class := &networkingv1.IngressClass{ObjectMeta: metav1.ObjectMeta{GenerateName: w.namespace + "-"}, Spec: networkingv1.IngressClassSpec{Controller: controller}}
	check(w.t, w.Create(w.t.Context(), class))
	return settings{"ingress.class": class.Name}
}

// gateway makes a Gateway and its class, which no router on the cluster serves.
func (w *world) gateway(controller string) settings {
	w.kubectl(fmt.Sprintf(`---
{apiVersion: gateway.networking.k8s.io/v1, kind: GatewayClass, metadata: {name: %[1]s}, spec: {controllerName: %[2]s}}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {name: main}, spec: {gatewayClassName: %[1]s, listeners: [{name: web, port: 80, protocol: HTTP}]}}`,
		w.namespace, controller), "create", "-f", "-")
	return settings{"platform": "gateway", "gateway.parent": w.namespace + "/main"}
}

// reportAsGateway plays a Gateway. Each condition reads "type status reason".
func (w *world) reportAsGateway(route client.Object, controller, parentFields string, conditions ...string) {
	for i, condition := range conditions {
		words := strings.Fields(condition)
		conditions[i] = fmt.Sprintf(`{type: %s, status: %q, reason: %s, message: "", observedGeneration: %d, lastTransitionTime: "2020-01-01T00:00:00Z"}`,
			words[0], words[1], words[2], route.GetGeneration())
	}
	w.patchStatus(route, fmt.Sprintf("{parents: [{parentRef: {name: main, %s}, controllerName: %s, conditions: [%s]}]}", parentFields, controller, strings.Join(conditions, ", ")))
}

func TestARouterThatIsRecognisedLaterMovesNothing(t *testing.T) {
	const alb = "alb.ingress.kubernetes.io/"
	t.Parallel()
	w := prepare(t, kubernetes, noRouter, settings{"grace_period": "1h"})
	w.configure(w.ingressClass("ingress.k8s.aws/alb"))
	w.api.failing(http.StatusForbidden, "list ingressclasses")
	w.start()
	contains(t, w.controller.Log(), "router=generic")
	w.apply("shop", endpoints(web))
	url, before := w.await("shop", ready).Status.MainURL, w.ingress("shop", "web")

	w.api.inject(nil)
	w.restart()
	contains(t, w.controller.Log(), "router=aws-alb")
	eventually(t, "it has the profile", func() bool { return w.ingress("shop", "web").Annotations[alb+"target-type"] == "ip" })
	group := func(name string) string { return w.ingress(name, "web").Annotations[alb+"group.name"] }
	w.apply("new", endpoints(web))
	equal(t, "groups of a running and a new workspace", []string{group("shop"), group("new")}, []string{"", "workspace-routing"})
	w.staysQuiet()

	// An error that may pass changes no router.
	w.api.failing(http.StatusInternalServerError, "list ingressclasses")
	w.configure(settings{"grace_period": "2h"})
	eventually(t, "it has tried twice", func() bool { return !w.isReady() && w.api.seen("list ingressclasses") >= 2 })
	equal(t, "writes", w.writes(), nil)
	w.api.inject(nil)

	w.apply("shop", "stopped: true", endpoints(web))
	w.await("shop", stopped)
	w.apply("shop", endpoints(web))
	equal(t, "URL, UID and group after a start", []string{w.await("shop", ready).Status.MainURL, string(w.ingress("shop", "web").UID), group("shop")},
		[]string{url, string(before.UID), "workspace-routing"})
}

func TestConfigThatCannotWorkOnTheRouterEndsTheStart(t *testing.T) {
	t.Parallel()
	w := prepare(t, kubernetes, noRouter, settings{"tls": "router"})
	for controller, advice := range map[string]string{"projectcontour.io/contour": "set ingress.tls_secret", "k8s.io/ingress-gce": "set cluster.routing.platform to gateway"} {
		w.configure(w.ingressClass(controller))
		w.launch()
		equal(t, "exit code", w.exit(), 1)
		contains(t, w.controller.Log(), advice)
	}
	w.configure(w.ingressClass("projectcontour.io/contour"), settings{"ingress.tls_secret": "wildcard"})
	w.start()
	w.apply("shop", endpoints(web))
	equal(t, "the Secret", w.ingress("shop", "web").Spec.TLS[0].SecretName, "wildcard")
}

// The golden files say what each profile is. This shows that an API server stores it as it is.
func TestEveryProfileIsStoredAsItIs(t *testing.T) {
	w := begin(t, withTraefik, noRouter, settings{"ingress.class": "nobodys", "gateway.parent": "default/nobodys", "ingress.default_certificate": "true"})
	for _, row := range router.Table {
		for _, platform := range []string{"ingress", "gateway"} {
			profile := row.On(platform)
			// The controller makes no route with a BalancerPerRoute, which has a test of its own.
			if profile == nil || profile.Unusable != "" || profile.BalancerPerRoute != "" {
				continue
			}
			w.reconfigure(settings{"router": row.Name, "platform": platform, "tls": map[bool]string{true: "external", false: "router"}[profile.OwnCertificate == router.Never]})
			name := row.Name + "-" + platform
			w.apply(name, endpoints(web, grpcApp, tlsApp))
			r := w.until(name, "has a status", func(*routing) bool { return true })
			for endpoint, backend := range map[string]router.Backend{"web": profile.HTTP, "grpc": profile.H2C, "tls": profile.HTTPS} {
				e := exposed(r, endpoint)
				equal(t, fmt.Sprintf("on %s, %s (%s) has a route", name, endpoint, e.Message), len(e.Routes) == 1, backend.Cannot == "")
				contains(t, e.Message, backend.Cannot)
			}
			equal(t, "what is degraded on "+name, degraded(r).Message, "")
			check(t, w.Delete(t.Context(), r))
		}
	}
}

func TestHowGatewaysReport(t *testing.T) {
	t.Parallel()
	const accepted, resolved = "Accepted True Accepted", "ResolvedRefs True ResolvedRefs"
	start := func(t *testing.T, controller string) (*world, *gatewayv1.HTTPRoute) {
		t.Parallel()
		w := prepare(t, withTraefik, settings{"settle_time": "0s"})
		w.configure(w.gateway(controller))
		w.start()
		w.apply("shop", endpoints(web))
		return w, w.child(kinds.HTTPRoute, "shop", "web").(*gatewayv1.HTTPRoute)
	}
	t.Run("GKE", func(t *testing.T) {
		const controller = "networking.gke.io/gateway"
		w, route := start(t, controller)
		equal(t, "timeouts", route.Spec.Rules[0].Timeouts, nil)
		w.reportAsGateway(route, controller, "", accepted)
		w.await("shop", ready)
	})
	t.Run("NGINX Gateway Fabric", func(t *testing.T) {
		const controller = "gateway.nginx.org/nginx-gateway-controller"
		w, route := start(t, controller)
		w.reportAsGateway(route, controller, "sectionName: web", accepted, resolved)
		w.await("shop", ready)
	})
	t.Run("Envoy Gateway", func(t *testing.T) {
		const controller = "gateway.envoyproxy.io/gatewayclass-controller"
		w, route := start(t, controller)
		equal(t, "the time-out", *route.Spec.Rules[0].Timeouts.Request, "0s")
		w.reportAsGateway(route, controller, "", accepted, "ResolvedRefs False PortNotFound")
		w.await("shop", preparing, "PortNotFound")
		w.reportAsGateway(route, controller, "", accepted, resolved)
		w.await("shop", ready)
	})
	t.Run("kgateway", func(t *testing.T) {
		w, _ := start(t, "kgateway.dev/kgateway")
		equal(t, "the port's protocol", *w.service("shop").Spec.Ports[0].AppProtocol, "kubernetes.io/ws")
		equal(t, "the profile in the status", w.await("shop", preparing).Status.Router, "kgateway")
	})
	t.Run("Istio", func(t *testing.T) {
		w, _ := start(t, "istio.io/gateway-controller")
		port := w.service("shop").Spec.Ports[0]
		equal(t, "the port's name and protocol", []string{port.Name, *port.AppProtocol}, []string{"tcp-8080", "http"})
	})
}

func TestOneOfTwoRoutersRefusesFirst(t *testing.T) {
	w := begin(t, openShift, settings{"settle_time": "1h"})
	w.apply("shop", endpoints(web))
	route := w.route("shop", "web")
	refusal := report(route.Spec.Host, "internal", "False")
	w.patchStatus(route, "{ingress: ["+refusal+"]}")
	w.await("shop", preparing, "HostAlreadyClaimed")
	w.patchStatus(route, "{ingress: ["+refusal+", "+report(route.Spec.Host, "default", "True")+"]}")
	w.await("shop", ready)
	equal(t, "warnings", w.warnings("shop"), nil)

	w.reconfigure(settings{"settle_time": "2s"})
	refused := time.Now()
	w.patchStatus(route, "{ingress: ["+refusal+"]}")
	if w.await("shop", failed, "HostAlreadyClaimed"); time.Since(refused) < 2*time.Second {
		t.Errorf("Failed after %s", time.Since(refused))
	}
}

func TestAMoveWaitsForItsCertificate(t *testing.T) {
	w := begin(t, kubernetes, noRouter, settings{"tls": "cert-manager", "cert_manager.issuer": "acme", "settle_time": "0s", "grace_period": "2s", "retire_after": "0s"})
	w.apply("shop", endpoints(web))
	url := w.await("shop", ready).Status.MainURL
	w.configure(settings{"suffix": "new.example"})
	r := w.awaitDegraded("shop", v1alpha1.ReasonMoveStalled)
	equal(t, "URL", r.Status.MainURL, url)
	contains(t, degraded(r).Message, "a certificate in Secret", "check the issuer")

	// cert-manager puts its challenge in front of our path, on both hosts.
	var secret string
	for _, object := range w.awaitChildren(kinds.Ingress, "shop", 2) {
		ingress := object.(*networkingv1.Ingress)
		rule := ingress.Spec.Rules[0]
		challenge := *rule.HTTP.Paths[0].DeepCopy()
		challenge.Path, challenge.Backend.Service.Name = "/.well-known/acme-challenge/token", "cm-acme-http-solver-x"
		stray := *challenge.DeepCopy()
		stray.Path = "/admin"
		rule.HTTP.Paths = []networkingv1.HTTPIngressPath{challenge, stray, rule.HTTP.Paths[0]}
		check(t, w.Update(t.Context(), ingress))
		eventually(t, "the stray path is gone", func() bool {
			check(t, w.Get(t.Context(), w.key(ingress.Name), ingress))
			return len(ingress.Spec.Rules[0].HTTP.Paths) < 3
		})
		equal(t, "the challenge", ingress.Spec.Rules[0].HTTP.Paths[0], challenge)
		if strings.HasSuffix(rule.Host, "new.example") {
			secret = ingress.Spec.TLS[0].SecretName
		}
	}
	w.staysQuiet()

	// On F5's NGINX, cert-manager first issues a temporary certificate.
	check(t, w.Create(t.Context(), w.tlsSecret(secret, "cert-manager.local")))
	r = w.until("shop", "has seen it", func(r *routing) bool { return strings.Contains(degraded(r).Message, "temporary certificate") })
	equal(t, "URL with a temporary certificate", r.Status.MainURL, url)

	check(t, w.Update(t.Context(), w.tlsSecret(secret, "Example CA")))
	contains(t, w.awaitDegraded("shop", "").Status.MainURL, ".new.example")
	w.awaitChildren(kinds.Ingress, "shop", 1)
}

func TestASecureEndpointWithNoLogin(t *testing.T) {
	w := begin(t, kubernetes, noRouter)
	w.apply("shop", owner, endpoints(secure, api))
	before := urls(w.await("shop", ready, `"web"`, "open to everyone", "basic"))
	w.awaitWarnings("shop", v1alpha1.ReasonNoLogin)
	output, _ := w.command("", "doctor", "--kubeconfig", w.Kubeconfig, "-n", w.namespace, "shop")
	contains(t, output, "WARNING login", "open to everyone")
	w.apply("inside", "routingClass: cluster", owner, endpoints(secure))
	w.staysQuiet()

	w.configure(settings{"require_login": "true"})
	equal(t, "URLs", urls(w.await("shop", failed, "require_login")), map[string]string{"api": before["api"]})
	equal(t, "Ingresses", len(w.children(kinds.Ingress, "shop")), 1)
	w.settle()
	equal(t, "the message with no public URL", w.await("inside", ready).Status.Message, "")
}
