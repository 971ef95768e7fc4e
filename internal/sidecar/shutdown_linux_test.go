package sidecar

import (
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/workspace-routing/workspace-routing/internal/access"
)

func TestAnAppServesWhileItListensOrHasAConnection(t *testing.T) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", ":0")
	check(t, err)
	s, port := sidecarOf(t, listener)
	equal(t, "while it listens", s.isAnyAppServing(), true)

	client, err := dialLoopback(t.Context(), "tcp", appURL(access.App{Port: port}).Host)
	check(t, err)
	defer client.Close()
	accepted, err := listener.Accept()
	check(t, err)
	check(t, listener.Close())
	equal(t, "while it has a connection", s.isAnyAppServing(), true)
	check(t, client.(*net.TCPConn).CloseWrite())
	equal(t, "while it may still respond", s.isAnyAppServing(), true)
	check(t, accepted.Close())
	s.WaitForApps(t.Context())
}

func TestAnIdleConnectionDoesNotDelayTheExit(t *testing.T) {
	app := httptest.NewServer(http.NotFoundHandler())
	defer app.Close()
	s, port := sidecarOf(t, app.Listener)
	response, err := s.upstream.Transport.RoundTrip(&http.Request{Method: http.MethodHead, URL: appURL(access.App{Port: port}), Header: http.Header{}})
	check(t, err)
	check(t, response.Body.Close())
	check(t, app.Listener.Close())
	// Without closing that connection, this would wait for as long as the test may run.
	s.WaitForApps(t.Context())
	equal(t, "serving", s.isAnyAppServing(), false)
}

// sidecarOf returns a sidecar whose only endpoint is on a listener's port.
func sidecarOf(t *testing.T, listener net.Listener) (*Sidecar, int32) {
	s, port := start(t, teapot), int32(listener.Addr().(*net.TCPAddr).Port)
	transport := newAppTransport()
	transport.standard.IdleConnTimeout = 0
	s.upstream.Transport = transport
	policy := testPolicy()
	policy.Endpoints = map[string]access.Endpoint{"ide": {App: access.App{Port: port}}}
	writePolicy(t, s.policies.directory, policy)
	check(t, s.policies.Reload())
	return s, port
}
