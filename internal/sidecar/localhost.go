package sidecar

import (
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

func localHost(app access.App) string { return "localhost:" + strconv.Itoa(int(app.Port)) }

// rewriteToLocalhost makes a request look as it would on the developer's own machine. Apps compare Host, Origin, Referer and
// X-Forwarded-* with one another, so none of them may keep the public host. The origin of another host is left unchanged.
func rewriteToLocalhost(out *http.Request, t target) {
	out.Host = localHost(t.app)
	local := "http://" + out.Host
	if t.app.Protocol == protocolHTTPS {
		local = "https://" + out.Host
	}
	for _, name := range []string{"Origin", "Referer"} {
		web.ReplaceOrigin(out.Header, name, t.origin, local)
	}
}

// rewriteFromLocalhost makes a response work at the public host, for an app that believes that it is at localhost.
func rewriteFromLocalhost(header http.Header, t target, originOf func(port int32) string) {
	for i, location := range header["Location"] {
		header["Location"][i] = publicLocation(location, t, originOf)
	}
	for i, cookie := range header["Set-Cookie"] {
		header["Set-Cookie"][i] = withoutLocalDomain(cookie)
	}
}

func isLocalName(host string) bool {
	return slices.Contains([]string{"localhost", "127.0.0.1", "::1"}, strings.ToLower(host))
}

// publicLocation turns a redirect to a local address into one that the browser can follow. A port that has no public address is
// left alone, since it may be meant for a program on the person's own machine.
func publicLocation(location string, t target, originOf func(port int32) string) string {
	u, err := url.Parse(location)
	if err != nil || !isLocalName(u.Hostname()) {
		return location
	}
	origin := t.origin
	if port := access.PortOf(u.Port()); port != t.app.Port {
		origin = originOf(port)
	}
	if origin == "" {
		return location
	}
	u.Scheme, u.Host, _ = strings.Cut(origin, "://")
	return u.String()
}

// withoutLocalDomain binds a cookie to the public host. A browser drops one that is set there with Domain=localhost.
func withoutLocalDomain(cookie string) string {
	parts := strings.Split(cookie, ";")
	attributes := slices.DeleteFunc(parts[1:], func(attribute string) bool {
		name, value, _ := strings.Cut(attribute, "=")
		return strings.EqualFold(strings.TrimSpace(name), "domain") && isLocalName(strings.TrimPrefix(strings.TrimSpace(value), "."))
	})
	return strings.Join(parts[:1+len(attributes)], ";")
}
