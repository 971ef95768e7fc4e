package sidecar

import (
	"net/http"
	"net/url"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

// renewingCookie marks a browser that has just tried to renew. If that fails, the person works on with the session that they have.
const renewingCookie = access.CookiePrefix + "renewing"

// refresh uses a page load, when a detour disturbs nobody, to bring a session up to date.
func refresh(s *state, w http.ResponseWriter, r *http.Request, v *visit) bool {
	if !web.IsPageLoad(r) || v.byToken || v.Link != "" {
		return true
	}
	lifetime := lifetimeOf(&s.Policy)
	// We have missed any sign-out from before our start.
	doubted := v.Browser != "" && v.Since < s.started.UnixMilli()
	if due := doubted || time.Until(v.expiry) < lifetime/2; due && web.Cookie(r, renewingCookie) == "" {
		web.SetCookie(w, renewingCookie, "1", min(lifetime/8, 5*time.Minute))
		if s.checkLogin(r.Context()) == access.CheckOK {
			if doubted {
				web.SetCookie(w, access.SessionCookie, "", 0)
			}
			s.startLogin(w, r, v.origin)
			return false
		}
	}
	mayJoin := web.RunsScripts(r) && s.isOwn(r, v.origin) && web.Cookie(r, joiningCookie) != s.originsDigest()
	if mayJoin && len(s.toJoin(v.origin, v.session)) > 0 {
		web.Redirect(w, v.origin+access.CallbackPath+"?"+url.Values{access.ParamReturn: {r.URL.RequestURI()}}.Encode())
		return false
	}
	return true
}
