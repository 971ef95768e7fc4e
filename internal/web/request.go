package web

import (
	"net/http"
	"strings"
)

// IsUpgrade reports whether a request opens a WebSocket or the like.
func IsUpgrade(r *http.Request) bool { return len(r.Header.Values("Upgrade")) > 0 }

// IsNavigation reports whether a request follows a link, in a tab or in a frame.
func IsNavigation(r *http.Request) bool {
	if r.Method != http.MethodGet || IsUpgrade(r) {
		return false
	}
	if mode := r.Header.Get("Sec-Fetch-Mode"); mode != "" {
		return mode == "navigate"
	}
	return wantsPage(r)
}

// IsFrame reports whether a request fills a frame. One that a service worker passes on does not tell.
func IsFrame(r *http.Request) bool {
	switch r.Header.Get("Sec-Fetch-Dest") {
	case "iframe", "frame", "embed", "object":
		return true
	}
	return false
}

// IsPageLoad reports whether a request fills a tab. A download does not.
func IsPageLoad(r *http.Request) bool { return IsNavigation(r) && !IsFrame(r) && wantsPage(r) }

// RunsScripts reports whether a page load comes from a browser. Programs that log in follow redirects, and nothing else.
func RunsScripts(r *http.Request) bool {
	return IsPageLoad(r) && r.Header.Get("Sec-Fetch-Mode") != "" && strings.HasPrefix(r.UserAgent(), "Mozilla/")
}

func wantsPage(r *http.Request) bool {
	return strings.Contains(r.Header.Get("Accept"), "text/html") || r.Header.Get("Sec-Fetch-Dest") == "document"
}
