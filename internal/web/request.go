package web

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// SplitHost splits a Host header. Only some routers change the name to lower case and drop its trailing dot, so it does both.
// The name is empty if it is longer than DNS allows.
func SplitHost(header string) (name, port string) {
	const maxName = 253
	u := url.URL{Host: strings.ToLower(header)}
	if name = strings.TrimSuffix(u.Hostname(), "."); len(name) > maxName {
		return "", ""
	}
	return name, u.Port()
}

// IsUpgrade reports whether a request asks to switch protocols, as a WebSocket handshake does.
func IsUpgrade(r *http.Request) bool { return len(r.Header.Values("Upgrade")) > 0 }

// IsNavigation reports whether a request follows a link, in a tab or in a frame.
func IsNavigation(r *http.Request) bool {
	return r.Method == http.MethodGet && !IsUpgrade(r) && showsResponse(r)
}

// FollowsLink reports whether a request is a navigation, or stands in for one: a script may fetch the page of a link that is clicked,
// and a browser may fetch it ahead of a click.
func FollowsLink(r *http.Request) bool {
	return IsNavigation(r) || r.Method == http.MethodGet && (wantsPage(r) || IsPrefetch(r))
}

// IsPrefetch reports whether a browser loads a page that nobody has asked for yet. Older browsers use the headers with X.
func IsPrefetch(r *http.Request) bool {
	return slices.ContainsFunc([]string{"Sec-Purpose", "Purpose", "X-Purpose", "X-Moz"}, func(name string) bool { return r.Header.Get(name) != "" })
}

// IsUserNavigation reports whether a person has caused a top-level page load, by an address, a bookmark, a click or a reload.
// A page that reloads itself does not count.
func IsUserNavigation(r *http.Request) bool {
	return r.Header.Get("Sec-Fetch-User") == "?1" && IsPageLoad(r) && !IsPrefetch(r)
}

// IsFormPost reports whether a request sends a form whose response the browser will show.
func IsFormPost(r *http.Request) bool { return r.Method == http.MethodPost && showsResponse(r) }

func showsResponse(r *http.Request) bool {
	if r.Header.Get("Sec-Fetch-Mode") == "" {
		return wantsPage(r)
	}
	return hasNavigationMode(r)
}

// IsForwardedNavigation reports whether a service worker has passed on a link, a frame or a form. These then look alike.
func IsForwardedNavigation(r *http.Request) bool {
	return r.Header.Get("Sec-Fetch-Dest") == "empty" && hasNavigationMode(r)
}

// IsPreloadedNavigation reports whether the browser loads a link or a frame on behalf of a service worker, which gets the response.
func IsPreloadedNavigation(r *http.Request) bool {
	return r.Header.Get("Service-Worker-Navigation-Preload") != ""
}

// hasNavigationMode also recognises a navigation to which a service worker has given the mode same-origin. That happens always in
// Firefox, and in other browsers if the worker changes the request's options. Only the Accept header then tells it from a fetch.
func hasNavigationMode(r *http.Request) bool {
	mode := r.Header.Get("Sec-Fetch-Mode")
	return mode == "navigate" || mode == "same-origin" && strings.HasPrefix(r.Header.Get("Accept"), "text/html,application/xhtml+xml")
}

// IsFrame reports whether a request loads a frame. It cannot tell for a request that a service worker has forwarded.
func IsFrame(r *http.Request) bool {
	return slices.Contains([]string{"iframe", "frame", "embed", "object"}, r.Header.Get("Sec-Fetch-Dest"))
}

// IsPageLoad reports whether a request loads a top-level page. A download does not count.
func IsPageLoad(r *http.Request) bool { return IsNavigation(r) && !IsFrame(r) && wantsPage(r) }

// RunsScripts reports whether a page load comes from a browser. Other clients that log in only follow redirects.
func RunsScripts(r *http.Request) bool {
	return IsPageLoad(r) && r.Header.Get("Sec-Fetch-Mode") != "" && strings.HasPrefix(r.UserAgent(), "Mozilla/")
}

func wantsPage(r *http.Request) bool {
	return strings.Contains(r.Header.Get("Accept"), "text/html") || r.Header.Get("Sec-Fetch-Dest") == "document"
}

// IsFromBrowser reports whether a request has any header that browsers add.
func IsFromBrowser(r *http.Request) bool {
	return r.Header.Get("Origin") != "" || r.Header.Get("Sec-Fetch-Site") != "" || strings.HasPrefix(r.UserAgent(), "Mozilla/")
}

// ReplaceOrigin changes the origin of the URL in a header, if that origin is exactly from.
func ReplaceOrigin(header http.Header, name, from, to string) {
	if rest, ok := strings.CutPrefix(header.Get(name), from); ok && (rest == "" || strings.ContainsAny(rest[:1], "/?#")) {
		header.Set(name, to+rest)
	}
}
