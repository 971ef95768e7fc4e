package login

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"golang.org/x/oauth2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

// probeInterval bounds the requests that anonymous callers can make us send to the cluster and its OAuth server.
const probeInterval = 3 * time.Second

// probeResult says whether a login at OpenShift's OAuth server can work.
type probeResult struct {
	result access.CheckResult
	// cause is for the log. It is empty if the result is access.CheckOK.
	cause    string
	endpoint oauth2.Endpoint
}

func failedProbe(result access.CheckResult, format string, args ...any) probeResult {
	return probeResult{result: result, cause: fmt.Sprintf(format, args...)}
}

// recentProbe returns the last result, after probing again if that is due. It logs each change.
func (p *openShiftProvider) recentProbe(ctx context.Context) probeResult {
	return p.lastProbe.get(ctx, "", func(ctx context.Context, previous probeResult) probeResult {
		next := p.probe(ctx)
		if next.result != previous.result && next.result == access.CheckOK {
			p.log.Info("OpenShift's OAuth server takes logins", "client", p.clientID, "url", next.endpoint.AuthURL)
		} else if next.result != previous.result {
			p.log.Error(errors.New(next.cause), "Nobody can log in")
		}
		return next
	})
}

// probe finds the OAuth server, and starts a login there as a browser would. That stores nothing at the server.
func (p *openShiftProvider) probe(ctx context.Context) probeResult {
	endpoint, err := p.findServer(ctx)
	// Plain Kubernetes responds with Forbidden, because its default roles do not have the path.
	if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
		return failedProbe(access.CheckNoOAuthServer, "the cluster has no OAuth server of its own, because it uses an external OIDC provider or is not OpenShift; "+
			"use --provider=oidc (login.provider) with that provider: %v", err)
	} else if err != nil {
		return failedProbe(access.CheckDown, "cannot find OpenShift's OAuth server: %v", err)
	}
	status, errorCode, err := p.startLogin(ctx, endpoint)
	result := p.diagnoseStart(status, errorCode, err)
	result.endpoint = endpoint
	return result
}

// findServer returns the OAuth server's URLs, and makes the transport trust the CAs that the cluster publishes for it.
func (p *openShiftProvider) findServer(ctx context.Context) (oauth2.Endpoint, error) {
	var metadata struct {
		AuthURL  string `json:"authorization_endpoint"`
		TokenURL string `json:"token_endpoint"`
	}
	document, err := p.cluster.OAuthMetadata(ctx)
	if err != nil {
		return oauth2.Endpoint{}, err
	}
	if json.Unmarshal(document, &metadata) != nil || !strings.HasPrefix(metadata.AuthURL, "https://") || !strings.HasPrefix(metadata.TokenURL, "https://") {
		return oauth2.Endpoint{}, errors.New("the cluster's metadata has no https URLs for it")
	}
	bundle, err := p.cluster.OAuthServerCAs(ctx)
	if err == nil {
		err = p.transport.trust(fromCluster, bundle)
	}
	return oauth2.Endpoint{AuthURL: metadata.AuthURL, TokenURL: metadata.TokenURL, AuthStyle: oauth2.AuthStyleInParams}, err
}

// startLogin returns the status of an authorization request, and the OAuth error code if its body has one.
func (p *openShiftProvider) startLogin(ctx context.Context, endpoint oauth2.Endpoint) (status int, errorCode string, _ error) {
	address := p.oauthConfig(endpoint).AuthCodeURL("", oauth2.S256ChallengeOption(oauth2.GenerateVerifier()))
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return 0, "", err
	}
	// The transport follows no redirect, such as one to the cluster's own identity provider.
	response, err := p.transport.RoundTrip(request)
	if err != nil {
		return 0, "", fmt.Errorf("%s: %w", request.URL.Host, err)
	}
	defer response.Body.Close()
	var failure access.ErrorResponse
	_ = json.NewDecoder(io.LimitReader(response.Body, maxBodyBytes)).Decode(&failure) // A page or a redirect has no code.
	return response.StatusCode, failure.Code, nil
}

// diagnoseStart judges the outcome of startLogin. The server reports a redirect URI that is not the client's as invalid_request,
// a ServiceAccount that has none as server_error, and a client that does not exist as unauthorized_client.
func (p *openShiftProvider) diagnoseStart(status int, errorCode string, err error) probeResult {
	switch _, isUntrusted := errors.AsType[*tls.CertificateVerificationError](err); {
	case isUntrusted:
		return failedProbe(access.CheckUntrusted, "the certificate of OpenShift's OAuth server is not trusted; put its CA into oidc.ca_bundle: %v", err)
	case err != nil:
		return failedProbe(access.CheckDown, "OpenShift's OAuth server does not answer: %v", err)
	case errorCode == "invalid_request" || errorCode == "server_error" || errorCode == "unauthorized_client":
		return failedProbe(access.CheckNoRedirect, "OpenShift's OAuth server does not accept the redirect address %s for client %s, and responded with %s; %s",
			p.redirectURL, p.clientID, errorCode, access.RedirectRemedy(p.clientID, p.redirectURL))
	// A client that asks for challenges gets a 401 in place of the login page.
	case status >= http.StatusBadRequest && status != http.StatusUnauthorized:
		return failedProbe(access.CheckDown, "OpenShift's OAuth server, or a proxy on the way, responded with status %d", status)
	}
	return probeResult{result: access.CheckOK}
}

func refusalProviderUnusable(probe probeResult) *refusal {
	page := web.Page{Status: http.StatusServiceUnavailable, Title: "Nobody can log in for now"}
	switch probe.result {
	case access.CheckNoOAuthServer:
		page.Text = "This cluster has no OAuth server of its own, as happens when it uses an external OIDC provider. An admin has to point the login service at that provider."
	case access.CheckUntrusted:
		page.Text = "The login service does not trust the certificate of OpenShift's OAuth server. An admin has to give it that certificate's CA."
	case access.CheckNoRedirect:
		page.Text = "OpenShift's OAuth server does not know the login service's redirect address. An admin has to register it."
	default:
		page.Text = "The login service cannot reach OpenShift's OAuth server. If this lasts, an admin has to check that server and the network."
	}
	page.Advice = "The login service's log and workspace-routing doctor have the details."
	return &refusal{reason: reasonFailed, cause: probe.cause, page: page, actions: []actionFunc{startOver}}
}
