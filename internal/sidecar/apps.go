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

// apps is the transport to the ports of the pod.
type apps struct{ usual, h2c *http.Transport }

func newApps() apps {
	usual := &http.Transport{
		DialContext: dialLoopback, MaxIdleConnsPerHost: 64, IdleConnTimeout: time.Minute, DisableCompression: true, ForceAttemptHTTP2: true,
		// The connection never leaves the pod, and apps make their own certificates.
		TLSClientConfig: &tls.Config{InsecureSkipVerify: true, ServerName: "localhost"},
	}
	h2c := &http.Transport{DialContext: dialLoopback, IdleConnTimeout: time.Minute, DisableCompression: true, Protocols: new(http.Protocols)}
	h2c.Protocols.SetUnencryptedHTTP2(true)
	return apps{usual, h2c}
}

func (a apps) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.URL.Scheme != protocolH2C {
		return a.usual.RoundTrip(r)
	}
	r = r.Clone(r.Context())
	if r.URL.Scheme = "http"; web.IsUpgrade(r) {
		return a.usual.RoundTrip(r)
	}
	return a.h2c.RoundTrip(r)
}

// dialLoopback also finds an app that took "localhost" for IPv6, as Node does.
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
