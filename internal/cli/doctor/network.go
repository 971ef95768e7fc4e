package doctor

import (
	"cmp"
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const networkTimeout = 10 * time.Second

func (e *endpoint) checkDNS(ctx context.Context) (_ string, err error) {
	if e.url, err = url.Parse(e.URL); err != nil {
		return "", err
	}
	e.url.Scheme = strings.Replace(e.url.Scheme, "ws", "http", 1)
	host, port := e.url.Hostname(), cmp.Or(e.url.Port(), e.url.Scheme)
	if strings.HasSuffix(host, ".localhost") {
		// Browsers and curl do this by themselves.
		e.address = net.JoinHostPort("127.0.0.1", port)
		return host + " is 127.0.0.1", nil
	}
	ctx, cancel := context.WithTimeout(ctx, networkTimeout)
	defer cancel()
	addresses, err := net.DefaultResolver.LookupHost(ctx, host)
	if err != nil {
		_, suffix, _ := strings.Cut(host, ".")
		return "", brokenf("ask your admin for a DNS record *."+suffix+" that points at the router, or check your VPN", "%v", err)
	}
	e.address = net.JoinHostPort(host, port)
	return host + " is " + strings.Join(addresses, ", "), nil
}

func (e *endpoint) dial(ctx context.Context, _, _ string) (net.Conn, error) {
	return (&net.Dialer{Timeout: networkTimeout}).DialContext(ctx, "tcp", e.address)
}

func (e *endpoint) tlsConfig() *tls.Config {
	return &tls.Config{ServerName: e.url.Hostname(), RootCAs: e.Roots, MinVersion: tls.VersionTLS12}
}

func (e *endpoint) checkConnection(ctx context.Context) (string, error) {
	connection, err := e.dial(ctx, "", "")
	if err != nil {
		return "", brokenf("check your VPN, or ask your admin whether the DNS record and the port lead to the router", "%v", err)
	}
	defer connection.Close()
	return connection.RemoteAddr().String() + " answers", nil
}

func (e *endpoint) checkTLS(ctx context.Context) (string, error) {
	dialer := tls.Dialer{NetDialer: &net.Dialer{Timeout: networkTimeout}, Config: e.tlsConfig()}
	connection, err := dialer.DialContext(ctx, "tcp", e.address)
	if err != nil {
		return "", brokenf("ask your admin for a certificate that covers this host; for a private CA, pass --router-ca-file", "%v", err)
	}
	defer connection.Close()
	return "valid until " + connection.(*tls.Conn).ConnectionState().PeerCertificates[0].NotAfter.Format(time.DateOnly), nil
}

func (e *endpoint) checkHTTP(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, networkTimeout)
	defer cancel()
	transport := &http.Transport{DialContext: e.dial, TLSClientConfig: e.tlsConfig(), DisableKeepAlives: true}
	get := func(u *url.URL) (*http.Response, error) {
		response, err := transport.RoundTrip((&http.Request{Method: http.MethodGet, URL: u, Header: http.Header{}}).WithContext(ctx))
		if err == nil {
			_ = response.Body.Close()
		}
		return response, err
	}
	const advice = "check that the app listens on its targetPort, on 0.0.0.0, and that no NetworkPolicy keeps the router out"
	response, err := get(e.url) //nolint:bodyclose // get has closed it.
	if err != nil {
		return "", brokenf(advice, "%v", err)
	}
	if response.StatusCode == http.StatusUnauthorized && e.routing.Status.PodAdditions != nil {
		// That was the login proxy. It lets this one path through to the app.
		if health, err := get(e.url.ResolveReference(&url.URL{Path: "/healthz"})); err != nil || health.StatusCode == http.StatusBadGateway { //nolint:bodyclose // As above.
			return "", brokenf("check that the app listens on its targetPort", "the login proxy answers, but the app behind it does not")
		}
		return "asks for a login, and the app behind it answers", nil
	}
	switch {
	case response.StatusCode == http.StatusNotFound:
		return "", brokenf("check the endpoint's path; if the app's log shows no request, the router does not serve this host", "%s answers %s", e.url, response.Status)
	case response.StatusCode == http.StatusInternalServerError:
		return "", brokenf("see the app's log", "%s answers %s", e.url, response.Status)
	case response.StatusCode > http.StatusInternalServerError:
		return "", brokenf(advice, "%s answers %s", e.url, response.Status)
	}
	return response.Status, nil
}
