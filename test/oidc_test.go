package test

import (
	"bufio"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/oauth2-proxy/mockoidc"
	"k8s.io/client-go/util/keyutil"

	"github.com/workspace-routing/workspace-routing/internal/access"
)

func TestOIDCLetsInOnlyThePeopleNamed(t *testing.T) {
	t.Parallel()
	for _, platform := range []string{"ingress", "gateway"} {
		t.Run(platform, func(t *testing.T) {
			l := beginLogins(t, platform)
			shop := l.workspace("shop", "{owner: Ana@example.com, groups: [team]}")
			first := shop["ide"] + "/deep/link?a=b%20c"
			got := l.open(l.browser(), first, person("ana"))
			equal(t, "where the owner lands", fmt.Sprint(got.code, got.url), fmt.Sprint(http.StatusOK, first))

			unverified := person("ana")
			unverified.EmailVerified = false
			equal(t, "answers", map[string]int{
				"group":           l.open(l.browser(), shop["ide"], person("cy", "other", "team")).code,
				"guest":           l.open(l.browser(), shop["preview"], person("guest")).code,
				"guest elsewhere": l.open(l.browser(), shop["ide"], person("guest")).code,
				"stranger":        l.open(l.browser(), shop["ide"], person("eve", "other")).code,
				"unverified":      l.open(l.browser(), shop["ide"], unverified).code,
				"anonymous":       fetch(l.browser(), shop["ide"], "X-Forwarded-Email", "ana@example.com").code,
			}, map[string]int{"group": 200, "guest": 200, "guest elsewhere": 403, "stranger": 403, "unverified": 403, "anonymous": 401})
			contains(t, l.open(l.browser(), shop["ide"], person("<b>")).body, "&lt;b&gt;@example.com", "not shared with you")
			for _, host := range []string{l.loginURL, shop["ide"]} {
				health := fetch(l.httpClient(), host+access.HealthPath)
				equal(t, "a balancer's health check", fmt.Sprint(health.code, health.body), "200")
			}
			l.loggedNoError()
		})
	}
}

func TestWhatTheAppSeesBehindOIDC(t *testing.T) {
	l := beginLogins(t, "ingress")
	shop, other := l.workspace("shop", "{owner: ana@example.com, users: [bo@example.com]}"), l.workspace("other", "{owner: eve@example.com}")
	c := l.browser()
	l.open(c, shop["ide"], person("ana"))

	var seen seenByApp
	body := fetch(c, shop["ide"], "Authorization", "Bearer app", "Cookie", "theme=dark", "X-Forwarded-User", "root", "X_Forwarded_Email", "root", "X-Auth-Request-User", "root").body
	check(t, json.Unmarshal([]byte(body), &seen))
	equal(t, "headers", []string{seen.Header.Get("Authorization"), seen.Header.Get("Cookie"), seen.Header.Get("X-Forwarded-User")}, []string{"Bearer app", "theme=dark", "ana@example.com"})
	if strings.Contains(body, "root") || strings.Contains(body, "eyJ") {
		t.Errorf("a forged header or a token reached the app: %s", body)
	}
	for _, path := range []string{"/healthz", "/editor/healthz"} {
		health := fetch(l.httpClient(), shop["ide"]+path)
		equal(t, path, fmt.Sprint(health.code, health.body, health.header.Get("X-Private")), "418")
	}

	lookAlike := strings.Replace(shop["ide"], "shop-ide", "evil", 1)
	for origin, want := range map[string]int{shop["ide"]: 200, shop["preview"]: 200, other["ide"]: 403, lookAlike: 403, "null": 403} {
		equal(t, "POST from "+origin, send(c, http.MethodPost, shop["ide"], "Origin", origin).code, want)
		equal(t, "frame in "+origin, fetch(c, shop["ide"], "Sec-Fetch-Site", "same-site", "Sec-Fetch-Dest", "iframe", "Referer", origin+"/").code, want)
		_, err := dial(t, c, shop["ide"], http.Header{"Origin": {origin}})
		equal(t, "WebSocket from "+origin, err == nil, want == 200)
	}
	equal(t, "a link from elsewhere", fetch(c, shop["ide"], "Sec-Fetch-Site", "same-site", "Sec-Fetch-Dest", "document").code, 200)
	stream, err := c.Get(shop["ide"] + "/stream")
	check(t, err)
	defer stream.Body.Close()
	equal(t, "the start of a stream", must(bufio.NewReader(stream.Body).ReadString('\n'))(t), "first\n")

	// Removing a person also ends what they have open.
	guest := l.browser()
	l.open(guest, shop["ide"], person("bo"))
	guestSocket, ownerSocket := must(dial(t, guest, shop["ide"], nil))(t), must(dial(t, c, shop["ide"], nil))(t)
	equal(t, "the guest's WebSocket echoes", echoes(t, guestSocket), true)
	l.workspace("shop", "{owner: ana@example.com}")
	eventually(t, "the guest's WebSocket has ended", func() bool { return !echoes(t, guestSocket) })
	equal(t, "the guest's next request", fetch(guest, shop["ide"]).code, http.StatusForbidden)
	equal(t, "the owner's WebSocket echoes", echoes(t, ownerSocket), true)
}

func TestOIDCRefusesMisusedTokens(t *testing.T) {
	l := beginLogins(t, "ingress")
	shop, other := l.workspace("shop", "{owner: ana@example.com}"), l.workspace("other", "{owner: ana@example.com}")
	ide, ana := shop["ide"], person("ana")
	param := func(address, name string) string { return must(url.Parse(address))(t).Query().Get(name) }
	alter := func(token string) string {
		parts := strings.Split(token, ".")
		claims := must(base64.RawURLEncoding.DecodeString(parts[1]))(t)
		parts[1] = base64.RawURLEncoding.EncodeToString(append([]byte(`{"x":1,`), claims[1:]...))
		return strings.Join(parts, ".")
	}

	c := l.browser()
	callback := l.upTo(access.CallbackPath, c, ide, ana)
	grant, challenge := param(callback, access.ParamGrant), param(callback, access.ParamChallenge)
	// A grant for another host, but for this very browser.
	elsewhere := l.upTo(access.CallbackPath, c, l.loginURL+access.StartPath+"?"+url.Values{"origin": {other["ide"]}, "challenge": {challenge}}.Encode(), ana)
	key := must(keyutil.PrivateKeyFromFile(filepath.Join(l.keys, "1.pem")))(t)
	signer := jose.SigningKey{Algorithm: jose.ES256, Key: jose.JSONWebKey{Key: key, KeyID: must(jose.ParseSignedCompact(grant, []jose.SignatureAlgorithm{jose.ES256}))(t).Signatures[0].Header.KeyID}}
	signed := func(lifetime time.Duration) string {
		return must(access.Sign(signer, access.LegacyGrantType, ide, time.Now().Add(lifetime), access.Grant{Login: access.Login{Identity: access.Identity{User: ana.Email}}, Challenge: challenge}))(t)
	}
	for name, wrong := range map[string]string{
		"altered": alter(grant), "expired": signed(-access.ClockLeeway - time.Minute), "for another host": param(elsewhere, access.ParamGrant),
		"for another browser": param(l.upTo(access.CallbackPath, l.browser(), ide, ana), access.ParamGrant),
	} {
		equal(t, "a grant that is "+name, fetch(c, strings.Replace(callback, grant, wrong, 1)).code, http.StatusForbidden)
	}
	equal(t, "the right grant in another browser", fetch(l.browser(), callback).code, http.StatusForbidden)
	direct := *c
	direct.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	cookies := fetch(&direct, strings.Replace(callback, grant, signed(time.Hour), 1)).header.Values("Set-Cookie")
	session := must(http.ParseSetCookie(cookies[len(cookies)-1]))(t)
	equal(t, "host-only, Secure and HttpOnly", []bool{session.Domain == "", session.Secure, session.HttpOnly}, []bool{true, true, true})
	again := fetch(&direct, callback)
	equal(t, "a grant used twice, while its session lasts", fmt.Sprint(again.code, again.header.Get("Location")), "302"+ide+"/")
	fetch(&direct, ide+access.SignOutPath)
	equal(t, "a grant used twice", fetch(c, callback).code, http.StatusForbidden)
	session = must(http.ParseSetCookie(fetch(&direct, l.upTo(access.CallbackPath, c, ide, ana)).header.Values("Set-Cookie")[1]))(t)

	with := func(url, cookie string) int {
		return fetch(l.httpClient(), url, "Cookie", session.Name+"="+cookie).code
	}
	sessionKey := jose.SigningKey{Algorithm: jose.HS256, Key: must(os.ReadFile(filepath.Join(l.mounts["shop"], access.SessionKeyFile)))(t)}
	lasting := func(lifetime time.Duration) string {
		return must(access.Sign(sessionKey, access.SessionType, ide, time.Now().Add(lifetime), access.Identity{User: ana.Email}))(t)
	}
	equal(t, "cookies", map[string]int{
		"right": with(ide, session.Value), "unexpired": with(ide, lasting(time.Hour)), "expired": with(ide, lasting(-time.Minute)), "altered": with(ide, alter(session.Value)),
		"a grant": with(ide, grant), "at another endpoint": with(shop["preview"], session.Value), "at another workspace": with(other["ide"], session.Value),
	}, map[string]int{"right": 200, "unexpired": 200, "expired": 401, "altered": 401, "a grant": 401, "at another endpoint": 401, "at another workspace": 401})
	brief := lasting(2 * time.Second)
	with(ide, brief)
	eventually(t, "a cookie that has been seen expires too", func() bool { return with(ide, brief) == http.StatusUnauthorized })

	for _, origin := range []string{"https://other.example", ide + ".other.example", ide + "@other.example", strings.Replace(ide, "https", "http", 1), l.loginURL, ""} {
		got := fetch(&direct, l.loginURL+access.StartPath+"?"+url.Values{"origin": {origin}, "challenge": {challenge}}.Encode())
		equal(t, "returning to "+origin, got.code, http.StatusBadRequest)
	}
	equal(t, "where a path like a URL leads", l.open(l.browser(), ide+"/%2F/other.example", ana).url, ide+"/%2F/other.example")
	equal(t, "the provider's answer in another browser", fetch(l.browser(), l.upTo("/callback", l.browser(), ide, ana)).code, http.StatusBadRequest)
	for name, value := range map[string]string{"nonce": "other", "code_challenge": challenge} {
		victim := l.browser()
		authorize := l.upTo(mockoidc.AuthorizationEndpoint, victim, ide, ana)
		equal(t, "a login with another "+name, fetch(victim, strings.Replace(authorize, param(authorize, name), value, 1)).code, http.StatusBadGateway)
	}
}

func TestSigningKeysRotateWithNoRestart(t *testing.T) {
	l := beginLogins(t, "ingress")
	ide, ana := l.workspace("shop", "{owner: ana@example.com}")["ide"], person("ana")
	early, during, late := l.browser(), l.browser(), l.browser()
	l.open(early, ide, ana)
	duringCallback, lateCallback := l.upTo(access.CallbackPath, during, ide, ana), l.upTo(access.CallbackPath, late, ide, ana)

	l.addKey("2.pem")
	equal(t, "a grant from before the new key", fetch(during, duringCallback).code, http.StatusOK)
	check(t, os.Remove(filepath.Join(l.keys, "1.pem")))
	equal(t, "a grant by the withdrawn key", fetch(late, lateCallback).code, http.StatusForbidden)
	equal(t, "a new login", l.open(l.browser(), ide, ana).code, http.StatusOK)
	equal(t, "an older session", fetch(early, ide).code, http.StatusOK)
}
