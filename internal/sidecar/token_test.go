package sidecar

import (
	"encoding/base64"
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-jose/go-jose/v4"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/tunnel"
)

func signedAs(t *testing.T, by jose.JSONWebKey, tokenType, origin string, lifetime time.Duration, content access.Token) string {
	token, err := access.Sign(jose.SigningKey{Algorithm: access.GrantAlgorithm, Key: by}, tokenType, origin, time.Now().Add(lifetime), content)
	check(t, err)
	return token
}

func tokenOf(t *testing.T, who access.Identity, origin string) string {
	return signedAs(t, published, access.TokenType, origin, 24*time.Hour, access.Token{Identity: who})
}

// askWithToken runs all of the middlewares.
func askWithToken(s *Sidecar, origin, token string, headers ...string) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	s.ServeHTTP(w, newRequest(http.MethodGet, origin, append(headers, access.TokenHeader, token)...))
	return w
}

func TestWhichTokensGetIn(t *testing.T) {
	anas, eve := access.Token{Identity: ana}, access.Identity{User: "eve@example.com"}
	decided := func(workspace string, age time.Duration) string {
		d := &access.Decision{Workspace: workspace, At: time.Now().Add(-age), Apps: map[string]access.AllowedApp{ideOrigin: {App: ide.app}}}
		return signedAs(t, published, access.TokenType, ideOrigin, time.Minute, access.Token{Identity: eve, Decision: d})
	}
	cookie := []string{"Cookie", sessionCookie(t, key, access.SessionType, ideOrigin, time.Hour, ana)}
	for _, tc := range []struct {
		name, token string
		headers     []string
		status      int
		says        string
	}{
		{"the owner's", tokenOf(t, ana, ideOrigin), nil, 418, ""},
		{"a group member's", tokenOf(t, access.Identity{User: eve.User, GroupSet: access.NewGroupSet([]string{"team"}, 1)}, ideOrigin), nil, 418, ""},
		{"with another site's Origin", tokenOf(t, ana, ideOrigin), []string{"Origin", otherOrigin}, 418, ""},
		{"a stranger's", tokenOf(t, eve, ideOrigin), nil, 403, "not shared with you"},
		{"a stranger's, with the owner's cookie", tokenOf(t, eve, ideOrigin), append(cookie, pageLoad...), 403, "not shared with you"},
		{"another endpoint's guest's", tokenOf(t, guest, ideOrigin), nil, 403, "not shared with you"},
		{"newer than the policy", decided("team/shop", 0), nil, 418, ""},
		{"older than the policy", decided("team/shop", 30*time.Second), nil, 403, "not shared with you"},
		{"decided for another workspace", decided("team/other", 0), nil, 403, "not shared with you"},
		{"expired", signedAs(t, published, access.TokenType, ideOrigin, -time.Second, anas), nil, 401, "has expired"},
		{"for another host", tokenOf(t, ana, previewOrigin), nil, 401, "for another host"},
		{"a grant", signedAs(t, published, access.LegacyGrantType, ideOrigin, time.Minute, anas), nil, 401, "not a token for an endpoint"},
		{"by another key", signedAs(t, newSigningKey(), access.TokenType, ideOrigin, time.Minute, anas), nil, 401, "not from the login service"},
		{"by the session key", strings.TrimPrefix(sessionCookie(t, key, access.TokenType, ideOrigin, time.Hour, ana), access.SessionCookie+"="), nil, 401, "not from the login service"},
		{"after Bearer", "Bearer " + tokenOf(t, ana, ideOrigin), nil, 401, "no word before it"},
		{"nonsense with dots, and a cookie", "x.y.z", cookie, 401, "not from the login service"},
		{"nonsense, with a cookie", "x", cookie, 401, "workspace-routing token " + ideOrigin},
	} {
		s := start(t, teapot)
		var log strings.Builder
		s.policies.Current().secret.readAt, s.tokens.log = time.Now().Add(-20*time.Second), slog.New(slog.NewTextHandler(&log, nil))
		w := askWithToken(s, ideOrigin, tc.token, tc.headers...)
		equal(t, tc.name, w.Code, tc.status)
		equal(t, tc.name+": says why, is marked, sets cookies",
			[]bool{strings.Contains(w.Body.String(), tc.says), w.Header().Get(access.RefusalHeader) != "", w.Header().Get("Set-Cookie") != ""}, []bool{true, tc.status != 418, false})
		equal(t, tc.name+": the log has a refusal, and the token",
			[]bool{strings.Contains(log.String(), "Token refused"), strings.Contains(log.String(), "eyJ")}, []bool{tc.status != 418, false})
	}
}

func TestATokenInAuthorization(t *testing.T) {
	token, cookie := tokenOf(t, ana, ideOrigin), []string{"Cookie", sessionCookie(t, key, access.SessionType, ideOrigin, time.Hour, ana)}
	basic := func(password string) string {
		return "Basic " + base64.StdEncoding.EncodeToString([]byte("any:"+password))
	}
	appsOwn := signedAs(t, newSigningKey(), "JWT", ideOrigin, time.Hour, access.Token{Identity: ana})
	crossSite := []string{"Origin", otherOrigin, "Sec-Fetch-Site", "same-site"}
	for _, tc := range []struct {
		name           string
		authorizations []string
		headers        []string
		status         int
		appGets        []string
	}{
		{"a bearer token", []string{"Bearer " + token}, nil, 418, nil},
		{"in lower case, with more space", []string{"bearer   " + token}, nil, 418, nil},
		{"a password", []string{basic(token)}, nil, 418, nil},
		{"beside the app's own", []string{"Token own", "Bearer " + token}, nil, 418, []string{"Token own"}},
		{"beside our own header", []string{basic(token)}, []string{access.TokenHeader, token}, 418, nil},
		{"a bearer token from another site", []string{"Bearer " + token}, crossSite, 418, nil},
		{"a password from another site", []string{basic(token)}, crossSite, 403, nil},
		{"a password from the app's page", []string{basic(token)}, []string{"Origin", ideOrigin, "Sec-Fetch-Site", "same-origin"}, 418, nil},
		{"another host's, with a cookie", []string{"Bearer " + tokenOf(t, ana, previewOrigin)}, cookie, 401, nil},
		{"a forged one", []string{basic(signedAs(t, newSigningKey(), access.TokenType, ideOrigin, time.Hour, access.Token{Identity: ana}))}, nil, 401, nil},
		{"a stranger's", []string{"Bearer " + tokenOf(t, guest, ideOrigin)}, nil, 403, nil},
		{"the app's JWT, with a cookie", []string{"Bearer " + appsOwn}, cookie, 418, []string{"Bearer " + appsOwn}},
		{"the app's password, with a cookie", []string{basic("secret")}, cookie, 418, []string{basic("secret")}},
		{"the app's JWT alone", []string{"Bearer " + appsOwn}, nil, 401, nil},
	} {
		var appGot []string
		s := start(t, func(r *http.Request) (*http.Response, error) {
			appGot = append(appGot, r.Header["Authorization"]...)
			return teapot(r)
		})
		w, r := httptest.NewRecorder(), newRequest(http.MethodPost, ideOrigin, tc.headers...)
		r.Header["Authorization"] = tc.authorizations
		s.ServeHTTP(w, r)
		equal(t, tc.name, w.Code, tc.status)
		equal(t, tc.name+": what the app gets", appGot, tc.appGets)
	}
}

func TestOnlyProgramsAreAskedForAPassword(t *testing.T) {
	for name, tc := range map[string]struct {
		headers []string
		want    bool
	}{
		"git":              {[]string{"User-Agent", "git/2.47"}, true},
		"a page's request": {[]string{"Sec-Fetch-Site", "same-origin"}, false},
		"an older browser": {[]string{"User-Agent", "Mozilla/5.0"}, false},
	} {
		w := httptest.NewRecorder()
		start(t, teapot).ServeHTTP(w, newRequest(http.MethodGet, ideOrigin, tc.headers...))
		equal(t, name, slices.Contains(w.Header().Values("WWW-Authenticate"), `Basic realm="workspace"`), tc.want)
	}
}

func TestAConnectionLastsNoLongerThanASessionWould(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, now := start(t, teapot), time.Now()
		for name, tc := range map[string]struct {
			authTime int64
			since    time.Time
		}{
			"a person":                 {now.Add(-time.Minute).Unix(), now.Add(-time.Minute)},
			"a ServiceAccount":         {0, now},
			"a clock that is too fast": {now.Add(time.Hour).Unix(), now},
		} {
			token, scope := signedAs(t, published, access.TokenType, ideOrigin, time.Minute, access.Token{Identity: ana, AuthTime: tc.authTime}), &requestScope{target: target{origin: ideOrigin}}
			try(t, middlewaresOf(s).authenticate, newRequest(http.MethodGet, ideOrigin, access.TokenHeader, token), scope)
			equal(t, name, scope.expiry.Sub(tc.since), scope.policy.maxSessionAge())
		}
	})
}

func TestKeysForTokensAreFetchedSeldom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, fetches, status, current := start(t, teapot), 0, http.StatusServiceUnavailable, published
		s.policies.Current().secret.client.http = &http.Client{Transport: roundTripper(func(r *http.Request) (*http.Response, error) {
			fetches++
			keys, err := json.Marshal(jose.JSONWebKeySet{Keys: []jose.JSONWebKey{current.Public()}})
			return respond(r, status, string(keys)), err
		})}
		expect := func(what string, after time.Duration, token string, wantStatus, wantFetches int) {
			t.Helper()
			time.Sleep(after)
			fetches = 0
			for range 5 {
				equal(t, what, askWithToken(s, ideOrigin, token).Code, wantStatus)
			}
			equal(t, what+": fetches", fetches, wantFetches)
		}
		next := newSigningKey()
		next.KeyID = "2"
		first, second := tokenOf(t, ana, ideOrigin), signedAs(t, next, access.TokenType, ideOrigin, 24*time.Hour, access.Token{Identity: ana})

		expect("before any keys have come", 0, first, 502, 1)
		status = http.StatusOK
		expect("once they have", keysMinInterval, first, 418, 1)
		brief := signedAs(t, published, access.TokenType, ideOrigin, 5*time.Second, access.Token{Identity: ana})
		expect("another token", 0, brief, 418, 0)
		expect("that one, when it has expired", 6*time.Second, brief, 401, 0)
		expect("an unknown key", 0, second, 401, 1)
		current = next
		expect("a withdrawn key, at first", keysMaxAge/2, first, 418, 0)
		expect("a withdrawn key, a minute on", keysMaxAge/2, first, 401, 1)
		expect("the new key", 0, second, 418, 0)
		status = http.StatusServiceUnavailable
		expect("the login service is away", keysMaxStale-keysMaxAge, second, 418, 1)
		expect("it has been away too long", keysMaxAge, second, 502, 1)
	})
}

func TestOnlyConnectReachesATunnel(t *testing.T) {
	const origin = "https://shop-ssh.example.com"
	upgrade := []string{"Connection", "Upgrade", "Upgrade", "websocket"}
	asks := append([]string{"Sec-WebSocket-Protocol", tunnel.Subprotocol}, upgrade...)
	token := tokenOf(t, ana, origin)
	for _, tc := range []struct {
		name, path, token string
		headers           []string
		want              int
	}{
		{"connect", "/", token, asks, passed},
		{"a stranger", "/", tokenOf(t, guest, origin), asks, 403},
		{"another endpoint's token", "/", tokenOf(t, ana, ideOrigin), asks, 401},
		{"a cookie", "/", "", append([]string{"Cookie", sessionCookie(t, key, access.SessionType, origin, time.Hour, ana)}, asks...), 401},
		{"a page of the workspace", "/", token, append([]string{"Origin", ideOrigin}, asks...), 403},
		{"another kind of WebSocket", "/", token, upgrade, 400},
		{"plain HTTP", "/", token, nil, 400},
		{"a browser", "/", "", pageLoad, 401},
		{"a health check", "/healthz", "", nil, 401},
	} {
		scope := &requestScope{policy: &policy{Policy: testPolicy()}}
		scope.policy.Endpoints["ssh"] = access.Endpoint{App: access.App{Port: 22, Protocol: access.ProtocolTCP}}
		r := newRequest(http.MethodGet, origin+tc.path, append([]string{access.TokenHeader, tc.token}, tc.headers...)...)
		equal(t, tc.name, try(t, middlewaresOf(start(t, teapot)).all, r, scope).Code, tc.want)
	}
}
