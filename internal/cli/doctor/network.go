package doctor

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/model/inject"
)

const (
	networkTimeout = 10 * time.Second
	maxBody        = 1 << 20
)

// site checks one URL from where doctor runs. checkDNS sets url and address, which the later checks use.
type site struct {
	*Doctor
	rawURL  string
	url     *url.URL
	address string
}

// networkChecks returns the checks that come before the first HTTP request.
func (s *site) networkChecks() []check {
	checks := []check{{"DNS", s.checkDNS}, {"connection", s.checkConnection}}
	if strings.HasPrefix(s.rawURL, "https") || strings.HasPrefix(s.rawURL, "wss") {
		checks = append(checks, check{"TLS", s.checkTLS})
	}
	return checks
}

func (s *site) parseURL() (err error) {
	if s.url, err = url.Parse(s.rawURL); err != nil {
		return err
	}
	s.url.Scheme = strings.Replace(s.url.Scheme, "ws", "http", 1)
	host := s.url.Hostname()
	if strings.HasSuffix(host, ".localhost") {
		// Browsers and curl resolve these names to loopback without asking DNS.
		host = "127.0.0.1"
	}
	s.address = net.JoinHostPort(host, cmp.Or(s.url.Port(), s.url.Scheme))
	return nil
}

func (s *site) checkDNS(ctx context.Context) finding {
	if err := s.parseURL(); err != nil {
		return diagnoseError(err)
	}
	ctx, cancel := context.WithTimeout(ctx, networkTimeout)
	defer cancel()
	dialHost, _, _ := net.SplitHostPort(s.address)
	addresses, err := net.DefaultResolver.LookupHost(ctx, dialHost)
	return diagnoseDNS(s.url.Hostname(), addresses, err)
}

func diagnoseDNS(host string, addresses []string, err error) finding {
	if err != nil {
		_, suffix, _ := strings.Cut(host, ".")
		return brokenf("ask your admin for a DNS record *."+suffix+" that points at the router, or check your VPN", "%v", err)
	}
	return passedf("%s is %s", host, strings.Join(addresses, ", "))
}

func (s *site) dial(ctx context.Context, _, _ string) (net.Conn, error) {
	return (&net.Dialer{Timeout: networkTimeout}).DialContext(ctx, "tcp", s.address)
}

func (s *site) tlsConfig() *tls.Config {
	return &tls.Config{ServerName: s.url.Hostname(), RootCAs: cmp.Or(s.withBundle, s.Roots), MinVersion: tls.VersionTLS12}
}

func (s *site) checkConnection(ctx context.Context) finding {
	connection, err := s.dial(ctx, "", "")
	if err != nil {
		return brokenf("check your VPN, or ask your admin whether the DNS record and the port lead to the router", "%v", err)
	}
	defer connection.Close()
	return passedf("%s answers", connection.RemoteAddr())
}

// handshake returns the server's certificates, once they have been verified.
func (s *site) handshake(ctx context.Context) ([]*x509.Certificate, error) {
	dialer := tls.Dialer{NetDialer: &net.Dialer{Timeout: networkTimeout}, Config: s.tlsConfig()}
	connection, err := dialer.DialContext(ctx, "tcp", s.address)
	if err != nil {
		return nil, err
	}
	defer connection.Close()
	return connection.(*tls.Conn).ConnectionState().PeerCertificates, nil
}

func (s *site) checkTLS(ctx context.Context) finding {
	chain, err := s.handshake(ctx)
	if err != nil {
		return brokenf("ask your admin for a certificate that covers this host; for a private CA, pass --router-ca-file, or --ca-file to the auth login of your default login service", "%v", err)
	}
	found := passedf("valid until %s", chain[0].NotAfter.Format(time.DateOnly))
	if s.needsBundle(chain) {
		found.advice = "its CA is known only from oidc.ca_bundle or from the cluster, so browsers have to trust that CA too"
	}
	return found
}

// request follows no redirect.
func (s *site) request(ctx context.Context, u *url.URL, header http.Header) (*http.Response, error) {
	transport := &http.Transport{DialContext: s.dial, TLSClientConfig: s.tlsConfig(), DisableKeepAlives: true}
	return transport.RoundTrip((&http.Request{Method: http.MethodGet, URL: u, Header: header}).WithContext(ctx))
}

// get reads the body only of a JSON response, because any other response may be an endless stream.
func (s *site) get(ctx context.Context, u *url.URL) (status int, body []byte, err error) {
	ctx, cancel := context.WithTimeout(ctx, networkTimeout)
	defer cancel()
	response, err := s.request(ctx, u, http.Header{})
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	if response.Header.Get("Content-Type") == "application/json" {
		body, _ = io.ReadAll(io.LimitReader(response.Body, maxBody))
	}
	return response.StatusCode, body, nil
}

func statusLine(status int) string { return fmt.Sprint(status, " ", http.StatusText(status)) }

const appAdvice = "check that the app listens on its targetPort, on 0.0.0.0, that it speaks its appProtocol, and that no NetworkPolicy keeps the router out"

func (e *endpoint) checkHTTP(ctx context.Context) finding {
	e.wasRequested = true
	status, _, err := e.get(ctx, e.url)
	switch {
	case err != nil:
		return brokenf(appAdvice, "%v", err)
	case status == http.StatusForbidden && e.isTunnel():
		return legacySidecarTunnel
	case status == http.StatusUnauthorized && len(inject.FromStatus(e.routing).Additions.Containers) > 0:
		return e.checkLogin(ctx)
	}
	return diagnoseStatus(e.url, status)
}

func diagnoseStatus(address *url.URL, status int) finding {
	switch {
	case status == http.StatusNotFound:
		return brokenf("check the endpoint's path; if the app's log shows no request, the router does not serve this host", "%s answers %s", address, statusLine(status))
	case status == http.StatusInternalServerError:
		return brokenf("see the app's log", "%s answers %s", address, statusLine(status))
	case status > http.StatusInternalServerError:
		return brokenf(appAdvice, "%s answers %s", address, statusLine(status))
	}
	return passedf("%s", statusLine(status))
}
