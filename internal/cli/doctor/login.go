package doctor

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"

	"github.com/workspace-routing/workspace-routing/internal/access"
)

// checkLoginProxy asks the proxy what it sees. It never calls the way sound, since doctor has not logged in.
func (e *endpoint) checkLoginProxy(ctx context.Context) error {
	at := func(path string) *url.URL { return e.site.url.ResolveReference(&url.URL{Path: path}) }
	var check access.Check
	if status, body, err := e.site.get(ctx, at(access.CheckPath)); err == nil && status == http.StatusOK && json.Unmarshal(body, &check) == nil {
		return explain(check)
	}
	// The first sidecars let only this one path through to the app.
	if health, _, err := e.site.get(ctx, at("/healthz")); err != nil || health == http.StatusBadGateway {
		return brokenf("check that the app listens on its targetPort, at 127.0.0.1, and speaks plain HTTP; a restart of the workspace brings a proxy that can tell more",
			"the login proxy answers, but the app behind it does not")
	}
	return unknown("asks for a login, and the app behind it answers; doctor could not look past the login, nor check the login service")
}

func explain(check access.Check) error {
	switch {
	case check.Login == access.Untrusted:
		return brokenf("ask your admin to put the login service's CA into oidc.ca_bundle", "the login proxy does not trust the login service's certificate")
	case check.Login != access.Answers:
		return brokenf("ask your admin to run doctor with no name, and to check that workspaces can reach oidc.keys_url", "the login proxy gets no answer from the login service")
	case check.App == access.WantsLocalhost:
		return brokenf("give the endpoint the attribute appHost: localhost", "the app refuses its public Host")
	case check.App == access.WantsTLS:
		return brokenf("give the endpoint the attribute appProtocol: https", "the app speaks TLS")
	case check.App == access.WantsNoTLS:
		return brokenf("remove the endpoint's attribute appProtocol", "the app does not speak TLS")
	case check.App != access.Answers:
		return brokenf("check that the app listens on its targetPort, on loopback or on all addresses, and speaks its appProtocol", "the login proxy answers, but the app behind it does not")
	}
	return unknown("asks for a login, and the proxy reaches the login service and the app; doctor could not look past the login")
}
