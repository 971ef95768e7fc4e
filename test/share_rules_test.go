package test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/localcluster"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
	"github.com/workspace-routing/workspace-routing/internal/model/share"
)

func TestTheAdminsCapsHoldForKubectl(t *testing.T) {
	w := begin(t, kubernetes, noRouter, loginOnPaper, settings{"grace_period": "1h"})
	w.apply("shop", owner, endpoints(secure, api))
	w.await("shop", ready)
	digest := access.LinkDigest("secret")
	w.createShare("long", "shop", shareWithBo+`, expiresAt: "2999-01-01T00:00:00Z"`)
	w.createShare("link", "shop", "endpoint: web, linkDigest: "+digest)
	w.createShare("port", "shop", "port: 5173")
	w.createShare("open", "shop", "endpoint: api, users: [bo@example.com]")
	w.createShare("typo", "shop", "endpoint: wbe, users: [bo@example.com]")
	lasts := func(s *v1alpha1.WorkspaceShare) time.Duration {
		return s.Status.ExpiresAt.Sub(s.CreationTimestamp.Time)
	}
	equal(t, "how long they last", []time.Duration{lasts(w.awaitShare("long", v1alpha1.ShareReady, "shares.max_duration")), lasts(w.awaitShare("port", v1alpha1.ShareReady, ""))},
		[]time.Duration{168 * time.Hour, 168 * time.Hour})
	w.awaitShare("link", v1alpha1.ShareFailed, "shares.links")
	w.awaitShare("open", v1alpha1.ShareFailed, "has no login")
	w.awaitShare("typo", v1alpha1.ShareFailed, `no endpoint "wbe"`)
	w.awaitPolicy(digest, false)

	w.reconfigure(settings{"shares.links": "true", "shares.ports": "false", "shares.max_duration": "1h"})
	w.awaitShare("port", v1alpha1.ShareFailed, "shares.ports")
	w.awaitChildren(kinds.Ingress, "shop", 2)
	w.awaitPolicy(digest, true)
	w.awaitPolicy(fmt.Sprint(w.awaitShare("long", v1alpha1.ShareReady, "is 1h").CreationTimestamp.Add(time.Hour).Unix()), true)
	w.reconfigure(settings{"shares.links": "false"})
	w.awaitPolicy(digest, false)

	// Those that have failed do not count.
	for i := range share.MaxPerRouting {
		w.createShare(fmt.Sprintf("z%02d", i), "shop", fmt.Sprintf("endpoint: web, users: [guest%02d@example.com]", i))
	}
	w.awaitShare("z30", v1alpha1.ShareReady, "")
	w.awaitShare("z31", v1alpha1.ShareFailed, "32 shares")
	equal(t, "shares in the policy", strings.Count(w.policyText(), `"until"`), share.MaxPerRouting)
	check(t, w.Delete(t.Context(), w.shareNamed("z00")))
	w.awaitShare("z31", v1alpha1.ShareReady, "")
	w.staysQuiet()

	w.reconfigure(settings{"shares.max_duration": "1s"})
	w.awaitShare("long", v1alpha1.ShareExpired, "")
	w.awaitPolicy(`"until"`, false)
	w.loggedNoError()
}

func TestAShareStaysWithItsOwner(t *testing.T) {
	w := begin(t, kubernetes, noRouter, loginOnPaper, settings{"grace_period": "1h"})
	create := func(owner string) {
		w.apply("shop", "access: {owner: "+owner+"@example.com}", endpoints(secure))
	}
	create("ana")
	w.await("shop", ready)
	w.createShare("review", "shop", shareWithBo)
	w.createShare("port", "shop", "port: 5173")
	address := w.awaitShare("port", v1alpha1.ShareReady, "").Status.URL
	w.awaitShare("review", v1alpha1.ShareReady, "")
	routings, shares := w.backUp(kinds.WorkspaceRouting), w.backUp(kinds.WorkspaceShare)
	restoreShares := func() {
		for _, s := range shares {
			check(t, w.Create(t.Context(), s.DeepCopy()))
		}
	}
	lose := func() {
		check(t, w.Delete(t.Context(), w.routing("shop")))
		w.awaitNoRouting()
		for _, kind := range kinds.Children(false, false) {
			w.awaitChildren(kind, "", 0)
		}
		w.awaitShareGone("review")
		w.awaitShareGone("port")
	}

	// A restore may bring the shares first.
	lose()
	restoreShares()
	made := w.awaitShare("review", v1alpha1.SharePreparing, "no WorkspaceRouting shop").CreationTimestamp
	// Creation times count whole seconds, and the routing has to be the younger.
	time.Sleep(time.Until(made.Add(time.Second)))
	w.restore(routings)
	equal(t, "the port's URL after a restore", w.awaitShare("port", v1alpha1.ShareReady, "").Status.URL, address)
	w.awaitShare("review", v1alpha1.ShareReady, "")
	w.awaitPolicy("bo@example.com", true)

	// The controller never sees this share beside the routing that it was made for.
	w.controller.Kill()
	w.createShare("unseen", "shop", "endpoint: web, users: [cy@example.com]")
	unseen := w.shareNamed("unseen")
	check(t, w.Get(t.Context(), w.key(unseen.Name), unseen))
	lose()
	time.Sleep(time.Until(unseen.CreationTimestamp.Add(time.Second)))
	create("eve")
	restoreShares()
	w.start()
	w.awaitShare("unseen", v1alpha1.ShareFailed, "older than its routing")
	w.awaitShare("review", v1alpha1.ShareFailed, `owner was "ana@example.com"`)
	w.awaitShare("port", v1alpha1.ShareFailed, `owner was "ana@example.com"`)
	if policy := w.policyText(); strings.Contains(policy, `"until"`) || strings.Contains(policy, "5173") {
		t.Errorf("the later routing has inherited a share: %s", policy)
	}

	// Nor does one outlast a change of owner.
	w.createShare("new", "shop", "endpoint: web, users: [di@example.com]")
	w.awaitShare("new", v1alpha1.ShareReady, "")
	create("fay")
	w.awaitShare("new", v1alpha1.ShareFailed, `owner was "eve@example.com"`)
	w.awaitPolicy("di@example.com", false)

	check(t, w.Delete(t.Context(), w.routing("shop")))
	w.reconfigure(settings{"grace_period": "1s"})
	eventually(t, "the shares with no routing are gone", func() bool { return len(w.allShares()) == 0 })
	w.loggedNoError()
}

func TestSharesOfAnotherControllersRoutingAreOnlyCleanedUp(t *testing.T) {
	w := begin(t, kubernetes, noRouter, loginOnPaper, settings{"grace_period": "1s"})
	w.apply("shop", owner, "routingClass: theirs", endpoints(secure))
	w.createShare("lasting", "shop", shareWithBo)
	w.createShare("brief", "shop", shareWithBo)
	w.endShareAt("brief", time.Now())
	w.awaitShareGone("brief")
	left := w.allShares()
	equal(t, "shares that are left", len(left), 1)
	equal(t, "its status", left[0].Status, v1alpha1.WorkspaceShareStatus{})
	w.loggedNoError()
}

func TestBadSharesAreRefusedWhenApplied(t *testing.T) {
	t.Parallel()
	w := prepare(t, kubernetes)
	for spec, names := range map[string]string{
		shareWithBo:                                                         "routing",
		"routing: Not_A_Name, port: 1":                                      "routing",
		"routing: shop, users: [bo]":                                        "either endpoint or port",
		"routing: shop, port: 1, " + shareWithBo:                            "either endpoint or port",
		"routing: shop, endpoint: web":                                      "needs users, groups, a linkDigest or a pathLinkDigest",
		`routing: shop, endpoint: web, users: [], linkDigest: ""`:           "needs users, groups, a linkDigest or a pathLinkDigest",
		`routing: shop, endpoint: web, users: [""]`:                         "users",
		"routing: shop, port: 0":                                            "port",
		"routing: shop, port: 65536":                                        "port",
		"routing: shop, port: 1, users: [" + repeat(33, "u%d") + "]":        "users",
		"routing: shop, port: 1, groups: [" + repeat(33, "g%d") + "]":       "groups",
		"routing: shop, port: 1, linkDigest: the-secret-itself":             "linkDigest",
		"routing: shop, port: 1, expiresAt: tomorrow":                       "expiresAt",
		`routing: shop, port: 1, expiresAt: "2030-01-01"`:                   "expiresAt",
		`routing: shop, port: 1, expiresAt: "2030-01-01T12:00:00"`:          "expiresAt",
		`routing: shop, port: 1, expiresAt: "2030-01-01t12:00:00z"`:         "expiresAt",
		`routing: shop, port: 1, expiresAt: "0001-01-01T00:00:00Z"`:         "expiresAt",
		"routing: shop, port: 1, users: [" + strings.Repeat("a", 321) + "]": "users",
	} {
		if err := w.tryShare("bad", spec); err == nil || !strings.Contains(err.Error(), names) {
			t.Errorf("%.100s: got %v, want a refusal that names %s", spec, err, names)
			_ = w.Delete(t.Context(), w.shareNamed("bad"))
		}
	}
	w.createShare("good", "shop", shareWithBo+`, groups: [], linkDigest: "", expiresAt: "2030-01-01T13:00:00+01:00"`)
	_, err := w.Kubectl(t.Context(), "", "-n", w.namespace, "patch", "wrs", "good", "--type=merge", "-p", `{"spec": {"routing": "other"}}`)
	contains(t, fmt.Sprint(err), "routing is immutable")
}

func TestAnInstallWithoutSharesServesRoutings(t *testing.T) {
	t.Parallel()
	// The test deletes a CRD and edits the ClusterRoles.
	w := prepare(t, ownCluster(t, true, localcluster.Options{}), settings{"tls": "router", "default_class": "oidc"})
	w.kubectl("", "delete", "crd", "workspaceshares.workspacerouting.io")
	w.start()
	l := addLogins(w, "..")
	serves := func(name, missing string) {
		t.Helper()
		ana := l.signedIn(person("ana"))
		appSaw(t, navigate(ana, l.workspace(name, "{owner: ana@example.com}")["ide"]))
		contains(t, navigate(ana, l.loginURL).body, name)
		contains(t, l.submit(ana, l.managePage(name), "do", "open", "target", "5173").body, "Sharing is not set up here")
		for _, log := range []string{w.controller.Log(), l.replicas[0].Log(), l.replicas[1].Log()} {
			equal(t, "lines about "+missing+", and errors", []int{strings.Count(log, `missing="`+missing), strings.Count(log, "level=ERROR")}, []int{1, 0})
		}
	}
	serves("first", "the CRD")

	// The roles are as they were before there were shares.
	check(t, w.Install(t.Context(), ""))
	role := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: localcluster.Name}}
	check(t, w.Get(t.Context(), client.ObjectKeyFromObject(role), role))
	shipped := slices.Clone(role.Rules)
	role.Rules = slices.DeleteFunc(role.Rules, func(rule rbacv1.PolicyRule) bool {
		return slices.ContainsFunc(rule.Resources, func(resource string) bool { return strings.HasPrefix(resource, "workspaceshares") })
	})
	check(t, w.Update(t.Context(), role))
	source := t.TempDir()
	check(t, os.Mkdir(filepath.Join(source, "deploy"), 0o700))
	old := strings.ReplaceAll(string(must(os.ReadFile("../deploy/login.yaml"))(t)), "workspaceshares", "nothings")
	check(t, os.WriteFile(filepath.Join(source, "deploy/login.yaml"), []byte(old), 0o600))
	l.replicas[0].Kill()
	l.replicas[1].Kill()
	l.flags = func(int) []string { return []string{"--namespace", w.namespace} }
	l.startReplicas(source)
	w.restart()
	serves("second", "the permission")

	// The controller looks again whenever it reads its config.
	w.createShare("port", "second", "port: 5173")
	role.Rules = shipped
	check(t, w.Update(t.Context(), role))
	w.reconfigure(settings{"shares.links": "true"})
	w.awaitShare("port", v1alpha1.ShareReady, "")
}
