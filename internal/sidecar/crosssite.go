package sidecar

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/workspace-routing/workspace-routing/internal/web"
)

// maxFrameAncestors keeps the Content-Security-Policy header within the size that routers accept.
const maxFrameAncestors = 16

// checkSource refuses requests that another site's page made the browser send, except for following a plain link.
// SameSite cookies do not prevent those, because all workspaces are under one site.
func checkSource(w http.ResponseWriter, r *http.Request, scope *requestScope) bool {
	destination := r.Header.Get("Sec-Fetch-Dest")
	// Links and frames look alike when a service worker forwards them, so the browser has to enforce frame-ancestors.
	viaWorker := destination == "empty" && web.IsNavigation(r)
	if viaWorker {
		scope.frameAncestors = scope.policy.frameAncestors(r)
	}
	plainLink := r.Method == http.MethodGet && !web.IsUpgrade(r) && r.Header.Get("Origin") == "" && (destination == "document" || viaWorker)
	if scope.byToken || plainLink || scope.isFromWorkspace(r) {
		return true
	}
	scope.policy.show(w, r, pageCrossSite(scope.origin+"/"))
	return false
}

// isFromWorkspace reports whether a request comes from a page of this workspace, from the address bar, or from a non-browser.
func (scope *requestScope) isFromWorkspace(r *http.Request) bool {
	site, from := r.Header.Get("Sec-Fetch-Site"), r.Header.Get("Origin")
	if site == "same-origin" || site == "none" || site == "" && from == "" {
		return true
	}
	if from == "" {
		from = referrerOrigin(r)
	}
	return from == scope.origin || slices.Contains(scope.policy.Origins, from)
}

// referrerOrigin returns the origin of the page that made a request. Frames, scripts and images send no Origin header.
func referrerOrigin(r *http.Request) string {
	page, err := url.Parse(r.Referer())
	if err != nil {
		return ""
	}
	return page.Scheme + "://" + page.Host
}

func (p *policy) frameAncestors(r *http.Request) string {
	allowed := append([]string{"'self'"}, p.Origins[:min(len(p.Origins), maxFrameAncestors)]...)
	if parent := referrerOrigin(r); slices.Index(p.Origins, parent) >= maxFrameAncestors {
		allowed = append(allowed, parent)
	}
	return strings.Join(allowed, " ")
}

// servePreflight allows CORS preflights between the workspace's own pages. A preflight has no cookie, so the app must not
// receive it. The app's own CORS headers still decide whether the page may read the actual response.
func servePreflight(w http.ResponseWriter, r *http.Request, scope *requestScope) bool {
	if r.Method != http.MethodOptions || r.Header.Get("Access-Control-Request-Method") == "" || !scope.policy.allowSiblingCORS(w, r) {
		return true
	}
	w.Header()["Access-Control-Allow-Methods"] = r.Header.Values("Access-Control-Request-Method")
	w.Header()["Access-Control-Allow-Headers"] = r.Header.Values("Access-Control-Request-Headers")
	w.Header().Set("Access-Control-Max-Age", "60")
	web.WriteStatus(w, http.StatusNoContent)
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
