package doctor

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/cli/client"
	"github.com/workspace-routing/workspace-routing/internal/policy"
)

// legacySidecarTunnel is the finding for the first release's sidecar, which responds with 403 at the host of a tunnel.
var legacySidecarTunnel = brokenf("restart the workspace", "its sidecar is too old to carry TCP")

func (e *endpoint) isTunnel() bool {
	for spec := range policy.Endpoints(e.routing) {
		if spec.Name == e.Name && !spec.IsHTTP() {
			return true
		}
	}
	return false
}

// checkLogin passes only if a request with the user's credential reaches the app.
func (e *endpoint) checkLogin(ctx context.Context) finding {
	anonymous := e.checkSidecar(ctx)
	if anonymous.level == broken || policy.SidecarPort(e.routing.Status.PodAdditions) == 0 {
		return anonymous
	}
	ctx, cancel := context.WithTimeout(ctx, networkTimeout)
	defer cancel()
	var protected *client.Endpoint
	user, err := e.LogIn(e.URL)
	if err == nil {
		protected, err = user.Endpoint(ctx, e.URL)
	}
	if err != nil {
		return finding{unknown, anonymous.text, err.Error()}
	}
	if protected.IsTunnel {
		return checkTunnel(ctx, protected)
	}
	return e.checkWithToken(ctx, protected, anonymous)
}

func checkTunnel(ctx context.Context, protected *client.Endpoint) finding {
	t, err := protected.Dial(ctx)
	if errors.Is(err, client.ErrNoWebSockets) {
		return brokenf("see the test of the router's traffic below", "%v, which a tunnel needs", client.ErrNoWebSockets)
	} else if err != nil {
		return brokenf("check that the app listens on its targetPort, on loopback or on all addresses", "%v", err)
	}
	if err := t.Close(); err != nil {
		return diagnoseError(err)
	}
	return passedf("a tunnel reaches the app")
}

func (s *site) checkWithToken(ctx context.Context, protected *client.Endpoint, anonymous finding) finding {
	token, err := protected.Token(ctx)
	if err != nil {
		return diagnoseError(err)
	}
	response, err := s.request(ctx, s.url, http.Header{access.TokenHeader: {token}, "User-Agent": {access.DoctorAgent}})
	if err != nil {
		return brokenf("see the app's log", "%v", err)
	}
	defer response.Body.Close()
	if err := client.Refusal(response); errors.Is(err, client.ErrOldSidecar) {
		return finding{unknown, anonymous.text, err.Error()}
	} else if err != nil {
		return brokenf("see the log of container "+access.Container, "%v", err)
	}
	found := diagnoseStatus(s.url, response.StatusCode)
	if found.level == passed {
		found.text += ", behind the login"
	}
	return found
}

// checkSidecar calls the sidecar's check endpoint, which needs no login. The finding is therefore unknown at best.
func (s *site) checkSidecar(ctx context.Context) finding {
	var result access.Check
	status, body, err := s.get(ctx, s.url.ResolveReference(&url.URL{Path: access.CheckPath}))
	if err != nil || status != http.StatusOK || json.Unmarshal(body, &result) != nil {
		return s.checkLegacySidecar(ctx)
	}
	return diagnoseSidecar(result)
}

// checkLegacySidecar is for the first release's sidecar, which has no check endpoint and passes only /healthz on without a login.
// It is also the fallback for oauth-proxy, and for a sidecar that is busy with another check.
func (s *site) checkLegacySidecar(ctx context.Context) finding {
	if status, _, err := s.get(ctx, s.url.ResolveReference(&url.URL{Path: "/healthz"})); err != nil || status == http.StatusBadGateway {
		return brokenf("check that the app listens on its targetPort, at 127.0.0.1, and speaks plain HTTP; a restart of the workspace brings a sidecar that can tell more",
			"the sidecar answers, but the app behind it does not")
	}
	return finding{level: unknown, text: "asks for a login, and the app behind it answers; doctor could not look past the login, nor check the login service"}
}

func diagnoseSidecar(result access.Check) finding {
	switch {
	case result.Login == access.CheckUntrusted:
		return brokenf("ask your admin to put the login service's CA into oidc.ca_bundle", "the sidecar does not trust the login service's certificate")
	case result.Login != access.CheckOK:
		return brokenf("ask your admin to run doctor with no name, and to check that workspaces can reach oidc.keys_url", "the sidecar gets no answer from the login service")
	case result.ClockSeconds != 0:
		return brokenf("ask your admin to synchronise the clocks of the nodes that run the workspace and the login service",
			"the sidecar's clock is %s", access.DescribeClockOffset(time.Duration(result.ClockSeconds)*time.Second))
	case result.App == access.CheckNeedsLocalhost:
		return brokenf("give the endpoint the attribute appHost: localhost", "the app refuses its public Host")
	case result.App == access.CheckNeedsTLS:
		return brokenf("give the endpoint the attribute appProtocol: https", "the app speaks TLS")
	case result.App == access.CheckNeedsNoTLS:
		return brokenf("remove the endpoint's attribute appProtocol", "the app does not speak TLS")
	case result.App == "":
		return finding{level: unknown, text: "asks for a token, and the sidecar reaches the login service; doctor could not look past the login"}
	case result.App != access.CheckOK:
		return brokenf("check that the app listens on its targetPort, on loopback or on all addresses, and speaks its appProtocol", "the sidecar answers, but the app behind it does not")
	}
	return finding{level: unknown, text: "asks for a login, and the sidecar reaches the login service and the app; doctor could not look past the login"}
}
