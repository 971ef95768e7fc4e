package login

import (
	"net/http"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

const (
	sessionCookie = access.CookiePrefix + "login"
	sessionType   = "workspace-login+jwt"
	// loginPath starts a login for one of the login service's own pages. Such a login has no challenge and issues no grant.
	loginPath = "/login"
	// maxReturnPath keeps the OAuth state, which contains the path to return to, within routers' size limits.
	maxReturnPath = 1024
)

// session is the content of the session cookie: who the provider said that the user is, and when, in Unix seconds.
type session struct {
	access.Identity
	AuthTime int64 `json:"authTime"`
	// MoreGroups means that the user has more groups than fit into the cookie.
	MoreGroups bool `json:"moreGroups,omitempty"`
}

func (c codec) writeSession(w http.ResponseWriter, who session, lifetime time.Duration) error {
	token, err := access.Sign(c.keys.signer(), sessionType, c.origin, time.Unix(who.AuthTime, 0).Add(lifetime), who)
	if err == nil {
		web.SetCookie(w, sessionCookie, token, lifetime)
	}
	return err
}

// readSession returns the request's session, or nil. It checks the age again, since the admin may have shortened the lifetime.
func (c codec) readSession(r *http.Request, lifetime time.Duration) *session {
	who, _, err := access.Verify[session](web.Cookie(r, sessionCookie), c.keys.public(), sessionType, c.origin)
	if err != nil || time.Since(time.Unix(who.AuthTime, 0)) >= lifetime {
		return nil
	}
	return &who
}

// requireSession returns the request's session. If there is none, it responds with a login redirect or a 401, and returns nil.
func (s *server) requireSession(w http.ResponseWriter, r *http.Request, c codec, maxAge time.Duration) *session {
	switch who := c.readSession(r, maxAge); {
	case who != nil:
		return who
	case r.Method == http.MethodGet && web.IsNavigation(r) && !web.IsFrame(r):
		s.startPageLogin(w, r, c, r.URL.RequestURI(), false)
	case r.Method == http.MethodGet:
		s.writePage(w, r, pageNotLoggedIn(r.URL.RequestURI()))
	default:
		s.writePage(w, r, pageNotLoggedIn("/"))
	}
	return nil
}

func (s *server) serveLogin(w http.ResponseWriter, r *http.Request, c codec) {
	request, prompt := access.ReadRequest(r.URL.Query())
	s.startPageLogin(w, r, c, request.Return, prompt == access.PromptSwitch)
}

// startPageLogin redirects to the provider, for a login that returns to one of the login service's own paths.
func (s *server) startPageLogin(w http.ResponseWriter, r *http.Request, c codec, path string, switchAccount bool) {
	if len(path) > maxReturnPath {
		path = "/"
	}
	f := &flow{server: s, codec: c, w: w, r: r, request: access.Request{Origin: s.origin, Return: access.SafePath(path)}}
	f.handleError(f.redirectToProvider(switchAccount))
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
