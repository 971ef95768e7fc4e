package sidecar

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/json"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/google/go-cmp/cmp"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

const (
	ideOrigin     = "https://shop-ide.example.com"
	previewOrigin = "https://shop-preview.example.com"
	// newOrigin is not in the policy yet.
	newOrigin   = "https://shop-new-abcdefghijklm.example.com"
	otherOrigin = "https://other-ide.example.com"
	loginOrigin = "https://login.example.com"

	// passed stands for the status of a request that a middleware let continue.
	passed = 0
)

var (
	ana   = access.Identity{User: "ana@example.com"}
	guest = access.Identity{User: "guest@example.com"}
	ide   = target{origin: ideOrigin, hostHash: "ide", app: access.App{Port: 3100}, healthPath: "/editor/healthz", mayProbe: true}
	key   = []byte(strings.Repeat("k", minKeyLength))
	// published is the login service's key.
	published = newSigningKey()

	pageLoad = []string{"Sec-Fetch-Mode", "navigate", "Sec-Fetch-Dest", "document", "Accept", "text/html", "User-Agent", "Mozilla/5.0"}
)

func frameIn(parent string) []string {
	return []string{"Sec-Fetch-Mode", "navigate", "Sec-Fetch-Dest", "iframe", "Sec-Fetch-Site", "same-site", "Accept", "text/html", "Referer", parent + "/"}
}

func newSigningKey() jose.JSONWebKey {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		panic(err)
	}
	return jose.JSONWebKey{Key: private, KeyID: "1"}
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func respond(r *http.Request, status int, body string) *http.Response {
	return &http.Response{Request: r, StatusCode: status, Header: http.Header{"X-Private": {"1"}}, Body: io.NopCloser(strings.NewReader(body))}
}

func teapot(r *http.Request) (*http.Response, error) {
	return respond(r, http.StatusTeapot, "private"), nil
}

// keysClient stands in for the login service, and responds with its keys and a status.
func keysClient(status int) *http.Client {
	return &http.Client{Transport: roundTripper(func(r *http.Request) (*http.Response, error) {
		keys, err := json.Marshal(jose.JSONWebKeySet{Keys: []jose.JSONWebKey{published.Public()}})
		return respond(r, status, string(keys)), err
	})}
}

func testPolicy() access.Policy {
	return access.Policy{
		Workspace: "team/shop", LoginURL: loginOrigin, KeysURL: loginOrigin + "/keys", SessionSeconds: 3600,
		People:  access.People{Users: []string{ana.User}, Groups: []string{"team"}},
		Origins: []string{ideOrigin, previewOrigin},
		Endpoints: map[string]access.Endpoint{
			"ide":     {App: ide.app, HealthPath: ide.healthPath},
			"preview": {App: access.App{Port: 8080}, People: access.People{Users: []string{guest.User}}},
		},
	}
}

func writePolicy(t testing.TB, directory string, policy access.Policy) {
	text, err := json.Marshal(policy)
	check(t, err)
	check(t, os.WriteFile(filepath.Join(directory, access.PolicyFile), text, 0o600))
}

// start runs a sidecar from files, with testPolicy.
func start(t testing.TB, apps roundTripper) *Sidecar {
	directory := t.TempDir()
	writePolicy(t, directory, testPolicy())
	check(t, os.WriteFile(filepath.Join(directory, access.SessionKeyFile), key, 0o600))
	p, err := New(t.Context(), directory, slog.New(slog.DiscardHandler))
	check(t, err)
	p.upstream.Transport, p.policies.Current().secret.client.http = apps, keysClient(http.StatusOK)
	return p
}

// setApp makes an app the endpoint "ide" of a running sidecar, and returns that endpoint as a target.
func setApp(t *testing.T, s *Sidecar, app access.App) target {
	changed, at := s.policies.Current().policy.Policy, ide
	changed.Endpoints, at.app = maps.Clone(changed.Endpoints), app
	changed.Endpoints[at.hostHash] = access.Endpoint{App: app, HealthPath: at.healthPath}
	writePolicy(t, s.policies.directory, changed)
	check(t, s.policies.Reload())
	s.policies.Current().secret.client.http = keysClient(http.StatusOK) // Each policy comes with a new client.
	return at
}

// forward sends a request to an app without running the middlewares. The policy has to allow it all the same, since the sidecar
// cuts other requests on each full second, which would fail the test only now and then.
func forward(t *testing.T, s *Sidecar, w http.ResponseWriter, r *http.Request, at target, who access.Identity) {
	t.Helper()
	scope := &requestScope{target: at, session: sessionOf(who, time.Now().Add(time.Hour))}
	if !s.connections.isAllowed(scope, &s.policies.Current().policy, time.Now()) {
		t.Errorf("the test's policy does not allow %s at port %d of endpoint %q", who.User, at.app.Port, at.hostHash)
	}
	s.forward(w, r, scope)
}

// newRequest takes headers as name and value.
func newRequest(method, url string, headers ...string) *http.Request {
	r := httptest.NewRequest(method, url, nil)
	for pair := range slices.Chunk(headers, 2) {
		r.Header.Add(pair[0], pair[1])
	}
	return r
}

type middleware func(http.ResponseWriter, *http.Request, *requestScope) bool

// middlewares are those that need more than the policy, each bound to the parts of one sidecar.
type middlewares struct{ serveOwnPaths, authenticate, authorise, all middleware }

func middlewaresOf(s *Sidecar) middlewares {
	secret := s.policies.Current().secret
	login := loginFlow{cookieStore{secret.key, &secret.verified, &s.sessions}, &secret.client, &s.policies, s.log}
	return middlewares{
		serveOwnPaths: func(w http.ResponseWriter, r *http.Request, scope *requestScope) bool {
			return s.serveOwnPaths(w, r, scope, login)
		},
		authenticate: func(w http.ResponseWriter, r *http.Request, scope *requestScope) bool {
			return s.tokens.authenticate(w, r, scope, login.client) &&
				authenticateCookie(w, r, scope, login.cookies, s.upstream.Transport, login.start)
		},
		authorise: func(w http.ResponseWriter, r *http.Request, scope *requestScope) bool {
			return authorise(w, r, scope, s.tokens.logRefusal, login.start)
		},
		all: func(w http.ResponseWriter, r *http.Request, scope *requestScope) bool {
			return s.admit(w, r, scope, secret)
		},
	}
}

// try runs a middleware, which has to either write a response or continue. The scope's policy defaults to testPolicy.
func try(t *testing.T, m middleware, r *http.Request, scope *requestScope) *httptest.ResponseRecorder {
	t.Helper()
	if scope.policy == nil {
		scope.policy = &policy{Policy: testPolicy()}
	}
	w := httptest.NewRecorder()
	w.Code = passed
	if next := m(w, r, scope); next != (w.Code == passed) {
		t.Errorf("the middleware returned %t with status %d", next, w.Code)
	}
	fitsRouter(t, r, w)
	return w
}

// fitsRouter checks an exchange against nginx's default buffers, with room in the request for an app's cookies.
func fitsRouter(t *testing.T, r *http.Request, w *httptest.ResponseRecorder) {
	t.Helper()
	if room := web.HeaderRoom(w.Header()); room < 0 {
		t.Errorf("the header of the response to %.100s is %d bytes too large", r.URL, -room)
	}
	if size := len(r.Header.Get("Cookie")); size > 7500 {
		t.Errorf("the cookies of the request for %.100s take %d bytes", r.URL, size)
	}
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

// sessionOf and sessionCookie make legacy sessions, as the first release's sidecars did.
func sessionOf(who access.Identity, expiry time.Time) session {
	return session{Login: access.Login{Identity: who}, expiry: expiry}
}

func sessionCookie(t testing.TB, key []byte, tokenType, origin string, lifetime time.Duration, who access.Identity) string {
	t.Helper()
	token, err := access.Sign(jose.SigningKey{Algorithm: jose.HS256, Key: key}, tokenType, origin, time.Now().Add(lifetime), who)
	check(t, err)
	return access.SessionCookie + "=" + token
}
