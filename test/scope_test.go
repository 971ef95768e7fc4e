package test

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/localcluster"
	"github.com/workspace-routing/workspace-routing/internal/model/inject"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
)

// beginLoginsFromChart returns a world whose controller is installed with Helm, on a cluster of its own.
func beginLoginsFromChart(t *testing.T, set ...string) *logins {
	startFirst(t)
	t.Parallel()
	w := prepare(t, ownCluster(t, true, localcluster.Options{Controllers: true}), loginSettings("ingress"))
	w.bindTenantRole(w.namespace)
	w.startFromChart(set...)
	return addLogins(w, "..")
}

// in returns the same login service, for workspaces in another namespace.
func (l *logins) in(w *world) *logins {
	other := &logins{world: w, provider: l.provider, loginURL: l.loginURL, appPort: l.appPort, mounts: map[string]string{}}
	other.startSidecar = other.serveSidecar
	return other
}

func (w *world) expectSecretRepaired(name string) {
	w.t.Helper()
	secret := w.policySecret(name)
	w.patch(secret, "data: {extra: dGV4dA==}")
	eventually(w.t, "the Secret is repaired", func() bool { return w.policySecret(name).Data["extra"] == nil })
}

func TestANamespaceIsSwitchedOnAndOffByItsBinding(t *testing.T) {
	l := beginLoginsFromChart(t, "rbac.scope=namespaces")
	team := l.in(l.neighbour())
	const people = "{owner: ana@example.com, users: [bo@example.com]}"

	team.apply("early", "routingClass: basic", endpoints(web))
	advice := team.await("early", failed, "no rights in namespace "+team.namespace).Status.Message
	equal(t, "Services in a namespace with no binding", team.children(kinds.Service, ""), nil)
	team.awaitWarnings("early", v1alpha1.ReasonPermissionMissing)
	equal(t, "forbidden requests", forbidden(l.settle()), nil)
	team.followAdvice(advice)
	team.awaitDegraded("early", "")

	shop, lab := team.workspace("shop", people), l.workspace("lab", people)
	team.expectSecretRepaired("shop")
	browser, terminal := l.signedIn(person("ana")), l.consoleOf(person("ana"))
	appSaw(t, l.awaitEntry(browser, shop["ide"]))
	session, before := l.holdSession(browser, shop["ide"]), team.routing("shop")
	children := uids(team.children(kinds.Ingress, ""))

	// A right to read Secrets that comes from elsewhere must not hide the loss.
	team.kubectl("", "create", "role", "reader", "--verb=get,list,watch", "--resource=secrets")
	team.kubectl("", "create", "rolebinding", "reader", "--role=reader", "--serviceaccount="+l.namespace+":"+localcluster.Name)
	team.kubectl("", "delete", "rolebinding", "workspace-routing-tenant")
	// This removal meets a refusal before the controller has reported the loss, which must not cost the routing its URLs.
	team.patch(team.routing("shop"), "spec: {access: {users: []}}")
	after := team.awaitMissingPermission("shop")
	equal(t, "the advice", degraded(after).Message, advice)
	equal(t, "the URLs", urls(after), urls(before))
	equal(t, "the pod's additions", after.Status.PodAdditions, before.Status.PodAdditions)
	team.awaitPolicyApplied("shop", v1alpha1.ReasonWriteFailed)
	team.awaitMissingPermission("early")
	l.metricIs(`degraded_routings{reason="PermissionMissing"}`, 2)
	l.loggedNoError()

	expectClosed := func() {
		t.Helper()
		eventually(t, "a new login is refused", func() bool {
			got := navigate(l.signedIn(person("ana")), shop["ide"])
			return got.code == http.StatusServiceUnavailable && strings.Contains(got.body, "takes no new logins")
		})
		terminal.begin("token", shop["ide"]).fails("takes no new logins", "create rolebinding")
		terminal.begin("share", team.namespace+"/shop", "ide", "--user", "cy@example.com").fails("nothing can be shared")
		contains(t, navigate(l.signedIn(person("stranger")), shop["ide"]).body, "You have no access")
		l.expectKept(map[string]heldAccess{"an earlier session": session})
		appSaw(t, l.awaitEntry(l.signedIn(person("ana")), lab["ide"]))
	}
	expectClosed()
	doctor := func(args ...string) string {
		output, code := l.command("", append([]string{"doctor", "--kubeconfig", l.Kubeconfig}, args...)...)
		equal(t, "the exit code of doctor", code, 1)
		return strings.Join(strings.Fields(output), " ")
	}
	cause, remedy, _ := strings.Cut(advice, "; ")
	contains(t, doctor("-n", team.namespace, "shop"), "BROKEN controller "+cause+" to do "+remedy)
	contains(t, doctor("-n", l.namespace), "ok rights the controller serves only the namespaces that are bound", "BROKEN rights "+cause, "and 1 more to do "+remedy)
	team.createShare("late", "shop", "endpoint: ide, users: [cy@example.com]")
	team.awaitShare("late", v1alpha1.ShareFailed, "create rolebinding")
	output := l.admin("block bo@example.com", 1, "Failed (1)", team.namespace+"/shop  the controller has no rights in namespace", "1 of 2 missing")
	contains(t, output, l.namespace+"/lab")

	l.staysQuiet()
	l.api.drain()
	l.apply("later", "routingClass: basic", endpoints(web))
	l.awaitDegraded("later", "")
	l.awaitDegraded("lab", "")
	equal(t, "forbidden requests after a restart", forbidden(l.settle()), nil)
	l.loggedNoError()
	expectClosed()

	team.bindTenantRole(l.namespace)
	team.awaitDegraded("shop", "")
	team.awaitShare("late", v1alpha1.ShareReady, "")
	eventually(t, "the block has no unconfirmed workspace", func() bool { return l.blocks()[0].Status.Unconfirmed == 0 })
	appSaw(t, l.awaitEntry(l.signedIn(person("ana")), shop["ide"]))
	equal(t, "the Ingresses", uids(team.children(kinds.Ingress, "")), children)
	l.expectKept(map[string]heldAccess{"a session from before the loss": session})
}

func TestAnInstallMovesToRightsByNamespaceAndBack(t *testing.T) {
	l := beginLoginsFromChart(t)
	team, forgotten := l.in(l.neighbour()), l.neighbour()
	agent := access.AccountPrefix + l.namespace + ":agent"
	check(t, l.Create(t.Context(), &corev1.ServiceAccount{ObjectMeta: l.meta("agent")}))
	shop := team.workspace("shop", `{owner: ana@example.com, users: ["`+agent+`"]}`)
	forgotten.apply("old", "routingClass: basic", endpoints(web))
	forgotten.awaitDegraded("old", "")
	browser, subject := l.signedIn(person("ana")), l.projectedToken("agent", l.loginURL)
	appSaw(t, l.awaitEntry(browser, shop["ide"]))
	team.awaitPolicyApplied("shop", v1alpha1.ReasonConfirmed)
	// A restart makes the controller call the sidecar, so that the write of the first use is not still to come.
	l.restart()
	team.until("shop", "has its first use", func(r *routing) bool { return r.Status.LastUsedAt != nil })
	l.settle()
	version := team.routing("shop").ResourceVersion

	ctx, stop := context.WithCancel(t.Context())
	var clients sync.WaitGroup
	var rounds atomic.Int32
	defer clients.Wait()
	defer stop()
	clients.Go(func() {
		for c := l.httpClient(); ctx.Err() == nil && !t.Failed(); time.Sleep(200 * time.Millisecond) {
			for what, got := range map[string]response{"the app": fetch(browser, shop["ide"]), "a token": l.exchangeToken(c, subject, shop["ide"])} {
				if got.code != http.StatusOK {
					t.Errorf("the request for %s got %d %.300s", what, got.code, got.body)
				}
			}
			rounds.Add(1)
		}
	})
	expectScope := func(scope string) {
		t.Helper()
		eventually(t, "the controller has noticed scope "+scope, func() bool {
			log := l.controller.Log()
			return strings.HasPrefix(log[strings.LastIndex(log, " scope=")+1:], "scope="+scope)
		})
		team.expectSecretRepaired("shop")
		after := rounds.Load()
		eventually(t, "more requests have been made", func() bool { return t.Failed() || rounds.Load() > after+3 })
	}

	// To the controller, this looks like an API server that has restarted and has yet to load the roles.
	rights := &rbacv1.ClusterRoleBinding{}
	check(t, l.Get(t.Context(), client.ObjectKey{Name: localcluster.Name}, rights))
	check(t, l.Delete(t.Context(), rights))
	eventually(t, "the rights are gone", func() bool {
		out, _ := l.Kubectl(t.Context(), "", "auth", "can-i", "create", "services", "-A", "--as", access.AccountPrefix+l.namespace+":"+localcluster.Name)
		return strings.HasPrefix(out, "no")
	})
	l.api.drain()
	team.patch(team.policySecret("shop"), "data: {extra: dGV4dA==}")
	eventually(t, "the controller has checked the cluster", func() bool { return l.api.seen("create selfsubjectaccessreviews") >= 10 })
	rights.ResourceVersion, rights.UID, rights.ManagedFields = "", "", nil
	check(t, l.Create(t.Context(), rights))
	expectScope(clusterScope)
	equal(t, "changes of scope after a passing refusal", strings.Count(l.controller.Log(), "scope="+namespaceScope), 0)

	l.helmUpgrade("rbac.scope=namespaces", "rbac.namespaces={"+team.namespace+"}")
	forgotten.apply("new", "routingClass: basic", endpoints(web))
	forgotten.await("new", failed, "create rolebinding")
	forgotten.awaitMissingPermission("old")
	expectScope(namespaceScope)
	watchesSecrets := func(c call) bool { return c.String() == "watch secrets" && strings.Contains(c.path, team.namespace) }
	equal(t, "the Secrets are watched in the namespace", slices.ContainsFunc(l.api.drain(), watchesSecrets), true)

	l.helmUpgrade()
	forgotten.awaitDegraded("new", "")
	forgotten.awaitDegraded("old", "")
	expectScope(clusterScope)
	equal(t, "the routing's resourceVersion", team.routing("shop").ResourceVersion, version)
}

// The cluster has every optional API, so the controller would use each right if it had it.
func TestTheControllerRunsWithoutTheRightsThatASiteDoesNotUse(t *testing.T) {
	startFirst(t)
	t.Parallel()
	where := ownCluster(t, false, localcluster.Options{OpenShift: true, GatewayAPI: true, CRDs: []string{*devWorkspaceCRD, "testdata/devworkspaces.yaml"}})
	w := prepare(t, where, noRouter, settings{"platform": "ingress", "allowed_classes": "basic", "tls": "router", "gateway.parent": localcluster.Gateway})
	for _, scope := range []string{clusterScope, namespaceScope} {
		team := w.neighbour()
		values := []string{"rbac.scope=" + scope, "rbac.namespaces={" + team.namespace + "}", "rbac.devWorkspaces=false", "sleep.enabled=true"}
		w.configure(settings{"platform": "ingress", "allowed_classes": "basic"})
		w.startFromChart(values...)
		team.apply("shop", endpoints(web))
		served := team.awaitDegraded("shop", "")
		team.apply("refused", "routingClass: oidc", owner, endpoints(secure))
		team.await("refused", failed, "class oidc is not allowed")
		equal(t, "forbidden requests", forbidden(w.settle()), nil)
		contains(t, w.controller.Log(), "scope="+scope, "httproutes", "secrets", "roles", "rbac.devWorkspaces")
		w.loggedNoError()
		output, _ := w.command("", "doctor", "--kubeconfig", w.Kubeconfig, "-n", w.namespace)
		contains(t, output, "may not serve its workspaces", "rbac.devWorkspaces")

		// These edits bypass the chart, which would have granted the rights.
		w.reconfigure(settings{"allowed_classes": "basic, oidc", "oidc.image": "example.com/image", "oidc.login_url": "https://login.example.com"})
		team.await("refused", failed, "no rights to", "class oidc needs", "cluster.routing.allowed_classes")
		// Its workloads are driven all the same, and a change that fails is tried again.
		team.createWorkload(statefulSet, "refused", "refused", 1)
		w.api.failing(http.StatusInternalServerError, "patch statefulsets/scale")
		team.patch(team.routing("refused"), "spec: {stopped: true}")
		eventually(t, "the stop has been repeated", func() bool { return w.api.seen("patch statefulsets/scale") >= 4 })
		w.api.inject(nil)
		team.awaitReplicas(statefulSet, "refused", 0)
		team.patch(team.routing("refused"), "spec: {stopped: false}")
		team.awaitReplicas(statefulSet, "refused", 1)
		check(t, w.Delete(t.Context(), team.workload(statefulSet, "refused")))

		w.reconfigure(settings{"platform": "gateway"})
		team.apply("new", endpoints(web))
		team.await("new", failed, "no rights to httproutes", "cluster.routing.platform")
		stalled := team.awaitDegraded("shop", v1alpha1.ReasonMoveStalled)
		contains(t, degraded(stalled).Message, `cannot create resource "httproutes"`)
		equal(t, "the URLs", urls(stalled), urls(served))

		w.configure(settings{"platform": "ingress"})
		w.helmUpgrade(values...)
		// Helm would restart the controller now. Without that, it looks again once a minute or when a routing asks.
		team.patch(team.routing("refused"), "metadata: {labels: {asked: again}}")
		team.awaitDegraded("refused", "")
		team.expectSecretRepaired("refused")
		w.controller.Kill()
		check(t, w.DeleteAllOf(t.Context(), &routing{}, client.InNamespace(team.namespace)))
	}

	// The rights go while routings that used them are running.
	team := w.neighbour()
	w.configure(settings{"url_file": "true", "grace_period": "1s"})
	w.startFromChart()
	team.apply("open", endpoints(web))
	team.apply("private", "routingClass: oidc", "podSelector: {app: private}", owner, endpoints(secure))
	open, private := team.awaitDegraded("open", ""), team.awaitDegraded("private", "")
	w.controller.Kill()
	w.configure(settings{"allowed_classes": "basic", "url_file": "false"})
	w.startFromChart()
	equal(t, "the URLs in a class that is no longer allowed", urls(team.await("private", failed, "not allowed")), urls(private))
	team.patch(private, "spec: {stopped: true}")
	team.awaitChildren(kinds.Ingress, "private", 0)
	team.awaitChildren(kinds.Service, "private", 0)
	equal(t, "forbidden requests after the rights have gone", forbidden(w.settle()), nil)
	equal(t, "the status of a routing with the file of URLs", team.routing("open").Status, open.Status)
	w.loggedNoError()
}

func TestOnOpenShiftOneBindingIsEnough(t *testing.T) {
	startFirst(t)
	t.Parallel()
	w := prepare(t, ownCluster(t, false, localcluster.Options{OpenShift: true, CRDs: []string{*devWorkspaceCRD, "testdata/devworkspaces.yaml"}}))
	w.startFromChart("rbac.scope=namespaces", "injector.enabled=true")
	team := w.neighbour()
	account := &corev1.ServiceAccount{ObjectMeta: team.meta("shared")}
	account.Labels = map[string]string{inject.Label: "true"}
	check(t, w.Create(t.Context(), account))
	spec := []string{"routingClass: openshift-oauth", "serviceAccountName: shared", owner, endpoints(secure)}
	team.apply("shop", spec...)
	advice := team.await("shop", failed).Status.Message
	team.createDevWorkspace("editor", "workspace-routing", nil, web)
	eventually(t, "the operator is told the command", func() bool { return team.devWorkspace("editor").Message == advice })
	equal(t, "forbidden requests", forbidden(w.settle()), nil)

	team.followAdvice(advice)
	url := team.serve("shop", kinds.Route, 1, spec...).Status.MainURL
	team.accept(team.awaitChildren(kinds.Route, "editor", 1)...)
	eventually(t, "the DevWorkspace is served, and the account has the redirect URI", func() bool {
		check(t, w.Get(t.Context(), client.ObjectKeyFromObject(account), account))
		return team.devWorkspace("editor").Phase == ready && account.Annotations[account.Annotations[inject.Annotation]] == url
	})
	w.loggedNoError()
}
