package sidecar

import (
	"cmp"
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

// The protocols of an app, which are also the schemes of its URL.
const (
	protocolHTTPS = "https"
	protocolH2C   = "h2c"
)

func appURL(app access.App) *url.URL {
	return &url.URL{Scheme: cmp.Or(app.Protocol, "http"), Host: "127.0.0.1:" + strconv.Itoa(int(app.Port))}
}

// appTransport reaches the apps on the pod's loopback interface.
type appTransport struct{ standard, h2c *http.Transport }

func newAppTransport() appTransport {
	// By default, a client that stops reading would leave 4 MiB of each response in the sidecar.
	http2 := &http.HTTP2Config{MaxReceiveBufferPerStream: web.StreamWindow, MaxReadFrameSize: 16 << 10}
	standard := &http.Transport{
		DialContext: dialLoopback, MaxIdleConnsPerHost: 64, IdleConnTimeout: time.Minute, DisableCompression: true, ForceAttemptHTTP2: true, HTTP2: http2,
		// The connection never leaves the pod, and apps use self-signed certificates.
		TLSClientConfig: &tls.Config{InsecureSkipVerify: true, ServerName: "localhost"},
	}
	h2c := &http.Transport{DialContext: dialLoopback, IdleConnTimeout: time.Minute, DisableCompression: true, Protocols: new(http.Protocols), HTTP2: http2}
	h2c.Protocols.SetUnencryptedHTTP2(true)
	return appTransport{standard, h2c}
}

func (a appTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.URL.Scheme != protocolH2C {
		return a.standard.RoundTrip(r)
	}
	r = r.Clone(r.Context())
	r.URL.Scheme = "http"
	if web.IsUpgrade(r) {
		return a.standard.RoundTrip(r)
	}
	return a.h2c.RoundTrip(r)
}

// dialLoopback falls back to ::1, for an app that resolved "localhost" to IPv6 when it began to listen, as Node does.
func dialLoopback(ctx context.Context, network, address string) (net.Conn, error) {
	var dialer net.Dialer
	connection, err := dialer.DialContext(ctx, network, address)
	if _, port, _ := net.SplitHostPort(address); err != nil {
		if connection, err := dialer.DialContext(ctx, network, "[::1]:"+port); err == nil {
			return connection, nil
		}
	}
	return connection, err
}
