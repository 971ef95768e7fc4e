package sidecar

import (
	"net/http"
	"net/url"
	"slices"
)

// checkSource refuses a request that another site had the browser make.
func checkSource(s *state, w http.ResponseWriter, r *http.Request, v *visit) bool {
	if isForged(r, v.origin, s.Origins) {
		pageForged.Write(w)
		return false
	}
	return true
}

// isForged reports whether a foreign page is using the visitor's cookie, other than by a plain link.
// SameSite cannot tell, because all workspaces are one site.
func isForged(r *http.Request, origin string, siblings []string) bool {
	site, from := r.Header.Get("Sec-Fetch-Site"), r.Header.Get("Origin")
	if site == "same-origin" || site == "none" {
		return false
	}
	if from == "" {
		plainLink := r.Method == http.MethodGet && !isUpgrade(r) && r.Header.Get("Sec-Fetch-Dest") == "document"
		if site == "" || plainLink {
			return false
		}
		// Frames, scripts and images name their page only here.
		if page, err := url.Parse(r.Referer()); err == nil {
			from = page.Scheme + "://" + page.Host
		}
	}
	return from != origin && !slices.Contains(siblings, from)
}
