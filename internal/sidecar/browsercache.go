package sidecar

import (
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/web"
)

// datedETagPrefix begins an ETag that the sidecar has made from the app's Last-Modified header.
const datedETagPrefix = `W/"workspace-routing-`

// requireRevalidation makes a browser ask the sidecar before it shows a cached response as a page, so that a sign-out holds for
// cached pages too. Scripts, styles and images stay cached for as long as the app says.
func requireRevalidation(r *http.Request, header http.Header) {
	isPage := web.IsNavigation(r)
	if isPage && !strings.Contains(strings.ToLower(strings.Join(header["Cache-Control"], ",")), "no-store") {
		header.Set("Cache-Control", "private, no-cache")
	}
	// A service worker cannot store a response that has Vary: *.
	if !isPage || web.IsForwardedNavigation(r) || web.IsPreloadedNavigation(r) {
		// What a script has fetched must not come from the cache when its URL is opened in a tab.
		header.Add("Vary", "Sec-Fetch-Mode")
		return
	}
	// The Back button and restored tabs ignore no-cache, but not this. Browsers then revalidate only with an ETag.
	header.Set("Vary", "*")
	if modified, err := http.ParseTime(header.Get("Last-Modified")); err == nil && header.Get("Etag") == "" {
		header.Set("Etag", datedETagPrefix+strconv.FormatInt(modified.Unix(), 10)+`"`)
	}
}

// restoreIfModifiedSince turns an ETag from requireRevalidation back into the validator that the app knows.
func restoreIfModifiedSince(header http.Header) {
	rest, dated := strings.CutPrefix(header.Get("If-None-Match"), datedETagPrefix)
	if !dated {
		return
	}
	if seconds, err := strconv.ParseInt(strings.TrimSuffix(rest, `"`), 10, 64); err == nil {
		header.Del("If-None-Match")
		header.Set("If-Modified-Since", time.Unix(seconds, 0).UTC().Format(http.TimeFormat))
	}
}
