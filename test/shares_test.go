package test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/localcluster"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
	"github.com/workspace-routing/workspace-routing/internal/model/share"
)

// loginOnPaper gives routings a policy, for tests that send no traffic.
var loginOnPaper = settings{"tls": "router", "default_class": "oidc", "oidc.image": "example.com/image", "oidc.login_url": "https://login.example.com"}

const shareWithBo = "endpoint: web, users: [bo@example.com]"

func shareDocument(name, spec string) string {
	return fmt.Sprintf("{apiVersion: workspacerouting.io/v1alpha1, kind: WorkspaceShare, metadata: {name: %s}, spec: {%s}}", name, spec)
}

// tryShare sends the spec as it is written, as kubectl does.
func (w *world) tryShare(name, spec string) error {
	object := &unstructured.Unstructured{}
	check(w.t, yaml.Unmarshal([]byte(shareDocument(name, spec)), object))
	object.SetNamespace(w.namespace)
	return w.Create(w.t.Context(), object)
}

func (w *world) createShare(name, routing, spec string) {
	w.t.Helper()
	check(w.t, w.tryShare(name, "routing: "+routing+", "+spec))
}

func (w *world) shareNamed(name string) *v1alpha1.WorkspaceShare {
	return &v1alpha1.WorkspaceShare{ObjectMeta: w.meta(name)}
}

func (w *world) allShares() []v1alpha1.WorkspaceShare {
	var list v1alpha1.WorkspaceShareList
	check(w.t, w.List(w.t.Context(), &list, client.InNamespace(w.namespace)))
	return list.Items
}

func (w *world) untilShare(name, what string, holds func(*v1alpha1.WorkspaceShare) bool) (s *v1alpha1.WorkspaceShare) {
	w.t.Helper()
	held := false
	defer func() {
		if !held {
			w.t.Logf("share %s: %+v", name, s.Status)
		}
	}()
	eventually(w.t, "share "+name+" "+what, func() bool {
		s = &v1alpha1.WorkspaceShare{}
		held = w.Get(w.t.Context(), w.key(name), s) == nil && s.Status.ObservedGeneration == s.Generation && holds(s)
		return held
	})
	return s
}

func (w *world) awaitShare(name string, phase v1alpha1.SharePhase, message string) *v1alpha1.WorkspaceShare {
	w.t.Helper()
	return w.untilShare(name, fmt.Sprint("is ", phase, ": ", message), func(s *v1alpha1.WorkspaceShare) bool {
		return s.Status.Phase == phase && strings.Contains(s.Status.Message, message)
	})
}

func (w *world) awaitShareGone(name string) {
	w.t.Helper()
	eventually(w.t, "share "+name+" is gone", func() bool {
		return !slices.ContainsFunc(w.allShares(), func(s v1alpha1.WorkspaceShare) bool { return s.Name == name })
	})
}

func (w *world) endShareAt(name string, end time.Time) {
	w.patch(w.shareNamed(name), fmt.Sprintf("spec: {expiresAt: %q}", end.UTC().Format(time.RFC3339)))
}

func (w *world) policyText() string {
	w.t.Helper()
	return string(w.awaitChildren(kinds.Secret, "shop", 1)[0].(*corev1.Secret).Data[access.PolicyFile])
}

// awaitPolicy waits until the policy of shop has a text, or lacks it.
func (w *world) awaitPolicy(text string, has bool) {
	w.t.Helper()
	eventually(w.t, fmt.Sprintf("it is %t that the policy has %s", has, text), func() bool { return strings.Contains(w.policyText(), text) == has })
}

// awaitEntry allows for the login service's caches, and returns the app's answer.
func (l *logins) awaitEntry(c *http.Client, url string) (got answer) {
	l.t.Helper()
	defer func() {
		if got.code != http.StatusOK {
			l.t.Logf("the last answer, from %s: %d %.500s", got.url, got.code, got.body)
		}
	}()
	eventually(l.t, url+" opens", func() bool {
		got = navigate(c, url)
		return got.code == http.StatusOK
	})
	return got
}

func TestAShareOpensOneEndpointUntilItEnds(t *testing.T) {
	l := beginLoginsWithLinks(t)
	shop := l.workspace("shop", "{owner: ana@example.com}")
	preview := shop["preview"]
	ana, bo, cy, eve := l.signedIn(person("ana")), l.signedIn(person("bo")), l.signedIn(person("cy", "reviewers")), l.signedIn(person("eve", "other"))
	equal(t, "before the share", navigate(bo, preview).code, http.StatusForbidden)

	// The sidecar still has the policy from before.
	l.kubectl(shareDocument("review", "routing: shop, endpoint: preview, users: [Bo@example.com]"), "apply", "-f", "-")
	l.createShare("team", "shop", "endpoint: preview, groups: [reviewers]")
	equal(t, "whom the app sees", appSaw(t, l.awaitEntry(bo, preview)).Header.Get("X-Forwarded-User"), "bo@example.com")
	l.awaitEntry(cy, preview)
	equal(t, "the share's URL", l.awaitShare("review", v1alpha1.ShareReady, "").Status.URL, preview)
	staysOut := func(when string) {
		equal(t, when, map[string]int{"guest elsewhere": navigate(bo, shop["ide"]).code, "group elsewhere": navigate(cy, shop["ide"]).code, "stranger": navigate(eve, preview).code},
			map[string]int{"guest elsewhere": 403, "group elsewhere": 403, "stranger": 403})
	}
	staysOut("before the policy arrives")
	isListed := func(c *http.Client) bool {
		return strings.Contains(navigate(c, l.loginURL+"/?q="+l.namespace).body, preview)
	}
	eventually(t, "the guest's and the group's home pages have it", func() bool { return isListed(bo) && isListed(cy) })
	equal(t, "the stranger's home page has it", isListed(eve), false)

	const secret = "a-secret-that-was-made-by-hand"
	l.createShare("link", "shop", "endpoint: preview, linkDigest: "+strings.ToUpper(access.LinkDigest(secret)))
	l.awaitShare("link", v1alpha1.ShareReady, "")
	holder := l.browser()
	appSaw(t, l.awaitEntry(holder, preview+access.LinkPath+"?token="+secret))
	l.bringPolicy("shop")
	staysOut("with the policy")
	l.staysQuiet()

	// Taking one back leaves the others.
	appSaw(t, navigate(ana, preview))
	ofAna, ofCy := must(dial(t, ana, preview, nil))(t), must(dial(t, cy, preview, nil))(t)
	equal(t, "the group's WebSocket echoes", echoes(t, ofCy), true)
	check(t, l.Delete(t.Context(), l.shareNamed("team")))
	l.awaitPolicy("reviewers", false)
	l.playKubelet("shop", nil)
	eventually(t, "the group's WebSocket has ended", func() bool { return !echoes(t, ofCy) })
	eventually(t, "the group is refused", func() bool { return navigate(cy, preview).code == http.StatusForbidden })
	contains(t, l.controller.Log(), `msg="Share removed" workspace=`+l.namespace+"/shop share=team target=preview")

	ofBo, ofHolder := must(dial(t, bo, preview, nil))(t), must(dial(t, holder, preview, nil))(t)
	equal(t, "the guests' WebSockets echo", echoes(t, ofBo) && echoes(t, ofHolder), true)
	end := time.Now().Add(5 * time.Second).Truncate(time.Second)
	for _, name := range []string{"review", "link"} {
		l.endShareAt(name, end)
		l.untilShare(name, "has its new end", func(s *v1alpha1.WorkspaceShare) bool { return s.Status.ExpiresAt.Time.Equal(end) })
	}
	l.playKubelet("shop", nil)
	l.controller.Kill()
	l.replicas[0].Kill()
	l.replicas[1].Kill()
	eventually(t, "the guest's WebSocket has ended", func() bool { return !echoes(t, ofBo) })
	equal(t, "it has ended early", time.Now().Before(end), false)
	equal(t, "requests at the end", []int{fetch(bo, preview).code, fetch(holder, preview).code, fetch(ana, preview).code}, []int{403, 403, 200})
	equal(t, "the link's and the owner's WebSockets echo", []bool{echoes(t, ofHolder), echoes(t, ofAna)}, []bool{false, true})

	l.start()
	equal(t, "an expired share's URL", l.awaitShare("review", v1alpha1.ShareExpired, "it ended at").Status.URL, "")
	l.awaitPolicy("Bo@example.com", false)
	contains(t, l.controller.Log(), "share=review target=preview users=[Bo@example.com]", "phase=Expired")
	l.reconfigure(settings{"grace_period": "1s"})
	l.awaitShareGone("review")
	l.awaitShareGone("link")
	l.loggedNoError()
}

func TestPortsOnDemand(t *testing.T) {
	for platform, kind := range map[string]*kinds.Kind{"ingress": kinds.Ingress, "gateway": kinds.HTTPRoute} {
		t.Run(platform, func(t *testing.T) {
			l := beginLogins(t, platform)
			l.reconfigure(settings{"grace_period": "1h"})
			shop := l.workspace("shop", "{owner: ana@example.com, users: [cy@example.com]}")
			port := serveOnLoopback(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Host, r.RequestURI) }))
			ana, bo, cy, guest := l.signedIn(person("ana")), l.signedIn(person("bo")), l.signedIn(person("cy")), l.signedIn(person("guest"))
			l.settle()
			before, service := l.routing("shop"), l.service("shop")
			bookmark := fmt.Sprint(l.loginURL, access.OpenPath, l.namespace, "/shop/", port)

			contains(t, navigate(ana, bookmark).body, fmt.Sprint("Open port ", port))
			equal(t, "others who ask for it", []int{navigate(cy, bookmark).code, navigate(guest, bookmark).code, navigate(bo, bookmark).code}, []int{403, 404, 404})
			equal(t, "others who click", []int{l.submit(cy, bookmark).code, l.submit(guest, bookmark).code, l.submit(bo, bookmark).code}, []int{403, 403, 404})
			equal(t, "shares before the owner's click", len(l.allShares()), 0)
			for range 2 {
				contains(t, l.submit(ana, bookmark+"/deep?a=b").body, fmt.Sprint("Opening port ", port))
			}
			equal(t, "shares after two clicks", len(l.allShares()), 1)
			name := l.allShares()[0].Name
			address := l.awaitShare(name, v1alpha1.ShareReady, "").Status.URL
			equal(t, "it has an endpoint's host", address == shop["ide"] || address == shop["preview"], false)

			// The sidecar's policy does not have the port yet.
			eventually(t, "the router serves the port", func() bool { return fetch(l.httpClient(), address+access.PresencePath).code == http.StatusNoContent })
			got := l.awaitEntry(ana, bookmark+"/deep?a=b")
			equal(t, "where the bookmark leads, and what the app sees", []string{got.url, got.body}, []string{address + "/deep?a=b", fmt.Sprint("localhost:", port, "/deep?a=b")})
			answers := func() []int {
				return []int{navigate(cy, address).code, navigate(guest, address).code, navigate(bo, address).code, fetch(l.httpClient(), address).code}
			}
			equal(t, "a member, an endpoint's guest, a stranger and nobody", answers(), []int{200, 403, 403, 401})
			l.bringPolicy("shop")
			l.createShare("demo", "shop", fmt.Sprintf("port: %d, users: [bo@example.com]", port))
			equal(t, "the URL of a second share of the port", l.awaitShare("demo", v1alpha1.ShareReady, "").Status.URL, address)
			l.awaitEntry(bo, address)
			equal(t, "once it is shared", append(answers(), navigate(bo, shop["ide"]).code), []int{200, 403, 200, 401, 403})
			l.awaitChildren(kind, "shop", 3)
			l.staysQuiet()

			isClosed := func() {
				t.Helper()
				l.awaitChildren(kind, "shop", 2)
				l.awaitPolicy("furtherEndpoints", false)
			}
			equal(t, "closing it", l.submit(ana, l.managePage("shop"), "do", "take-back", "target", name).code, http.StatusOK)
			equal(t, "shares after that", len(l.allShares()), 0)
			isClosed()
			awaitCode(t, ana, address, http.StatusNotFound)

			l.createShare("brief", "shop", fmt.Sprint("port: ", port))
			l.awaitShare("brief", v1alpha1.ShareReady, "")
			l.endShareAt("brief", time.Now().Add(2*time.Second))
			l.awaitShare("brief", v1alpha1.ShareExpired, "")
			isClosed()

			own := before.Status.PodAdditions.Containers[0].Ports[0].ContainerPort
			l.createShare("own", "shop", fmt.Sprint("port: ", own))
			l.createShare("listed", "shop", fmt.Sprint("port: ", l.appPort))
			l.awaitShare("own", v1alpha1.ShareFailed, "the login's own")
			l.awaitShare("listed", v1alpha1.ShareFailed, `endpoint "ide"`)
			contains(t, l.submit(ana, fmt.Sprint(l.loginURL, access.OpenPath, l.namespace, "/shop/", own)).body, "the login&#39;s own")
			isClosed()
			equal(t, "the routing", string(must(json.Marshal(l.routing("shop")))(t)), string(must(json.Marshal(before))(t)))
			equal(t, "the Service's version", l.service("shop").ResourceVersion, service.ResourceVersion)

			l.createShare("last", "shop", fmt.Sprint("port: ", port))
			l.createShare("review", "shop", "endpoint: preview, users: [bo@example.com]")
			l.awaitShare("last", v1alpha1.ShareReady, "")
			l.patch(l.routing("shop"), "spec: {stopped: true}")
			l.awaitShareGone("last")
			l.awaitShare("review", v1alpha1.SharePreparing, "stopped")
			isClosed()
			l.patch(l.routing("shop"), "spec: {stopped: false}")
			l.awaitShare("review", v1alpha1.ShareReady, "")
			isClosed()
			l.loggedNoError()
		})
	}
}

func TestAPortThatTheClusterRefusesIsNotTheRoutingsFault(t *testing.T) {
	w := begin(t, kubernetes, noRouter, loginOnPaper)
	w.apply("shop", owner, endpoints(secure))
	before := w.await("shop", ready)
	w.kubectl("", "create", "quota", "one", "--hard=count/ingresses.networking.k8s.io=1")
	eventually(t, "the quota is in force", func() bool { return strings.Contains(w.kubectl("", "get", "quota"), "1/1") })
	w.createShare("port", "shop", "port: 5173")
	w.untilShare("port", "names the quota", func(s *v1alpha1.WorkspaceShare) bool {
		return s.Status.Phase != v1alpha1.ShareReady && s.Status.URL == "" && strings.Contains(s.Status.Message, "exceeded quota")
	})
	w.createShare("review", "shop", shareWithBo)
	w.awaitShare("review", v1alpha1.ShareReady, "")
	equal(t, "the routing's status", w.routing("shop").Status, before.Status)
	w.kubectl("", "delete", "quota", "one")
	w.awaitShare("port", v1alpha1.ShareReady, "")
}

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
	time.Sleep(time.Until(made.Add(time.Second)))
	w.restore(routings)
	equal(t, "the port's URL after a restore", w.awaitShare("port", v1alpha1.ShareReady, "").Status.URL, address)
	w.awaitShare("review", v1alpha1.ShareReady, "")
	w.awaitPolicy("bo@example.com", true)

	// The controller never sees this share beside the routing that it was made for.
	w.controller.Kill()
	w.createShare("unseen", "shop", "endpoint: web, users: [cy@example.com]")
	lose()
	time.Sleep(time.Second)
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
		"routing: shop, endpoint: web":                                      "needs users, groups or a linkDigest",
		`routing: shop, endpoint: web, users: [], linkDigest: ""`:           "needs users, groups or a linkDigest",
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
	ownCluster := must(shared(false, func() localcluster.Options { return localcluster.Options{} })())(t)
	ownCluster.router = must(ownCluster.StartTraefik(t.Context(), false))(t)
	w := prepare(t, func() (site, error) { return ownCluster, nil }, settings{"tls": "router", "default_class": "oidc"})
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
