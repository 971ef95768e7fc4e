package test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	routev1 "github.com/openshift/api/route/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
)

// leadsToApp reports whether a version of a Service, Route or NetworkPolicy lets traffic reach port 8080 without a sidecar.
func leadsToApp(object runtime.Object) bool {
	switch object := object.(type) {
	case *corev1.Service:
		return strings.Contains(fmt.Sprint(ports(object)), ">8080")
	case *routev1.Route:
		return !strings.HasPrefix(object.Spec.Port.TargetPort.StrVal, "login-")
	case *networkingv1.NetworkPolicy:
		return len(object.Spec.Ingress) != 1 || len(object.Spec.Ingress[0].Ports) != 1 || object.Spec.Ingress[0].Ports[0].Port.IntValue() == 8080
	}
	return true
}

// watchForOpenings checks every version of the namespace's Services, Routes and NetworkPolicies. None may be deleted, since a
// host is free for anyone while its Route is gone. The function that it returns waits until each kind has changed.
func (w *world) watchForOpenings() (finish func()) {
	var watches []watch.Interface
	for _, kind := range []*kinds.Kind{kinds.Service, kinds.Route, kinds.NetworkPolicy} {
		// The tests' etcd cannot serve a watch that starts at the most recent version.
		fromCache := &client.ListOptions{Namespace: w.namespace, Raw: &metav1.ListOptions{ResourceVersion: "0"}}
		watcher := must(w.Watch(w.t.Context(), kind.NewList(), fromCache))(w.t)
		w.t.Cleanup(watcher.Stop)
		watches = append(watches, watcher)
	}
	return func() {
		for _, watcher := range watches {
			changed := false
			eventually(w.t, "each kind has changed, and every event has been read", func() bool {
				for {
					select {
					case event := <-watcher.ResultChan():
						if event.Type == watch.Deleted || leadsToApp(event.Object) {
							w.t.Fatalf("%s: %+v", event.Type, event.Object)
						}
						changed = changed || event.Type == watch.Modified
					default:
						return changed
					}
				}
			})
		}
	}
}

func TestARoutingMovesFromOpenShiftOAuthToOIDC(t *testing.T) {
	o := addOpenShiftLogins(begin(t, openShift, settings{"default_class": "openshift-oauth", "settle_time": "0s"}))
	const people = "access: {owner: mover, users: [helper], groups: [movers]}"
	before := map[string]*routing{
		"named":   o.serve("named", kinds.Route, 1, "routingClass: openshift-oauth", people, endpoints(secure)),
		"default": o.serve("default", kinds.Route, 1, people, endpoints(secure)),
	}
	owner, address := o.browser(), before["named"].Status.MainURL
	o.addPod(o.service("named"), "127.0.0.1", o.appPort, true)
	o.logIn(owner, o.loginURL, "mover")
	eventually(t, "the home page has the link", func() bool { return strings.Contains(navigate(owner, o.loginURL).body, `href="`+address+`"`) })
	page := navigate(owner, o.managePage("named")).body
	contains(t, page, "its owner can change the class to oidc")
	equal(t, "whether the page says that it is open", strings.Contains(page, "open to everyone"), false)
	equal(t, "a stranger's page", o.logIn(o.browser(), o.managePage("named"), "eve").code, http.StatusNotFound)
	grantURL := o.loginURL + access.StartPath + "?" + access.Request{Origin: strings.TrimSuffix(address, "/"), Challenge: access.Digest("")}.Query("")
	isRefused(t, "a grant for oauth-proxy's host", navigate(owner, grantURL), http.StatusBadRequest, "There is no such workspace")

	finish := o.watchForOpenings()
	for name, was := range before {
		o.patch(was.DeepCopy(), "spec: {routingClass: oidc}")
		now := o.until(name, "is Ready in class oidc", func(r *routing) bool { return r.Status.RoutingClass == "oidc" && r.Status.Phase == ready })
		equal(t, "the URLs", urls(now), urls(was))
		equal(t, "the people", now.Spec.Access, was.Spec.Access)
		equal(t, "the sidecars", []string{now.Status.PodAdditions.Containers[0].Name, fmt.Sprint(len(now.Status.PodAdditions.Containers))}, []string{access.Container, "1"})
		equal(t, "the Route's TLS", o.route(name, "web").Spec.TLS.Termination, routev1.TLSTerminationEdge)
		o.awaitChildren(kinds.RoleBinding, name, 0)
		output, _ := o.Kubectl(t.Context(), "", "-n", o.namespace, "patch", "wr", name, "--type=merge", "-p", `{"spec": {"routingClass": "openshift-oauth"}}`)
		contains(t, output, "is immutable")
	}
	o.settle()
	finish()
	eventually(t, "the owner can share it", func() bool { return strings.Contains(navigate(owner, o.managePage("named")).body, "Share with people") })
	o.loggedNoError()

	// A move to a class that is not allowed leaves the old Route, whose oauth-proxy must not go on admitting a list that never changes.
	refused := o.serve("refused", kinds.Route, 1, people, endpoints(secure))
	o.reconfigure(settings{"allowed_classes": "openshift-oauth"})
	o.patch(refused, "spec: {routingClass: oidc}")
	o.await("refused", failed, "oidc")
	o.awaitChildren(kinds.RoleBinding, "refused", 0)

	o.kubectl(`{apiVersion: route.openshift.io/v1, kind: Route, metadata: {name: `+loginAccount+`}, spec: {host: taken.example.com, to: {kind: Service, name: login}}}`, "apply", "-f", "-")
	o.patchStatus(&routev1.Route{ObjectMeta: o.meta(loginAccount)}, "{ingress: ["+report("taken.example.com", "default", "False")+"]}")
	output, _ := o.command("", "doctor", "--kubeconfig", o.Kubeconfig, "-n", o.namespace)
	contains(t, output, "router default rejected the Route", "whoever serves the login host can open every workspace")
}

func TestADevWorkspaceMovesFromOpenShiftOAuthToOIDC(t *testing.T) {
	const oauthClass = "workspace-routing-openshift-oauth"
	w := begin(t, openShift, throughOpenShift, settings{"oidc.login_url": "https://login.example.com", "settle_time": "0s"})
	namespace := &corev1.Namespace{}
	namespace.Name = w.namespace
	w.patch(namespace, "metadata: {annotations: {che.eclipse.org/username: Ana Ng}}")
	move := func(name string) (o *operated, before, after *routing) {
		o = w.newOperated(name, oauthClass)
		o.annotate(oauthClass, "owner", "null")
		o.annotate(defaultClass, "groups", "strangers")
		o.createSource()
		o.accept(o.route(o.routingName, "web"))
		before = o.awaitReady()
		o.changeClass(oidcClass)
		return o, before, o.until(o.routingName, "runs in class oidc", func(r *routing) bool { return r.Status.RoutingClass == "oidc" && !r.Spec.Stopped })
	}
	o, before, _ := move("shop")
	after := o.awaitReady()
	equal(t, "the routing and its URL", []string{string(after.UID), after.Status.MainURL}, []string{string(before.UID), before.Status.MainURL})
	equal(t, "the people", after.Spec.Access, v1alpha1.Access{Owner: "Ana Ng", People: v1alpha1.People{Users: []string{"cy@example.com"}}})
	o.stopWorkspace()
	equal(t, "the people while it is stopped", o.await(o.routingName, stopped).Spec.Access, after.Spec.Access)
	o.annotate(oauthClass, "users", "null")
	o.awaitMembers()

	// At another provider, the same names may be other people's.
	w.reconfigure(settings{"oidc.provider": "oidc"})
	_, _, after = move("blog")
	equal(t, "the members at another provider", after.Spec.Access.Users, nil)
}
