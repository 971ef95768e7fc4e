package web

import (
	"net/http"
	"slices"
	"strings"
	"time"
)

// SetCookie sets a host-only cookie. A lifetime of zero deletes it.
func SetCookie(w http.ResponseWriter, name, value string, lifetime time.Duration) {
	maxAge := int(lifetime.Seconds())
	if maxAge == 0 {
		maxAge = -1
	}
	http.SetCookie(w, &http.Cookie{Name: name, Value: value, Path: "/", MaxAge: maxAge, Secure: true, HttpOnly: true, SameSite: http.SameSiteLaxMode})
}

// Jar is a kind of cookie of which a browser may hold several, such as one for each login in progress.
type Jar struct {
	// Prefix is followed by an id.
	Prefix string
	// Budget bounds their bytes, or they would pile up until routers refuse the header.
	Budget int
}

// Set sets a cookie, and drops the oldest of its kind that are beyond the budget.
func (j Jar) Set(w http.ResponseWriter, r *http.Request, id, value string, lifetime time.Duration) {
	budget := j.Budget - len(value)
	for _, cookie := range slices.Backward(j.All(r)) {
		if budget -= len(cookie.Name) + len(cookie.Value); budget < 0 {
			SetCookie(w, cookie.Name, "", 0)
		}
	}
	SetCookie(w, j.Prefix+id, value, lifetime)
}

// Get returns a cookie's value, or nothing.
func (j Jar) Get(r *http.Request, id string) string { return Cookie(r, j.Prefix+id) }

// Delete deletes a cookie.
func (j Jar) Delete(w http.ResponseWriter, id string) { SetCookie(w, j.Prefix+id, "", 0) }

// All returns the cookies of this kind, the oldest first.
func (j Jar) All(r *http.Request) []*http.Cookie {
	return slices.DeleteFunc(r.Cookies(), func(cookie *http.Cookie) bool { return !strings.HasPrefix(cookie.Name, j.Prefix) })
}

// Cookie returns a cookie's value, or nothing.
func Cookie(r *http.Request, name string) string {
	if cookie, err := r.Cookie(name); err == nil {
		return cookie.Value
	}
	return ""
}
