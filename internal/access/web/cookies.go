package web

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
)

// SetCookie sets a host-only cookie. A lifetime of zero deletes it.
func SetCookie(w http.ResponseWriter, name, value string, lifetime time.Duration) {
	maxAge := int(lifetime.Seconds())
	if maxAge == 0 {
		maxAge = -1
	}
	http.SetCookie(w, &http.Cookie{Name: name, Value: value, Path: "/", MaxAge: maxAge, Secure: true, HttpOnly: true, SameSite: http.SameSiteLaxMode})
}

// SetAttemptCookie sets the cookie of one login in progress. It drops the oldest of its kind
// beyond a budget, or abandoned logins would pile up until routers refuse the header.
func SetAttemptCookie(w http.ResponseWriter, r *http.Request, kind, id, value string) {
	budget := 6000 - len(value)
	for _, cookie := range slices.Backward(r.Cookies()) {
		if !strings.HasPrefix(cookie.Name, kind) {
			continue
		}
		if budget -= len(cookie.Name) + len(cookie.Value); budget < 0 {
			SetCookie(w, cookie.Name, "", 0)
		}
	}
	SetCookie(w, kind+id, value, access.AttemptLifetime)
}
