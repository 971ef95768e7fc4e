package login

import (
	"context"
	"encoding/json"
	"html"
	"log/slog"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-logr/logr"
	"github.com/oauth2-proxy/mockoidc"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/login/directory"
	"github.com/workspace-routing/workspace-routing/internal/web"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

// oneWorkspace is a directory with a single workspace.
type oneWorkspace struct {
	*directory.Workspace
	behind bool
	writes int
}

func (d *oneWorkspace) HasOrigin(origin string) bool  { return slices.Contains(d.Origins, origin) }
func (d *oneWorkspace) HasLink(string) bool           { return true }
func (d *oneWorkspace) IsCurrent() bool               { return !d.behind }
func (d *oneWorkspace) GroupsInUse([]string) []string { return nil }

func (d *oneWorkspace) ByOrigin(context.Context, string) (*directory.Workspace, error) {
	return d.Workspace, nil
}

func (d *oneWorkspace) FindPort(access.Identity, string) (client.ObjectKey, int32) {
	return client.ObjectKey{}, 0
}

func (d *oneWorkspace) OriginOf(name string) string {
	return map[string]string{d.Policy.Workspace: asked.Origin}[name]
}

// rig is a browser, the service, and a provider on loopback.
type rig struct {
	*server
	t       *testing.T
	oidc    *oidcProvider
	shop    *oneWorkspace
	revoked *memoryRevocations
	issuer  *mockoidc.MockOIDC
	jar     http.CookieJar
	logged  strings.Builder
}

func newRig(t *testing.T) *rig {
	issuer, err := mockoidc.Run()
	check(t, err)
	t.Cleanup(func() { _ = issuer.Shutdown() })
	secret := filepath.Join(t.TempDir(), "secret")
	check(t, os.WriteFile(secret, []byte(issuer.ClientSecret+"\n"), 0o600))
	g := &rig{t: t, issuer: issuer, revoked: &memoryRevocations{}, shop: &oneWorkspace{Workspace: workspaceOf(shop(t))}}
	g.server, err = newServer(Options{
		Provider: config.ProviderOIDC, URL: loginOrigin, Issuer: issuer.Issuer(), ClientID: issuer.ClientID, ClientSecretFile: secret,
		Scopes: []string{"email", "groups"}, GroupsClaim: "groups", SigningKeys: keysDirectory(t),
	}, g.shop, nil, kube.OpenShiftLogin{}, g.revoked, logr.FromSlogHandler(slog.NewTextHandler(&g.logged, nil)))
	check(t, err)
	g.oidc = g.provider.(*oidcProvider)
	check(t, g.provider.discover(t.Context()))
	g.forget()
	return g
}

func (g *rig) forget() { g.jar, _ = cookiejar.New(nil) }

// send follows the service's redirects to itself.
func (g *rig) send(method, address string, headers ...string) *httptest.ResponseRecorder {
	r, w := httptest.NewRequest(method, loginOrigin+strings.TrimPrefix(address, loginOrigin), nil), httptest.NewRecorder()
	for pair := range slices.Chunk(append(headers, "Accept", "text/html"), 2) {
		r.Header.Set(pair[0], pair[1])
	}
	for _, cookie := range g.jar.Cookies(r.URL) {
		r.AddCookie(cookie)
	}
	g.handler().ServeHTTP(w, r)
	if room := web.HeaderRoom(w.Header()); room < 0 {
		g.t.Errorf("the header of the response to %.100s is %d bytes too large", address, -room)
	}
	g.jar.SetCookies(r.URL, w.Result().Cookies())
	if next := w.Header().Get("Location"); strings.HasPrefix(next, "/") {
		return g.get(next)
	}
	return w
}

func (g *rig) get(address string) *httptest.ResponseRecorder { return g.send(http.MethodGet, address) }

func (g *rig) location(header http.Header) *url.URL {
	u, err := url.Parse(header.Get("Location"))
	check(g.t, err)
	return u
}

// atProvider logs a person in, and returns the way back. The changes go into the query that the provider gets.
func (g *rig) atProvider(who *mockoidc.MockUser, changes url.Values) *url.URL {
	return g.authorize(who, g.location(g.get(startURL(asked, access.PromptFresh)).Header()), changes)
}

func (g *rig) authorize(who *mockoidc.MockUser, authorize *url.URL, changes url.Values) *url.URL {
	g.issuer.QueueUser(who)
	query := authorize.Query()
	for name := range changes {
		query[name] = changes[name]
	}
	authorize.RawQuery = query.Encode()
	response, err := g.oidc.client.Transport.RoundTrip(&http.Request{URL: authorize, Header: http.Header{}})
	check(g.t, err)
	defer response.Body.Close()
	return g.location(response.Header)
}

func (g *rig) logIn(who *mockoidc.MockUser) *httptest.ResponseRecorder {
	return g.get(g.atProvider(who, nil).String())
}

func (g *rig) publishedKeys() (keys jose.JSONWebKeySet) {
	check(g.t, json.Unmarshal(g.get(access.KeysPath).Body.Bytes(), &keys))
	return keys
}

func (g *rig) grantIn(w *httptest.ResponseRecorder, origin string) access.Grant {
	g.t.Helper()
	back := g.location(w.Header())
	equal(g.t, "destination", back.Scheme+"://"+back.Host+back.Path, origin+access.CallbackPath)
	grant, _, err := access.Verify[access.Grant](back.Query().Get(access.ParamGrant), g.publishedKeys(), access.AgedGrantType, origin)
	check(g.t, err)
	return grant
}

func person(name string, groups ...string) *mockoidc.MockUser {
	return &mockoidc.MockUser{Subject: name, Email: name + "@example.com", EmailVerified: true, Groups: groups}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

// link finds where a page's link leads.
func link(w *httptest.ResponseRecorder, label string) string {
	if found := regexp.MustCompile(`href="([^"]*)">` + label).FindStringSubmatch(w.Body.String()); found != nil {
		return html.UnescapeString(found[1])
	}
	return ""
}

func TestALoginEndsInAGrant(t *testing.T) {
	g := newRig(t)
	// One bad file stops no login.
	check(t, os.WriteFile(filepath.Join(g.keysDirectory, "0.pem"), []byte("text"), 0o600))
	first := g.grantIn(g.logIn(person("cy", "board", "team")), asked.Origin)
	equal(t, "only the public key is published", g.publishedKeys().Keys[0].IsPublic(), true)
	equal(t, "grant", append(first.Groups, first.User, first.Challenge, first.Decision.Workspace), []string{"team", "cy@example.com", asked.Challenge, "team/shop"})

	next := asked
	next.Origin, g.shop.behind = originOf("preview"), true
	second := g.grantIn(g.get(startURL(next, "")), next.Origin)
	equal(t, "the same browser and auth_time", []bool{second.Browser == first.Browser, second.AuthTime == first.AuthTime}, []bool{true, true})
	equal(t, "a decision from a cache that is behind", second.Decision, nil)
	contains(t, g.logged.String(), "msg=Login user=cy@example.com workspace=team/shop origin="+asked.Origin+" by=provider", "origin="+next.Origin+" by=session")
}

func TestLoginsThatEndInAPage(t *testing.T) {
	unverified, restart, again := person("ana"), asked.Origin+asked.Return, startURL(asked, access.PromptFresh)
	unverified.EmailVerified = false
	set := func(name, value string) func(*rig, url.Values) {
		return func(_ *rig, response url.Values) { response.Set(name, value) }
	}
	for _, tc := range []struct {
		name       string
		who        *mockoidc.MockUser
		atProvider url.Values
		then       func(*rig, url.Values)
		status     int
		// logged is in the one line, and tryAgain is where that link leads.
		logged, tryAgain string
	}{
		{name: "a stranger", who: person("eve", "other"), status: 403, logged: "user=eve@example.com workspace=team/shop origin=" + asked.Origin + " reason=not_shared", tryAgain: again},
		{name: "another endpoint's guest", who: person("guest", "reviewers"), status: 403, logged: "reason=not_shared", tryAgain: again},
		{name: "unverified", who: unverified, status: 403, logged: "--trust-email", tryAgain: again},
		{name: "another nonce", atProvider: url.Values{"nonce": {"other"}}, status: 502, logged: "belongs to another login", tryAgain: restart},
		{name: "another verifier", atProvider: url.Values{"code_challenge": {asked.Challenge}}, status: 502, logged: "redeem the code", tryAgain: restart},
		{name: "another browser", then: func(g *rig, _ url.Values) { g.forget() }, status: 400, logged: "reason=stale", tryAgain: restart},
		{name: "a made-up state", then: set("state", "x"), status: 400, logged: "reason=stale"},
		{name: "wrong code", then: set("code", "eyJcode"), status: 502, logged: "invalid_grant", tryAgain: restart},
		{name: "refused", then: set("error", "access_denied\nmsg=Login"), status: 403, logged: `access_denied\nmsg=Login`, tryAgain: again},
		{name: "workspace gone", then: func(g *rig, _ url.Values) { g.shop.Origins = nil }, status: 400, logged: "no routing has the origin"},
		{name: "keys gone", then: func(g *rig, _ url.Values) { g.keysDirectory += "/gone" }, status: 503, logged: "Check the signing keys"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			if tc.who == nil {
				tc.who = person("ana")
			}
			g := newRig(t)
			back := g.atProvider(tc.who, tc.atProvider)
			response := back.Query()
			if tc.then != nil {
				tc.then(g, response)
			}
			w := g.get(access.ProviderCallbackPath + "?" + response.Encode())
			equal(t, "status", w.Code, tc.status)
			equal(t, "redirect", w.Header().Get("Location"), "")
			if tc.status != http.StatusServiceUnavailable {
				equal(t, "the way on", link(w, "Try again"), tc.tryAgain)
			}
			contains(t, g.logged.String(), tc.logged)
			equal(t, "lines, and tokens in them", []int{strings.Count(g.logged.String(), "\n"), strings.Count(g.logged.String(), "eyJ")}, []int{1, 0})
		})
	}
}

func TestAStrangerCanSwitchAccountAndNeverReachesTheWorkspace(t *testing.T) {
	g := newRig(t)
	page := g.logIn(person("<b>"))
	contains(t, page.Body.String(), "&lt;b&gt;@example.com")
	equal(t, "prompt", g.location(g.get(link(page, "Switch account")).Header()).Query().Get("prompt"), "login")
	inFrame := g.get(startURL(asked, access.PromptNone)).Header()
	g.forget()
	equal(t, "in a frame, like someone who is not logged in", inFrame, g.get(startURL(asked, access.PromptNone)).Header())
}

func TestNoLoginStartsForABadRequest(t *testing.T) {
	g := newRig(t)
	g.logIn(person("ana"))
	for _, wrong := range []access.Request{{Origin: "https://other.example", Challenge: asked.Challenge}, {Origin: asked.Origin}, {Origin: asked.Origin, Challenge: asked.Challenge + "x"}} {
		w := g.get(access.StartPath + "?" + wrong.Query(access.PromptDone))
		equal(t, wrong.Query(""), []bool{w.Code == http.StatusBadRequest, strings.Contains(w.Body.String(), "other.example")}, []bool{true, false})
	}
}

func TestSigningOut(t *testing.T) {
	g := newRig(t)
	grant := g.grantIn(g.logIn(person("ana")), asked.Origin)
	contains(t, g.get(access.LogoutPath).Body.String(), "ana@example.com", `method="post"`)
	for _, headers := range [][]string{{"Sec-Fetch-Site", "same-site"}, {"Origin", asked.Origin}} {
		equal(t, "a workspace's form", g.send(http.MethodPost, access.LogoutPath, headers...).Code, http.StatusForbidden)
	}
	g.grantIn(g.get(startURL(asked, "")), asked.Origin)

	g.oidc.endSessionURL = "https://id.example.com/end"
	page := g.send(http.MethodPost, access.LogoutPath, "Sec-Fetch-Site", "same-origin")
	token := regexp.MustCompile(`"token":"(.*?)"`).FindStringSubmatch(page.Body.String())[1]
	equal(t, "links", []string{link(page, "team/shop"), link(page, "Sign out at the identity provider")}, []string{asked.Origin + access.SignOutPath + "?token=" + token, g.oidc.endSessionURL})
	order, _, err := access.Verify[access.SignOut](token, g.publishedKeys(), access.SignOutType, asked.Origin)
	check(t, err)
	equal(t, "browser", order.Browser, grant.Browser)
	equal(t, "the next login goes to", g.location(g.get(link(page, "Log in again")).Header()).Path, mockoidc.AuthorizationEndpoint)
	contains(t, g.logged.String(), "msg=Sign-out user=ana@example.com workspaces=[team/shop]")
}

func TestEveryBadOptionIsNamed(t *testing.T) {
	empty := t.TempDir()
	_, err := newServer(Options{Provider: config.ProviderOIDC, URL: "http://login.example.com", IssuerCAFile: empty + "/ca.pem", ClientSecretFile: empty + "/secret", SigningKeys: empty}, nil, nil, kube.OpenShiftLogin{}, nil, logr.Discard())
	for _, want := range []string{"--url", "ca.pem", "read the client secret", "holds no signing key"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got: %v", want, err)
		}
	}
}
