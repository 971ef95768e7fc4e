package doctor

import (
	"cmp"
	"context"
	"crypto/tls"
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

// site is the way to one URL from where doctor runs. Earlier links leave what later ones need.
type site struct {
	*Doctor
	rawURL  string
	url     *url.URL
	address string
}

// links go as far as the certificate.
func (s *site) links() []link {
	links := []link{{"DNS", s.checkDNS}, {"connection", s.checkConnection}}
	if strings.HasPrefix(s.rawURL, "https") || strings.HasPrefix(s.rawURL, "wss") {
		links = append(links, link{"TLS", s.checkTLS})
	}
	return links
}

func (s *site) checkDNS(ctx context.Context) (_ string, err error) {
	if s.url, err = url.Parse(s.rawURL); err != nil {
		return "", err
	}
	s.url.Scheme = strings.Replace(s.url.Scheme, "ws", "http", 1)
	host, port := s.url.Hostname(), cmp.Or(s.url.Port(), s.url.Scheme)
	if strings.HasSuffix(host, ".localhost") {
		// Browsers and curl do this by themselves.
		s.address = net.JoinHostPort("127.0.0.1", port)
		return host + " is 127.0.0.1", nil
	}
	ctx, cancel := context.WithTimeout(ctx, networkTimeout)
	defer cancel()
	addresses, err := net.DefaultResolver.LookupHost(ctx, host)
	if err != nil {
		_, suffix, _ := strings.Cut(host, ".")
		return "", brokenf("ask your admin for a DNS record *."+suffix+" that points at the router, or check your VPN", "%v", err)
	}
	s.address = net.JoinHostPort(host, port)
	return host + " is " + strings.Join(addresses, ", "), nil
}

func (s *site) dial(ctx context.Context, _, _ string) (net.Conn, error) {
	return (&net.Dialer{Timeout: networkTimeout}).DialContext(ctx, "tcp", s.address)
}

func (s *site) tlsConfig() *tls.Config {
	return &tls.Config{ServerName: s.url.Hostname(), RootCAs: s.Roots, MinVersion: tls.VersionTLS12}
}

func (s *site) checkConnection(ctx context.Context) (string, error) {
	connection, err := s.dial(ctx, "", "")
	if err != nil {
		return "", brokenf("check your VPN, or ask your admin whether the DNS record and the port lead to the router", "%v", err)
	}
	defer connection.Close()
	return connection.RemoteAddr().String() + " answers", nil
}

func (s *site) checkTLS(ctx context.Context) (string, error) {
	dialer := tls.Dialer{NetDialer: &net.Dialer{Timeout: networkTimeout}, Config: s.tlsConfig()}
	connection, err := dialer.DialContext(ctx, "tcp", s.address)
	if err != nil {
		return "", brokenf("ask your admin for a certificate that covers this host; for a private CA, pass --router-ca-file", "%v", err)
	}
	defer connection.Close()
	return "valid until " + connection.(*tls.Conn).ConnectionState().PeerCertificates[0].NotAfter.Format(time.DateOnly), nil
}

// request follows no redirect.
func (s *site) request(ctx context.Context, u *url.URL, header http.Header) (*http.Response, error) {
	transport := &http.Transport{DialContext: s.dial, TLSClientConfig: s.tlsConfig(), DisableKeepAlives: true}
	return transport.RoundTrip((&http.Request{Method: http.MethodGet, URL: u, Header: header}).WithContext(ctx))
}

// get returns the body of a JSON answer only, since another may be a stream.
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

func (e *endpoint) checkHTTP(ctx context.Context) (string, error) {
	status, _, err := e.site.get(ctx, e.site.url)
	switch {
	case err != nil:
		return "", brokenf(appAdvice, "%v", err)
	case status == http.StatusForbidden && e.isTunnel():
		return "", errOldSidecar
	case status == http.StatusUnauthorized && len(inject.FromStatus(e.routing).Additions.Containers) > 0:
		return e.checkLogin(ctx)
	}
	return judge(e.site.url, status)
}

func judge(address *url.URL, status int) (string, error) {
	switch {
	case status == http.StatusNotFound:
		return "", brokenf("check the endpoint's path; if the app's log shows no request, the router does not serve this host", "%s answers %s", address, statusLine(status))
	case status == http.StatusInternalServerError:
		return "", brokenf("see the app's log", "%s answers %s", address, statusLine(status))
	case status > http.StatusInternalServerError:
		return "", brokenf(appAdvice, "%s answers %s", address, statusLine(status))
	}
	return statusLine(status), nil
}
