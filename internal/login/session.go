package login

import (
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4/jwt"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

const (
	sessionCookie = access.CookiePrefix + "login"
	sessionType   = "workspace-login+jwt"
	// loginPath starts a login for one of the login service's own pages. Such a login has no challenge and issues no grant.
	loginPath = "/login"
	// maxCookiesWithPath limits a kept path and the other cookies, so that the largest session still fits beside them into
	// nginx's 8 kB for one header of a request.
	maxCookiesWithPath = 4500
)

// pathCookies hold the long paths to which logins return; see web.ResumePath.
var pathCookies = web.Jar{Prefix: access.CookiePrefix + "path-", Budget: web.MaxKeptPath + 100}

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

// requireSession returns the request's session. If there is none, it responds with a login redirect or a page, and returns nil.
func (s *server) requireSession(w http.ResponseWriter, r *http.Request, c codec, maxAge time.Duration) *session {
	path := "/"
	if r.Method == http.MethodGet {
		path = r.URL.RequestURI()
	}
	switch who, blocked := s.currentSession(r, c); {
	case blocked != nil:
		if r.Method == http.MethodGet && !web.IsNavigation(r) {
			// A waiting page stops when its poll gets this status, and offers a login, which shows the block.
			blocked.page.Status = http.StatusUnauthorized
		}
		s.pageLogin(w, r, c, path).handleError(blocked)
	case who != nil && time.Since(time.Unix(who.AuthTime, 0)) < maxAge:
		return who
	case web.IsNavigation(r) && !web.IsFrame(r) && !access.IsShortPath(path):
		web.Redirect(w, startURL(access.Request{Return: keepPath(w, r, path)}, ""))
	case web.IsNavigation(r) && !web.IsFrame(r):
		f := s.pageLogin(w, r, c, path)
		f.handleError(f.redirectToProvider(""))
	default:
		s.writePage(w, r, pageNotLoggedIn(path))
	}
	return nil
}

func keepPath(w http.ResponseWriter, r *http.Request, path string) string {
	size := len(path)
	for _, cookie := range r.Cookies() {
		if cookie.Name != sessionCookie && !strings.HasPrefix(cookie.Name, pathCookies.Prefix) {
			size += len(cookie.Name) + len(cookie.Value)
		}
	}
	if size > maxCookiesWithPath {
		return web.ResumePath
	}
	return pathCookies.KeepPath(w, r, path)
}

func (s *server) resume(w http.ResponseWriter, r *http.Request) {
	if !pathCookies.Resume(w, r, s.origin) {
		s.writePage(w, r, web.PagePathNotKept(s.origin))
	}
}

func (s *server) serveLogin(w http.ResponseWriter, r *http.Request, c codec) {
	request, prompt := access.ReadRequest(r.URL.Query())
	f := s.pageLogin(w, r, c, request.Return)
	f.handleError(f.redirectToProvider(prompt))
}

// pageLogin returns the flow of a login that returns to one of the login service's own paths.
func (s *server) pageLogin(w http.ResponseWriter, r *http.Request, c codec, path string) *flow {
	return &flow{server: s, codec: c, w: w, r: r, request: access.Request{Origin: s.origin, Return: access.SafePath(path)}}
}

func switchAccountURL(returnPath string) string {
	return startURL(access.Request{Return: returnPath}, access.PromptSwitch)
}

func (s *server) authenticateBrowser(w http.ResponseWriter, r *http.Request) (who access.Identity, ok bool) {
	s.withKeys(func(w http.ResponseWriter, r *http.Request, c codec) {
		if session := s.requireSession(w, r, c, s.sessionLifetime()); session != nil {
			who, ok = session.Identity, true
		}
	})(w, r)
	return who, ok
}
