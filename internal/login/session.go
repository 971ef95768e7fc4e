package login

import (
	"errors"
	"net/http"
	"time"

	"github.com/go-jose/go-jose/v4/jwt"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

const (
	sessionCookie = access.CookiePrefix + "login"
	sessionType   = "workspace-login+jwt"
)

// session is the content of the session cookie: who the provider said that the user is, and when, in Unix seconds.
type session struct {
	access.Identity
	AuthTime int64 `json:"authTime"`
	// ID identifies the login in a WorkspaceSignOut. A renewal keeps it, so that a sign-out also ends the earlier cookies.
	ID string `json:"sid,omitempty"`
	// MoreGroups means that the user has more groups than fit into the cookie.
	MoreGroups bool `json:"moreGroups,omitempty"`
}

// writeSession sets the cookie. The browser keeps it after the session has expired, for as long as sessions at workspaces can
// last, so that a sign-out still knows whose those are.
func (c codec) writeSession(w http.ResponseWriter, who session, lifetime, maxSession time.Duration) error {
	token, err := access.Sign(c.keys.signer(), sessionType, c.origin, time.Unix(who.AuthTime, 0).Add(lifetime), who)
	if err == nil {
		web.SetCookie(w, sessionCookie, token, maxSession)
	}
	return err
}

// readLastSession returns the request's session and its expiry, or nil if it is older than maxAge. The session may have expired
// or been ended, so it must not give access; see currentSession.
func (c codec) readLastSession(r *http.Request, maxAge time.Duration) (_ *session, expiry time.Time) {
	who, expiry, err := access.Verify[session](web.Cookie(r, sessionCookie), c.keys.public(), sessionType, c.origin)
	if err != nil && !errors.Is(err, jwt.ErrExpired) || time.Since(time.Unix(who.AuthTime, 0)) >= maxAge {
		return nil, time.Time{}
	}
	return new(who.withLegacyID(sessionType)), expiry
}

// readSession returns the request's unexpired session, or nil. It checks the age too, since the admin may have shortened the lifetime.
func (c codec) readSession(r *http.Request, lifetime time.Duration) *session {
	if who, expiry := c.readLastSession(r, lifetime); time.Now().Before(expiry) {
		return who
	}
	return nil
}

// currentSession returns the request's session if it passes the gate, and otherwise nil. A blocked user also gets a refusal.
func (s *server) currentSession(r *http.Request, c codec) (_ *session, blocked *refusal) {
	who := c.readSession(r, s.sessionLifetime())
	if who == nil {
		return nil, nil
	}
	switch err := s.gate.check(*who); {
	case errors.Is(err, errBlocked):
		return nil, refusalBlocked(who.User)
	case err == nil:
		return who, nil
	}
	return nil, nil
}

// requireSession returns the request's session. If there is none, it responds with a login or a page, and returns nil.
// A login returns to the request's URL. That holds for a form too, since each is sent to the URL of its own page.
func (s *server) requireSession(w http.ResponseWriter, r *http.Request, c codec, maxAge time.Duration) *session {
	path, isTab := r.URL.RequestURI(), web.IsNavigation(r) && !web.IsFrame(r)
	switch who, blocked := s.currentSession(r, c); {
	case blocked != nil:
		if r.Method == http.MethodGet && !web.IsNavigation(r) {
			// A waiting page stops when its poll gets this status, and offers a login, which shows the block.
			blocked.page.Status = http.StatusUnauthorized
		}
		s.pageLogin(w, r, c, returnPathOf(w, r)).handleError(blocked)
	case who != nil && time.Since(time.Unix(who.AuthTime, 0)) < maxAge:
		return who
	case web.IsFormPost(r):
		s.writePage(w, r, pageFormNotSaved(r, returnPathOf(w, r)))
	case !isTab:
		s.writePage(w, r, pageNotLoggedIn(access.ShortPath(path)))
	case web.RunsScripts(r):
		returnTo := returnPathOf(w, r)
		next := startURL(access.Request{Return: returnTo}, "")
		s.writePage(w, r, web.PageStartLogin(returnTo, next, next))
	case !access.IsShortPath(path):
		// The path's cookie and the provider's URL do not fit into one response.
		web.Redirect(w, startURL(access.Request{Return: returnPathOf(w, r)}, ""))
	default:
		f := s.pageLogin(w, r, c, path)
		f.handleError(f.redirectToProvider(""))
	}
	return nil
}

func (s *server) authenticateBrowser(w http.ResponseWriter, r *http.Request) (who access.Identity, ok bool) {
	s.withKeys(func(w http.ResponseWriter, r *http.Request, c codec) {
		if session := s.requireSession(w, r, c, s.sessionLifetime()); session != nil {
			who, ok = session.Identity, true
		}
	})(w, r)
	return who, ok
}

func (s *server) hasSession(r *http.Request) bool {
	keys, _ := readKeys(s.keysDirectory)
	who, _ := s.currentSession(r, codec{s.origin, keys})
	return who != nil
}
