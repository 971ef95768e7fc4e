package sidecar

import (
	"context"
	"net"
	"net/http"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/tunnel"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

// requireTunnelToken keeps browsers out of tunnels: cookies are ignored, and a page cannot set a header on a WebSocket.
// One that resends a Basic password also sends Origin, which requireTunnelHandshake refuses.
func requireTunnelToken(w http.ResponseWriter, r *http.Request, scope *requestScope) bool {
	if !scope.app.IsTunnel() || hasToken(r) {
		return true
	}
	page := pageOnlyTunnels(http.StatusUnauthorized, scope.origin)
	if !web.IsPageLoad(r) {
		page.Text += " " + scope.policy.tokenHelp(scope.origin)
	}
	scope.policy.challenge(w, r, page)
	return false
}

// requireTunnelHandshake refuses a request to a tunnel that has a token but does not come from the connect command.
func requireTunnelHandshake(w http.ResponseWriter, r *http.Request, scope *requestScope) bool {
	switch {
	case !scope.app.IsTunnel():
		return true
	case r.Header.Get("Origin") != "":
		scope.policy.show(w, r, pageOnlyTunnels(http.StatusForbidden, scope.origin))
	case !tunnel.IsHandshake(r):
		scope.policy.show(w, r, pageOnlyTunnels(http.StatusBadRequest, scope.origin))
	default:
		return true
	}
	return false
}

// openTunnel connects a WebSocket to the endpoint's port. The request cannot choose another port.
func (s *Sidecar) openTunnel(w http.ResponseWriter, r *http.Request, scope *requestScope, isGuest bool) relayFunc {
	log := s.log.With("user", scope.User, "origin", scope.origin, "port", scope.app.Port)
	app, err := dialLoopback(r.Context(), "tcp", appURL(scope.app).Host)
	if err != nil {
		log.Info("Tunnel failed", "err", err)
		s.showAppError(w, r, err)
		return nil
	}
	if isGuest {
		web.LimitSocket(app)
	}
	t, err := tunnel.Accept(w, r)
	if err != nil {
		app.Close()
		log.Info("Tunnel failed", "err", err)
		return nil
	}
	log.Info("Tunnel opened")
	return func(ctx context.Context) {
		defer app.Close()
		opened := time.Now()
		meter := &tunnelMeter{record: func() { s.activity.Record(access.Use{Kind: access.UseTunnel, User: scope.User}) }}
		err := t.Relay(ctx, meteredConn{app.(*net.TCPConn), meter})
		log.Info("Tunnel closed", "after", time.Since(opened).Round(time.Millisecond), "in", t.Received.Load(), "out", t.Sent.Load(), "err", err)
	}
}
