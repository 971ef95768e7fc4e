package sidecar

import (
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

const maxSignOutBytes = 4096

// signOutFlow ends a browser's sessions and connections at all of the workspace's hosts.
type signOutFlow struct {
	cookies     cookieStore
	client      *loginClient
	connections *connections
	log         *slog.Logger
}

// serve signs out at once for a form or a script of the workspace's own. A link changes nothing: it leads to the login service, which
// asks for confirmation and then ends all of the browser's sessions. While that service is down, the sidecar asks.
func (f signOutFlow) serve(w http.ResponseWriter, r *http.Request, scope *requestScope) {
	r.Body = http.MaxBytesReader(w, r.Body, maxSignOutBytes)
	switch token := r.FormValue(access.ParamToken); {
	case token != "":
		f.serveToken(w, r, scope, token)
	case !web.FollowsLink(r) && scope.isFromWorkspace(r):
		if who, loggedIn := f.cookies.check(r, scope); loggedIn {
			f.endSessions(who.Browser, scope.policy)
		}
		web.SetCookie(w, access.SessionCookie, "", 0)
		scope.policy.show(w, r, scope.policy.pageSignedOut())
	case scope.isFromWorkspace(r) && !f.client.isUp(r.Context()):
		scope.policy.show(w, r, pageConfirmSignOut(scope.origin+referringPath(w, r, scope.origin)))
	default:
		redirect(w, scope.policy.LoginURL+access.Request{Origin: scope.origin, Return: referringPath(w, r, scope.origin)}.SignOutURL())
	}
}

// referringPath returns a short path that leads back to the page that has made a request, or "/" if that is not at origin.
func referringPath(w http.ResponseWriter, r *http.Request, origin string) string {
	rest, isOwn := strings.CutPrefix(r.Referer(), origin)
	if !isOwn || refersToScript(r) {
		return "/"
	}
	path := access.SafePath(rest)
	if !access.IsShortPath(path) {
		return attempts.KeepPath(w, r, path)
	}
	return path
}

// serveToken takes the token that the login service's sign-out page posts, or has in its links if scripts are off.
// It needs no cookie, because the browser may withhold cookies from that page's requests, or have none for this host.
func (f signOutFlow) serveToken(w http.ResponseWriter, r *http.Request, scope *requestScope, token string) {
	policy := scope.policy
	allowCORS(w, policy.LoginURL)
	keys, err := f.client.fetchKeys(r.Context())
	if err != nil {
		policy.show(w, r, logFailure(f.log, "fetch the login service's keys", policy.LoginURL+access.LogoutPath, err))
		return
	}
	signOut, err := verifyWithLeeway[access.SignOut](token, keys, access.SignOutType, scope.origin)
	if err != nil || !f.endSessions(signOut.Browser, policy) {
		policy.show(w, r, policy.pageStaleSignOut())
		return
	}
	// A session that is still valid keeps its cookie, because another user's page may have posted their own token.
	// The login service's page always clears the cookie, which is the only way to end a legacy session.
	if _, loggedIn := f.cookies.check(r, scope); !loggedIn || r.Header.Get("Origin") == policy.LoginURL {
		web.SetCookie(w, access.SessionCookie, "", 0)
	}
	if web.IsNavigation(r) {
		policy.show(w, r, policy.pageSignedOut())
	} else {
		w.WriteHeader(http.StatusNoContent)
	}
}

func (f signOutFlow) endSessions(browser string, policy *policy) bool {
	recorded := browser != "" && f.cookies.sessions.SignOut(browser, policy, time.Now())
	f.connections.Enforce()
	return recorded
}
