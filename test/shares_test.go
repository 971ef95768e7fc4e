package test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
)

func TestAShareOpensOneEndpointUntilItEnds(t *testing.T) {
	l := beginLoginsWithLinks(t)
	l.callsFail.Store(true)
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
	t.Parallel()
	for platform, kind := range map[string]*kinds.Kind{"ingress": kinds.Ingress, "gateway": kinds.HTTPRoute} {
		t.Run(platform, func(t *testing.T) {
			l := beginLogins(t, platform)
			l.callsFail.Store(platform == "ingress")
			l.reconfigure(settings{"grace_period": "1h"})
			shop := l.workspace("shop", "{owner: ana@example.com, users: [cy@example.com]}")
			port := serveOnLoopback(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Host, r.RequestURI) }))
			ana, bo, cy, guest := l.signedIn(person("ana")), l.signedIn(person("bo")), l.signedIn(person("cy")), l.signedIn(person("guest"))
			l.awaitPolicyApplied("shop", map[bool]string{true: v1alpha1.ReasonPodUnreachable, false: v1alpha1.ReasonConfirmed}[l.callsFail.Load()])
			l.settle()
			before, service := l.routing("shop"), l.service("shop")
			bookmark := fmt.Sprint(l.loginURL, access.OpenPath, l.namespace, "/shop/", port)

			contains(t, navigate(ana, bookmark).body, fmt.Sprint("Open port ", port))
			equal(t, "others who ask for it", []int{navigate(cy, bookmark).code, navigate(guest, bookmark).code, navigate(bo, bookmark).code}, []int{200, 404, 404})
			equal(t, "a guest and a stranger who click", []int{l.submit(guest, bookmark).code, l.submit(bo, bookmark).code}, []int{403, 404})
			equal(t, "shares before a member's and the owner's click", len(l.allShares()), 0)
			for _, browser := range []*http.Client{cy, ana} {
				contains(t, l.submit(browser, bookmark+"/deep?a=b").body, fmt.Sprint("Port ", port, " of shop is opening"))
			}
			equal(t, "shares after two clicks", len(l.allShares()), 1)
			name := l.allShares()[0].Name
			address := l.awaitShare(name, v1alpha1.ShareReady, "").Status.URL
			equal(t, "it has an endpoint's host", address == shop["ide"] || address == shop["preview"], false)

			// Where the controller's calls fail, the sidecar's policy does not have the port yet.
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
			after := l.until("shop", "lists no share", func(r *routing) bool { return r.Status.AppliedShares == nil })
			after.ResourceVersion, after.ManagedFields = before.ResourceVersion, before.ManagedFields
			// The visits above are use, which the status reports.
			after.Status.LastUsedAt, after.Status.LastUsedBy = before.Status.LastUsedAt, before.Status.LastUsedBy
			equal(t, "the routing", string(must(json.Marshal(after))(t)), string(must(json.Marshal(before))(t)))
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
	before.Status.AppliedShares = []string{"port", "review"}
	equal(t, "the routing's status", w.routing("shop").Status, before.Status)
	w.kubectl("", "delete", "quota", "one")
	w.awaitShare("port", v1alpha1.ShareReady, "")
}
