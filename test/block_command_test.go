package test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/localcluster"
)

// admin runs block or unblock as a cluster admin, and checks the exit code and some parts of the output.
func (w *world) admin(command string, wantCode int, parts ...string) string {
	w.t.Helper()
	return w.adminWith(w.Kubeconfig, strings.Fields(command), wantCode, parts...)
}

func (w *world) adminWith(kubeconfig string, args []string, wantCode int, parts ...string) string {
	w.t.Helper()
	// Flags in args come later, and so win.
	output, code := w.command("", append([]string{args[0], "--kubeconfig", kubeconfig, "-n", w.namespace, "--timeout", patience.String()}, args[1:]...)...)
	equal(w.t, fmt.Sprintf("the exit code of %q, which said:\n%s", args, output), code, wantCode)
	contains(w.t, output, parts...)
	return output
}

func (w *world) blocks() []v1alpha1.WorkspaceBlock {
	var list v1alpha1.WorkspaceBlockList
	check(w.t, w.List(w.t.Context(), &list, client.InNamespace(w.namespace)))
	return list.Items
}

// installLoginAccount puts the login service's ServiceAccount beside the controller, where an installation has it.
func (w *world) installLoginAccount() {
	check(w.t, w.Create(w.t.Context(), &corev1.ServiceAccount{ObjectMeta: w.meta(localcluster.Name + "-login")}))
}

// letLoginAccountReadBlocks binds the shipped Role to that account.
func (w *world) letLoginAccountReadBlocks() {
	(&logins{world: w}).shareSettings()
	account := w.namespace + ":" + localcluster.Name + "-login"
	w.kubectl("", "create", "rolebinding", "own-login", "--role="+localcluster.Name+"-login", "--serviceaccount="+account)
	eventually(w.t, "the binding is in force", func() bool {
		_, err := w.Kubectl(w.t.Context(), "", "auth", "can-i", "watch", "workspaceblocks", "-n", w.namespace, "--as=system:serviceaccount:"+account)
		return err == nil
	})
}

func TestBlockCommandsWithNoControllerAndAnInvalidConfig(t *testing.T) {
	t.Parallel()
	w := prepare(t, kubernetes, settings{"no_such_key": "x"})
	const stored, unconfirmed = "The block is stored and the login service applies it", "no workspace has confirmed"
	w.apply("shop", "routingClass: oidc", "access: {owner: blocked.ana@example.com}")
	w.apply("theirs", "routingClass: openshift-oauth", "access: {owner: blocked-ana, users: [blocked.ana@example.com]}")
	w.admin("block --list", 0, "Nobody is blocked.")
	w.installLoginAccount()
	w.letLoginAccountReadBlocks()

	t.Log("what is refused stores nothing")
	w.admin("block", 1, "name one person")
	w.admin("block blocked-ana", 1, "has no @", "Not affected (1)", w.namespace+"/theirs")
	w.admin("block system:link:abc", 1, "a link cannot be blocked")
	w.admin("block ana@example.com -n default", 1, "namespace default has no ConfigMap or Deployment", "-n")
	w.admin("unblock ana", 1, "has no @")
	w.admin("unblock ana@example.com", 0, "is not blocked")
	controller := w.kubeconfig(must(w.As(t.Context(), localcluster.Name, localcluster.Name))(t))
	w.adminWith(controller, []string{"block", "ana@example.com"}, 1, "forbidden", "Ask a cluster admin for the verbs")
	equal(t, "blocks", len(w.blocks()), 0)

	t.Log("a block, twice")
	output := w.adminWith(w.Kubeconfig, []string{"block", " Blocked.Ana@example.com ", "--timeout=1ms"}, 1,
		"Blocked Blocked.Ana@example.com.", stored, unconfirmed, "Not affected (1)", w.namespace+"/theirs")
	equal(t, "notes on a name that is listed", strings.Count(output, "Note:"), 0)
	first := w.blocks()
	w.admin("block blocked.ana@example.com --timeout=1ms", 1, "has already been blocked since", unconfirmed)
	equal(t, "blocks after the second command", w.blocks(), first)

	t.Log("unblock also lifts a block that was made with kubectl")
	w.kubectl("{apiVersion: workspacerouting.io/v1alpha1, kind: WorkspaceBlock, metadata: {name: ticket-7}, spec: {user: BLOCKED.ANA@example.com}}", "create", "-f", "-")
	w.admin("block --list", 0, "BLOCKED.ANA@example.com  blocked", "ticket-7")
	w.admin("unblock blocked.anna@example.com", 0, "is not blocked", "Did you mean")
	var last time.Time
	for range 2 {
		w.admin("unblock blocked.ana@example.com --timeout=1ms", 1, "Unblocked", "The change is stored", unconfirmed)
		afterwards := &corev1.ConfigMap{ObjectMeta: w.meta("clock")}
		check(t, w.Create(t.Context(), afterwards, client.DryRunAll))
		lifted, previous := w.blocks(), last
		for _, b := range lifted {
			if at := b.Spec.UnblockedAt; at == nil || !at.Before(&afterwards.CreationTimestamp) {
				t.Fatalf("unblock returned at %s, with %+v", afterwards.CreationTimestamp, b.Spec)
			} else if at.After(last) {
				last = at.Time
			}
		}
		equal(t, "unblockedAt has risen", last.After(previous), true)
		w.admin("unblock blocked.ana@example.com --timeout=1ms", 1, "was already unblocked at")
		equal(t, "blocks after the second command", w.blocks(), lifted)
		w.admin("block blocked.ana@example.com --timeout=1ms", 1, "Blocked ")
	}
	equal(t, "blocks", len(w.blocks()), 2)

	t.Log("several admins at once, and a typo")
	var admins sync.WaitGroup
	outputs := make([]string, 3)
	for i := range outputs {
		admins.Go(func() {
			outputs[i], _ = w.command("", "block", "blocked.anna@example.com", "--kubeconfig", w.Kubeconfig, "-n", w.namespace, "--timeout=1ms")
		})
	}
	admins.Wait()
	for _, output := range outputs {
		contains(t, output, stored, "no workspace or share lists", `Did you mean "blocked.ana@example.com"?`)
	}
	equal(t, "blocks", len(w.blocks()), 3)

	t.Log("people who are known by name")
	w.configure(settings{"oidc.identity": "name"})
	w.admin("block Bo --timeout=1ms", 1, "Blocked Bo.")
	w.admin("unblock bo", 0, "is not blocked", `Did you mean "Bo"?`)

	t.Log("a ConfigMap that cannot be read")
	api := newAPIProxy(t, w.Config, w.namespace)
	api.failing(http.StatusForbidden, "get configmaps", "list workspaceroutings", "create subjectaccessreviews")
	w.adminWith(w.kubeconfig(&rest.Config{Host: "http://" + api.address}), []string{"block", "cy", "--timeout=1ms"}, 1,
		"Blocked cy.", "has not been checked for a typo", "yours could not be checked")
}

func TestBlockFailsWhileTheLoginServiceMayNotReadBlocks(t *testing.T) {
	w := begin(t, kubernetes)
	w.installLoginAccount()
	w.admin("block ana@example.com", 1, "none has to confirm", "the login service may not read blocks", "deploy/login.yaml")
	w.letLoginAccountReadBlocks()
	w.admin("block ana@example.com", 0, "has already been blocked")
}
