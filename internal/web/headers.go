package web

import (
	"fmt"
	"html"
	"net/http"
	"strings"
)

const (
	// MaxResponseHeader limits the status line and header of our own responses. nginx responds with 502 to more than 4,096 bytes,
	// and the rest is room for what a proxy between us and the router adds, as in a service mesh.
	MaxResponseHeader = 3900
	// serverHeaderBytes is for what net/http adds: the status line, Date, Connection, the body's length and the final empty line.
	serverHeaderBytes = 130
)

// HeaderRoom returns how many more bytes a response's header may take. It is negative if the header is too large.
func HeaderRoom(header http.Header) int {
	room := MaxResponseHeader - serverHeaderBytes
	for name, values := range header {
		for _, value := range values {
			room -= fieldSize(name, value)
		}
	}
	return room
}

func fieldSize(name, value string) int { return len(name) + len(": \r\n") + len(value) }

// CanRedirect reports whether a location fits into a response's header, beside the cookies that have been set.
func CanRedirect(w http.ResponseWriter, location string) bool {
	setPrivacyHeaders(w)
	return fieldSize("Location", location) <= HeaderRoom(w.Header())
}

// Redirect responds with a 302 that is not cached. If the location does not fit into the header, it responds with a page that
// continues there by itself. The next request then seems to come from our own origin, and that origin's scripts can read the page.
// So a sidecar has to check CanRedirect first.
func Redirect(w http.ResponseWriter, location string) {
	if CanRedirect(w, location) {
		w.Header().Set("Location", location)
		w.WriteHeader(http.StatusFound)
		return
	}
	// The usual layout is not used, because its content security policy would take the room that has been saved.
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", "default-src 'none'")
	w.WriteHeader(http.StatusOK)
	_, _ = fmt.Fprintf(w, `<!doctype html><title>Redirecting</title><meta http-equiv="refresh" content="0;url=%s"><a href="%[1]s">Continue</a>`, html.EscapeString(location))
}

// LimitRedirects passes the redirects that do not fit into a header to Redirect. It is for ServeMux, which repeats the whole URL
// when it redirects to a cleaned path.
func LimitRedirects(handler http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		handler.ServeHTTP(&redirectLimiter{ResponseWriter: w}, r)
	})
}

type redirectLimiter struct {
	http.ResponseWriter
	replaced bool
}

func (l *redirectLimiter) WriteHeader(status int) {
	location := l.Header().Get("Location")
	if l.replaced = location != "" && HeaderRoom(l.Header()) < 0; l.replaced {
		l.Header().Del("Location")
		Redirect(l.ResponseWriter, location)
	} else {
		l.ResponseWriter.WriteHeader(status)
	}
}

func (l *redirectLimiter) Write(data []byte) (int, error) {
	if l.replaced {
		return len(data), nil
	}
	return l.ResponseWriter.Write(data)
}

func (l *redirectLimiter) Unwrap() http.ResponseWriter { return l.ResponseWriter }

// setPrivacyHeaders keeps our URLs, which may hold a grant, out of caches and referrers. The referrer still has the
// origin, by which a frame identifies its parent page.
func setPrivacyHeaders(w http.ResponseWriter) {
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("Referrer-Policy", "strict-origin")
}

// JoinWithin joins as many of the leading values as fit into a number of bytes, with spaces between them.
func JoinWithin(values []string, room int) string {
	for i, value := range values {
		if room -= len(value) + 1; room < 0 {
			return strings.Join(values[:i], " ")
		}
	}
	return strings.Join(values, " ")
}
