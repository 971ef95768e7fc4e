package login

import (
	"net/http"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

// offerSignOut asks first, since any site can link here.
func (s *server) offerSignOut(w http.ResponseWriter, r *http.Request, c cookies) {
	s.show(w, r, pageOfferSignOut(c.session(r, s.settings.Load().OIDC.SessionLifetime)))
}

// signOut ends our session, and has the page tell each workspace, since the browser can reach them and we may not be able to.
// The visits stay, so that signing out again tries those that were stopped.
func (s *server) signOut(w http.ResponseWriter, r *http.Request, c cookies) {
	var calls []web.Call
	var names []string
	for _, v := range visitsOf(r) {
		origin := s.workspaces.OriginOf(v.workspace)
		if origin == "" {
			continue
		}
		token, err := access.Sign(c.keys.signer(), access.SignOutType, origin, time.Now().Add(grantLifetime), access.SignOut{Browser: v.browser})
		if err != nil {
			s.log.Error(err, "Cannot sign a sign-out", "workspace", v.workspace)
			continue
		}
		calls, names = append(calls, web.Call{URL: origin + access.SignOutPath, Token: token, Label: v.workspace}), append(names, v.workspace)
	}
	var user string
	if who := c.session(r, s.settings.Load().OIDC.SessionLifetime); who != nil {
		user = who.User
	}
	web.SetCookie(w, sessionCookie, "", 0)
	s.record.signOut(user, names)
	s.show(w, r, pageSignedOut(calls, s.provider.signOutURL))
}
