//go:build upgrade

package test

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/coder/websocket"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
)

// share runs the share command, and waits until the share is Ready. It returns the share and the printed URL.
func (c *console) share(args ...string) (made *v1alpha1.WorkspaceShare, printed string) {
	c.t.Helper()
	job := c.begin(append([]string{"share", c.namespace + "/shop"}, args...)...)
	printed = strings.TrimSpace(job.succeeds())
	return c.awaitShare(job.tells(`Share (\S+) opens`), v1alpha1.ShareReady, ""), printed
}

// upgradeShares has the release make shares, links and a port on demand, and revokes them after the upgrade.
func upgradeShares(u *upgrade) {
	t, l := u.t, u.beginLogins(settings{"shares.links": "true", "grace_period": "1h"})
	l.apply("shop", owner, endpoints(
		fmt.Sprintf(`{name: ide, targetPort: %d, secure: true}`, l.appPort), fmt.Sprintf(`{name: preview, targetPort: %d, secure: true}`, l.appPort)))
	shop := urls(l.await("shop", ready))
	terminal, ana, port := l.consoleOf(person("ana")), l.signedIn(person("ana")), strconv.Itoa(startApp(t))
	eventually(t, "the login service lists the workspace", func() bool {
		return strings.Contains(terminal.begin("open", "--search", l.namespace).succeeds(), shop["preview"])
	})

	ofUser, _ := terminal.share("preview", "--user", "bo@example.com", "--for", "8h")
	ofLink, link := terminal.share("preview", "--link")
	_, keptLink := terminal.share("ide", "--link", "--for", "2d")
	ofPort, _ := terminal.share(port, "--user", "di@example.com")
	// A share that is written by hand need not have an end.
	l.createShare("team", "shop", "endpoint: preview, groups: [reviewers]")
	l.awaitShare("team", v1alpha1.ShareReady, "")
	l.createShare("ended", "shop", fmt.Sprintf("endpoint: preview, users: [eve@example.com], expiresAt: %q", time.Now().UTC().Format(time.RFC3339)))
	l.awaitShare("ended", v1alpha1.ShareExpired, "")
	shop["port"] = ofPort.Status.URL
	// The sidecar starts with every share in its policy, so no decision of the login service outlasts a revocation.
	l.playKubelet("shop", shop)

	type guest struct {
		// enter logs in with a new browser.
		enter   func(*http.Client) response
		url     string
		browser *http.Client
		socket  *websocket.Conn
	}
	invited := func(url, name string, groups ...string) *guest {
		return &guest{url: url, enter: func(c *http.Client) response { return l.open(c, url, person(name, groups...)) }}
	}
	holder := func(url, link string) *guest {
		return &guest{url: url, enter: func(c *http.Client) response { return navigate(c, link) }}
	}
	guests := map[string]*guest{
		"user": invited(shop["preview"], "bo"), "group": invited(shop["preview"], "cy", "reviewers"),
		"link": holder(shop["preview"], link), "port": invited(shop["port"], "di"),
	}
	kept := holder(shop["ide"], keptLink)
	enter := func(g *guest) {
		t.Helper()
		g.browser = l.browser()
		appSaw(t, g.enter(g.browser))
		g.socket = must(dial(t, g.browser, g.url, nil))(t)
	}
	enter(kept)
	for _, g := range guests {
		enter(g)
	}
	shares, listing := l.allShares(), terminal.begin("share", l.namespace+"/shop").succeeds()

	u.upgradeLogins(l)

	equal(t, "the shares", l.allShares(), shares)
	equal(t, "the shares that the release's command line lists", terminal.beginTool(u.program(t), "share", l.namespace+"/shop").succeeds(), listing)
	for name, g := range guests {
		equal(t, "the WebSocket of the guest by "+name+" echoes", echoes(t, g.socket), true)
		equal(t, "whom the app sees at a new login by "+name, userAt(t, g.enter(l.browser())), userAt(t, fetch(g.browser, g.url)))
	}
	equal(t, "whom the app sees at the port", userAt(t, navigate(ana, shop["port"])), "ana@example.com")
	equal(t, "those who were never let in", map[string]int{
		"guest elsewhere": invited(shop["ide"], "bo").enter(l.browser()).code,
		"port's guest":    invited(shop["preview"], "di").enter(l.browser()).code,
		"ended share":     invited(shop["preview"], "eve").enter(l.browser()).code,
	}, map[string]int{"guest elsewhere": 403, "port's guest": 403, "ended share": 403})

	// Each share is revoked in another way.
	terminal.beginTool(today.program(t), "share", l.namespace+"/shop", "--revoke", ofUser.Name).succeeds()
	terminal.beginTool(u.program(t), "share", l.namespace+"/shop", "--revoke", ofPort.Name).succeeds()
	equal(t, "revoking on the page", l.submit(ana, l.managePage("shop"), "do", "take-back", "target", ofLink.Name).code, http.StatusOK)
	check(t, l.Delete(t.Context(), l.shareNamed("team")))
	l.awaitChildren(kinds.Ingress, "shop", 2)
	for name, g := range guests {
		eventually(t, "the WebSocket of the guest by "+name+" has ended", func() bool {
			l.playKubelet("shop", nil)
			return !echoes(t, g.socket)
		})
		refusal := http.StatusForbidden
		if name == "port" {
			refusal = http.StatusNotFound
		}
		awaitCode(t, g.browser, g.url, refusal)
	}
	eventually(t, "the revoked link is refused", func() bool { return navigate(l.browser(), link).code == http.StatusForbidden })
	equal(t, "the WebSocket of the other link echoes", echoes(t, kept.socket), true)

	l.upgradeSidecars()
	equal(t, "whom the app sees by the other link, at today's sidecar", userAt(t, fetch(kept.browser, kept.url)), userAt(t, kept.enter(l.browser())))
	l.loggedNoError()
}
