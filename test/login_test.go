package test

import (
	"encoding/json"
	"fmt"
	"html"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/golang-jwt/jwt/v5"
	"github.com/oauth2-proxy/mockoidc"
	corev1 "k8s.io/api/core/v1"

	"github.com/workspace-routing/workspace-routing/internal/access"
)

// account has its claims as the members of JSON objects.
type account struct{ inToken, atUserinfo string }

func (account) ID() string { return "subject" }

func (a account) Userinfo([]string) ([]byte, error) { return []byte("{" + a.atUserinfo + "}"), nil }

func (a account) Claims(_ []string, base *mockoidc.IDTokenClaims) (jwt.Claims, error) {
	var claims jwt.MapClaims
	text, err := json.Marshal(base)
	if err == nil {
		err = json.Unmarshal([]byte(strings.TrimSuffix(string(text), "}")+strings.TrimSuffix(","+a.inToken, ",")+"}"), &claims)
	}
	return claims, err
}

// restartWith gives both replicas further flags.
func (l *logins) restartWith(flags func(replica int) []string) {
	for _, replica := range l.replicas {
		replica.Kill()
	}
	l.flags = flags
	l.startReplicas("..")
}

func (l *logins) log() string { return l.replicas[0].Log() + l.replicas[1].Log() }

// navigate is open for someone who should need no trip to the provider. If they make one, they come back as a stranger.
func navigate(c *http.Client, url string) response { return fetch(c, url, "Accept", "text/html") }

// linkOn finds where a page's link leads.
func linkOn(t *testing.T, page response, label string) string {
	t.Helper()
	found := regexp.MustCompile(`href="([^"]*)"[^>]*>` + label).FindStringSubmatch(page.body)
	if found == nil {
		t.Fatalf("no link %q in the answer %d from %s: %s", label, page.code, page.url, page.body)
	}
	return must(must(url.Parse(page.url))(t).Parse(html.UnescapeString(found[1])))(t).String()
}

func appSaw(t *testing.T, got response) (seen seenByApp) {
	t.Helper()
	if err := json.Unmarshal([]byte(got.body), &seen); err != nil {
		t.Fatalf("the answer %d from %s is not the app's: %s", got.code, got.url, got.body)
	}
	return seen
}

func TestLoginWithTheClaimsThatProvidersGive(t *testing.T) {
	const email, verified, sub = `"email": "ana@example.com"`, `"email": "ana@example.com", "email_verified": true`, `"sub": "subject", `
	const cy = `"email": "cy@example.com", "email_verified": true`
	l := beginLogins(t, "ingress")
	ide := l.workspace("shop", "{owner: ana@example.com, groups: [team]}")["ide"]
	as := func(inToken, atUserinfo string) int {
		return l.open(l.browser(), ide, account{inToken, atUserinfo}).code
	}
	equal(t, "with the default flags", map[string]int{
		"all at userinfo": as("", sub+verified), "the proof at userinfo": as(email, sub+verified), "groups at userinfo": as(cy, sub+`"groups": ["team"]`),
		"Entra ID": as(email+`, "xms_edov": true`, ""), "userinfo is broken": as(verified, "broken"),
		"another sub": as("", `"sub": "other", `+verified), "no sub": as("", verified), "another's groups": as(cy, `"sub": "other", "groups": ["team"]`), "no proof": as(email, sub+email),
	}, map[string]int{
		"all at userinfo": 200, "the proof at userinfo": 200, "groups at userinfo": 200, "Entra ID": 200, "userinfo is broken": 200,
		"another sub": 403, "no sub": 403, "another's groups": 403, "no proof": 403,
	})
	contains(t, l.log(), "about another sub", "set --trust-email")

	l.restartWith(func(int) []string { return []string{"--trust-email", "--groups-claim=realm.roles"} })
	equal(t, "with --trust-email and a path", map[string]int{
		"no proof": as(email, sub+email), "a path": as(cy+`, "realm": {"roles": ["team"]}`, ""), "the exact name wins": as(cy+`, "realm": {"roles": ["team"]}, "realm.roles": []`, ""),
	}, map[string]int{"no proof": 200, "a path": 200, "the exact name wins": 403})

	l.apply("che", "access: {owner: ana}", endpoints(secure))
	l.await("che", failed, "oidc.identity")
	l.reconfigure(settings{"oidc.identity": "name"})
	l.restartWith(func(int) []string { return []string{"--user-claim=preferred_username"} })
	ide = l.workspace("che", "{owner: ana}")["ide"]
	seen := appSaw(t, l.open(l.browser(), ide, account{`"preferred_username": "ana", ` + verified, ""})).Header
	equal(t, "what the app learns", []string{seen.Get("X-Forwarded-User"), seen.Get("X-Forwarded-Email")}, []string{"ana", "ana@example.com"})
	equal(t, "by name", map[string]int{
		"no address": as(`"preferred_username": "ana"`, ""), "another case": as(`"preferred_username": "Ana"`, ""), "an address alone": as(`"email": "ana", "email_verified": true`, ""),
	}, map[string]int{"no address": 200, "another case": 403, "an address alone": 403})
}

func TestOneLoginServesEveryWorkspace(t *testing.T) {
	l := beginLogins(t, "ingress")
	var groups []string
	for i := range 30 {
		groups = append(groups, fmt.Sprintf("g%0119d", i))
	}
	shop, other := l.workspace("shop", "{owner: ana@example.com, groups: ["+strings.Join(groups, ", ")+"]}"), l.workspace("other", "{owner: ana@example.com, groups: ["+groups[29]+"]}")
	cookieBytes := func(c *http.Client) (sum int) {
		for _, host := range []string{l.loginURL, shop["ide"]} {
			for _, cookie := range c.Jar.Cookies(must(url.Parse(host))(t)) {
				sum += len(cookie.Value)
			}
		}
		return sum
	}
	few, many := l.browser(), l.browser()
	appSaw(t, l.open(few, shop["ide"], person("bo", groups[0])))
	appSaw(t, l.open(many, shop["ide"], person("cy", groups...)))
	equal(t, "the cookies' bytes with 30 groups", cookieBytes(many), cookieBytes(few))
	for _, next := range []string{shop["preview"], other["ide"]} {
		equal(t, "who is at "+next, appSaw(t, navigate(many, next)).Header.Get("X-Forwarded-User"), "cy@example.com")
	}

	// A stranger's way ends at the login service.
	var hosts []string
	few.CheckRedirect = func(r *http.Request, _ []*http.Request) error {
		hosts = append(hosts, "https://"+r.URL.Host)
		return nil
	}
	refused := navigate(few, other["ide"]+"/deep?a=b")
	equal(t, "a stranger's redirects", hosts, []string{l.loginURL})
	equal(t, "a stranger's answer", refused.code, http.StatusForbidden)
	switched := appSaw(t, l.open(few, linkOn(t, refused, "Switch account"), person("ana")))
	equal(t, "after switching", []string{switched.URI, switched.Header.Get("X-Forwarded-User")}, []string{"/deep?a=b", "ana@example.com"})

	// The provider is away, and so are we.
	check(t, l.provider.Shutdown())
	l.replicas[0].Kill()
	l.replicas[1].Kill()
	l.controller.Kill()
	appSaw(t, navigate(many, shop["ide"]))
}

func TestEveryTabEndsAtItsURL(t *testing.T) {
	l := beginLogins(t, "ingress")
	ide, ana := l.workspace("shop", "{owner: ana@example.com}")["ide"], person("ana")
	for _, tabs := range []int{12, 40} {
		c := l.browser()
		var forms []string
		for i := range tabs {
			forms = append(forms, l.upTo(mockoidc.AuthorizationEndpoint, c, fmt.Sprint(ide, "/tab?i=", i), ana))
		}
		for i, form := range forms {
			got := l.open(c, form, ana)
			if tabs > 12 && i == 0 {
				// Its cookies have made way for those of later tabs.
				got = l.open(c, linkOn(t, got, "Try again"), ana)
			}
			equal(t, "where a tab ends", appSaw(t, got).URI, fmt.Sprint("/tab?i=", i))
		}
	}

	c := l.browser()
	atLogin := l.upTo("/callback", c, ide+"/back?a=b", ana)
	atSidecar := l.upTo(access.CallbackPath, c, atLogin, ana)
	for _, address := range []string{atSidecar, atSidecar, atLogin} {
		equal(t, "where Back leads", appSaw(t, navigate(c, address)).URI, "/back?a=b")
	}
	// A form that was left for so long that every cookie has gone.
	c = l.browser()
	late := l.open(c, l.upTo(mockoidc.AuthorizationEndpoint, l.browser(), ide+"/late?a=b", ana), ana)
	equal(t, "where the link leads", appSaw(t, l.open(c, linkOn(t, late, "Try again"), ana)).URI, "/late?a=b")
}

func TestWhatIsNewOpensBeforeTheKubeletBringsIt(t *testing.T) {
	l := beginLogins(t, "ingress")
	shop := l.workspace("shop", "{owner: ana@example.com}")
	endpoint := func(name string) string {
		return fmt.Sprintf("{name: %s, targetPort: %d, secure: true}", name, l.appPort)
	}
	l.apply("shop", "access: {owner: ana@example.com, users: [bo@example.com]}", endpoints(endpoint("ide"), endpoint("docs")))
	docs := urls(l.until("shop", "has docs", func(r *routing) bool { return urls(r)["docs"] != "" }))["docs"]
	awaitCode(t, l.httpClient(), docs, http.StatusUnauthorized)
	bo := l.browser()
	eventually(t, "the new person opens the new endpoint", func() bool { return l.open(bo, docs, person("bo")).code == http.StatusOK })
	appSaw(t, navigate(bo, shop["ide"]))
	equal(t, "a stranger", l.open(l.browser(), docs, person("eve")).code, http.StatusForbidden)

	// The owner of another workspace takes a grant for its port straight to this one's sidecar.
	evil := l.workspace("evil", "{owner: eve@example.com}")["ide"]
	sidecar := fmt.Sprint("http://127.0.0.1:", l.startSidecar(l.mounts["shop"]))
	direct := func(address string, cookies ...*http.Cookie) *http.Response {
		r := must(http.NewRequestWithContext(t.Context(), http.MethodGet, sidecar+strings.TrimPrefix(address, evil), nil))(t)
		r.Host, r.Header = strings.TrimPrefix(evil, "https://"), http.Header{"Accept": {"text/html"}}
		for _, cookie := range cookies {
			r.AddCookie(cookie)
		}
		response := must(http.DefaultTransport.RoundTrip(r))(t)
		check(t, response.Body.Close())
		return response
	}
	started := direct(evil + "/")                                                                                                     //nolint:bodyclose // direct does.
	finished := direct(l.upTo(access.CallbackPath, l.browser(), started.Header.Get("Location"), person("eve")), started.Cookies()...) //nolint:bodyclose // direct does.
	equal(t, "a grant for another workspace", finished.StatusCode, http.StatusForbidden)

	socket := must(dial(t, bo, shop["ide"], nil))(t)
	l.workspace("shop", "{owner: ana@example.com, users: [cy@example.com]}")
	eventually(t, "the removed person's WebSocket has ended", func() bool { return !echoes(t, socket) })
	equal(t, "the removed person's page load", navigate(bo, shop["ide"]).code, http.StatusForbidden)

	internal := must(http.NewRequestWithContext(t.Context(), http.MethodGet, sidecar, nil))(t)
	internal.Host = must(url.Parse(exposed(l.routing("shop"), "ide").InternalURL))(t).Host
	got := do(http.DefaultClient, internal)
	contains(t, fmt.Sprint(got.code, got.body), "403", "only at a protected endpoint's public URL", "internalUrl")
}

func TestSigningOutIsOnRecord(t *testing.T) {
	l := beginLogins(t, "ingress")
	l.reconfigure(settings{"oidc.support_url": "https://help.example.com/?a=<b>"})
	var scrapeAt [2]string
	l.restartWith(func(replica int) []string {
		scrapeAt[replica], _ = freeAddress(t)
		return []string{"--metrics-bind-address", scrapeAt[replica]}
	})
	shop, other := l.workspace("shop", "{owner: ana@example.com}"), l.workspace("other", "{owner: ana@example.com}")
	eventually(t, "both replicas have the config", func() bool { return strings.Count(l.log(), "A new config is in force") == 2 })
	for _, page := range []response{l.open(l.browser(), shop["ide"], person("eve")), navigate(l.browser(), shop["ide"]+access.CallbackPath)} {
		equal(t, "the support link", linkOn(t, page, "Get help"), "https://help.example.com/?a=%3cb%3e")
	}

	c, elsewhere := l.browser(), l.browser()
	l.open(c, shop["ide"], person("ana"))
	l.open(elsewhere, shop["ide"], person("ana"))
	appSaw(t, navigate(c, shop["preview"]))
	appSaw(t, navigate(c, other["ide"]))
	socket := must(dial(t, c, shop["preview"], nil))(t)
	equal(t, "a workspace's form", send(c, http.MethodPost, l.loginURL+access.LogoutPath, "Origin", shop["ide"]).code, http.StatusForbidden)
	page := send(c, http.MethodPost, l.loginURL+access.LogoutPath, "Origin", l.loginURL, "Accept", "text/html")
	// What the page's script does, in a browser that withholds cookies from it.
	for _, call := range regexp.MustCompile(`"url":"(.*?)","token":"(.*?)"`).FindAllStringSubmatch(page.body, -1) {
		response, err := l.httpClient().PostForm(call[1], url.Values{access.ParamToken: {call[2]}})
		check(t, err)
		check(t, response.Body.Close())
	}
	equal(t, "the WebSocket echoes", echoes(t, socket), false)
	equal(t, "afterwards", []int{fetch(c, shop["ide"]).code, fetch(c, shop["preview"]).code, fetch(c, other["ide"]).code, fetch(elsewhere, shop["ide"]).code}, []int{401, 401, 401, 200})
	contains(t, l.open(c, linkOn(t, navigate(c, shop["ide"]), "Log in"), person("eve")).body, "logged in as eve@example.com")

	name := l.namespace + "/shop"
	contains(t, l.log(), "msg=Login user=ana@example.com workspace="+name+" origin="+shop["preview"]+" by=session",
		"msg=Refusal user=eve@example.com workspace="+name+" origin="+shop["ide"]+" reason=not_shared", "msg=Sign-out user=ana@example.com workspaces=")
	equal(t, "a token in the log", strings.Contains(l.log(), "eyJ"), false)
	contains(t, fetch(http.DefaultClient, "http://"+scrapeAt[0]+"/metrics").body,
		`workspace_routing_logins_total{by="provider"} 2`, `workspace_routing_logins_total{by="session"} 2`, `workspace_routing_login_refusals_total{reason="not_shared"} 2`)
	contains(t, fetch(http.DefaultClient, "http://"+scrapeAt[1]+"/metrics").body, "workspace_routing_sign_outs_total 1")
	equal(t, "metrics at the public address", fetch(c, l.loginURL+"/metrics").code, http.StatusNotFound)
}

func TestTheSigningKeyIsMadeOnce(t *testing.T) {
	const name = "workspace-routing-signing-keys"
	w := begin(t, kubernetes)
	var made corev1.Secret
	equal(t, "there is one with no login", w.Get(t.Context(), w.key(name), &made) == nil, false)
	w.reconfigure(settings{"oidc.login_url": "https://login.example.com"})
	check(t, w.Get(t.Context(), w.key(name), &made))
	equal(t, "files", slices.Collect(maps.Keys(made.Data)), []string{"1.pem"})
	w.staysQuiet()

	// The login service checks its keys before it looks for the provider.
	keys := t.TempDir()
	check(t, os.WriteFile(filepath.Join(keys, "1.pem"), made.Data["1.pem"], 0o600))
	output, _ := w.command("", "login", "--kubeconfig", w.Kubeconfig, "--url=wrong", "--issuer=http://127.0.0.1:1", "--client-id=id", "--client-secret-file", keys+"/1.pem", "--signing-keys", keys)
	equal(t, "it finds fault with the URL, and with the key", []bool{strings.Contains(output, "--url"), strings.Contains(output, "signing key")}, []bool{true, false})
}
