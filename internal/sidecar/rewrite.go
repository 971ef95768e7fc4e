package sidecar

import (
	"net/http"
	"net/http/httputil"
	"slices"
	"strings"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

func rewriteRequest(r *httputil.ProxyRequest) {
	scope := scopeOf(r.In)
	app := appURL(scope.app)
	r.Out.URL.Scheme, r.Out.URL.Host = app.Scheme, app.Host
	// The sidecar does not interpret the query, so the app gets it unchanged.
	r.Out.URL.RawQuery = r.In.URL.RawQuery
	// A trailer could carry an identity past the filter below.
	r.Out.Trailer = nil
	r.Out.Body = scope.meter.requestBody(r.Out.Body)

	header := r.Out.Header
	for name, values := range header {
		if hasAnyPrefix(name, identityPrefixes) || hasAnyPrefix(name, addressPrefixes) || name != "Cookie" && slices.ContainsFunc(values, namesPathLink) {
			delete(header, name)
		}
	}
	if values := header["Authorization"]; values != nil {
		header["Authorization"] = slices.DeleteFunc(values, func(value string) bool {
			token, _ := tokenInAuthorization(value)
			return token != ""
		})
	}
	var cookies []string
	for _, line := range header["Cookie"] {
		for cookie := range strings.SplitSeq(line, ";") {
			if cookie = strings.TrimSpace(cookie); cookie != "" && !isSidecarCookie(cookie) {
				cookies = append(cookies, cookie)
			}
		}
	}
	delete(header, "Cookie")
	if cookies != nil {
		header["Cookie"] = []string{strings.Join(cookies, "; ")}
	}
	header["X-Forwarded-For"] = r.In.Header["X-Forwarded-For"]
	header["X-Forwarded-User"] = []string{scope.User}
	if email := scope.Email(); email != "" {
		header["X-Forwarded-Email"] = []string{email}
	}
	if scope.app.Localhost {
		rewriteToLocalhost(r.Out, scope.target)
	} else {
		setPublicAddress(r.Out, scope.target)
	}
	if scope.getsScript() {
		acceptOnlyGzip(header)
	}
	restoreETag(header, scope.getsScript())
	restoreIfModifiedSince(header)
	if scope.frameAncestors != "" {
		// After a 304, the browser would use a cached page that lacks frame-ancestors.
		delete(header, "If-None-Match")
		delete(header, "If-Modified-Since")
	}
	if web.IsUpgrade(r.In) {
		restoreWebSocketCase(header)
	}
}

// restoreWebSocketCase undoes Go's canonical case in the Sec-WebSocket-* header names, which some servers compare exactly.
func restoreWebSocketCase(header http.Header) {
	for name, values := range header {
		if rest, found := strings.CutPrefix(name, "Sec-Websocket-"); found {
			delete(header, name)
			header["Sec-WebSocket-"+rest] = values
		}
	}
}

func rewriteResponse(response *http.Response, pages *coverage, originOf func(port int32) string) error {
	scope, header := scopeOf(response.Request), response.Header
	if cookies := header["Set-Cookie"]; cookies != nil {
		header["Set-Cookie"] = slices.DeleteFunc(cookies, isSidecarCookie)
	}
	delete(header, access.RefusalHeader)
	keepOwnReferrer(header)
	// requireRevalidation replaces the header in which an app can forbid changes.
	mayChange := scope.getsScript() && mayTransform(header)
	requireRevalidation(response.Request, header)
	if scope.app.Localhost {
		rewriteFromLocalhost(header, scope.target, originOf)
	}
	if scope.frameAncestors != "" {
		header.Add("Content-Security-Policy", "frame-ancestors "+scope.frameAncestors)
	}
	if response.StatusCode != http.StatusSwitchingProtocols {
		response.Body = scope.meter.responseBody(response)
	}
	if scope.isDocumentLoad {
		return rewriteDocument(response, scope, mayChange, pages)
	}
	return nil
}

func isSidecarCookie(cookie string) bool { return strings.HasPrefix(cookie, access.CookiePrefix) }

// identityPrefixes start the names of the headers that an app might trust to name its user.
var identityPrefixes = []string{
	"x-forwarded-user", "x-forwarded-email", "x-forwarded-group", "x-forwarded-preferred-username", "x-forwarded-access-token",
	"x-auth-request-", "x-remote-", "x-webauth-", "remote-user", "remote-email", "remote-group", "remote-name", "gap-auth", "x-workspace-token",
}

// addressPrefixes start the names of the headers in which routers describe the address that the client used, each in its own way.
var addressPrefixes = []string{"x-forwarded-host", "x-forwarded-port", "x-forwarded-proto", "x-forwarded-scheme", "x-scheme"}

// hasAnyPrefix compares a header's name. Underscores count as dashes, as in CGI-style servers.
func hasAnyPrefix(name string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool {
		return len(name) >= len(prefix) && strings.EqualFold(strings.ReplaceAll(name[:len(prefix)], "_", "-"), prefix)
	})
}

// setPublicAddress gives the app the address that the browser uses, because apps compare it with Origin and build links from it.
func setPublicAddress(out *http.Request, t target) {
	_, port := access.SplitOrigin(t.origin)
	out.Host = t.host()
	out.Header["X-Forwarded-Host"] = []string{out.Host}
	out.Header["X-Forwarded-Port"] = []string{port}
	out.Header["X-Forwarded-Proto"] = []string{"https"}
}
