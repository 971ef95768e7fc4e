package sidecar

import (
	"net/http"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

// authorise refuses a person whom the policy does not name for the target.
func authorise(s *state, w http.ResponseWriter, r *http.Request, v *visit) bool {
	if s.Admits(v.Identity, v.hostHash) {
		return true
	}
	if v.byToken {
		s.logRefusedToken(v, "The policy does not name its holder.")
	} else {
		web.SetCookie(w, access.SessionCookie, "", 0)
	}
	if web.IsNavigation(r) && !v.byToken && v.Link == "" {
		// The login service may know better: of another group, or of a policy that is on its way.
		s.startLogin(w, r, v.origin)
	} else {
		s.refuse(w, r, s.pageNotShared(v.Identity, v.origin+"/"))
	}
	return false
}

// mayStay reports whether a visit that was let in still may be here. With no state, none may.
func mayStay(s *state, v *visit, now time.Time) bool {
	if s == nil {
		return false
	}
	who, alive := s.ledger.resume(v.session, &s.Policy, now, true)
	_, admitted := s.AdmitsUntil(who.Identity, v.hostHash, now)
	return alive && admitted
}
