package sidecar

import (
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/workspace-routing/workspace-routing/internal/access"
)

func localHost(app access.App) string { return "localhost:" + strconv.Itoa(int(app.Port)) }

// asLocal makes a request look as it would on the developer's own machine. Apps compare these headers with
// one another, so none may keep the public host. Another page's origin stays as it is.
func asLocal(out *http.Request, t target) {
	out.Host = localHost(t.app)
	local := "http://" + out.Host
	if t.app.Protocol == protocolHTTPS {
		local = "https://" + out.Host
	}
	for _, name := range []string{"Origin", "Referer"} {
		if rest, own := strings.CutPrefix(out.Header.Get(name), t.origin); own && (rest == "" || rest[0] == '/') {
			out.Header.Set(name, local+rest)
		}
	}
	for _, name := range []string{"X-Forwarded-Host", "X-Forwarded-Proto", "X-Forwarded-Port", "X-Forwarded-Scheme"} {
		delete(out.Header, name)
	}
}

// asPublic turns a redirect to the app's own local address into one that the browser can follow.
func asPublic(location string, t target) string {
	u, err := url.Parse(location)
	if err != nil || u.Port() != strconv.Itoa(int(t.app.Port)) {
		return location
	}
	switch strings.ToLower(u.Hostname()) {
	case "localhost", "127.0.0.1", "::1":
		u.Scheme, u.Host = "https", strings.TrimPrefix(t.origin, "https://")
		return u.String()
	}
	return location
}
