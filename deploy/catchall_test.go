package deploy_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/internal/localcluster"
	"github.com/workspace-routing/workspace-routing/internal/naming"
)

const (
	catchAll        = "--set=login.catchAll.enabled=true"
	onlyCatchAll    = "--show-only=templates/catch-all.yaml"
	catchAllIngress = "Ingress/workspace-routing-catch-all"
	errorPages      = "ConfigMap/workspace-routing-error-pages"
)

func TestCatchAllIsOffByDefault(t *testing.T) {
	t.Parallel()
	// With null, the values are those that an upgrade reuses from a chart that had no catch-all.
	for _, flag := range []string{"--set=openshift=false", onOpenShift, "--set=login.catchAll=null"} {
		if found := render(t, suffix+login, flag); found[catchAllIngress] != nil || found[errorPages] != nil {
			t.Errorf("%s: got %v", flag, slices.Sorted(maps.Keys(found)))
		}
	}
}

func TestCatchAllCoversEachSuffixOnce(t *testing.T) {
	t.Parallel()
	const values = login + "routingSuffix: '*.Apps.example.com.'\nconfig:\n" +
		`  cluster.routing.allowed_suffixes: " *.EU.example.com ,\r\n.us.example.com\napps.example.com,"` + "\n"
	want := []string{"*.apps.example.com", "*.eu.example.com", "*.us.example.com"}

	var got []string
	spec := render(t, values+"  cluster.routing.tls: router", catchAll)[catchAllIngress]["spec"]
	for _, rule := range at(spec, "rules").([]any) {
		got = append(got, at(rule, "host").(string))
	}
	if certified := fmt.Sprint(at(spec, "tls", 0, "hosts")); !slices.Equal(got, want) || certified != fmt.Sprint(want) {
		t.Errorf("the Ingress has rules for %v and TLS for %s, want %v", got, certified, want)
	}

	got = nil
	for name, route := range render(t, values+"  cluster.routing.platform: gateway\n  gateway.parent: infra/edge/apps",
		catchAll, onlyCatchAll, "--set=login.route.gatewayParent=infra/edge/login") {
		hosts := at(route, "spec", "hostnames").([]any)
		if listener := at(route, "spec", "parentRefs", 0, "sectionName"); len(hosts) != 1 || listener != "apps" {
			t.Errorf("%s has %v on the listener %v", name, hosts, listener)
		}
		got = append(got, hosts[0].(string))
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Errorf("the HTTPRoutes have %v, want %v", got, want)
	}
}

func TestCatchAllFollowsTheRouter(t *testing.T) {
	t.Parallel()
	const (
		certManager = "cluster.routing.tls: cert-manager, cert_manager.issuer: acme"
		alb         = "cluster.routing.router: aws-alb, cluster.routing.tls: router"
		gateway     = "cluster.routing.platform: gateway, gateway.parent: a/b"
		priority    = "traefik.ingress.kubernetes.io/router.priority"
	)
	for _, test := range []struct{ config, set, want, never string }{
		{want: priority + ":1]", never: "tls"},
		{config: "cluster.routing.tls: external", never: "tls"},
		{config: "cluster.routing.router: traefik, cluster.routing.tls: router", want: priority + ":1 traefik.ingress.kubernetes.io/router.tls:true"},
		{config: "cluster.routing.annotations: {" + priority + ": 50, team: tools}", want: "team:tools " + priority + ":1]"},
		{set: `login.catchAll.annotations.traefik\.ingress\.kubernetes\.io/router\.priority=low`, want: priority + ":low"},
		{config: "cluster.routing.labels: {shard: one}", set: "login.route.enabled=false", want: "shard:one"},
		{config: "cluster.routing.router: ingress-nginx", want: "proxy-buffering:off", never: priority},
		{config: alb, want: "group.name:workspace-routing alb.ingress.kubernetes.io/group.order:1000", never: "8443"},
		{config: alb + ", cluster.routing.https_port: 9443", want: "ssl-redirect:9443"},
		{config: "cluster.routing.router: contour, ingress.tls_secret: shared", want: "tls:[map[hosts:[*.apps.example.com] secretName:shared]]"},
		{config: "cluster.routing.tls: router", set: "login.route.tlsSecretName=login", never: "secretName"},
		{config: certManager + ", cluster.routing.router: nginx", set: "login.catchAll.tlsSecretName=mine", want: "secretName:mine", never: "cert-manager"},
		{config: "ingress.tls_secret: shared, cluster.routing.annotations: {cert-manager.io/issuer: acme}", never: "cert-manager"},
		{config: "cluster.routing.platform: ingress, cluster.routing.router: traefik, ingress.class: edge", set: "openshift=true", want: "ingressClassName:edge"},
		{config: gateway, set: "openshift=true", want: "timeouts:map[request:0s]", never: priority},
		{config: gateway + ", cluster.routing.router: gke", never: "timeouts"},
	} {
		found := render(t, suffix+login+"config: {"+test.config+"}", catchAll, onlyCatchAll, "--set="+test.set)
		got := fmt.Sprint(found)
		isRoute := len(found) == 1 && strings.Contains(got, "*.apps.example.com") && strings.Contains(got, "name:workspace-routing-login")
		if !isRoute || !strings.Contains(got, test.want) || (test.never != "" && strings.Contains(got, test.never)) {
			t.Errorf("%+v: got %s", test, got)
		}
	}
}

func TestCatchAllRefusals(t *testing.T) {
	t.Parallel()
	const openShiftIngress = suffix + login + "openshift: true\nconfig: {cluster.routing.platform: ingress, "
	var many []string
	for i := range 300 {
		many = append(many, fmt.Sprintf("region-%d.example.com", i))
	}
	for _, test := range []struct{ values, want string }{
		{suffix, "needs login.enabled"},
		{suffix + "login: {catchAll: {tlsSecret: a}}", "tlsSecret"},
		{login + "openshift: true", "needs routingSuffix"},
		{suffix + login + "config: {cluster.routing.tls: cert-manager, cert_manager.issuer: acme}", "DNS-01"},
		{suffix + login + "config: {cluster.routing.router: gke}", "GKE's Ingress"},
		{suffix + login + "config: {ingress.class: gce-internal}", "GKE's Ingress"},
		{suffix + login + "config: {cluster.routing.allowed_suffixes: a.example.com b.example.com}", "is not a domain"},
		{suffix + login + "openshift: true\nconfig: {cluster.routing.allowed_suffixes: 'a\"></script>'}", "is not a domain"},
		{suffix + login + "openshift: true\nconfig: {cluster.routing.allowed_suffixes: [" + strings.Join(many, ",") + "]}", "over 7000 bytes"},
		{openShiftIngress + "}", "wildcard Route"},
		{openShiftIngress + "ingress.class: edge}", "wildcard Route"},
		{openShiftIngress + "cluster.routing.router: traefik}", "wildcard Route"},
		{openShiftIngress + "cluster.routing.router: traefik, ingress.class: openshift-default}", "wildcard Route"},
	} {
		if _, err := helm(test.values, catchAll); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%.300q: got %v, want an error about %s", test.values, err, test.want)
		}
	}
}

func TestOpenShiftGetsAnErrorPageAndNoWildcard(t *testing.T) {
	t.Parallel()
	file, err := os.ReadFile("chart/files/error-page.http")
	if err != nil {
		t.Fatal(err)
	}
	// The docs have admins without Helm do the same.
	page := strings.NewReplacer("LOGIN_URL", "https://login.example.com:8443", "SUFFIXES", "apps.example.com eu.example.com").Replace(string(file))
	for _, config := range []string{"", "cluster.routing.platform: ingress, cluster.routing.router: openshift"} {
		found := render(t, suffix+login+"config: {cluster.routing.allowed_suffixes: EU.example.com, "+config+"}", catchAll, onOpenShift)
		if diff := cmp.Diff(map[string]any{"error-page-404.http": page, "error-page-503.http": page}, found[errorPages]["data"]); diff != "" {
			t.Errorf("%q (-file +chart):\n%s", config, diff)
		}
		if namespace := at(found[errorPages], "metadata", "namespace"); namespace != "openshift-config" {
			t.Errorf("%q: the page is in namespace %v", config, namespace)
		}
		if strings.Contains(fmt.Sprint(found), "*.apps") {
			t.Errorf("%q: there is a wildcard in %v", config, slices.Sorted(maps.Keys(found)))
		}
	}
}

func TestErrorPage(t *testing.T) {
	t.Parallel()
	page := at(render(t, suffix+login, catchAll, onOpenShift)[errorPages], "data", "error-page-503.http").(string)
	if strings.Count(page, "\n") != strings.Count(page, "\r\n") {
		t.Error("a line does not end in CRLF")
	}
	response, err := http.ReadResponse(bufio.NewReader(strings.NewReader(page)), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(
		[]string{"503 Service Unavailable", "*", "no-store", "text/html; charset=utf-8"},
		[]string{response.Status, response.Header.Get("Access-Control-Allow-Origin"), response.Header.Get("Cache-Control"), response.Header.Get("Content-Type")},
	); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}

	// The script's pattern has to keep up with the hosts that we make.
	source := regexp.MustCompile(`/(\^.*\$)/\.exec`).FindSubmatch(body)
	if source == nil {
		t.Fatalf("no pattern for hosts in %s", body)
	}
	pattern, hash := regexp.MustCompile(string(source[1])), naming.HostHash("team", "shop", "web")
	for label, want := range map[string]bool{
		naming.HostLabel("shop-web", hash): true, naming.HostLabel("", hash): true,
		"console": false, "shop" + hash: false, "shop-" + hash[1:]: false, hash + "-shop": false, "www." + hash: false,
	} {
		if match := pattern.FindStringSubmatch(label + ".apps.example.com"); (match != nil && match[1] == "apps.example.com") != want {
			t.Errorf("%s: matched %q, want %t", label, match, want)
		}
	}
}

func TestCatchAllReadsAnOpenShiftCluster(t *testing.T) {
	cluster, _ := openShift.use(t)
	apply(t, cluster, `---
{apiVersion: v1, kind: Namespace, metadata: {name: openshift-config}}
---
{apiVersion: config.openshift.io/v1, kind: Ingress, metadata: {name: cluster}, spec: {appsDomain: found.example.com}}
---
{apiVersion: networking.k8s.io/v1, kind: IngressClass, metadata: {name: edge}, spec: {controller: openshift.io/ingress-to-route}}`)
	for _, config := range []string{"", "cluster.routing.platform: ingress, ingress.class: edge, cluster.routing.router: traefik"} {
		out, err := helm(login+"config: {"+config+"}", catchAll, onlyCatchAll, "--kubeconfig="+cluster.Kubeconfig, "--dry-run=server", "--take-ownership")
		if err != nil {
			t.Fatal(err)
		}
		apply(t, cluster, string(out))
		page := kubectl(t, cluster, "get", "-n", "openshift-config", errorPages, "-o", `jsonpath={.data.error-page-503\.http}`)
		if len(decode(t, out)) != 1 || !strings.Contains(page, "data-suffixes=\"found.example.com\">\r\n") {
			t.Errorf("%q: got %s", config, out)
		}
		kubectl(t, cluster, "delete", "-n", "openshift-config", errorPages)
	}
}

func TestCatchAllLosesToAnExactHostOnTraefik(t *testing.T) {
	cluster, traefik := withTraefik.use(t)
	// On a Gateway, Traefik ranks a route by its longest host. So this is the shortest host that wins, and the long suffix must not lift the other.
	const exact, long = "ab." + localcluster.Suffix, "a-suffix-that-is-longer-than-the-exact-host.localhost"
	for platform, route := range map[string]string{
		"ingress": "apiVersion: networking.k8s.io/v1, kind: Ingress, spec: {rules: [{host: " + exact +
			", http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: app, port: {number: 80}}}}]}}]}",
		"gateway": "apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, spec: {hostnames: [" + exact +
			"], parentRefs: [{name: traefik}], rules: [{backendRefs: [{name: app, port: 80}]}]}",
	} {
		t.Run(platform, func(t *testing.T) {
			stopped := fmt.Sprintf("http://stopped.%s:%d/a/b", localcluster.Suffix, traefik.HTTPPort)
			// The routes must have left the router, or they could respond in place of the next test's.
			defer awaitStatus(t, traefik, stopped, http.StatusNotFound)
			defer deleteAll(t, cluster, "ingresses,httproutes")
			values := fmt.Sprintf("routingSuffix: %s\nconfig: {cluster.routing.platform: %s, gateway.parent: %s, cluster.routing.allowed_suffixes: %s}\n",
				localcluster.Suffix, platform, localcluster.Gateway, long)
			out, err := helm(login+values, catchAll, onlyCatchAll, "--show-only=templates/login.yaml")
			if err != nil {
				t.Fatal(err)
			}
			apply(t, cluster, string(out)+"\n---\n{apiVersion: v1, kind: Service, metadata: {name: app, namespace: default}, spec: {ports: [{name: http, port: 80}]}}"+
				"\n---\n{metadata: {name: app, namespace: default}, "+route+"}")
			const caught, served = http.StatusTeapot, http.StatusAccepted
			standIn(t, cluster, client.ObjectKey{Namespace: localcluster.Name, Name: localcluster.Name + "-login"}, caught)
			standIn(t, cluster, client.ObjectKey{Namespace: "default", Name: "app"}, served)

			// The exact host comes last, when the wildcards are known to be in force.
			awaitStatus(t, traefik, stopped, caught)
			awaitStatus(t, traefik, fmt.Sprintf("http://stopped.%s:%d", long, traefik.HTTPPort), caught)
			awaitStatus(t, traefik, fmt.Sprintf("http://stopped.%s:%d", localcluster.OtherSuffix, traefik.HTTPPort), http.StatusNotFound)
			awaitStatus(t, traefik, fmt.Sprintf("http://%s:%d", exact, traefik.HTTPPort), served)
		})
	}
}

func apply(t *testing.T, cluster *localcluster.Cluster, text string) {
	t.Helper()
	if _, err := cluster.Kubectl(t.Context(), text, "apply", "--server-side", "--force-conflicts", "-f", "-"); err != nil {
		t.Fatal(err)
	}
}

// standIn backs a Service with a server that answers with one status.
func standIn(t *testing.T, cluster *localcluster.Cluster, key client.ObjectKey, status int) {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) }))
	t.Cleanup(server.Close)
	service := &corev1.Service{}
	if err := cluster.Get(t.Context(), key, service); err != nil {
		t.Fatal(err)
	}
	if err := cluster.Back(t.Context(), service, func(corev1.ServicePort) int { return server.Listener.Addr().(*net.TCPAddr).Port }); err != nil {
		t.Fatal(err)
	}
}

func awaitStatus(t *testing.T, traefik *localcluster.Router, address string, want int) {
	t.Helper()
	var got int
	browser := &http.Client{Transport: traefik.Transport()}
	if err := wait.PollUntilContextTimeout(t.Context(), 100*time.Millisecond, 2*time.Minute, true, func(context.Context) (bool, error) {
		response, err := browser.Get(address)
		if err == nil {
			got, err = response.StatusCode, response.Body.Close()
		}
		return err == nil && got == want, nil
	}); err != nil {
		t.Fatalf("%s: got status %d, want %d: %v", address, got, want, err)
	}
}
