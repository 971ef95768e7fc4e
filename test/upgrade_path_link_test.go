//go:build upgrade

package test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
)

// upgradePathLink replaces the release's components one by one. None of them may take a link for a path to mean the whole endpoint.
func upgradePathLink(u *upgrade) {
	t, l := u.t, u.beginLogins(settings{"shares.links": "true"})
	appPort, seen := startWebhookApp(t)
	api, ana := l.protect(map[string]int{"api": appPort}, nil)["api"], l.consoleOf(person("ana"))
	name, port := l.namespace+"/shop", fmt.Sprint(startApp(t))
	eventually(t, "the login service lists the workspace", func() bool { return strings.Contains(ana.begin("open", "--search", l.namespace).succeeds(), api) })
	shareOf := func(target string) *consoleJob {
		return ana.beginTool(today.program(t), "share", name, target, "--link", "--path", "/hooks")
	}
	restartLoginService := func(from tree) {
		l.stopLoginService()
		l.program = from.program(t)
		l.startReplicas(u.path(t, "."))
	}
	const secret = "0123456789abcdef"
	spec := "path: /hooks, pathLinkDigest: " + access.LinkDigest(secret)
	opensNothing := func(origin string) {
		t.Helper()
		asLink := origin + access.LinkPath + "?token=" + secret
		for _, got := range []response{
			fetch(l.httpClient(), access.PathLinkURL(origin, secret, "/hooks")), fetch(l.httpClient(), origin+"/hooks", access.TokenHeader, secret), navigate(l.browser(), asLink),
		} {
			equal(t, fmt.Sprint(got.url, " gets ", got.code, ", which is a refusal"), got.code >= 400 && got.code < 500, true)
		}
		equal(t, "what the app has got", seen.String(), "")
	}

	t.Log("the release's CRD drops the link of a share that is made by hand")
	l.kubectl(shareDocument("dropped", "routing: shop, port: "+port+", "+spec), "create", "--validate=false", "-f", "-")
	dropped := l.awaitShare("dropped", v1alpha1.ShareReady, "")
	equal(t, "what is stored", dropped.Spec.LinkDigest+dropped.Spec.PathLinkDigest, "")

	t.Log("the release's login service, and today's with the release's CRD")
	shareOf("api").fails("too old")
	restartLoginService(today)
	for _, target := range []string{"api", port} {
		shareOf(target).fails("upgrade the CRD")
	}
	equal(t, "the shares", len(l.allShares()), 1)

	t.Log("the release's sidecar and login service, with today's CRD and controller")
	l.program = u.program(t)
	u.installToday(l.world)
	restartLoginService(u.tree)
	l.createShare("hook", "shop", "endpoint: api, "+spec)
	l.awaitShare("hook", v1alpha1.SharePreparing, "until its owner stops and starts it")
	l.awaitPolicy(access.LinkDigest(secret), true)
	l.playKubelet("shop", nil)
	// The port is in the same policy as the link, so the sidecar has read both once it asks for a login there.
	awaitCode(t, l.httpClient(), dropped.Status.URL, http.StatusUnauthorized)
	opensNothing(api)
	opensNothing(dropped.Status.URL)
	waiting := fetch(l.browser(), l.loginURL+"/wait?url="+url.QueryEscape(api+access.LinkPath+"?token="+secret))
	equal(t, "the status of the waiting page", waiting.code, http.StatusUnauthorized)
	equal(t, "the link in the release's list", strings.Count(ana.beginTool(u.program(t), "share", name).succeeds(), "anyone"), 0)

	t.Log("today's sidecar")
	l.upgradeSidecars()
	opensNothing(dropped.Status.URL)
	equal(t, "a webhook", l.deliver(http.MethodPost, access.PathLinkURL(api, secret, "/hooks")), "200 POST /hooks signed: true")
}
