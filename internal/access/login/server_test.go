package login

import (
	"encoding/json"
	"html"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-logr/logr"
	"github.com/oauth2-proxy/mockoidc"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/access/web"
)

// trip is a login up to the provider's answer.
type trip struct {
	*server
	callback url.Values
	cookies  []*http.Cookie
}

func (tr *trip) get(path string, query url.Values) *httptest.ResponseRecorder {
	r, w := httptest.NewRequest(http.MethodGet, path+"?"+query.Encode(), nil), httptest.NewRecorder()
	for _, cookie := range tr.cookies {
		r.AddCookie(cookie)
	}
	tr.handler().ServeHTTP(w, r)
	return w
}

func location(t *testing.T, header http.Header) *url.URL {
	u, err := url.Parse(header.Get("Location"))
	check(t, err)
	return u
}

// beginTrip logs a person in at a provider on loopback. The changes go into the query that the provider gets.
func beginTrip(t *testing.T, who *mockoidc.MockUser, changes url.Values) *trip {
	issuer, err := mockoidc.Run()
	check(t, err)
	t.Cleanup(func() { _ = issuer.Shutdown() })
	issuer.QueueUser(who)
	secret := filepath.Join(t.TempDir(), "secret")
	check(t, os.WriteFile(secret, []byte(issuer.ClientSecret+"\n"), 0o600))
	s, err := newServer(Options{
		URL: loginOrigin, Issuer: issuer.Issuer(), ClientID: issuer.ClientID, ClientSecretFile: secret,
		Scopes: []string{"email", "groups"}, GroupsClaim: "groups", SigningKeys: keysDirectory(t),
	}, func(origin string) []workspace {
		return map[string][]workspace{asked.Origin: shop}[origin]
	}, logr.Discard())
	check(t, err)
	check(t, s.provider.discover(t.Context()))

	tr := &trip{server: s}
	started := tr.get(access.StartPath, url.Values{access.ParamOrigin: {asked.Origin}, access.ParamChallenge: {asked.Challenge}})
	authorize := location(t, started.Header())
	query := authorize.Query()
	for name := range changes {
		query[name] = changes[name]
	}
	authorize.RawQuery = query.Encode()
	response, err := s.provider.client.Transport.RoundTrip(&http.Request{URL: authorize, Header: http.Header{}})
	check(t, err)
	defer response.Body.Close()
	tr.cookies, tr.callback = started.Result().Cookies(), location(t, response.Header).Query()
	return tr
}

func ana() *mockoidc.MockUser {
	return &mockoidc.MockUser{Subject: "ana", Email: "ana@example.com", EmailVerified: true, Groups: []string{"board", "team"}}
}

func shows(t *testing.T, w *httptest.ResponseRecorder, page web.Page) {
	t.Helper()
	if body := html.UnescapeString(w.Body.String()); w.Code != page.Status || !strings.Contains(body, "<p>"+page.Text+"</p>") || w.Header().Get("Location") != "" {
		t.Errorf("want %+v, got %d: %s", page, w.Code, body)
	}
}

func TestALoginEndsInAGrant(t *testing.T) {
	tr := beginTrip(t, ana(), nil)
	// One bad file stops no login.
	check(t, os.WriteFile(filepath.Join(tr.keysDirectory, "0.pem"), []byte("text"), 0o600))
	back := location(t, tr.get(callbackPath, tr.callback).Header())
	equal(t, "destination", back.Scheme+"://"+back.Host+back.Path, asked.Origin+access.CallbackPath)

	var keys jose.JSONWebKeySet
	check(t, json.Unmarshal(tr.get(access.KeysPath, nil).Body.Bytes(), &keys))
	equal(t, "only the public key is published", keys.Keys[0].IsPublic(), true)
	grant, _, err := access.Verify[access.Grant](back.Query().Get(access.ParamGrant), keys, access.GrantType, asked.Origin)
	check(t, err)
	equal(t, "grant", grant, access.Grant{Identity: access.Identity{Email: "ana@example.com", Groups: []string{"team"}}, Challenge: asked.Challenge})
}

func TestLoginsThatEndInAPage(t *testing.T) {
	for _, tc := range []struct {
		name       string
		unverified bool
		atProvider url.Values
		then       func(*trip)
		want       web.Page
	}{
		{name: "unverified", unverified: true, want: pageUnverified},
		{name: "another nonce", atProvider: url.Values{"nonce": {"other"}}, want: pageFailed},
		{name: "another verifier", atProvider: url.Values{"code_challenge": {asked.Challenge}}, want: pageFailed},
		{name: "another browser", then: func(tr *trip) { tr.cookies = nil }, want: pageStaleLogin},
		{name: "wrong code", then: func(tr *trip) { tr.callback.Set("code", "x") }, want: pageFailed},
		{name: "refused", then: func(tr *trip) { tr.callback.Set("error", "access_denied") }, want: pageProviderRefused("access_denied")},
		{name: "workspace gone", then: func(tr *trip) { tr.routingsAt = newWorkspaces().at }, want: pageNoWorkspace},
		{name: "keys gone", then: func(tr *trip) { tr.keysDirectory += "/gone" }, want: pageNoKey},
	} {
		t.Run(tc.name, func(t *testing.T) {
			who := ana()
			who.EmailVerified = !tc.unverified
			tr := beginTrip(t, who, tc.atProvider)
			if tc.then != nil {
				tc.then(tr)
			}
			shows(t, tr.get(callbackPath, tr.callback), tc.want)
		})
	}
}

func TestNoLoginStartsForAnotherSite(t *testing.T) {
	query := url.Values{access.ParamOrigin: {"https://other.example"}, access.ParamChallenge: {asked.Challenge}}
	shows(t, beginTrip(t, ana(), nil).get(access.StartPath, query), pageNoWorkspace)
}

func TestEveryBadOptionIsNamed(t *testing.T) {
	empty := t.TempDir()
	_, err := newServer(Options{URL: "http://login.example.com", IssuerCAFile: empty + "/ca.pem", ClientSecretFile: empty + "/secret", SigningKeys: empty}, nil, logr.Discard())
	for _, want := range []string{"--url", "ca.pem", "read the client secret", "holds no signing key"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got: %v", want, err)
		}
	}
}
