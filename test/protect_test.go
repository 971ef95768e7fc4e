package test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	routev1 "github.com/openshift/api/route/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
)

const owner = "access: {owner: ana@example.com}"

// eachLoginClass runs a test for both classes with a login, on Routes.
func eachLoginClass(t *testing.T, test func(t *testing.T, w *world)) {
	for _, class := range []string{"openshift-oauth", "oidc"} {
		t.Run(class, func(t *testing.T) {
			test(t, begin(t, openShift, settings{
				"default_class": class, "grace_period": "1s", "settle_time": "0s",
				"oidc.login_url": "https://login.example.com", "oidc.image": "example.com/sidecar:1", "openshift_oauth.image": "example.com/sidecar:1",
			}))
		})
	}
}

func (w *world) allowedPorts() (allowed []int) {
	for _, rule := range w.awaitChildren(kinds.NetworkPolicy, "shop", 1)[0].(*networkingv1.NetworkPolicy).Spec.Ingress {
		for _, port := range rule.Ports {
			allowed = append(allowed, port.Port.IntValue())
		}
	}
	slices.Sort(allowed)
	return allowed
}

func TestNoWayAroundTheSidecar(t *testing.T) {
	t.Parallel()
	eachLoginClass(t, func(t *testing.T, w *world) {
		ide := `{name: ide, targetPort: 3100, attributes: {secure: "true", discoverable: true}}`
		r := w.serve("shop", kinds.Route, 2, owner, endpoints(ide, api, `{name: hidden, targetPort: 14180, exposure: none}`))
		proxy := r.Status.PodAdditions.Containers[0].Ports[0]
		equal(t, "the proxy's port", proxy.ContainerPort, 14181)
		equal(t, "the workspace's Service", ports(w.service("shop")), []string{"TCP 14181>" + proxy.Name, "TCP 9090>9090"})
		equal(t, "the discoverable Service", ports(w.child(kinds.Service, "shop", "ide")), []string{"TCP 3100>" + proxy.Name})
		equal(t, "the Route's port", w.route("shop", "ide").Spec.Port.TargetPort.StrVal, proxy.Name)
		equal(t, "allowed ports", w.allowedPorts(), []int{9090, 14181})
		w.staysQuiet()

		w.apply("shop", owner, endpoints(ide, `{name: back-door, targetPort: 3100, exposure: internal, protocol: tcp}`))
		equal(t, "URLs", len(urls(w.await("shop", failed, "back-door", "3100"))), 1)
		equal(t, "the workspace's Service", ports(w.service("shop")), []string{"TCP 14181>" + proxy.Name})

		w.apply("shop", owner, endpoints(`{name: ide, targetPort: 3100, secure: true, exposure: none}`))
		w.await("shop", ready)
		equal(t, "allowed ports of a hidden endpoint", w.allowedPorts(), nil)
		w.configure(settings{"network_policy": "false"})
		w.awaitChildren(kinds.NetworkPolicy, "shop", 0)
	})
}

func TestLoginsFailClosed(t *testing.T) {
	t.Parallel()
	eachLoginClass(t, func(t *testing.T, w *world) {
		closed := func(message string) {
			t.Helper()
			equal(t, "the protected URL", exposed(w.await("shop", failed, message), "web").URL, "")
			equal(t, "Routes", uids(w.children(kinds.Route, "shop")), uids([]client.Object{w.route("shop", "api")}))
		}
		w.serve("shop", kinds.Route, 2, endpoints(web, api))
		w.apply("shop", endpoints(secure, api))
		closed("spec.access.owner")
		equal(t, "ports", ports(w.service("shop")), []string{"TCP 9090>9090"})

		w.serve("shop", kinds.Route, 2, owner, endpoints(secure, api))
		w.configure(settings{"tls": "off"})
		closed("needs TLS")
		w.reconfigure(settings{"tls": "router"})
		unprotectable := []string{"udp", "tcp"}
		if w.routing("shop").Status.RoutingClass == "oidc" {
			// It carries a public one in a tunnel.
			unprotectable[1] = "tcp, exposure: internal"
		}
		for _, protocol := range unprotectable {
			w.apply("shop", owner, endpoints(`{name: web, targetPort: 8080, secure: true, protocol: `+protocol+`}`, api))
			closed("cannot protect protocol " + protocol[:3])
		}
	})
}

func TestBecomingSecureClosesEveryOpenRoute(t *testing.T) {
	t.Parallel()
	eachLoginClass(t, func(t *testing.T, w *world) {
		w.serve("shop", kinds.Route, 1, owner, endpoints(web))
		w.configure(settings{"suffix": "new.example"})
		w.accept(w.awaitChildren(kinds.Route, "shop", 2)...)
		w.metricIs("retiring_objects", 1)

		// Even while nothing that protects it can be written.
		w.api.failing(http.StatusInternalServerError, "patch services", "create secrets")
		w.configure(settings{"protect_all": "true"})
		equal(t, "URLs", urls(w.await("shop", preparing, "injected fault")), nil)
		equal(t, "Routes", w.children(kinds.Route, "shop"), nil)
		w.api.inject(nil)
		contains(t, w.route("shop", "web").Spec.Port.TargetPort.StrVal, "login")
	})
}

func TestPodAdditionsAreStable(t *testing.T) {
	t.Parallel()
	eachLoginClass(t, func(t *testing.T, w *world) {
		first := w.serve("shop", kinds.Route, 1, owner, endpoints(secure)).Status.PodAdditions
		w.serve("other", kinds.Route, 1, owner, endpoints(secure))
		secret := func(name string) string {
			for key, value := range w.awaitChildren(kinds.Secret, name, 1)[0].(*corev1.Secret).Data {
				if !strings.HasSuffix(key, ".json") {
					return string(value)
				}
			}
			return ""
		}
		key := secret("shop")
		if everything := w.kubectl("", "get", "wr", "-o", "yaml") + w.controller.Log(); len(key) != 32 || key == secret("other") || strings.Contains(everything, key) {
			t.Errorf("the secret is short, shared or shown")
		}

		// The restricted profile admits them, and the API server has no default to add.
		w.patch(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: w.namespace}}, "metadata: {labels: {pod-security.kubernetes.io/enforce: restricted}}")
		merged := first.DeepCopy()
		pod := &corev1.Pod{ObjectMeta: w.meta("shop"), Spec: corev1.PodSpec{Containers: merged.Containers, Volumes: merged.Volumes}}
		// OpenShift's restricted constraint sets this on every pod.
		pod.Spec.SecurityContext = &corev1.PodSecurityContext{SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault}}
		equal(t, "the sidecar's own profile", first.Containers[0].SecurityContext.SeccompProfile, nil)
		check(t, w.Create(t.Context(), pod))
		equal(t, "containers", pod.Spec.Containers, first.Containers)
		equal(t, "volumes", pod.Spec.Volumes, first.Volumes)

		w.reconfigure(settings{"oidc.image": "example.com/sidecar:2", "openshift_oauth.image": "example.com/sidecar:2", "sidecar_resources": "{limits: {memory: 1Gi}}"})
		shared := "access: {owner: bo@example.com, users: [cy@example.com], groups: [team]}"
		w.apply("shop", shared, endpoints(secure))
		equal(t, "pod additions", w.await("shop", ready).Status.PodAdditions, first)

		w.apply("shop", "stopped: true", shared, endpoints(secure))
		w.awaitChildren(kinds.Service, "shop", 0)
		equal(t, "allowed ports while stopped", w.allowedPorts(), []int{14180})
		equal(t, "the image at the next start", w.serve("shop", kinds.Route, 1, shared, endpoints(secure)).Status.PodAdditions.Containers[0].Image, "example.com/sidecar:2")
		equal(t, "the secret has stayed", secret("shop") == key, true)
	})
}

func TestOnKubernetesTheSidecarIsRestrictedByItself(t *testing.T) {
	w := begin(t, kubernetes, noRouter, settings{"tls": "router", "oidc.login_url": "https://login.example.com", "oidc.image": "example.com/sidecar:1"})
	w.apply("shop", "routingClass: oidc", owner, endpoints(secure))
	additions := w.await("shop", ready).Status.PodAdditions
	w.patch(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: w.namespace}}, "metadata: {labels: {pod-security.kubernetes.io/enforce: restricted}}")
	check(t, w.Create(t.Context(), &corev1.Pod{ObjectMeta: w.meta("shop"), Spec: corev1.PodSpec{Containers: additions.Containers, Volumes: additions.Volumes}}))
}

func TestTheAccessReviewAgainstRealRBAC(t *testing.T) {
	w := begin(t, openShift, settings{"default_class": "openshift-oauth"})
	preview := `{name: "$(preview)", targetPort: 8080, secure: true, access: {users: [guest]}}`
	r := w.serve("shop", kinds.Route, 2, "access: {owner: ana, users: [bo], groups: [team]}", endpoints(secure, preview))
	w.kubectl("", "create", "rolebinding", "editor", "--clusterrole=edit", "--user=editor")
	w.kubectl("", "create", "rolebinding", "admin", "--clusterrole=admin", "--user=admin")

	allowed := func(what authorizationv1.ResourceAttributes, user string, groups ...string) bool {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{User: user, Groups: groups, ResourceAttributes: &what}}
		check(t, w.Create(t.Context(), review))
		return review.Status.Allowed
	}
	// passes makes the review of the proxy that the endpoint's Route leads to.
	passes := func(endpoint, user string, groups ...string) bool {
		route := w.route("shop", endpoint)
		equal(t, "termination", route.Spec.TLS.Termination, routev1.TLSTerminationReencrypt)
		at := slices.IndexFunc(r.Status.PodAdditions.Containers, func(c corev1.Container) bool { return c.Ports[0].Name == route.Spec.Port.TargetPort.StrVal })
		var asked struct{ Namespace, Verb, ResourceAPIGroup, Resource, ResourceName string }
		for _, arg := range r.Status.PodAdditions.Containers[at].Args {
			if text, ok := strings.CutPrefix(arg, "--openshift-sar="); ok {
				check(t, json.Unmarshal([]byte(text), &asked))
			}
			equal(t, "the kubelet would expand "+arg, strings.Contains(arg, "$"), false)
		}
		return allowed(authorizationv1.ResourceAttributes{
			Namespace: asked.Namespace, Verb: asked.Verb, Group: asked.ResourceAPIGroup, Resource: asked.Resource, Name: asked.ResourceName,
		}, user, groups...)
	}
	eventually(t, "the owner gets in", func() bool { return passes("web", "ana") && passes("$(preview)", "ana") })
	equal(t, "who gets in", map[string]bool{
		"shared": passes("web", "bo"), "group": passes("web", "cy", "team"), "guest": passes("$(preview)", "guest"), "guest elsewhere": passes("web", "guest"),
		"stranger": passes("web", "eve", "system:authenticated"), "editor": passes("web", "editor"), "admin": passes("web", "admin"),
	}, map[string]bool{"shared": true, "group": true, "guest": true, "guest elsewhere": false, "stranger": false, "editor": false, "admin": false})
	contains(t, fmt.Sprint(r.Status.PodAdditions.ServiceAccountAnnotations), "serviceaccounts.openshift.io/oauth-redirecturi.", urls(r)["web"], urls(r)["$(preview)"])
	for verb, want := range map[string]bool{"create": true, "escalate": false, "bind": false} {
		onRoles := authorizationv1.ResourceAttributes{Namespace: w.namespace, Verb: verb, Group: kinds.RBACRole.Group, Resource: kinds.RBACRole.Resource}
		equal(t, "the controller can "+verb, allowed(onRoles, "system:serviceaccount:workspace-routing:workspace-routing"), want)
	}

	// Removing a person works even while the routing is not admitted.
	w.reconfigure(settings{"default_class": "basic", "allowed_classes": "basic"})
	w.apply("shop", "access: {owner: ana}", endpoints(secure, preview))
	w.await("shop", failed, "not allowed")
	eventually(t, "the removed person is out", func() bool { return !passes("web", "bo") })
}
