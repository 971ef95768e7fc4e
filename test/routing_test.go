package test

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
)

func TestPreparingUntilTheRouterAccepts(t *testing.T) {
	t.Parallel()
	for kind, where := range map[*kinds.Kind]func() (site, error){kinds.Ingress: kubernetes, kinds.Route: openShift} {
		t.Run(kind.Kind, func(t *testing.T) {
			w := begin(t, where)
			w.apply("shop", endpoints(api, `{name: web, targetPort: 8080, protocol: wss, path: /x, attributes: {type: main}}`, db))
			r := w.await("shop", preparing, `"web"`, "waiting for")
			equal(t, "URLs", urls(r), nil)
			equal(t, "internal URL", exposed(r, "db").InternalURL, "tcp://db."+w.namespace+".svc:5432")

			w.accept(w.child(kind, "shop", "api"))
			r = w.until("shop", "has one URL", func(r *routing) bool { return len(urls(r)) == 1 })
			equal(t, "phase and main URL", []string{string(r.Status.Phase), r.Status.MainURL}, []string{"Preparing", ""})

			w.accept(w.child(kind, "shop", "web"))
			r = w.await("shop", ready)
			contains(t, r.Status.MainURL, map[*kinds.Kind]string{kinds.Ingress: "ws://shop-web-", kinds.Route: "wss://shop-web-"}[kind], ".workspaces.localhost/x")
			equal(t, "condition Ready", meta.IsStatusConditionTrue(r.Status.Conditions, v1alpha1.ConditionReady), true)
			equal(t, "attribute", string(exposed(r, "web").Attributes["type"].Raw), `"main"`)
			for _, child := range append(w.children(kind, "shop"), w.children(kinds.Service, "shop")...) {
				equal(t, "label", child.GetLabels()[v1alpha1.LabelWorkspaceID], "shop")
			}
			w.metricIs(`routings{class="basic",phase="Ready"}`, 1)
			w.metricIs("time_to_ready_seconds_count", 1)
			w.loggedNoError()
			equal(t, "warnings", w.warnings("shop"), nil)
			w.staysQuiet()

			check(t, w.Delete(t.Context(), r))
			w.awaitChildren(kind, "shop", 0)
			w.awaitChildren(kinds.Service, "shop", 0)
		})
	}
}

func TestAwkwardNames(t *testing.T) {
	t.Parallel()
	for kind, where := range map[*kinds.Kind]func() (site, error){kinds.Ingress: kubernetes, kinds.Route: openShift} {
		t.Run(kind.Kind, func(t *testing.T) {
			w := begin(t, where)
			long := strings.Repeat("x", 62)
			names := []string{"8080/tcp", "8080-tcp", "Web", "web", "a--b", "тест", long + "1", long + "2"}
			var list []string
			for _, name := range names {
				list = append(list, fmt.Sprintf(`{name: %q, targetPort: 8080, attributes: {discoverable: "true"}}`, name))
			}
			dotted := strings.Repeat("a.b", 80)
			hosts := sets.New[string]()
			for _, r := range []*routing{
				w.serve("odd", kind, len(names), "workspaceId: '"+strings.Repeat("7", 63)+"'", endpoints(list...)),
				w.serve("a-b", kind, 1, endpoints(`{name: c, targetPort: 1}`)),
				w.serve("a", kind, 1, endpoints(`{name: b-c, targetPort: 1}`)),
				w.serve(dotted, kind, 1, endpoints(web)),
			} {
				for name, address := range urls(r) {
					hosts.Insert(address)
					w.child(kind, r.Name, name)
				}
			}
			equal(t, "distinct hosts", hosts.Len(), len(names)+3)
			w.awaitChildren(kinds.Service, "odd", len(names)+1)
		})
	}
}

func TestHostsDoNotMove(t *testing.T) {
	w := begin(t, kubernetes, noRouter)
	w.apply("shop", endpoints(web, api))
	before := urls(w.await("shop", ready))
	same := func() {
		after := urls(w.await("shop", ready))
		delete(after, "aaa")
		equal(t, "URLs", after, before)
	}
	w.apply("shop", endpoints(`{name: aaa, targetPort: 1}`, api, web))
	same()
	check(t, w.Delete(t.Context(), w.routing("shop")))
	w.apply("shop", endpoints(web, api))
	same()
	if slices.Contains(w.warnings("shop"), v1alpha1.ReasonNameTaken) {
		t.Error("waiting for the garbage collector counted as Failed")
	}
}

func TestOneNameInTwoComponents(t *testing.T) {
	w := begin(t, kubernetes, noRouter)
	w.apply("shop", endpoints(web, api))
	before := urls(w.await("shop", ready))
	w.apply("shop", "endpoints: {first: [{name: web, targetPort: 1}], tools: ["+web+", "+api+"]}")
	equal(t, "URLs", urls(w.await("shop", failed, `"web"`, `"first"`, `"tools"`)), before)
	equal(t, "ports", ports(w.service("shop")), []string{"TCP 8080>8080", "TCP 9090>9090"})
	w.staysQuiet()
	w.apply("shop", endpoints(web, api))
	equal(t, "URLs", urls(w.await("shop", ready)), before)
	w.awaitWarnings("shop", v1alpha1.ReasonInvalid)
}

func TestPortsAndProtocols(t *testing.T) {
	w := begin(t, kubernetes, noRouter)
	w.apply("shared", "endpoints: {a: ["+web+"], b: [{name: other, targetPort: 8080}]}")
	w.apply("dns", endpoints(`{name: t, targetPort: 53, protocol: tcp}`, `{name: u, targetPort: 53, protocol: udp}`))
	w.apply("none", endpoints(`{name: debug, targetPort: 5858, exposure: none}`))
	w.apply("empty")

	equal(t, "URLs", len(urls(w.await("shared", ready))), 2)
	equal(t, "ports", ports(w.service("shared")), []string{"TCP 8080>8080"})
	r := w.await("dns", ready)
	equal(t, "ports", ports(w.service("dns")), []string{"TCP 53>53", "UDP 53>53"})
	equal(t, "URLs", urls(r), nil)
	contains(t, exposed(r, "u").InternalURL+exposed(r, "u").Message, "udp://", "no url")
	w.await("none", ready)
	w.await("empty", ready)
	equal(t, "Services and Ingresses", []int{len(w.children(kinds.Service, "")), len(w.children(kinds.Ingress, ""))}, []int{2, 2})
	w.staysQuiet()
}

func TestPaths(t *testing.T) {
	w := begin(t, kubernetes, noRouter)
	paths := map[string]string{
		"?a=b": "/?a=b", "app": "/app", "/x/y/": "/x/y/", "/a%2Fb": "/a%2Fb", "/p#top": "/p#top", "/100% é": "/100%25%20%C3%A9",
		"//other.example/x": "//other.example/x", "http://other.example": "/http://other.example", `@other.example\x`: "/@other.example%5Cx",
	}
	var list []string
	for path := range paths {
		list = append(list, fmt.Sprintf("{name: %[1]q, path: %[1]q, targetPort: 80}", path))
	}
	w.apply("shop", endpoints(list...))
	got := urls(w.await("shop", ready))
	for path, want := range paths {
		rule := w.ingress("shop", path).Spec.Rules[0]
		equal(t, "URL", got[path], "http://"+rule.Host+want)
		equal(t, "host", must(url.Parse(got[path]))(t).Host, rule.Host)
		equal(t, "the route's path", rule.HTTP.Paths[0].Path+string(*rule.HTTP.Paths[0].PathType), "/Prefix")
	}
}

func TestClasses(t *testing.T) {
	w := begin(t, kubernetes, noRouter, settings{"allowed_classes": "basic, cluster, openshift-oauth"})
	w.apply("foreign", "routingClass: che", endpoints(web))
	w.apply("default", endpoints(secure))
	w.apply("inside", "routingClass: cluster", endpoints(web))
	w.apply("oauth", "routingClass: openshift-oauth", endpoints(web))
	w.apply("forbidden", "routingClass: fragile", endpoints(web))

	contains(t, exposed(w.await("default", ready), "web").Message, "no login")
	equal(t, "URL", w.await("inside", ready).Status.MainURL, "http://"+w.service("inside").Name+"."+w.namespace+".svc:8080")
	w.await("oauth", failed, "needs OpenShift")
	w.await("forbidden", failed, "allowed_classes")

	w.reconfigure(settings{"default_class": "cluster"})
	w.apply("later", endpoints(web))
	equal(t, "a new routing's class", w.await("later", ready).Status.RoutingClass, "cluster")
	w.settle()
	equal(t, "an older routing's class", w.routing("default").Status.RoutingClass, "basic")
	equal(t, "Ingresses", uids(w.children(kinds.Ingress, "")), uids(w.awaitChildren(kinds.Ingress, "default", 1)))
	equal(t, "a foreign class's status", w.routing("foreign").Status, v1alpha1.WorkspaceRoutingStatus{})
}

func TestClusterTLS(t *testing.T) {
	w := begin(t, openShift)
	w.apply("shop", "routingClass: cluster-tls", endpoints(secure, api))
	r, service := w.await("shop", ready), w.service("shop")
	address := service.Name + "." + w.namespace + ".svc"
	equal(t, "URLs", urls(r), map[string]string{"web": "https://" + address + ":8080", "api": "http://" + address + ":9090"})
	equal(t, "Secret", r.Status.PodAdditions.Volumes[0].Secret.SecretName, service.Annotations["service.beta.openshift.io/serving-cert-secret-name"])
	equal(t, "mount", r.Status.PodAdditions.VolumeMounts[0].Name, r.Status.PodAdditions.Volumes[0].Name)
	equal(t, "Routes", w.children(kinds.Route, ""), nil)
	w.staysQuiet()
}

func TestRoutingSuffix(t *testing.T) {
	w := begin(t, kubernetes, noRouter)
	w.apply("shop", "routingSuffix: EU.example.com", endpoints(web))
	w.await("shop", failed, "eu.example.com", "allowed_suffixes")
	equal(t, "Ingresses", w.children(kinds.Ingress, ""), nil)
	w.configure(settings{"allowed_suffixes": "us.example.com , eu.example.com"})
	contains(t, w.await("shop", ready).Status.MainURL, ".eu.example.com")
}

func TestDiscoverableNames(t *testing.T) {
	w := begin(t, kubernetes, noRouter)
	w.apply("first", endpoints(db))
	w.await("first", ready)
	held := w.child(kinds.Service, "first", "db")
	w.apply("plain", endpoints(`{name: db, targetPort: 5432, exposure: internal}`))
	w.await("plain", ready)
	w.apply("second", endpoints(db, web))
	equal(t, "URLs of the sound endpoints", len(urls(w.await("second", failed, "Service db", "first"))), 1)
	w.staysQuiet()
	equal(t, "the holder's Service", w.child(kinds.Service, "first", "db").GetResourceVersion(), held.GetResourceVersion())

	w.apply("first", endpoints(web))
	w.await("second", ready)
	w.child(kinds.Service, "second", "db")
	w.loggedNoError()

	// A name that is being handed over needs nobody's help.
	w.api.failing(http.StatusInternalServerError, "delete services")
	w.apply("second", endpoints(web))
	w.apply("first", endpoints(db))
	w.await("first", preparing, "waiting for an earlier Service db")
	w.api.inject(nil)
	w.await("first", ready)
}

func TestAForeignServiceIsLeftAlone(t *testing.T) {
	w := begin(t, kubernetes, noRouter)
	w.apply("shop", endpoints(web))
	w.await("shop", ready)
	ours := w.service("shop")
	w.controller.Kill()
	check(t, w.Delete(t.Context(), ours))
	// It even has our label.
	foreign := &corev1.Service{ObjectMeta: w.meta(ours.Name), Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 8080}}}}
	foreign.Labels = ours.Labels
	check(t, w.Create(t.Context(), foreign))
	w.start()

	for _, list := range [][]string{{web}, {web, api}} {
		w.apply("shop", endpoints(list...))
		equal(t, "URLs", urls(w.await("shop", failed, ours.Name)), nil)
		equal(t, "Ingresses", w.children(kinds.Ingress, ""), nil)
	}
	after := &corev1.Service{}
	check(t, w.Get(t.Context(), w.key(ours.Name), after))
	equal(t, "the foreign Service's version", after.ResourceVersion, foreign.ResourceVersion)
	check(t, w.Delete(t.Context(), foreign))
	w.await("shop", ready)
}

func TestOtherPeoplesFieldsAreKept(t *testing.T) {
	w := begin(t, openShift, settings{"allowed_endpoint_annotations": "a.io/x", "labels": "{shard: one}", "annotations": "{admin.io/x: 'true'}"})
	w.serve("shop", kinds.Route, 1, endpoints(`{name: web, targetPort: 8080, annotations: {a.io/x: "$(y) {{z}}"}}`))
	route := w.route("shop", "web")
	equal(t, "ours", []string{route.Annotations["a.io/x"], route.Annotations["admin.io/x"], route.Labels["shard"]}, []string{"$(y) {{z}}", "true", "one"})
	w.patch(route, `{metadata: {annotations: {b.io/y: kept}, labels: {theirs: kept}, finalizers: [b.io/f]}, spec: {tls: {certificate: cert, key: key}}}`)

	w.reconfigure(settings{"labels": "", "annotations": ""})
	w.apply("shop", endpoints(`{name: web, targetPort: 3000}`))
	w.await("shop", ready)
	route = w.route("shop", "web")
	equal(t, "ours", []string{route.Annotations["a.io/x"], route.Annotations["admin.io/x"], route.Labels["shard"], route.Spec.Port.TargetPort.StrVal}, []string{"", "", "", "tcp-3000"})
	equal(t, "theirs", []string{route.Annotations["b.io/y"], route.Labels["theirs"], route.Finalizers[0], route.Spec.TLS.Certificate}, []string{"kept", "kept", "b.io/f", "cert"})
	w.staysQuiet()
}

func TestDriftIsRepaired(t *testing.T) {
	w := begin(t, kubernetes, noRouter)
	w.apply("shop", endpoints(web))
	w.await("shop", ready)
	service, ingress := w.service("shop"), w.ingress("shop", "web")
	for _, patch := range []string{
		`spec: {ports: [{name: tcp-8080, port: 1}]}`, `spec: {selector: {app: other}}`, `spec: {type: NodePort}`,
		`metadata: {labels: {workspacerouting.io/workspace-id: null}}`, `metadata: {labels: {workspacerouting.io/workspace-id: other}}`,
	} {
		w.patch(service.DeepCopy(), patch)
		eventually(t, "this is undone: "+patch, func() bool {
			now := w.service("shop")
			return now.UID == service.UID && now.Spec.String() == service.Spec.String() && now.Labels[v1alpha1.LabelWorkspaceID] == "shop"
		})
	}
	repaired := func() bool { return w.ingress("shop", "web").Spec.String() == ingress.Spec.String() }
	w.patch(ingress.DeepCopy(), `{metadata: {annotations: {workspacerouting.io/endpoint-name: x}}, spec: {rules: [{host: other.example}]}}`)
	eventually(t, "the host is back", repaired)
	equal(t, "UID", w.ingress("shop", "web").UID, ingress.UID)
	check(t, w.Delete(t.Context(), ingress))
	eventually(t, "the Ingress is back", repaired)
	check(t, w.Delete(t.Context(), service))
	w.service("shop")
	w.metricIs(`drift_repairs_total{kind="Ingress"}`, 2)
	w.loggedNoError()
}

func TestQuota(t *testing.T) {
	w := begin(t, kubernetes, noRouter)
	w.kubectl("", "create", "quota", "none", "--hard=count/ingresses.networking.k8s.io=0")
	eventually(t, "the quota is in force", func() bool { return strings.Contains(w.kubectl("", "get", "quota"), "0/0") })
	w.apply("shop", endpoints(web))
	w.await("shop", preparing, "exceeded quota")
	w.kubectl("", "delete", "quota", "none")
	w.await("shop", ready)
}

func TestNoRouter(t *testing.T) {
	w := begin(t, kubernetes, settings{"grace_period": "1h"})
	w.apply("shop", endpoints(web))
	if message := w.await("shop", preparing, "waiting for the router").Status.Message; strings.Contains(message, "check that") {
		t.Fatalf("advice before the grace period is over: %s", message)
	}
	w.reconfigure(settings{"grace_period": "3s"})
	w.apply("timed", endpoints(web))
	w.await("timed", preparing, "check that an ingress controller is running")
}

func TestRouteAdmissionStatus(t *testing.T) {
	w := begin(t, openShift)
	w.apply("shop", endpoints(web))
	route := w.route("shop", "web")
	host := route.Spec.Host
	w.patchStatus(route, "{ingress: ["+report("old.example", "a", "True")+"]}")
	w.await("shop", preparing)
	throughout(t, 3*time.Second, "a status for another host counts for nothing", func() bool { return w.routing("shop").Status.Phase == preparing })

	for range 2 {
		w.patchStatus(route, "{ingress: ["+report(host, "a", "False")+"]}")
		equal(t, "URLs", urls(w.await("shop", failed, "HostAlreadyClaimed")), nil)
		w.patchStatus(route, "{ingress: ["+report(host, "a", "False")+", "+report(host, "b", "True")+"]}")
		equal(t, "URL", w.await("shop", ready).Status.MainURL, "https://"+host)
	}
	w.awaitWarnings("shop", v1alpha1.ReasonRejected, v1alpha1.ReasonRejected)
}
