package sidecar

import (
	"net/http"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

// authenticate finds out who is asking. Someone unknown gets a health check's status, the login or a 401.
func authenticate(s *state, w http.ResponseWriter, r *http.Request, v *visit) bool {
	if token := r.Header.Get(access.TokenHeader); token != "" {
		return s.authenticateToken(w, r, v, token)
	}
	if who, loggedIn := s.session(r, v.origin); loggedIn {
		v.session = who
		return true
	}
	switch {
	case isHealthCheck(r, v.target):
		s.relayHealth(w, r, v.app)
	case web.IsNavigation(r):
		s.startLogin(w, r, v.origin)
	default:
		page := pageNotLoggedIn(v.origin + "/")
		page.Text += " " + s.howToGetAToken(v.origin)
		s.challenge(w, r, page)
	}
	return false
}

func (s *state) challenge(w http.ResponseWriter, r *http.Request, page web.Page) {
	w.Header().Set("WWW-Authenticate", `Cookie realm="workspace"`)
	s.refuse(w, r, page)
}
