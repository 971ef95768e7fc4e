package login

import (
	"crypto/rand"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/login/directory"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

const (
	// signedOutCookie marks a browser from a sign-out until its next login. The provider may still have a session, so a tab that
	// reloads itself would otherwise log the person in again. Each sign-out gives the cookie a new value.
	signedOutCookie = access.CookiePrefix + "signed-out"
	// signedOutLifetime has to outlast the provider's session, whose length we cannot know.
	signedOutLifetime = 365 * 24 * time.Hour
)

// signOutMark returns the value of signedOutCookie, or "" if the browser is not marked.
func signOutMark(r *http.Request) string {
	mark := web.Cookie(r, signedOutCookie)
	return mark[:min(len(mark), cookieIDLength)]
}

var errNobodyToSignOut = errors.New("the browser has no login")

// signOutResult says how far a sign-out has got.
type signOutResult struct {
	// calls are for the page to make. They also reach sidecars that are too old to read sign-outs from their policy.
	calls []web.Call
	// err says why the sign-out has not been recorded. If it is nil, skipped lists the workspaces that were left out of the record.
	err     error
	skipped []string
	// mayMissSome means that the browser may have opened workspaces that its cookies no longer list.
	mayMissSome bool
}

// confirmSignOut only shows a confirmation form, because any site can make a browser send a GET request.
func (s *server) confirmSignOut(w http.ResponseWriter, r *http.Request, c codec) {
	who, _ := s.currentSession(r, c)
	s.writePage(w, r, pageConfirmSignOut(who, s.destinationOf(r)))
}

// signOut ends the browser's login. The workspaceCookies are kept, so that a second sign-out retries the page's calls, and because
// deleting them all would exceed routers' header limits.
func (s *server) signOut(w http.ResponseWriter, r *http.Request, c codec) {
	result := s.endLogin(r, c)
	web.SetCookie(w, sessionCookie, "", 0)
	web.SetCookie(w, signedOutCookie, rand.Text()[:cookieIDLength], signedOutLifetime)
	s.writePage(w, r, pageSignedOut(result, s.provider.signOutURL(), s.destinationOf(r)))
}

// endLogin records the end of a browser's login and of its sessions at workspaces, and logs that.
func (s *server) endLogin(r *http.Request, c codec) signOutResult {
	opened, result := openedWorkspaces(r), signOutResult{err: errNobodyToSignOut, mayMissSome: mayHaveDroppedWorkspaces(r)}
	var user string
	maxSession := s.settings.Load().OIDC.MaxSession
	if who, expiry := c.readLastSession(r, maxSession); who != nil {
		var logins []v1alpha1.EndedLogin
		user = who.User
		if result.mayMissSome && s.gate.check(*who) == nil {
			opened = s.withListedWorkspaces(opened, who, c.keys)
		}
		logins, result.skipped = s.loginsToEnd(r, c, who, opened)
		for i := range logins {
			// The browser may have a link's session there, which lasts as long as the link.
			lifetime := maxSession
			if w := s.workspaceNamed(r, logins[i].Workspace); w != nil {
				lifetime = max(lifetime, time.Until(w.LastLinkEnd()))
			}
			logins[i].ExpiresAt = entryExpiry(expiry, lifetime)
		}
		result.err = s.gate.Record(r.Context(), who.Identity, logins)
	}
	result.calls = s.signOutCalls(c, opened)
	var names []string
	for _, workspace := range opened {
		names = append(names, truncateName(workspace.name))
	}
	s.audit.signOut(user, names, result.err)
	return result
}

// loginsToEnd returns the entries to record, with the session itself first, and the workspaces that get none.
//
// An entry goes into its workspace's policy, so a forged cookie must not make one. A cookie that this login has set proves itself.
// One from a release, a link or an earlier login counts only if the person may open the workspace now.
func (s *server) loginsToEnd(r *http.Request, c codec, who *session, opened []openedWorkspace) (logins []v1alpha1.EndedLogin, skipped []string) {
	logins = []v1alpha1.EndedLogin{{ID: who.ID}}
	// Whoever has a copy of an ended session must not be able to fill the person's record.
	isLoggedIn := s.gate.check(*who) == nil
	for _, workspace := range opened {
		switch {
		case hasLogin(s.gate.SignOutsAt(workspace.name), workspace.endedLogin()):
		case workspace.wasGrantedTo(who, c.keys) || isLoggedIn && s.mayOpen(r, who.Identity, workspace.name):
			logins = append(logins, workspace.endedLogin())
		default:
			skipped = append(skipped, truncateName(workspace.name))
		}
	}
	slices.Sort(skipped)
	return logins, slices.Compact(skipped)
}

func (s *server) mayOpen(r *http.Request, who access.Identity, workspace string) bool {
	w := s.workspaceNamed(r, workspace)
	return w != nil && w.IsVisibleTo(who)
}

// workspaceNamed returns the workspace called "namespace/name", or nil.
func (s *server) workspaceNamed(r *http.Request, workspace string) *directory.Workspace {
	namespace, name, isNamed := strings.Cut(workspace, "/")
	if !isNamed {
		return nil
	}
	w, err := s.workspaces.Get(r.Context(), client.ObjectKey{Namespace: namespace, Name: name})
	if err != nil {
		s.log.Error(err, "Cannot read a workspace for a sign-out", "workspace", workspace)
	}
	return w
}

// truncateName bounds a cookie's value, which a client can forge, for a page or the log.
func truncateName(name string) string { return name[:min(len(name), 128)] }

// signOutCalls signs a token for each workspace that has an origin. The browser can reach a sidecar even if the controller cannot.
func (s *server) signOutCalls(c codec, opened []openedWorkspace) (calls []web.Call) {
	for _, workspace := range opened {
		origin := s.workspaces.OriginOf(workspace.name)
		if origin == "" {
			continue
		}
		// Without scripts the token is in a link, which has to work for as long as there can be a session to end.
		token, err := access.Sign(c.keys.signer(), access.SignOutType, origin, time.Now().Add(s.settings.Load().OIDC.MaxSession), access.SignOut{Browser: workspace.browserID})
		if err != nil {
			s.log.Error(err, "Cannot sign a sign-out token", "workspace", workspace.name)
			continue
		}
		calls = append(calls, web.Call{URL: origin + access.SignOutPath, Token: token, Label: workspace.name})
	}
	return calls
}
