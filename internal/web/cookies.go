package web

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"
)

// SetCookie sets a host-only cookie. A lifetime of zero deletes it.
func SetCookie(w http.ResponseWriter, name, value string, lifetime time.Duration) {
	maxAge := cmp.Or(int(lifetime.Seconds()), -1)
	http.SetCookie(w, &http.Cookie{Name: name, Value: value, Path: "/", MaxAge: maxAge, Secure: true, HttpOnly: true, SameSite: http.SameSiteLaxMode})
}

// Jar is a set of cookies whose names are Prefix followed by an id, such as one for each login in progress.
type Jar struct {
	Prefix string
	// Budget limits their total size in bytes. Otherwise they would pile up until routers refuse the Cookie header.
	Budget int
}

const (
	// maxDeletionBytes is the part of a response's header that deleting a jar's cookies may take. Later responses delete the rest.
	maxDeletionBytes = 900
	// redirectBytes is the room that Set leaves for its cookie's name and attributes, and for a redirect to a short path.
	redirectBytes = 620
)

// Set sets a cookie, and deletes the jar's oldest cookies if they exceed the budget.
func (j Jar) Set(w http.ResponseWriter, r *http.Request, id, value string, lifetime time.Duration) {
	budget := j.Budget - len(value)
	var excess []string
	for _, cookie := range slices.Backward(j.All(r)) {
		if budget -= len(cookie.Name) + len(cookie.Value); budget < 0 {
			excess = append(excess, cookie.Name)
		}
	}
	for _, name := range excess {
		deleteWithin(w, name, len(value)+redirectBytes)
	}
	SetCookie(w, j.Prefix+id, value, lifetime)
}

// deleteWithin deletes a cookie, unless deletions have had their share of the header, or would leave less than reserve.
func deleteWithin(w http.ResponseWriter, name string, reserve int) {
	size := fieldSize("Set-Cookie", name+"=; Path=/; Max-Age=0; HttpOnly; Secure; SameSite=Lax")
	if HeaderRoom(w.Header())-size >= max(reserve, HeaderRoom(nil)-maxDeletionBytes) {
		SetCookie(w, name, "", 0)
	}
}

// Get returns a cookie's value, or an empty string.
func (j Jar) Get(r *http.Request, id string) string { return Cookie(r, j.Prefix+id) }

// Delete deletes a cookie. It has to be called before any large header is set; see maxDeletionBytes.
func (j Jar) Delete(w http.ResponseWriter, id string) { deleteWithin(w, j.Prefix+id, 0) }

// All returns the jar's cookies, the oldest first.
func (j Jar) All(r *http.Request) []*http.Cookie {
	return slices.DeleteFunc(r.Cookies(), func(cookie *http.Cookie) bool { return !strings.HasPrefix(cookie.Name, j.Prefix) })
}

// Cookie returns a cookie's value, or an empty string.
func Cookie(r *http.Request, name string) string {
	if cookie, err := r.Cookie(name); err == nil {
		return cookie.Value
	}
	return ""
}
