package test

import (
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/workspace-routing/workspace-routing/internal/localcluster"
)

func TestDoctorNamesEachBrokenStep(t *testing.T) {
	w := begin(t, withTraefik, settings{"tls": "router", "oidc.image": "example.com/image", "oidc.login_url": "https://login.example.com"})
	w.kubectl("", "create", "serviceaccount", "user")
	w.kubectl("", "create", "rolebinding", "user", "--clusterrole=view", "--serviceaccount="+w.namespace+":user")
	flags := []string{"doctor", "--kubeconfig", w.kubeconfig(must(w.As(t.Context(), w.namespace, "user"))(t)), "-n", w.namespace}
	says := func(name string, want int, parts ...string) {
		t.Helper()
		var output string
		defer func() { t.Log(output) }()
		eventually(t, "doctor says "+parts[0], func() bool {
			var code int
			output, code = w.command("", append(flags, name)...)
			output = strings.Join(strings.Fields(output), " ")
			return code == want && strings.Contains(output, parts[0])
		})
		contains(t, output, parts...)
	}

	says("shop", 1, "there is no WorkspaceRouting shop")
	w.apply("typo", "routingClass: basik")
	says("typo", 1, `no controller has taken class "basik"`, "basic, cluster")
	w.apply("shop", "stopped: true", endpoints(web))
	says("shop", 1, "the workspace is stopped")
	w.apply("shop", endpoints(`{name: web, targetPort: 8080, annotations: {a: b}}`))
	says("shop", 1, `BROKEN routing annotation "a"`)
	w.apply("shop", endpoints(web))
	says("shop", 1, "BROKEN pods no pod has the labels app=workspace", "ok router", "to do start")

	pod := &corev1.Pod{ObjectMeta: w.meta("pod"), Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "app"}}}}
	pod.Labels = map[string]string{"app": "workspace"}
	check(t, w.Create(t.Context(), pod))
	says("shop", 1, "BROKEN readiness pod pod is not ready")
	w.patchStatus(pod, `{containerStatuses: [{name: app, image: app, imageID: "", ready: false, restartCount: 0, state: {waiting: {reason: "Odd\e[2J"}}}]}`)
	says("shop", 1, "(container app: Odd [2J)")
	w.patchStatus(pod, `{conditions: [{type: Ready, status: "True"}]}`)
	says("shop", 1, "BROKEN TLS", "ok DNS", "--router-ca-file")

	ca := filepath.Join(t.TempDir(), "ca.pem")
	check(t, os.WriteFile(ca, w.router.Certificate, 0o600))
	flags = append(flags, "--router-ca-file", ca)
	_, closed := freeAddress(t)
	w.back("shop", closed)
	says("shop", 1, "502 Bad Gateway", "BROKEN HTTP", "listens on its targetPort")
	w.back("shop", startApp(t))
	says("shop", 0, "ok HTTP "+"200 "+http.StatusText(http.StatusOK), "ok login none, so it is open to everyone", "unknown traffic", "run doctor on a running workspace of class oidc")

	// This is where an installation is by default. Each test's programs read the ConfigMap in their own namespace.
	check(t, w.Configure(t.Context(), localcluster.Name, map[string]string{"oidc.ca_bundle": string(w.router.Certificate)}))
	output, code := w.command("", "doctor", "--kubeconfig", w.Kubeconfig, "-n", w.namespace, "shop")
	check(t, w.Configure(t.Context(), localcluster.Name, nil))
	newDoctorReport(t, output, code, 0).has("ok TLS", "known only from oidc.ca_bundle")

	w.apply("login", "routingClass: oidc", owner, endpoints(secure))
	says("login", 1, "BROKEN pod additions pod pod lacks container workspace-routing-proxy")
	w.reconfigure(settings{"ingress.class": "nobodys"})
	w.apply("unrouted", endpoints(web))
	says("unrouted", 1, "BROKEN router waiting for the router")
	// F5's NGINX reports this if an older Ingress has the host.
	unrouted := w.ingress("unrouted", "web")
	check(t, w.Create(t.Context(), &corev1.Event{
		ObjectMeta: w.meta("rejected"), Type: corev1.EventTypeWarning, Reason: "Rejected", Message: "All hosts are taken by other resources",
		InvolvedObject: corev1.ObjectReference{Kind: "Ingress", Namespace: w.namespace, Name: unrouted.Name, UID: unrouted.UID},
	}))
	says("unrouted", 1, `"Rejected: All hosts are taken by other resources"`, "BROKEN router")
	w.controller.Kill()
	check(t, w.Delete(t.Context(), w.service("shop")))
	says("shop", 1, "BROKEN Service")
}

func TestDoctorChecksTheInstallation(t *testing.T) {
	l := beginLogins(t, "gateway")
	flags := []string{"doctor", "--kubeconfig", l.Kubeconfig, "-n", l.namespace}
	says := func(want int, parts ...string) {
		t.Helper()
		output, code := l.command("", flags...)
		t.Log(output)
		contains(t, strings.Join(strings.Fields(output), " "), parts...)
		equal(t, "exit code", code, want)
	}
	says(1, "BROKEN controller there is no Deployment", "ok config platform gateway", "ok router profile traefik, for class traefik", "ok DNS", "BROKEN TLS")

	l.controller.Kill()
	l.start("--leader-elect")
	eventually(t, "it leads", func() bool { return strings.Contains(l.kubectl("", "get", "leases", "-o", "name"), localcluster.Name) })
	ca := filepath.Join(t.TempDir(), "ca.pem")
	check(t, os.WriteFile(ca, l.router.Certificate, 0o600))
	flags = append(flags, "--router-ca-file", ca)
	says(0, "holds the lease", "ok TLS valid until", "ok keys 1 published")
	// The controller must not act on what follows.
	l.controller.Kill()

	_, closed := freeAddress(t)
	sound := settings(maps.Clone(l.data))
	for _, tc := range []struct {
		wrong settings
		want  string
	}{
		{settings{"gateway.parent": "default/traefic"}, `BROKEN router profile generic; gateways.gateway.networking.k8s.io "traefic" not found`},
		{settings{"gateway.parent": localcluster.Gateway + "/web"}, "has no HTTPS listener"},
		{settings{"router": "istio"}, "which is traefik"},
		{settings{"suffix": "uncovered.localhost"}, "BROKEN TLS"},
		{settings{"https_port": strconv.Itoa(closed)}, "BROKEN connection"},
		{settings{"oidc.login_url": strings.Replace(l.loginURL, "login-", "typo-", 1)}, "404 Not Found, with no keys"},
		{settings{"oidc.login_url": ""}, "BROKEN login service"},
		{settings{"ingress.clas": "x"}, "did you mean ingress.class"},
	} {
		l.data = maps.Clone(sound)
		l.configure(tc.wrong)
		says(1, tc.want)
	}
}
