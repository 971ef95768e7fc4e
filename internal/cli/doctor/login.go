package doctor

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/cli/client"
	"github.com/workspace-routing/workspace-routing/internal/policy"
)

var errOldSidecar = brokenf("restart the workspace", "its sidecar is too old to carry TCP")

func (e *endpoint) isTunnel() bool {
	for spec := range policy.Endpoints(e.routing) {
		if spec.Name == e.Name && !spec.IsHTTP() {
			return true
		}
	}
	return false
}

// checkLogin calls the way sound only if it has got past the login.
func (e *endpoint) checkLogin(ctx context.Context) (string, error) {
	fromOutside := e.checkLoginProxy(ctx)
	if _, isBroken := errors.AsType[*broken](fromOutside); isBroken || policy.SidecarPort(e.routing.Status.PodAdditions) == 0 {
		return "", fromOutside
	}
	ctx, cancel := context.WithTimeout(ctx, networkTimeout)
	defer cancel()
	var inside *client.Endpoint
	user, err := e.LogIn()
	if err == nil {
		inside, err = user.Endpoint(ctx, e.URL)
	}
	if err != nil {
		return "", unknown(fromOutside.Error() + "\n" + indent + err.Error())
	}
	if inside.IsTunnel {
		return checkTunnel(ctx, inside)
	}
	return e.checkWithToken(ctx, inside, fromOutside)
}

func checkTunnel(ctx context.Context, inside *client.Endpoint) (string, error) {
	t, err := inside.Dial(ctx)
	if err != nil {
		return "", brokenf("check that the app listens on its targetPort, on loopback or on all addresses", "%v", err)
	}
	return "a tunnel reaches the app", t.Close()
}

func (e *endpoint) checkWithToken(ctx context.Context, inside *client.Endpoint, fromOutside error) (string, error) {
	token, err := inside.Token(ctx)
	if err != nil {
		return "", err
	}
	response, err := e.site.request(ctx, e.site.url, http.Header{access.TokenHeader: {token}})
	if err != nil {
		return "", brokenf("see the app's log", "%v", err)
	}
	defer response.Body.Close()
	if err := client.Refusal(response); errors.Is(err, client.ErrOldSidecar) {
		return "", unknown(fromOutside.Error() + "\n" + indent + err.Error())
	} else if err != nil {
		return "", brokenf("see the log of container "+access.Container, "%v", err)
	}
	saw, err := judge(e.site.url, response.StatusCode)
	return saw + ", behind the login", err
}

// checkLoginProxy asks the proxy what it sees, which anyone may. So it never finds the way sound.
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
	case check.Login == access.CheckUntrusted:
		return brokenf("ask your admin to put the login service's CA into oidc.ca_bundle", "the login proxy does not trust the login service's certificate")
	case check.Login != access.CheckOK:
		return brokenf("ask your admin to run doctor with no name, and to check that workspaces can reach oidc.keys_url", "the login proxy gets no answer from the login service")
	case check.App == access.CheckNeedsLocalhost:
		return brokenf("give the endpoint the attribute appHost: localhost", "the app refuses its public Host")
	case check.App == access.CheckNeedsTLS:
		return brokenf("give the endpoint the attribute appProtocol: https", "the app speaks TLS")
	case check.App == access.CheckNeedsNoTLS:
		return brokenf("remove the endpoint's attribute appProtocol", "the app does not speak TLS")
	case check.App == "":
		return unknown("asks for a token, and the proxy reaches the login service; doctor could not look past the login")
	case check.App != access.CheckOK:
		return brokenf("check that the app listens on its targetPort, on loopback or on all addresses, and speaks its appProtocol", "the login proxy answers, but the app behind it does not")
	}
	return unknown("asks for a login, and the proxy reaches the login service and the app; doctor could not look past the login")
}
