package sidecar

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/workspace-routing/workspace-routing/internal/web"
)

// maxFramers keeps a header within what routers take.
const maxFramers = 16

// checkSource refuses a request that a foreign page had the browser make, other than by a plain link.
// SameSite cannot tell, because all workspaces are one site.
func checkSource(s *state, w http.ResponseWriter, r *http.Request, v *visit) bool {
	destination := r.Header.Get("Sec-Fetch-Dest")
	// A service worker passes on links and frames alike, so the browser has to tell them apart.
	passedOn := destination == "empty" && web.IsNavigation(r)
	if passedOn {
		v.framedBy = s.framers(r)
	}
	plainLink := r.Method == http.MethodGet && !web.IsUpgrade(r) && r.Header.Get("Origin") == "" && (destination == "document" || passedOn)
	if v.byToken || plainLink || s.isOwn(r, v.origin) {
		return true
	}
	s.show(w, r, pageForged(v.origin+"/"))
	return false
}

// isOwn reports whether a request comes from a page of this workspace, from the person, or from no browser at all.
func (s *state) isOwn(r *http.Request, origin string) bool {
	site, from := r.Header.Get("Sec-Fetch-Site"), r.Header.Get("Origin")
	if site == "same-origin" || site == "none" || site == "" && from == "" {
		return true
	}
	if from == "" {
		from = referrer(r)
	}
	return from == origin || slices.Contains(s.Origins, from)
}

// referrer is the origin of the page that made a request. Frames, scripts and images name it nowhere else.
func referrer(r *http.Request) string {
	page, err := url.Parse(r.Referer())
	if err != nil {
		return ""
	}
	return page.Scheme + "://" + page.Host
}

// framers is the value of frame-ancestors that allows the workspace's own pages.
func (s *state) framers(r *http.Request) string {
	allowed := append([]string{"'self'"}, s.Origins[:min(len(s.Origins), maxFramers)]...)
	if parent := referrer(r); slices.Index(s.Origins, parent) >= maxFramers {
		allowed = append(allowed, parent)
	}
	return strings.Join(allowed, " ")
}

// answerPreflight lets the workspace's own pages call one another. A preflight has no cookie, so the app must not see it.
// Whether the page may then read the answer is still for the app to say.
func answerPreflight(s *state, w http.ResponseWriter, r *http.Request, _ *visit) bool {
	if r.Method != http.MethodOptions || r.Header.Get("Access-Control-Request-Method") == "" || !s.shareWithSibling(w, r) {
		return true
	}
	w.Header()["Access-Control-Allow-Methods"] = r.Header.Values("Access-Control-Request-Method")
	w.Header()["Access-Control-Allow-Headers"] = r.Header.Values("Access-Control-Request-Headers")
	w.Header().Set("Access-Control-Max-Age", "60")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(http.StatusNoContent)
	return false
}

// shareWithSibling lets a page of this workspace read an answer of ours, and reports whether one asks.
func (s *state) shareWithSibling(w http.ResponseWriter, r *http.Request) bool {
	from := r.Header.Get("Origin")
	sibling := slices.Contains(s.Origins, from)
	if sibling {
		shareWith(w, from)
	}
	return sibling
}

func shareWith(w http.ResponseWriter, origin string) {
	w.Header().Set("Access-Control-Allow-Origin", origin)
	w.Header().Set("Access-Control-Allow-Credentials", "true")
}
