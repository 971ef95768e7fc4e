package login

import (
	"crypto/rand"
	"net/http"
	"strings"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

// maxOpenedWorkspaces bounds the work of a sign-out: a client can forge workspaceCookies, and each one costs a signature.
const maxOpenedWorkspaces = 64

// workspaceCookies list the workspaces that a browser has opened. Each has its own cookie, so that tabs cannot overwrite them.
var workspaceCookies = web.Jar{Prefix: access.CookiePrefix + "at-", Budget: 3000}

// openedWorkspace is one of the workspaceCookies. The cookie's name ends in browserID, and its value is namespace/name.
type openedWorkspace struct{ name, browserID string }

func openedWorkspaces(r *http.Request) (all []openedWorkspace) {
	for _, cookie := range workspaceCookies.All(r) {
		if id := strings.TrimPrefix(cookie.Name, workspaceCookies.Prefix); len(id) == cookieIDLength {
			all = append(all, openedWorkspace{cookie.Value, id})
		}
	}
	return all[:min(len(all), maxOpenedWorkspaces)]
}

// rememberWorkspace sets a workspace's cookie, and returns the ID that the browser has at all endpoints of that workspace.
func rememberWorkspace(w http.ResponseWriter, r *http.Request, workspace string, lifetime time.Duration) string {
	id := rand.Text()[:cookieIDLength]
	for _, opened := range openedWorkspaces(r) {
		if opened.name == workspace {
			id = opened.browserID
		}
	}
	workspaceCookies.Set(w, r, id, workspace, lifetime)
	return id
}

// confirmSignOut only shows a confirmation form, because any site can make a browser send a GET request.
func (s *server) confirmSignOut(w http.ResponseWriter, r *http.Request, c codec) {
	s.writePage(w, r, pageConfirmSignOut(c.readSession(r, s.sessionLifetime())))
}

// signOut deletes the session cookie. Its page then notifies each opened workspace, which the browser can reach even if the
// login service cannot. The workspaceCookies are kept, so that a second sign-out retries the workspaces that were stopped.
func (s *server) signOut(w http.ResponseWriter, r *http.Request, c codec) {
	var calls []web.Call
	var names []string
	for _, opened := range openedWorkspaces(r) {
		origin := s.workspaces.OriginOf(opened.name)
		if origin == "" {
			continue
		}
		token, err := access.Sign(c.keys.signer(), access.SignOutType, origin, time.Now().Add(grantLifetime), access.SignOut{Browser: opened.browserID})
		if err != nil {
			s.log.Error(err, "Cannot sign a sign-out token", "workspace", opened.name)
			continue
		}
		calls = append(calls, web.Call{URL: origin + access.SignOutPath, Token: token, Label: opened.name})
		names = append(names, opened.name)
	}
	var user string
	if who := c.readSession(r, s.sessionLifetime()); who != nil {
		user = who.User
	}
	web.SetCookie(w, sessionCookie, "", 0)
	s.audit.signOut(user, names)
	s.writePage(w, r, pageSignedOut(calls, s.provider.signOutURL))
}
