package login

import (
	"net/http"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

// loginPath starts a login for one of our own pages. Its request has no challenge, and ends in no grant.
const loginPath = "/login"

// maxOwnReturn keeps a provider's state within what routers take.
const maxOwnReturn = 1024

// requireSession returns the person at a browser, or else sends them to log in and come back.
func (s *server) requireSession(w http.ResponseWriter, r *http.Request, c cookies, maxAge time.Duration) *session {
	who := c.session(r, maxAge)
	switch {
	case who != nil:
	case r.Method == http.MethodGet && web.IsNavigation(r) && !web.IsFrame(r):
		s.logInFor(w, r, c, r.URL.RequestURI(), false)
	case r.Method == http.MethodGet:
		s.show(w, r, pageNotLoggedIn(r.URL.RequestURI()))
	default:
		s.show(w, r, pageNotLoggedIn("/"))
	}
	return who
}

func (s *server) serveLogin(w http.ResponseWriter, r *http.Request, c cookies) {
	asked, prompt := access.ReadRequest(r.URL.Query())
	s.logInFor(w, r, c, asked.Return, prompt == access.PromptSwitch)
}

func (s *server) logInFor(w http.ResponseWriter, r *http.Request, c cookies, path string, otherAccount bool) {
	if len(path) > maxOwnReturn {
		path = "/"
	}
	f := &flow{server: s, cookies: c, w: w, r: r, asked: access.Request{Origin: s.origin, Return: access.SafePath(path)}}
	f.end(f.askProvider(otherAccount))
}

// person identifies the visitor of the portal's pages.
func (s *server) person(w http.ResponseWriter, r *http.Request) (who access.Identity, known bool) {
	s.withCookies(func(w http.ResponseWriter, r *http.Request, c cookies) {
		if session := s.requireSession(w, r, c, s.settings.Load().OIDC.SessionLifetime); session != nil {
			who, known = session.Identity, true
		}
	})(w, r)
	return who, known
}
