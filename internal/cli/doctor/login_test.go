package doctor

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/json"
	"encoding/pem"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/cli/client"
	m "github.com/workspace-routing/workspace-routing/internal/model/modeltest"
	"github.com/workspace-routing/workspace-routing/internal/tunnel"
)

const issuedToken = "issued"

type logIn = func(string) (*client.Client, error)

func loggedOut(string) (*client.Client, error) { return nil, errors.New("not logged in") }

// loggedIn returns a ServiceAccount's client for a login service that issues a token for any endpoint.
func loggedIn(t *testing.T, protocol string) logIn {
	t.Helper()
	server, _ := startTLS(t, func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(access.TokenResponse{AccessToken: issuedToken, ExpiresIn: 3600, Protocol: protocol})
	})
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.ES256, Key: key}, nil)
	if err != nil {
		t.Fatal(err)
	}
	token, err := jwt.Signed(signer).Claims(jwt.Claims{Audience: jwt.Audience{server.URL}}).Serialize()
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	options := client.Options{TokenFile: filepath.Join(t.TempDir(), "token"), CAFile: filepath.Join(t.TempDir(), "ca.pem")}
	if err := errors.Join(err, os.WriteFile(options.TokenFile, []byte(token), 0o600), os.WriteFile(options.CAFile, ca, 0o600)); err != nil {
		t.Fatal(err)
	}
	return func(string) (*client.Client, error) { return client.New(t.Context(), options) }
}

// checkProtected runs the HTTP check of the endpoint "web" against a server that plays its sidecar.
func checkProtected(t *testing.T, spec string, user logIn, sidecar http.HandlerFunc) finding {
	t.Helper()
	server, roots := startTLS(t, sidecar)
	e := &endpoint{
		site: *resolved(t, server.URL, roots), workspace: served(t, m.Login+m.Endpoints(spec)),
		ExposedEndpoint: v1alpha1.ExposedEndpoint{Name: "web", URL: server.URL},
	}
	e.LogIn = user
	return e.checkHTTP(t.Context())
}

// sidecarWith reports a result at the check endpoint, and passes only requests with the issued token on to withToken.
func sidecarWith(result access.Check, withToken http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == access.CheckPath:
			w.Header().Set("Content-Type", "application/json")
			_ = json.NewEncoder(w).Encode(result)
		case r.Header.Get(access.TokenHeader) == issuedToken:
			withToken(w, r)
		default:
			w.WriteHeader(http.StatusUnauthorized)
		}
	}
}

func TestTheSidecarsCheckEndpoint(t *testing.T) {
	t.Parallel()
	with := func(login, app access.CheckResult) finding {
		return checkProtected(t, m.Secure, loggedOut, sidecarWith(access.Check{Login: login, App: app}, nil))
	}
	const ok = access.CheckOK
	expect(t,
		row{"both work", with(ok, ok), finding{unknown, "the login service and the app", "not logged in"}},
		row{"the app is not probed", with(ok, ""), finding{unknown, "asks for a token", "not logged in"}},
		row{"an untrusted login service", with(access.CheckUntrusted, ok), finding{broken, "certificate", "oidc.ca_bundle"}},
		row{"both are down", with(access.CheckDown, access.CheckDown), finding{broken, "from the login service", "oidc.keys_url"}},
		row{"the app is down", with(ok, access.CheckDown), finding{broken, "the app behind it does not", "targetPort"}},
		row{"a result from a newer sidecar", with(ok, "later"), finding{broken, "the app behind it does not", "targetPort"}},
		row{"the app refuses its host", with(ok, access.CheckNeedsLocalhost), finding{broken, "public Host", "appHost: localhost"}},
		row{"the app needs TLS", with(ok, access.CheckNeedsTLS), finding{broken, "speaks TLS", "appProtocol: https"}},
		row{"the app has no TLS", with(ok, access.CheckNeedsNoTLS), finding{broken, "does not speak TLS", "remove"}},
	)
}

func TestChecksBehindTheLogin(t *testing.T) {
	t.Parallel()
	user, tunnelUser := loggedIn(t, ""), loggedIn(t, access.ProtocolTCP)
	with := func(user logIn, withToken http.HandlerFunc) finding {
		return checkProtected(t, m.Secure, user, sidecarWith(access.Check{Login: access.CheckOK}, withToken))
	}
	refuse := func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set(access.RefusalHeader, "true")
		http.Error(w, "the cause", http.StatusBadGateway)
	}
	accept := func(w http.ResponseWriter, r *http.Request) {
		if opened, err := tunnel.Accept(w, r); err == nil {
			t.Cleanup(func() { _ = opened.Close() })
		}
	}
	expect(t,
		row{"the app works", with(user, respond(http.StatusOK)), finding{passed, "200 OK, behind the login", ""}},
		row{"the app fails", with(user, respond(http.StatusInternalServerError)), finding{broken, "500", "the app's log"}},
		row{"no response", with(user, hangUp), finding{broken, "EOF", "the app's log"}},
		row{"the sidecar refuses", with(user, refuse), finding{broken, "the cause", "container " + access.Container}},
		row{"a tunnel opens", with(tunnelUser, accept), finding{passed, "a tunnel reaches the app", ""}},
		row{"a tunnel is refused", with(tunnelUser, refuse), finding{broken, "the cause", "targetPort"}},
	)
}

func TestTheFirstReleasesSidecar(t *testing.T) {
	t.Parallel()
	sidecar := func(health int) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/healthz" {
				w.WriteHeader(health)
				return
			}
			http.Error(w, "Log in with a browser first.", http.StatusUnauthorized)
		}
	}
	const tcp = `{name: web, targetPort: 22, protocol: tcp, secure: true}`
	expect(t,
		row{"the app works", checkProtected(t, m.Secure, loggedOut, sidecar(http.StatusNotFound)), finding{unknown, "nor check the login service", ""}},
		row{"the app is down", checkProtected(t, m.Secure, loggedOut, sidecar(http.StatusBadGateway)), finding{broken, "the app", "127.0.0.1"}},
		row{"a token", checkProtected(t, m.Secure, loggedIn(t, ""), sidecar(http.StatusOK)), finding{unknown, "asks for a login", "too old"}},
		row{"a tunnel", checkProtected(t, tcp, loggedOut, respond(http.StatusForbidden)), finding{broken, "too old", "restart"}},
	)
}
