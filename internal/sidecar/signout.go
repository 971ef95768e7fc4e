package sidecar

import (
	"net/http"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

const maxSignOutBytes = 4096

// signOut ends a browser's sessions at all of the workspace's hosts, and sends the person on to end the others.
// A link from another site only does the latter, where they are asked first.
func (s *state) signOut(w http.ResponseWriter, r *http.Request, t target) {
	r.Body = http.MaxBytesReader(w, r.Body, maxSignOutBytes)
	if token := r.FormValue(access.ParamToken); token != "" {
		s.signOutByToken(w, r, t.origin, token)
		return
	}
	if s.isOwn(r, t.origin) {
		if who, loggedIn := s.session(r, t.origin); loggedIn {
			s.endSessions(who.Browser)
		}
		web.SetCookie(w, access.SessionCookie, "", 0)
		if s.checkLogin(r.Context()) != access.CheckOK {
			s.show(w, r, s.pageSignedOut())
			return
		}
	}
	web.Redirect(w, s.LoginURL+access.LogoutPath)
}

// signOutByToken needs no cookie, which a browser may withhold from the login service's page, or not have at this host.
// The page posts the token, and its links carry it for a browser that runs no scripts.
func (s *state) signOutByToken(w http.ResponseWriter, r *http.Request, origin, token string) {
	shareWith(w, s.LoginURL)
	keys, err := s.fetchKeys(r.Context())
	if err != nil {
		s.fail(w, r, "fetch the login service's keys", s.LoginURL+access.LogoutPath, err)
		return
	}
	order, _, err := access.Verify[access.SignOut](token, keys, access.SignOutType, origin)
	if err != nil || !s.endSessions(order.Browser) {
		s.show(w, r, s.pageStaleSignOut())
		return
	}
	// The token may be someone else's, posted by their page. A session from the first sidecars has only its cookie to lose.
	if _, loggedIn := s.session(r, origin); !loggedIn || r.Header.Get("Origin") == s.LoginURL {
		web.SetCookie(w, access.SessionCookie, "", 0)
	}
	if web.IsNavigation(r) {
		s.show(w, r, s.pageSignedOut())
	} else {
		w.WriteHeader(http.StatusNoContent)
	}
}

func (s *state) endSessions(browser string) bool {
	noted := browser != "" && s.ledger.signOut(browser, &s.Policy, time.Now())
	s.cutOff()
	return noted
}
