package test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/localcluster"
	"github.com/workspace-routing/workspace-routing/internal/model/dwr"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
)

// beginOperated makes a world whose default class is oidc, and whose routings are Ready without a router.
func beginOperated(t *testing.T) *world {
	t.Helper()
	return begin(t, openShift, loginOnPaper, noRouter, settings{"platform": "ingress", "grace_period": "1s", "shares.links": "true"})
}

var inForeground = client.PropagationPolicy(metav1.DeletePropagationForeground)

func TestADevWorkspacesRoutingHasItsNameAndPhase(t *testing.T) {
	o := beginOperated(t).operate("shop", oidcClass)
	shows := func(status, phase, message string) {
		t.Helper()
		o.patchStatus(o.workspace, status)
		r := o.until(o.routingName, "shows "+status, func(r *routing) bool {
			return r.Annotations[dwr.AnnotationPhase] == phase && r.Annotations[dwr.AnnotationMessage] == message
		})
		equal(t, "the name", r.Annotations[dwr.AnnotationName], "shop")
	}
	shows("{phase: Starting, message: Waiting for editor to start}", dwr.PhaseStarting, "Waiting for editor to start")
	shows("{phase: Running, message: 'https://shop.example.com'}", "", "")

	o.settle()
	passes := o.scrape().passes(kinds.DevWorkspaceRouting)
	o.patchStatus(o.workspace, "{message: Workspace is running}")
	eventually(t, "the adapter has seen it", func() bool { return o.scrape().passes(kinds.DevWorkspaceRouting) > passes })
	equal(t, "writes for a message that is not shown", o.writes(), nil)

	// The operator stops a workspace that has failed.
	shows("{phase: Failing, message: ImagePullBackOff}", dwr.PhaseFailed, "ImagePullBackOff")
	o.stopWorkspace()
	o.await(o.routingName, stopped)
	shows("{phase: Failed, message: still ImagePullBackOff}", dwr.PhaseFailed, "still ImagePullBackOff")
	o.staysQuiet()
	shows("{phase: Stopped, message: Stopped}", "", "")
	o.loggedNoError()
}

func TestADevWorkspaceStaysReadyIfItsPhaseCannotBeRecorded(t *testing.T) {
	o := beginOperated(t).operate("shop", oidcClass)
	o.settle()
	o.api.failing(http.StatusInternalServerError, "update workspaceroutings")
	o.patchStatus(o.workspace, "{phase: Starting}")
	eventually(t, "it has tried twice", func() bool { return o.api.seen("update workspaceroutings") >= 2 })
	equal(t, "the phase that the operator sees", o.devWorkspace(o.routingName).Phase, ready)
	o.api.inject(nil)
	o.until(o.routingName, "is starting", func(r *routing) bool { return r.Annotations[dwr.AnnotationPhase] == dwr.PhaseStarting })
}

func TestDoctorTakesADevWorkspacesName(t *testing.T) {
	o := beginOperated(t).operate("shop", oidcClass)
	o.stopWorkspace()
	o.await(o.routingName, stopped)
	examines := func(name, want string) {
		t.Helper()
		output, _ := o.command("", "doctor", "--kubeconfig", o.Kubeconfig, "-n", o.namespace, name)
		contains(t, output, "WorkspaceRouting "+o.namespace+"/"+want+"\n", "the workspace is stopped")
	}
	examines("shop", o.routingName)
	examines(o.routingName, o.routingName)
	o.apply("shop", "stopped: true", owner, endpoints(secure))
	o.await("shop", stopped)
	examines("shop", "shop")
}

func TestADevWorkspaceKeepsItsSharesWithCleanupOnStop(t *testing.T) {
	o := beginOperated(t).operate("shop", oidcClass)
	before := o.routing(o.routingName)
	o.share("review", shareWithBo)
	o.share("link", "endpoint: web, linkDigest: "+strings.Repeat("ab", 32))
	o.share("port", "port: 5173")
	isBack := func() {
		t.Helper()
		after := o.awaitReady()
		equal(t, "the routing and its URL", []string{string(after.UID), after.Status.MainURL}, []string{string(before.UID), before.Status.MainURL})
		equal(t, "the new source controls it", metav1.IsControlledBy(after, o.source), true)
		o.awaitShare("review", v1alpha1.ShareReady, "")
		o.awaitShare("link", v1alpha1.ShareReady, "")
		contains(t, o.everyoneNamed(o.routingName), "bo@example.com")
	}

	o.stopWorkspace()
	o.await(o.routingName, stopped)
	o.awaitChildren(kinds.Ingress, o.routingName, 0)
	o.awaitShareGone("port")
	o.annotate(oidcClass, "users", "di@example.com")
	o.awaitMembers("di@example.com")
	o.annotate(oidcClass, "owner", "null")
	o.until(o.routingName, "has no owner", func(r *routing) bool { return r.Spec.Access.Owner == "" })
	o.patch(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: o.namespace}}, "metadata: {annotations: {che.eclipse.org/username: ana@example.com}}")
	o.until(o.routingName, "has the namespace's user", func(r *routing) bool { return r.Spec.Access.Owner == "ana@example.com" })
	o.staysQuiet()
	o.startWorkspace()
	isBack()

	o.stopWorkspace(inForeground)
	o.until(o.routingName, "is stopped and has no source", func(r *routing) bool { return r.Spec.Stopped && metav1.GetControllerOf(r) == nil })
	eventually(t, "the source is gone", func() bool { return o.Get(t.Context(), o.key(o.routingName), &dwr.DevWorkspaceRouting{}) != nil })
	o.startWorkspace()
	isBack()
	o.loggedNoError()

	// The controller is down during a stop, and then during a stop and a start.
	o.controller.Kill()
	o.stopWorkspace()
	o.start()
	o.await(o.routingName, stopped)
	o.startWorkspace()
	isBack()
	o.share("missed", "port: 3000")
	o.controller.Kill()
	o.stopWorkspace()
	o.startWorkspace()
	o.start()
	isBack()
	o.awaitShare("missed", v1alpha1.ShareFailed, "may have been stopped and started")
	o.loggedNoError()
}

func TestADeletedSourceStopsItsDevWorkspacesRouting(t *testing.T) {
	w := beginOperated(t)
	for name, before := range map[string]func(*operated){
		"started":    func(*operated) {},
		"invalid":    func(o *operated) { o.annotate(oidcClass, "suffix", "'not a domain'") },
		"unreadable": func(o *operated) { o.api.failing(http.StatusInternalServerError, "get devworkspaces") },
	} {
		o := w.operate(name, oidcClass)
		// The adapter learns of the change and the deletion at once.
		w.controller.Kill()
		before(o)
		o.deleteSource()
		w.start()
		o.await(o.routingName, stopped)
		o.awaitChildren(kinds.Ingress, o.routingName, 0)
		w.api.inject(nil)
	}
}

func TestAKeptRoutingGoesWithItsDevWorkspace(t *testing.T) {
	w := beginOperated(t)
	whileStopped := func(then func(*operated)) func(*operated) {
		return func(o *operated) {
			o.stopWorkspace()
			o.await(o.routingName, stopped)
			then(o)
		}
	}
	remove := func(o *operated) { check(t, o.Delete(t.Context(), o.workspace)) }
	removeInForeground := func(o *operated) { check(t, o.Delete(t.Context(), o.workspace, inForeground)) }
	for name, end := range map[string]func(*operated){
		"deleted":            remove,
		"foreground":         removeInForeground,
		"moved":              func(o *operated) { o.changeClass("che") },
		"moved-to-default":   func(o *operated) { o.changeClass("") },
		"stopped-deleted":    whileStopped(remove),
		"stopped-foreground": whileStopped(removeInForeground),
		"stopped-moved":      whileStopped(func(o *operated) { o.patch(o.workspace, "spec: {routingClass: che}") }),
		"stopped-then-default": whileStopped(func(o *operated) {
			o.patch(o.workspace, "spec: {routingClass: ''}")
			o.startWorkspace()
		}),
	} {
		o := w.operate(name, oidcClass)
		o.share(name, shareWithBo)
		end(o)
		o.awaitRoutingGone()
		o.awaitShareGone(name)
		o.awaitChildren(kinds.Ingress, o.routingName, 0)
	}
}

func TestANewDevWorkspaceDoesNotInheritAKeptRouting(t *testing.T) {
	o := beginOperated(t).operate("shop", oidcClass)
	o.share("review", shareWithBo)
	o.stopWorkspace()
	before := o.await(o.routingName, stopped)
	check(t, o.Delete(t.Context(), o.workspace))
	if o.operate("shop", oidcClass).awaitReady().UID == before.UID {
		t.Error("it has the routing of the deleted DevWorkspace")
	}
	o.awaitShareGone("review")
}

func TestARestoredRoutingFindsItsStoppedDevWorkspace(t *testing.T) {
	o := beginOperated(t).operate("shop", oidcClass)
	backup := o.backUp(kinds.WorkspaceRouting)
	o.stopWorkspace()
	o.lose(o.await(o.routingName, stopped))
	o.annotate(oidcClass, "users", "null")

	o.restore(backup)
	restored := o.awaitMembers()
	equal(t, "stopped", restored.Spec.Stopped, true)
	equal(t, "its owner", restored.OwnerReferences[0].UID, o.workspace.UID)
	o.startWorkspace()
	equal(t, "the routing after a start", o.awaitReady().UID, restored.UID)
}

func TestWithoutTheRightToReadDevWorkspaces(t *testing.T) {
	o := beginOperated(t).operate("kept", oidcClass)
	o.controller.Kill()
	var bindings rbacv1.ClusterRoleBindingList
	check(t, o.List(t.Context(), &bindings))
	older := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: o.namespace}}
	for _, binding := range bindings.Items {
		if slices.Contains(binding.Subjects, rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Namespace: localcluster.Name, Name: localcluster.Name}) {
			role := &rbacv1.ClusterRole{}
			check(t, o.Get(t.Context(), client.ObjectKey{Name: binding.RoleRef.Name}, role))
			older.Rules = append(older.Rules, role.Rules...)
		}
	}
	older.Rules = slices.DeleteFunc(older.Rules, func(rule rbacv1.PolicyRule) bool { return slices.Contains(rule.Resources, kinds.DevWorkspace.Resource) })
	check(t, o.Create(t.Context(), older))
	o.kubectl("", "create", "serviceaccount", "older")
	o.kubectl("", "create", "clusterrolebinding", o.namespace, "--clusterrole="+older.Name, "--serviceaccount="+o.namespace+":older")
	o.kubectl("", "create", "rolebinding", "older", "--role="+localcluster.Name, "--serviceaccount="+o.namespace+":older")
	o.connect(o.namespace, "older")
	o.stopWorkspace()
	o.start()
	contains(t, o.controller.Log(), "get on devworkspaces")
	o.await(o.routingName, stopped)

	// Nothing could follow the DevWorkspace while it is stopped, so a new routing goes with its source.
	fresh := o.operate("fresh", "workspace-routing-basic")
	equal(t, "the name", fresh.routing(fresh.routingName).Annotations[dwr.AnnotationName], "fresh")
	fresh.stopWorkspace()
	fresh.awaitRoutingGone()
	o.loggedNoError()
}
