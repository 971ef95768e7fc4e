package web

import (
	"net/http"
	"slices"
	"strings"
)

// IsUpgrade reports whether a request asks to switch protocols, as a WebSocket handshake does.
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
