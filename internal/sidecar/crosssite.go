package sidecar

import (
	"maps"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/workspace-routing/workspace-routing/internal/web"
)

// These limit frame-ancestors, which also takes its room in a router's buffer from the app's own headers.
const maxFrameAncestors, maxFrameAncestorsBytes = 16, 1200

// checkSource refuses requests that another site's page made the browser send, except for following a plain link.
// SameSite cookies do not prevent those, because all workspaces are under one site.
func checkSource(w http.ResponseWriter, r *http.Request, scope *requestScope) bool {
	// Links and frames look alike when a service worker forwards them, so the browser has to enforce frame-ancestors.
	viaWorker := web.IsForwardedNavigation(r)
	if viaWorker {
		scope.frameAncestors = web.JoinWithin(scope.policy.frameAncestors(r), maxFrameAncestorsBytes)
	}
	mayBeTab := r.Header.Get("Sec-Fetch-Dest") == "document" || viaWorker
	plainLink := r.Method == http.MethodGet && !web.IsUpgrade(r) && r.Header.Get("Origin") == "" && mayBeTab
	if scope.byToken && !scope.byBasicAuth || plainLink || scope.isFromWorkspace(r) {
		return true
	}
	scope.policy.show(w, r, pageCrossSite(r, scope.origin))
	return false
}

// isFromWorkspace reports whether a request comes from a page of this workspace, from the address bar, or from a non-browser.
func (scope *requestScope) isFromWorkspace(r *http.Request) bool {
	site, from := r.Header.Get("Sec-Fetch-Site"), r.Header.Get("Origin")
	switch {
	case site == "same-origin" && workerHidesSource(r):
		// Firefox names the sender only in Referer, so a request without one may come from anywhere.
		return scope.ownsOrigin(referrerOrigin(r)) && !refersToScript(r) && (from == "" || scope.ownsOrigin(from))
	case site == "same-origin" || site == "none" || site == "" && from == "":
		return true
	case from == "":
		return scope.ownsOrigin(referrerOrigin(r))
	}
	return scope.ownsOrigin(from)
}

func (scope *requestScope) ownsOrigin(origin string) bool {
	return origin == scope.origin || slices.Contains(scope.policy.Origins, origin)
}

// workerHidesSource reports whether Sec-Fetch-Site may describe the app's service worker, and not the page that began a navigation.
// Only Chromium, which alone sends Sec-CH-UA, keeps describing the page, and only if the worker leaves the request unchanged.
func workerHidesSource(r *http.Request) bool {
	if r.Header.Get("Sec-Fetch-Mode") == "navigate" && r.Header.Get("Sec-Ch-Ua") != "" {
		return false
	}
	return web.IsForwardedNavigation(r) || web.IsPreloadedNavigation(r)
}

// refersToScript reports whether the Referer seems to be a service worker's script. WebKit sends that in place of a referrer that
// the page has withheld, and every browser does if the worker changes the request's options.
func refersToScript(r *http.Request) bool {
	referrer, err := url.Parse(r.Referer())
	return err == nil && slices.Contains([]string{".js", ".mjs", ".ts"}, path.Ext(referrer.Path))
}

// keepOwnReferrer turns the referrer policy no-referrer into same-origin. Other sites still learn nothing, but the app's own forms
// keep the Referer that isFromWorkspace needs behind a service worker.
func keepOwnReferrer(header http.Header) {
	for i, line := range header["Referrer-Policy"] {
		policies := strings.Split(line, ",")
		for j, policy := range policies {
			if strings.EqualFold(strings.TrimSpace(policy), "no-referrer") {
				policies[j] = "same-origin"
			}
		}
		header["Referrer-Policy"][i] = strings.Join(policies, ",")
	}
}

// referrerOrigin returns the origin of the page that made a request. Frames, scripts and images send no Origin header.
func referrerOrigin(r *http.Request) string {
	page, err := url.Parse(r.Referer())
	if err != nil {
		return ""
	}
	return page.Scheme + "://" + page.Host
}

// frameAncestors puts the frame's parent before the other origins, since the end of the list may not fit into a header.
func (p *policy) frameAncestors(r *http.Request) []string {
	allowed, parent := []string{"'self'"}, referrerOrigin(r)
	if slices.Contains(p.Origins, parent) {
		allowed = append(allowed, parent)
	}
	for _, origin := range p.Origins[:min(len(p.Origins), maxFrameAncestors)] {
		if origin != parent {
			allowed = append(allowed, origin)
		}
	}
	return allowed
}

// servePreflight allows CORS preflights between the workspace's own pages. A preflight has no cookie, so the app must not
// receive it. The app's own CORS headers still decide whether the page may read the actual response.
func servePreflight(w http.ResponseWriter, r *http.Request, scope *requestScope) bool {
	if r.Method != http.MethodOptions || r.Header.Get("Access-Control-Request-Method") == "" || !scope.policy.allowSiblingCORS(w, r) {
		return true
	}
	allowed := http.Header{
		"Access-Control-Allow-Methods": r.Header.Values("Access-Control-Request-Method"),
		"Access-Control-Allow-Headers": r.Header.Values("Access-Control-Request-Headers"),
		"Access-Control-Max-Age":       {"60"},
		"Cache-Control":                {"no-store"},
	}
	maps.Copy(w.Header(), allowed)
	if web.HeaderRoom(w.Header()) < 0 {
		clear(w.Header())
		web.WriteStatus(w, http.StatusRequestHeaderFieldsTooLarge)
	} else {
		w.WriteHeader(http.StatusNoContent)
	}
	return false
}

// allowSiblingCORS reports whether the request's Origin belongs to this workspace, and if so lets it read the response.
func (p *policy) allowSiblingCORS(w http.ResponseWriter, r *http.Request) bool {
	from := r.Header.Get("Origin")
	isSibling := slices.Contains(p.Origins, from)
	if isSibling {
		allowCORS(w, from)
	}
	return isSibling
}

func allowCORS(w http.ResponseWriter, origin string) {
	w.Header().Set("Access-Control-Allow-Origin", origin)
	w.Header().Set("Access-Control-Allow-Credentials", "true")
}
