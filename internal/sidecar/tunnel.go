package sidecar

import (
	"net"
	"net/http"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/tunnel"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

// guardTunnel lets only a program through to a tunnel. No cookie counts, and a web page cannot put a token on a WebSocket.
func guardTunnel(s *state, w http.ResponseWriter, r *http.Request, v *visit) bool {
	if !v.app.IsTunnel() || r.Header.Get(access.TokenHeader) != "" {
		return true
	}
	page := pageOnlyTunnels(http.StatusUnauthorized, v.origin)
	if !web.IsPageLoad(r) {
		page.Text += " " + s.howToGetAToken(v.origin)
	}
	s.challenge(w, r, page)
	return false
}

// checkTunnel refuses what has a token and still does not come from connect.
func checkTunnel(s *state, w http.ResponseWriter, r *http.Request, v *visit) bool {
	switch {
	case !v.app.IsTunnel():
		return true
	case r.Header.Get("Origin") != "":
		s.show(w, r, pageOnlyTunnels(http.StatusForbidden, v.origin))
	case !tunnel.IsHandshake(r):
		s.show(w, r, pageOnlyTunnels(http.StatusBadRequest, v.origin))
	default:
		return true
	}
	return false
}

// serveTunnel joins a WebSocket to the endpoint's port. Nothing in the request can choose another.
func (p *Sidecar) serveTunnel(w http.ResponseWriter, r *http.Request, v *visit) {
	log := p.log.With("user", v.User, "origin", v.origin, "port", v.app.Port)
	app, err := dialLoopback(r.Context(), "tcp", appURL(v.app).Host)
	if err != nil {
		log.Info("Tunnel failed", "err", err)
		p.showNoApp(w, r, err)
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
