package client

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

const someLogin = "https://login.example.com"

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// outcomeHas takes a result and its error as one text.
func outcomeHas[T any](t *testing.T, what string, result T, err error, want string) {
	t.Helper()
	got := fmt.Sprint(result)
	if err != nil {
		got = "error: " + err.Error()
	}
	if !strings.Contains(got, want) {
		t.Errorf("%s: got %q, want %q", what, got, want)
	}
}

func newHome(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CONFIG_HOME", "")
	t.Setenv("TMPDIR", t.TempDir())
}

// sends is what a client would send, and where.
func sends(options Options) (string, error) {
	c, err := New(context.Background(), options)
	if err != nil {
		return "", err
	}
	subject, err := c.subject()
	return fmt.Sprintf("sends %.3s to %s.", subject, c.LoginURL), err
}

func TestACredentialIsForItsOwnerAndItsLoginService(t *testing.T) {
	newHome(t)
	expect := func(loginURL, want string) {
		t.Helper()
		got, err := sends(Options{LoginURL: loginURL})
		outcomeHas(t, loginURL, got, err, want)
	}
	expect("", "not logged in")
	credential := Credential{LoginURL: someLogin, Token: "one", Expiry: time.Now().Add(time.Hour)}
	noError(t, credential.SaveAsDefault())
	expect("", "sends one to "+someLogin+".")
	expect(" login.example.com/", "sends one to "+someLogin+".")
	expect("login.example.com.other.example", "not logged in at https://login.example.com.other.example")
	expect("http://login.example.com", "error: ")

	file, err := configFile(defaultLogin)
	noError(t, err)
	noError(t, os.Chmod(file, 0o644))
	credential.Expiry = time.Now()
	noError(t, credential.SaveAsDefault())
	info, err := os.Stat(file)
	noError(t, err)
	outcomeHas(t, "the mode after another login", info.Mode(), nil, "-rw-------")
	expect("", "has expired")

	noError(t, os.WriteFile(file, []byte("{"), 0o600))
	expect("", "is damaged")
}

func TestSeveralLoginsSideBySide(t *testing.T) {
	newHome(t)
	const otherURL = "https://other.example:8443"
	expect := func(loginURL, want string) {
		t.Helper()
		got, err := sends(Options{LoginURL: loginURL})
		outcomeHas(t, loginURL, got, err, want)
	}
	file, err := configFile(defaultLogin)
	noError(t, err)
	noError(t, os.MkdirAll(filepath.Dir(file), 0o700))
	// The second release wrote this.
	noError(t, os.WriteFile(file, []byte(`{"loginUrl":"`+someLogin+`","user":"ana@example.com","expiry":"2100-01-01T00:00:00Z","token":"one"}`+"\n"), 0o600))
	running, err := New(t.Context(), Options{})
	noError(t, err)

	other := Credential{LoginURL: otherURL, Token: "two", Expiry: time.Now().Add(time.Hour)}
	noError(t, other.SaveAsDefault())
	expect("", "sends two to "+otherURL+".")
	expect(someLogin, "sends one to "+someLogin+".")
	subject, err := running.subject()
	outcomeHas(t, "a command that was running", subject, err, "one")

	noError(t, Credential{LoginURL: someLogin, Token: "new", Expiry: other.Expiry}.save())
	expect("", "sends two")
	expect(someLogin, "sends new")

	noError(t, Forget(""))
	expect("", "auth switch "+someLogin)
	expect(otherURL, "not logged in at "+otherURL)
	expect(someLogin, "sends new")

	kept, renamed := filepath.Join(filepath.Dir(file), otherLogin(someLogin)), filepath.Join(filepath.Dir(file), otherLogin(otherURL))
	noError(t, os.Link(kept, renamed))
	expect(otherURL, "not logged in at "+otherURL)
	noError(t, os.Remove(renamed))

	noError(t, Forget(someLogin))
	left, err := os.ReadDir(filepath.Dir(file))
	outcomeHas(t, "files left", left, err, "[]")
}

func TestAnAccountsTokenGoesOnlyToItsAudience(t *testing.T) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	noError(t, err)
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.ES256, Key: key}, nil)
	noError(t, err)
	file := filepath.Join(t.TempDir(), "token")
	const sent = "sends eyJ to " + someLogin + "."
	for _, tc := range []struct{ audiences, loginURL, want string }{
		{someLogin, "", sent},
		{someLogin + "/", "", sent},
		{someLogin + " vault", someLogin, sent},
		{someLogin + " vault", "", "only audience"},
		{"vault", "", "only audience"},
		{"", "", "only audience"},
		{"https://kubernetes.default.svc", "", "only audience"},
		{"https://kubernetes.default.svc", someLogin, "another audience"},
		{someLogin, "https://other.example", "another audience"},
	} {
		token, err := jwt.Signed(signer).Claims(jwt.Claims{Audience: strings.Fields(tc.audiences)}).Serialize()
		noError(t, err)
		noError(t, os.WriteFile(file, []byte(token+"\r\n"), 0o600))
		got, err := sends(Options{TokenFile: file, LoginURL: tc.loginURL})
		outcomeHas(t, fmt.Sprint(tc), got, err, tc.want)
	}
	noError(t, os.WriteFile(file, nil, 0o600))
	got, err := sends(Options{TokenFile: file})
	outcomeHas(t, "an empty file", got, err, "does not hold a ServiceAccount's token")
}

func TestARedirectTakesNoCredentialAlong(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != access.TokenPath {
			t.Error("the redirect was followed")
		}
		http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
	}))
	defer server.Close()
	c, err := newClient(server.URL, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	noError(t, err)
	c.subject = func() (string, error) { return "secret", nil }
	issued, err := c.token(t.Context(), "https://shop.example.com", false)
	outcomeHas(t, "the response", issued, err, "answered 307")
}

// inProcess serves requests with no network, so that a test can have a clock of its own.
type inProcess http.HandlerFunc

func (serve inProcess) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	serve(w, r)
	return w.Result(), nil
}

func TestTokensAreRenewed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var failure *access.ErrorResponse
		calls := 0
		c := &Client{LoginURL: someLogin, subject: func() (string, error) { return "secret", nil }}
		c.http = &http.Client{Transport: inProcess(func(w http.ResponseWriter, _ *http.Request) {
			if calls++; failure != nil {
				web.WriteError(w, failure)
			} else {
				web.WriteJSON(w, http.StatusOK, access.TokenResponse{AccessToken: fmt.Sprint("token", calls), ExpiresIn: 600})
			}
		})}
		e, err := c.Endpoint(t.Context(), "shop.example.com")
		noError(t, err)
		expect := func(what string, after time.Duration, want string, wantCalls int) {
			t.Helper()
			time.Sleep(after)
			token, err := e.Token(t.Context())
			if outcomeHas(t, what, token, err, want); calls != wantCalls {
				t.Errorf("%s: %d calls so far, want %d", what, calls, wantCalls)
			}
		}
		expect("early", 4*time.Minute, "token1", 1)
		expect("halfway", time.Minute, "token2", 2)
		e.invalidateToken()
		expect("after the sidecar has refused it", 0, "token3", 3)
		failure = access.Unavailable
		expect("the login service is away", 5*time.Minute, "token3", 4)
		expect("just after that", time.Second, "token3", 4)
		expect("it is away to the end", 5*time.Minute, "cannot be done right now", 5)
		failure = nil
		expect("it is back", 0, "token6", 6)
		failure = &access.ErrorResponse{Status: http.StatusBadRequest, Description: "no\x1b[2Jaccess"}
		expect("access is taken away", 5*time.Minute, "error: no [2Jaccess", 7)
	})
}

func TestListenStaysOnLoopback(t *testing.T) {
	taken, err := Listen(t.Context(), "0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	for address, want := range map[string]string{
		taken.Addr().String(): "choose another port",

		"0": "on 127.0.0.1:", ":0": "on 127.0.0.1:", "localhost:0": "on 127.0.0.1:", "127.0.0.1:0": "on 127.0.0.1:",
		"0.0.0.0:0": "not on loopback", "[::]:0": "not on loopback", "example.com:0": "not on loopback",
		"127.0.0.1": "is not a port", "127.0.0.1:": "is not a port", "http://127.0.0.1:80": "is not a port", "65536": "is not a port",
	} {
		got := ""
		listener, err := Listen(t.Context(), address)
		if err == nil {
			got = "on " + listener.Addr().String()
			listener.Close()
		}
		outcomeHas(t, address, got, err, want)
	}
}

func TestWhoMayUseTheLocalProxy(t *testing.T) {
	for _, tc := range []struct {
		host    string
		headers []string
		want    bool
	}{
		{"127.0.0.1:8080", nil, true},
		{"[::1]:8080", nil, true},
		{"localhost:8080", []string{"Sec-Fetch-Site", "none"}, true},
		{"localhost:8080", []string{"Sec-Fetch-Site", "same-origin", "Origin", "http://localhost:8080"}, true},
		{"localhost:8080", []string{"Origin", "http://localhost:3000"}, false},
		{"localhost:8080", []string{"Origin", "null"}, false},
		{"localhost:8080", []string{"Sec-Fetch-Site", "same-site"}, false},
		{"localhost:8080", []string{"Sec-Fetch-Site", "cross-site"}, false},
		{"rebound.example:8080", []string{"Sec-Fetch-Site", "same-origin"}, false},
		{"127.0.0.1.rebound.example", nil, false},
	} {
		r := &http.Request{Host: tc.host, Header: http.Header{}}
		for pair := range slices.Chunk(tc.headers, 2) {
			r.Header.Set(pair[0], pair[1])
		}
		if isLocal(r) != tc.want {
			t.Errorf("%s with %q: want %t", tc.host, tc.headers, tc.want)
		}
	}
}

func TestARefusalIsToldFromTheAppsResponse(t *testing.T) {
	for _, tc := range []struct {
		status           int
		mark, body, want string
	}{
		{401, "x", "The token has expired.\n", "The token has expired."},
		{401, "", "Log in with a browser first.\n", ErrOldSidecar.Error()},
		{401, "", strings.Repeat("The app's own. ", 100), "<nil>"},
		{200, "", "Log in with a browser first.\n", "<nil>"},
	} {
		response := &http.Response{StatusCode: tc.status, Header: http.Header{access.RefusalHeader: {tc.mark}}, Body: io.NopCloser(strings.NewReader(tc.body))}
		got := fmt.Sprint(Refusal(response))
		if left, _ := io.ReadAll(response.Body); got != tc.want || string(left) != tc.body {
			t.Errorf("%d %.30q: got %q, want %q; %d bytes of the body are left", tc.status, tc.body, got, tc.want, len(left))
		}
	}
}
