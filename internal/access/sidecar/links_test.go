package sidecar

import (
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/google/go-cmp/cmp"

	"github.com/workspace-routing/workspace-routing/internal/access"
)

const (
	ideOrigin     = "https://shop-ide.example.com"
	previewOrigin = "https://shop-preview.example.com"
	otherOrigin   = "https://other-ide.example.com"

	// passed stands for the status of a request that a link let go on.
	passed = 0
)

var (
	ana   = access.Identity{Email: "ana@example.com"}
	guest = access.Identity{Email: "guest@example.com"}
	ide   = target{origin: ideOrigin, hostHash: "ide", port: 3100, healthPath: "/editor/healthz"}
	key   = []byte(strings.Repeat("k", minKeyLength))
)

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func respond(status int, body string) *http.Response {
	return &http.Response{StatusCode: status, Header: http.Header{"X-Private": {"1"}}, Body: io.NopCloser(strings.NewReader(body))}
}

// testState has apps that answer 418.
func testState() *state {
	return &state{
		Policy: access.Policy{
			LoginURL: "https://login.example.com", KeysURL: "https://login.example.com/keys", SessionSeconds: 3600,
			People:  access.People{Users: []string{ana.Email}},
			Origins: []string{ideOrigin, previewOrigin},
			Endpoints: map[string]access.Endpoint{
				"ide":     {Port: ide.port, HealthPath: ide.healthPath},
				"preview": {Port: 8080, People: access.People{Users: []string{guest.Email}}},
			},
		},
		key: key, verified: map[sessionKey]session{}, log: slog.New(slog.DiscardHandler),
		apps: roundTripper(func(*http.Request) (*http.Response, error) { return respond(http.StatusTeapot, "private"), nil }),
	}
}

// newRequest takes headers as name and value.
func newRequest(method, url string, headers ...string) *http.Request {
	r := httptest.NewRequest(method, url, nil)
	for pair := range slices.Chunk(headers, 2) {
		r.Header.Add(pair[0], pair[1])
	}
	return r
}

// try runs one link, which has to either answer or pass.
func try(t *testing.T, l link, s *state, r *http.Request, v *visit) *httptest.ResponseRecorder {
	t.Helper()
	w := httptest.NewRecorder()
	w.Code = passed
	if next := l(s, w, r, v); next != (w.Code == passed) {
		t.Errorf("the link returned %t with status %d", next, w.Code)
	}
	return w
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmp.AllowUnexported(target{})); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func sessionCookie(t testing.TB, key []byte, tokenType, origin string, lifetime time.Duration, who access.Identity) string {
	t.Helper()
	token, err := access.Sign(jose.SigningKey{Algorithm: jose.HS256, Key: key}, tokenType, origin, time.Now().Add(lifetime), who)
	check(t, err)
	return access.SessionCookie + "=" + token
}

func TestResolve(t *testing.T) {
	for _, tc := range []struct {
		host   string
		status int
		want   target
	}{
		{"shop-ide.example.com", passed, ide},
		{"Shop-IDE.example.com:443", passed, ide},
		{"shop-preview.example.com:8443", passed, target{origin: previewOrigin + ":8443", hostHash: "preview", port: 8080}},
		{"moved-preview.new.example", passed, target{origin: "https://moved-preview.new.example", hostHash: "preview", port: 8080}},
		{"ide-shop.example.com", 403, target{}},
		{"shop.x-ide.example.com", 403, target{}},
		{"", 403, target{}},
	} {
		r, v := newRequest("GET", "/", "X-Forwarded-Host", "shop-ide.example.com"), &visit{}
		r.Host = tc.host
		equal(t, tc.host, try(t, resolve, testState(), r, v).Code, tc.status)
		equal(t, tc.host, v.target, tc.want)
	}
}

func TestServeOwnPaths(t *testing.T) {
	for path, want := range map[string]int{access.CallbackPath: 403, access.CallbackPath + "/more": passed, "/callback": passed, "/": passed} {
		equal(t, path, try(t, serveOwnPaths, testState(), newRequest("GET", path), &visit{target: ide}).Code, want)
	}
}

func TestAuthenticate(t *testing.T) {
	good := sessionCookie(t, key, access.SessionType, ideOrigin, time.Hour, ana)
	withCookie := func(cookie string) *http.Request { return newRequest("GET", "/", "Cookie", cookie) }
	for _, tc := range []struct {
		name    string
		request *http.Request
		want    int
	}{
		{"session", withCookie(good), passed},
		{"session, at the health path", newRequest("GET", "/healthz", "Cookie", good), passed},
		{"expired", withCookie(sessionCookie(t, key, access.SessionType, ideOrigin, -time.Minute, ana)), 401},
		{"for another host", withCookie(sessionCookie(t, key, access.SessionType, previewOrigin, time.Hour, ana)), 401},
		{"of another type", withCookie(sessionCookie(t, key, attemptType, ideOrigin, time.Hour, ana)), 401},
		{"by another key", withCookie(sessionCookie(t, slices.Repeat(key, 2), access.SessionType, ideOrigin, time.Hour, ana)), 401},
		{"not a token", withCookie(access.SessionCookie + "=x"), 401},
		{"identity header", newRequest("GET", "/", "X-Forwarded-Email", ana.Email), 401},
		{"navigation", newRequest("GET", "/", "Sec-Fetch-Mode", "navigate"), 302},
		{"navigation in an old browser", newRequest("GET", "/", "Accept", "text/html,*/*"), 302},
		{"script that wants HTML", newRequest("GET", "/", "Accept", "text/html", "Sec-Fetch-Mode", "cors"), 401},
		{"form", newRequest("POST", "/", "Sec-Fetch-Mode", "navigate"), 401},
		{"WebSocket", newRequest("GET", "/", "Accept", "text/html", "Upgrade", "websocket"), 401},
		{"health", newRequest("GET", "/healthz", "Accept", "text/html"), 418},
		{"health under the endpoint's path", newRequest("HEAD", "/editor/healthz"), 418},
		{"POST to health", newRequest("POST", "/healthz"), 401},
		{"past health", newRequest("GET", "/healthz/../secret"), 401},
	} {
		s, want := testState(), access.Identity{}
		if tc.want == passed {
			want = ana
		}
		// The second answer may come from the cache.
		for range 2 {
			v := &visit{target: ide}
			equal(t, tc.name, try(t, authenticate, s, tc.request, v).Code, tc.want)
			equal(t, tc.name, v.Identity, want)
		}
	}
}

func TestACachedSessionKeepsItsLimits(t *testing.T) {
	s, r := testState(), newRequest("GET", "/", "Cookie", sessionCookie(t, key, access.SessionType, ideOrigin, time.Hour, ana))
	equal(t, "at its host", try(t, authenticate, s, r, &visit{target: ide}).Code, passed)
	equal(t, "at another", try(t, authenticate, s, r, &visit{target: target{origin: previewOrigin}}).Code, 401)
	for cached := range s.verified {
		s.verified[cached] = session{ana, time.Now().Add(-time.Second)}
	}
	equal(t, "after its end", try(t, authenticate, s, r, &visit{target: ide}).Code, 401)
}

func TestHealthPassesOnlyAPathAndAStatus(t *testing.T) {
	s, r := testState(), newRequest("GET", "/healthz?run=1", "Authorization", "Bearer x")
	apps := s.apps
	s.apps = roundTripper(func(probe *http.Request) (*http.Response, error) {
		equal(t, "URL", probe.URL.String(), "http://127.0.0.1:3100/healthz")
		equal(t, "headers in", probe.Header, http.Header{})
		return apps.RoundTrip(probe)
	})
	w := try(t, authenticate, s, r, &visit{target: ide})
	equal(t, "headers out", w.Header(), http.Header{"Cache-Control": {"no-store"}})
	equal(t, "body", w.Body.String(), "")

	s.apps = roundTripper(func(*http.Request) (*http.Response, error) { return nil, errors.New("refused") })
	equal(t, "with no app", try(t, authenticate, s, r, &visit{target: ide}).Code, 502)
}

func TestAuthorise(t *testing.T) {
	for _, tc := range []struct {
		who      access.Identity
		hostHash string
		want     int
	}{{ana, "ide", passed}, {guest, "preview", passed}, {guest, "ide", 403}, {access.Identity{}, "ide", 403}, {ana, "", 403}} {
		name := tc.who.Email + " at " + tc.hostHash
		w := try(t, authorise, testState(), newRequest("GET", "/"), &visit{target{hostHash: tc.hostHash}, session{Identity: tc.who}})
		equal(t, name, w.Code, tc.want)
		equal(t, name+" loses the session", strings.HasPrefix(w.Header().Get("Set-Cookie"), access.SessionCookie+"=;"), tc.want != passed)
	}
}

func TestMayStay(t *testing.T) {
	now := time.Now()
	later := now.Add(time.Second)
	equal(t, "the owner", mayStay(testState(), &visit{ide, session{ana, later}}, now), true)
	equal(t, "someone removed", mayStay(testState(), &visit{ide, session{guest, later}}, now), false)
	equal(t, "after the session", mayStay(testState(), &visit{ide, session{ana, now}}, later), false)
	equal(t, "with no policy", mayStay(nil, &visit{ide, session{ana, later}}, now), false)
}

func TestCheckSource(t *testing.T) {
	const site, dest = "Sec-Fetch-Site", "Sec-Fetch-Dest"
	for _, tc := range []struct {
		name    string
		request *http.Request
		want    int
	}{
		{"no browser", newRequest("POST", "/"), passed},
		{"typed in", newRequest("GET", "/", site, "none"), passed},
		{"own page that hides its origin", newRequest("POST", "/", site, "same-origin", "Origin", "null"), passed},
		{"own origin", newRequest("POST", "/", "Origin", ideOrigin), passed},
		{"sibling", newRequest("POST", "/", site, "same-site", "Origin", previewOrigin), passed},
		{"frame in a sibling", newRequest("GET", "/", site, "same-site", dest, "iframe", "Referer", previewOrigin+"/a"), passed},
		{"foreign link", newRequest("GET", "/", site, "cross-site", dest, "document"), passed},
		{"foreign form", newRequest("POST", "/", site, "same-site", dest, "document", "Origin", otherOrigin), 403},
		{"foreign form with no origin", newRequest("POST", "/", site, "same-site", dest, "document"), 403},
		{"foreign frame", newRequest("GET", "/", site, "same-site", dest, "iframe", "Referer", otherOrigin+"/"), 403},
		{"image with no referrer", newRequest("GET", "/", site, "same-site", dest, "image"), 403},
		{"foreign WebSocket", newRequest("GET", "/", "Upgrade", "websocket", "Origin", otherOrigin), 403},
		{"WebSocket as a link", newRequest("GET", "/", "Upgrade", "websocket", site, "same-site", dest, "document"), 403},
		{"sandboxed page", newRequest("POST", "/", "Origin", "null"), 403},
		{"longer origin", newRequest("POST", "/", "Origin", ideOrigin+".other.example"), 403},
	} {
		equal(t, tc.name, try(t, checkSource, testState(), tc.request, &visit{target: ide}).Code, tc.want)
	}
}
