package sidecar

import (
	"net"
	"net/http"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/tunnel"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

// requireTunnelToken keeps browsers out of tunnels: cookies are ignored, and a page cannot set a header on a WebSocket.
func requireTunnelToken(w http.ResponseWriter, r *http.Request, scope *requestScope) bool {
	if !scope.app.IsTunnel() || r.Header.Get(access.TokenHeader) != "" {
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

// serveTunnel relays a WebSocket to the endpoint's port. The request cannot choose another port.
func (s *Sidecar) serveTunnel(w http.ResponseWriter, r *http.Request, scope *requestScope) {
	log := s.log.With("user", scope.User, "origin", scope.origin, "port", scope.app.Port)
	app, err := dialLoopback(r.Context(), "tcp", appURL(scope.app).Host)
	if err != nil {
		log.Info("Tunnel failed", "err", err)
		s.showAppError(w, r, err)
		return
	}
	defer app.Close()
	t, err := tunnel.Accept(w, r)
	if err != nil {
		log.Info("Tunnel failed", "err", err)
		return
	}
	log.Info("Tunnel opened")
	opened := time.Now()
	err = t.Relay(r.Context(), app.(*net.TCPConn))
	log.Info("Tunnel closed", "after", time.Since(opened).Round(time.Millisecond), "in", t.Received.Load(), "out", t.Sent.Load(), "err", err)
}
