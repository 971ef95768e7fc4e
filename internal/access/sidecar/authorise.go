package sidecar

import (
	"net/http"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/access/web"
)

// authorise refuses a person whom the policy does not name for the target.
func authorise(s *state, w http.ResponseWriter, _ *http.Request, v *visit) bool {
	if s.Admits(v.Identity, v.hostHash) {
		return true
	}
	// The next visit logs in again, which brings the person's groups up to date.
	web.SetCookie(w, access.SessionCookie, "", 0)
	pageNotShared(v.Identity).Write(w)
	return false
}

// mayStay reports whether a visit that was let in still may be here. With no state, none may.
func mayStay(s *state, v *visit, now time.Time) bool {
	return s != nil && s.Admits(v.Identity, v.hostHash) && !now.After(v.expiry)
}
