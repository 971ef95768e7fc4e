package doctor

import (
	"crypto/x509"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	m "github.com/workspace-routing/workspace-routing/internal/model/modeltest"
)

func start(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

// startTLS returns a server whose certificate is for 127.0.0.1, and the roots that trust it.
func startTLS(t *testing.T, handler http.HandlerFunc) (*httptest.Server, *x509.CertPool) {
	server := httptest.NewUnstartedServer(handler)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	roots := x509.NewCertPool()
	roots.AddCert(server.Certificate())
	return server, roots
}

func portOf(server *httptest.Server) string {
	return strconv.Itoa(server.Listener.Addr().(*net.TCPAddr).Port)
}

func respond(status int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) }
}

func respondJSON(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, body)
	}
}

func hangUp(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

// resolved returns a site that has passed its DNS check. The URL's host must be 127.0.0.1 or end in .localhost.
func resolved(t *testing.T, url string, roots *x509.CertPool) *site {
	t.Helper()
	s := &site{Doctor: &Doctor{Roots: roots}, rawURL: url}
	expect(t, row{url, s.checkDNS(t.Context()), finding{passed, " is 127.0.0.1", ""}})
	return s
}

func TestDiagnoseDNS(t *testing.T) {
	t.Parallel()
	expect(t,
		row{"found", diagnoseDNS("a.apps.example", []string{"192.0.2.1", "2001:db8::1"}, nil), finding{passed, "is 192.0.2.1, 2001:db8::1", ""}},
		row{"not found", diagnoseDNS("a.apps.example", nil, errTimeout), finding{broken, "timed out", "DNS record *.apps.example "}},
	)
}

func TestTheSchemeChoosesThePortAndTheTLSCheck(t *testing.T) {
	t.Parallel()
	for url, want := range map[string][]string{
		"http://a.localhost":       {"127.0.0.1:http", "connection"},
		"ws://a.localhost:81/":     {"127.0.0.1:81", "connection"},
		"https://a.localhost:8443": {"127.0.0.1:8443", "TLS"},
		"wss://a.localhost":        {"127.0.0.1:https", "TLS"},
	} {
		s := resolved(t, url, nil)
		checks := s.networkChecks()
		if diff := cmp.Diff(want, []string{s.address, checks[len(checks)-1].name}); diff != "" {
			t.Errorf("%s: address and last check (-want +got):\n%s", url, diff)
		}
	}
}

func TestCheckConnection(t *testing.T) {
	t.Parallel()
	server := start(t, respond(http.StatusOK))
	// The local port of an open connection has no listener, and no parallel test can start one on it.
	connection, err := new(net.Dialer).DialContext(t.Context(), "tcp", server.Listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer connection.Close()
	at := func(url string) finding { return resolved(t, url, nil).checkConnection(t.Context()) }
	expect(t,
		row{"open", at(server.URL), finding{passed, "127.0.0.1:" + portOf(server), ""}},
		row{"refused", at("http://" + connection.LocalAddr().String()), finding{broken, "refused", "lead to the router"}},
	)
}

func TestCheckTLS(t *testing.T) {
	t.Parallel()
	server, roots := startTLS(t, respond(http.StatusOK))
	at := func(url string, roots *x509.CertPool) finding { return resolved(t, url, roots).checkTLS(t.Context()) }
	expect(t,
		row{"trusted", at(server.URL, roots), finding{passed, "valid until " + server.Certificate().NotAfter.Format(time.DateOnly), ""}},
		row{"a private CA", at(server.URL, x509.NewCertPool()), finding{broken, "unknown authority", "--router-ca-file"}},
		row{"another host", at("https://a.localhost:"+portOf(server), roots), finding{broken, "not a.localhost", "covers this host"}},
		row{"plain HTTP", at("https://127.0.0.1:"+portOf(start(t, respond(http.StatusOK))), roots), finding{broken, "TLS handshake", ""}},
	)
}

func TestCheckHTTP(t *testing.T) {
	t.Parallel()
	with := func(handler http.HandlerFunc) finding {
		url := "http://a.localhost:" + portOf(start(t, handler)) + "/app"
		e := &endpoint{site: *resolved(t, url, nil), workspace: served(t, m.Endpoints(m.Web))}
		return e.checkHTTP(t.Context())
	}
	routed := func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasPrefix(r.Host, "a.localhost:") || r.URL.Path != "/app" {
			http.NotFound(w, r)
		}
	}
	redirect := func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/app" {
			t.Errorf("followed a redirect to %s", r.URL)
		}
		http.Redirect(w, r, "/elsewhere", http.StatusFound)
	}
	expect(t,
		row{"the URL's host and path", with(routed), finding{passed, "200 OK", ""}},
		row{"a redirect", with(redirect), finding{passed, "302 Found", ""}},
		row{"the app's own login", with(respond(http.StatusUnauthorized)), finding{passed, "401 Unauthorized", ""}},
		row{"the app's own refusal", with(respond(http.StatusForbidden)), finding{passed, "403 Forbidden", ""}},
		row{"not found", with(respond(http.StatusNotFound)), finding{broken, "/app answers 404", "the endpoint's path"}},
		row{"the app fails", with(respond(http.StatusInternalServerError)), finding{broken, "500", "see the app's log"}},
		row{"the app is down", with(respond(http.StatusBadGateway)), finding{broken, "502", appAdvice}},
		row{"no response", with(hangUp), finding{broken, "EOF", appAdvice}},
	)
}

func TestGetDoesNotReadAStream(t *testing.T) {
	t.Parallel()
	s := resolved(t, start(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, "data: a\n\n")
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	}).URL, nil)
	if status, body, err := s.get(t.Context(), s.url); status != http.StatusOK || body != nil || err != nil {
		t.Errorf("got status %d, body %q and error %v", status, body, err)
	}
}
