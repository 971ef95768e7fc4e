package sidecar

import (
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

// pathLinkIn returns the secret of the path link that a request presents, in its URL or in a header, and the escaped path that it
// asks for. Unlike a token, a secret has no dots.
func pathLinkIn(r *http.Request) (secret, appPath string, found bool) {
	escaped := r.URL.EscapedPath()
	if secret, appPath, found = access.CutPathLink(escaped); found {
		return secret, appPath, true
	}
	secret = r.Header.Get(access.TokenHeader)
	return secret, escaped, secret != "" && !strings.Contains(secret, ".")
}

// admitPathLink replaces all other checks for a request with a path link, and ignores any session. It changes the request's URL and
// headers to those that the app is to get.
func admitPathLink(w http.ResponseWriter, r *http.Request, scope *requestScope, secret, appPath string, logRefusal func(*requestScope, string)) bool {
	now := time.Now()
	links := scope.policy.PathLinksWith(access.LinkDigest(secret), scope.hostHash, now)
	at := slices.IndexFunc(links, func(link access.PathLink) bool { return link.Opens(appPath) })
	scope.byToken = true
	if len(links) > 0 {
		holder := access.LinkHolder(links[max(at, 0)].Name, links[0].Digest)
		scope.session = session{Login: access.Login{Identity: holder}, expiry: now.Add(linkSessionAge)}
	}
	page := web.Page{Status: http.StatusForbidden, Title: "This link does not allow that"}
	switch {
	case len(links) == 0 && secret != "" && secret == r.Header.Get(access.TokenHeader):
		page = scope.policy.pageNeedsToken(scope.origin, "The header holds neither a token nor the secret of a link that is in force here.")
	case len(links) == 0 || secret == "":
		page.Title, page.Text = "This link does not work", "It is incomplete, has ended, has been taken back, or is so new that it has not reached the workspace."
	case !access.IsUnambiguousPath(appPath):
		page.Text = `Servers read such a path in different ways. It may have no empty segment, none of only dots, spaces or plus signs, no semicolon, ` +
			`no escaped / \ % ? or #, and beyond ASCII only letters and digits.`
	case at < 0:
		page.Text = "It opens only " + links[0].Path + " and the paths below it."
	case web.IsUpgrade(r) && !slices.Equal([]string{"websocket"}, strings.Fields(strings.ToLower(strings.Join(r.Header["Upgrade"], " ")))):
		// After an upgrade to h2c, for example, the caller could ask the app for any path.
		page.Text = "It allows no other upgrade than to a WebSocket."
	default:
		scope.linkPath = links[at].Path
		r.URL.RawPath = appPath
		r.URL.Path, _ = url.PathUnescape(appPath) // The link has accepted the path.
		filterPathLinkHeaders(r.Header, secret, scope.isFromWorkspace(r))
		return true
	}
	logRefusal(scope, page.Text)
	if page.Status == http.StatusUnauthorized {
		scope.policy.challenge(w, r, page)
	} else {
		scope.policy.refuse(w, r, page)
	}
	return false
}

// filterPathLinkHeaders removes the headers that have the secret or could lead to another path. If another site's page has sent the
// request, it also removes the app's own credentials that the browser has added, or the link's holder could act as a visitor of that page.
func filterPathLinkHeaders(header http.Header, secret string, isFromWorkspace bool) {
	maps.DeleteFunc(header, func(name string, values []string) bool {
		isAutomatic := name == "Cookie" || name == "Authorization" && !strings.HasPrefix(strings.ToLower(header.Get(name)), "bearer ")
		hasSecret := slices.ContainsFunc(values, func(value string) bool { return strings.Contains(value, secret) })
		return hasSecret || hasAnyPrefix(name, pathOverridePrefixes) || isAutomatic && !isFromWorkspace
	})
}

// pathOverridePrefixes start the names of the headers that some frameworks route by in place of the request's path, and of WebDAV's second path.
var pathOverridePrefixes = []string{
	"x-original-ur", "x-original-path", "x-rewrite-url", "x-replaced-path", "x-forwarded-ur", "x-forwarded-path", "x-forwarded-prefix",
	"x-envoy-original-path", "x-script-name", "script-name", "path-info", "destination",
}

// namesPathLink reports whether a header's value has the URL of a path link. Browsers put it in Referer, and some routers in a header of their own.
func namesPathLink(value string) bool { return strings.Contains(value, access.PathLinkPrefix) }

// hasPathLink reports whether the link that a request has come by is still in force, for the same path.
func (p *policy) hasPathLink(scope *requestScope, now time.Time) bool {
	return slices.ContainsFunc(p.PathLinksWith(scope.Link, scope.hostHash, now), func(link access.PathLink) bool { return link.Path == scope.linkPath })
}
