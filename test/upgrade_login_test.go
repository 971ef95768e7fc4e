//go:build upgrade

package test

import (
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/workspace-routing/workspace-routing/internal/access"
)

// upgradeAroundSidecar keeps the release's sidecar running, with sessions and WebSockets open.
func upgradeAroundSidecar(u *upgrade) {
	t, l := u.t, u.beginLogins()
	const people = "{owner: ana@example.com, users: [bo@example.com], groups: [team]}"
	shop := l.workspace("shop", people)
	ide := shop["ide"]
	ana, bo := l.browser(), l.browser()
	equal(t, "logins on the release", []int{l.open(ana, ide, person("ana")).code, l.open(bo, ide, person("bo")).code}, []int{200, 200})
	anasSocket, bosSocket := must(dial(t, ana, ide, nil))(t), must(dial(t, bo, ide, nil))(t)

	u.upgradeLogins(l)
	equal(t, "URLs", l.workspace("shop", people), shop)
	equal(t, "the open WebSockets echo", []bool{echoes(t, anasSocket), echoes(t, bosSocket)}, []bool{true, true})

	// Only a policy from today's controller can end this WebSocket, so from then on that is the one in force.
	l.workspace("shop", "{owner: ana@example.com, users: [cy@example.com], groups: [team]}")
	eventually(t, "the removed person's WebSocket has ended", func() bool { return !echoes(t, bosSocket) })
	equal(t, "the owner's WebSocket echoes", echoes(t, anasSocket), true)
	// These requests do not ask for a page, so a lost session is a 401 and not a silent new login.
	equal(t, "the open sessions", map[string]int{"owner": fetch(ana, ide).code, "removed": fetch(bo, ide).code}, map[string]int{"owner": 200, "removed": 403})

	unverified := person("ana")
	unverified.EmailVerified = false
	equal(t, "new logins", map[string]int{
		"owner":           l.open(l.browser(), ide, person("ana")).code,
		"added":           l.open(l.browser(), ide, person("cy")).code,
		"group":           l.open(l.browser(), ide, person("di", "team")).code,
		"guest":           l.open(l.browser(), shop["preview"], person("guest")).code,
		"guest elsewhere": l.open(l.browser(), ide, person("guest")).code,
		"removed":         l.open(l.browser(), ide, person("bo")).code,
		"stranger":        l.open(l.browser(), ide, person("eve", "other")).code,
		"unverified":      l.open(l.browser(), ide, unverified).code,
		"anonymous":       fetch(l.browser(), ide, "X-Forwarded-Email", "ana@example.com").code,
	}, map[string]int{
		"owner": 200, "added": 200, "group": 200, "guest": 200,
		"guest elsewhere": 403, "removed": 403, "stranger": 403, "unverified": 403, "anonymous": http.StatusUnauthorized,
	})

	// A page of the login service is a 200 too, so ask the app.
	var seen seenByApp
	cy := l.browser()
	check(t, json.Unmarshal([]byte(l.open(cy, ide+"/deep?a=b", person("cy")).body), &seen))
	equal(t, "what the app sees of a new login", []string{seen.URI, seen.Header.Get("X-Forwarded-User")}, []string{"/deep?a=b", "cy@example.com"})
	if u.isFirst {
		checkFirstSidecarGetsNothingNew(l.logins, shop, cy)
	}
}

// checkFirstSidecarGetsNothingNew checks that the first release's sidecar is kept from features that it would get wrong.
// The browser cy has a session at the endpoint "ide", which this function takes away.
func checkFirstSidecarGetsNothingNew(l *logins, shop map[string]string, cy *http.Client) {
	t, ide := l.t, shop["ide"]
	// This sidecar would count a session from the grant, so it must not take one on the strength of an earlier login.
	c := l.browser()
	l.open(c, ide, person("ana"))
	equal(t, "a grant with no trip to the provider", navigate(c, l.upTo(access.StartPath, c, shop["preview"], person("ana"))+"&max_age=3600").code, http.StatusForbidden)
	equal(t, "a grant after one", navigate(c, shop["preview"]).code, http.StatusOK)

	// This sidecar knows no tokens. It would pass a browser's requests to any port that it finds in its policy.
	tcpPort, connections := startTCPEcho(t)
	l.apply("shop", owner, endpoints(fmt.Sprintf(`{name: ide, targetPort: %d, secure: true}`, l.appPort), tcpEndpoint("ssh", tcpPort)))
	ssh := urls(l.await("shop", ready))["ssh"]
	l.playKubelet("shop", nil)
	eventually(t, "the policy with the tcp endpoint is in force", func() bool { return fetch(cy, ide).code == http.StatusForbidden })
	awaitCode(t, l.httpClient(), overHTTPS(ssh), http.StatusForbidden)
	terminal := l.consoleOf(person("ana"))
	terminal.begin("connect", ssh).fails("too old", "restart the workspace")
	proxy, local := terminal.listen(ide)
	isRefused(t, "the local proxy", fetch(l.httpClient(), "http://"+local), http.StatusBadGateway, "restart the workspace")
	proxy.tells("restart the workspace")
	equal(t, "a browser at the tcp endpoint", []int{navigate(c, overHTTPS(ssh)).code, fetch(c, overHTTPS(ssh)+"/healthz").code}, []int{403, 403})
	l.playReadyPod()
	terminal.doctorSays("ssh", "its sidecar is too old to carry TCP to do restart the workspace")
	equal(t, "connections to the tcp port", connections.Load(), 0)
}

// upgradeCookies shows the cookies that the release has set to today's login service and sidecar.
func upgradeCookies(u *upgrade) {
	t, l := u.t, u.beginLogins()
	shop := l.workspace("shop", "{owner: ana@example.com, groups: [team]}")
	ide := shop["ide"]
	ana, di := l.browser(), l.browser()
	appSaw(t, l.open(ana, ide, person("ana")))
	appSaw(t, l.open(di, ide, person("di", "other", "team")))
	// The first release's login service has no session of its own.
	var atLoginService, inProgress *http.Client
	var callback string
	if !u.isFirst {
		atLoginService, inProgress = l.signedIn(person("cy", "other", "team")), l.browser()
		callback = l.upTo("/callback", inProgress, ide, person("ana"))
	}

	u.upgradeLogins(l)
	l.upgradeSidecars()

	equal(t, "whom the app sees", []string{userAt(t, fetch(ana, ide)), userAt(t, fetch(di, ide))}, []string{"ana@example.com", "di@example.com"})
	if !u.isFirst {
		equal(t, "a login on the strength of the login service's cookie", userAt(t, navigate(atLoginService, ide)), "cy@example.com")
		equal(t, "a login that the release began", userAt(t, navigate(inProgress, callback)), "ana@example.com")
	}
	l.workspace("shop", "{owner: ana@example.com}")
	awaitCode(t, di, ide, http.StatusForbidden)
	appSaw(t, fetch(ana, ide))
}
