package test

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/internal/localcluster"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
)

func TestAnInvalidConfigEndsTheStart(t *testing.T) {
	t.Parallel()
	w := prepare(t, kubernetes, settings{"suffix": "", "default_class": "openshift-oauth", "platform": "gateway", "ingress.clas": "x"})
	w.launch()
	equal(t, "exit code", w.exit(), 1)
	contains(t, w.controller.Log(), "cluster.routing.suffix: missing", "openshift-oauth needs OpenShift", "serves no HTTPRoutes", "did you mean ingress.class")

	w.kubectl("", "delete", "configmap", localcluster.Name)
	w.launch()
	equal(t, "exit code", w.exit(), 1)
	contains(t, w.controller.Log(), "does not exist")
}

func TestRequestsOnKubernetes(t *testing.T) {
	w := begin(t, kubernetes, noRouter)
	w.apply("shop", endpoints(web))
	w.await("shop", ready)
	for _, c := range w.api.drain() {
		if strings.Contains(c.path, "openshift") || strings.Contains(c.path, "gateway") {
			t.Errorf("a request for an API that is not there: %s", c.path)
		}
		narrowed := strings.Contains(c.query, "labelSelector=workspacerouting.io%2Fworkspace-id") || strings.Contains(c.query, "labelSelector=workspacerouting.io%2Fsleeps-with") ||
			strings.Contains(c.query, "metadata.name%3Dworkspace-routing")
		ourKind := strings.HasPrefix(c.resource, "workspace")
		// The classes are read to find the router, and not kept.
		if (c.verb == "list" || c.verb == "watch") && !ourKind && c.String() != "list ingressclasses" && !narrowed {
			t.Errorf("%s would cache other people's objects: %s", c, c.query)
		}
	}
	w.controller.Stop()
	equal(t, "exit code", w.exit(), 0)
	w.loggedNoError()
}

func TestAFailedDiscoveryIsNotKubernetes(t *testing.T) {
	t.Parallel()
	w := prepare(t, openShift)
	w.apply("shop", endpoints(web))
	w.api.failing(http.StatusServiceUnavailable, "get ")
	w.launch()
	eventually(t, "it has tried twice", func() bool { return w.api.seen("get ") >= 2 })
	equal(t, "ready", w.isReady(), false)
	w.api.inject(nil)
	w.route("shop", "web")
	equal(t, "Ingresses", w.children(kinds.Ingress, ""), nil)
}

func TestTheAppsDomainIsFollowed(t *testing.T) {
	w := begin(t, openShift)
	for _, c := range w.api.drain() {
		if strings.Contains(c.path, "config.openshift.io") {
			t.Errorf("read %s although the ConfigMap has a suffix", c.path)
		}
	}
	cluster := &configv1.Ingress{ObjectMeta: metav1.ObjectMeta{Name: "cluster"}, Spec: configv1.IngressSpec{Domain: "apps.example.com"}}
	check(t, w.Create(t.Context(), cluster))
	defer func() { check(t, w.Delete(t.Context(), cluster)) }()
	w.configure(settings{"suffix": "", "settle_time": "0s"})
	w.restart()
	contains(t, w.serve("shop", kinds.Route, 1, endpoints(web)).Status.MainURL, ".apps.example.com")
	w.patch(cluster, "spec: {appsDomain: new.example.com}")
	w.accept(w.awaitChildren(kinds.Route, "shop", 2)...)
	w.until("shop", "has moved", func(r *routing) bool { return strings.HasSuffix(r.Status.MainURL, ".new.example.com") })
}

func (w *world) waitsThenRecovers(cause string, remedy func()) {
	w.t.Helper()
	w.apply("shop", endpoints(web))
	w.launch()
	eventually(w.t, "the cause is logged", func() bool { return strings.Contains(w.controller.Log(), cause) })
	throughout(w.t, 5*time.Second, "it is live and not ready", func() bool {
		return fetch(http.DefaultClient, "http://"+w.probes+"/healthz").code == http.StatusOK && !w.isReady()
	})
	contains(w.t, fetch(http.DefaultClient, "http://"+w.probes+"/readyz").body, cause)
	equal(w.t, "lines that name the cause", strings.Count(w.controller.Log(), cause), 1)
	remedy()
	w.await("shop", ready)
	eventually(w.t, "it is ready", w.isReady)
}

func TestStartWaitsForTheAPIServer(t *testing.T) {
	t.Parallel()
	w := prepare(t, kubernetes, noRouter)
	w.api.down()
	w.waitsThenRecovers("connection refused", w.api.up)
}

// An API server answers 429 while it fills its cache of a kind, which a healthy first start can meet.
func TestABusyAPIServerIsNoError(t *testing.T) {
	t.Parallel()
	w := prepare(t, kubernetes, noRouter)
	w.api.failing(http.StatusTooManyRequests, "watch workspaceroutings")
	w.waitsThenRecovers("injected fault", func() { w.api.inject(nil) })
	w.loggedNoError()
}

func TestStartWaitsForAPermission(t *testing.T) {
	t.Parallel()
	for verb, cause := range map[string]string{"watch": "cannot watch resource", "create": "create ingresses"} {
		t.Run(verb, func(t *testing.T) {
			t.Parallel()
			w := prepare(t, kubernetes, noRouter)
			check(t, w.Create(t.Context(), &corev1.ServiceAccount{ObjectMeta: w.meta("lacking")}))
			w.connect(w.namespace, "lacking")

			// The shipped role, less one verb on Ingresses.
			var shipped rbacv1.ClusterRole
			check(t, w.Get(t.Context(), client.ObjectKey{Name: localcluster.Name}, &shipped))
			role := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: w.namespace}}
			for _, rule := range shipped.Rules {
				for _, resource := range rule.Resources {
					for _, have := range rule.Verbs {
						if resource != "ingresses" || have != verb {
							role.Rules = append(role.Rules, rbacv1.PolicyRule{APIGroups: rule.APIGroups, Resources: []string{resource}, Verbs: []string{have}})
						}
					}
				}
			}
			check(t, w.Create(t.Context(), role))
			account := "--serviceaccount=" + w.namespace + ":lacking"
			w.kubectl("", "create", "rolebinding", "own", "--role", localcluster.Name, account)
			w.kubectl("", "create", "clusterrolebinding", w.namespace, "--clusterrole", w.namespace, account)
			w.waitsThenRecovers(cause, func() {
				role.Rules = shipped.Rules
				check(t, w.Update(t.Context(), role))
			})
		})
	}
}

func TestConfigIsReloaded(t *testing.T) {
	w := begin(t, kubernetes, noRouter)
	w.apply("shop", endpoints(web))
	w.await("shop", ready)
	w.configure(settings{"http_port": "8000"})
	w.until("shop", "has the port", func(r *routing) bool { return strings.HasSuffix(r.Status.MainURL, ":8000") })
	w.metricIs("config_valid", 1)

	w.configure(settings{"http_port": "9000", "suffix": "https://wrong/"})
	w.metricIs("config_valid", 0)
	w.awaitWarnings(localcluster.Name, "InvalidConfig")
	w.kubectl("", "delete", "configmap", localcluster.Name)
	w.awaitWarnings(localcluster.Name, "InvalidConfig", "InvalidConfig")
	w.apply("new", endpoints(web))
	contains(t, w.await("new", ready).Status.MainURL, localcluster.Suffix+":8000")

	w.configure(settings{"suffix": localcluster.Suffix})
	w.metricIs("config_valid", 1)
	w.until("shop", "has the port", func(r *routing) bool { return strings.HasSuffix(r.Status.MainURL, ":9000") })
}

func TestAStandbyTakesOver(t *testing.T) {
	startFirst(t)
	t.Parallel()
	w := prepare(t, kubernetes, noRouter)
	w.start("--leader-elect")
	w.apply("shop", endpoints(web))
	w.await("shop", ready)

	standby := *w
	standby.connect(localcluster.Name, localcluster.Name)
	standby.start("--leader-elect")
	w.apply("second", endpoints(web))
	w.await("second", ready)
	equal(t, "the standby's writes", standby.writes(), nil)

	w.api.down()
	equal(t, "exit code of a leader without its lease", w.exit(), 1)
	w.apply("third", endpoints(web))
	w.await("third", ready)
	writes := slices.DeleteFunc(standby.writes(), func(write string) bool { return write == "create events" })
	equal(t, "the new leader's writes", writes, []string{"create ingresses", "create services", "update workspaceroutings/status"})
}

func TestCRDsInstalledLater(t *testing.T) {
	// The test installs CRDs that the cluster has to lack at first.
	w := begin(t, ownCluster(t, false, localcluster.Options{}), noRouter)
	w.configure(settings{"platform": "gateway", "gateway.parent": localcluster.Gateway})
	w.metricIs("config_valid", 0)
	httpRoutes := must(localcluster.ModuleFile(t.Context(), "sigs.k8s.io/gateway-api", "config/crd/standard/gateway.networking.k8s.io_httproutes.yaml"))(t)
	w.kubectl("", "create", "-f", *devWorkspaceCRD, "-f", httpRoutes)
	w.metricIs("config_valid", 1)
	w.kubectl("", "wait", "--for=condition=Established", "crd", "--all")
	w.createDevWorkspace("shop", "workspace-routing", nil, web)
	w.child(kinds.HTTPRoute, "shop", "web")
}
