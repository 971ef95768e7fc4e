package login

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/workspace-routing/workspace-routing/internal/access"
)

// clientCheckInterval bounds the requests that anonymous callers can make us send to the provider.
const clientCheckInterval = 10 * time.Second

var (
	errClientRefused = errors.New("the provider refuses the client secret or the client's id; check --client-secret-file and --client-id")
	errNoAnswer      = errors.New("the provider does not answer")
)

// blockedStatuses, with no OAuth error code, come from a proxy or a firewall that keeps the request from the token endpoint.
var blockedStatuses = []int{http.StatusForbidden, http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusProxyAuthRequired}

// redeem exchanges an authorization code for tokens. It tries both styles of client authentication itself, because oauth2's
// detection returns only the second error, and a provider may refuse a sound client for using the wrong style.
func (p *oidcProvider) redeem(ctx context.Context, secret, code, verifier string) (*oauth2.Token, error) {
	config := oauth2.Config{ClientID: p.config.ClientID, ClientSecret: secret, Endpoint: p.config.Endpoint, RedirectURL: p.config.RedirectURL}
	var failure error
	for _, config.Endpoint.AuthStyle = range []oauth2.AuthStyle{oauth2.AuthStyleInHeader, oauth2.AuthStyleInParams} {
		tokens, err := config.Exchange(oidc.ClientContext(ctx, p.client), code, oauth2.VerifierOption(verifier))
		if err == nil {
			return tokens, nil
		}
		if err = classifyTokenError(err, code); failure == nil || precedence(err) >= precedence(failure) {
			failure = err
		}
	}
	return nil, fmt.Errorf("redeem the code: %w", failure)
}

// precedence decides between the errors of the two styles. The client counts as refused only if both say so, and an objection
// to the code shows that one style works.
func precedence(err error) int {
	switch {
	case errors.Is(err, errClientRefused):
		return 0
	case errors.Is(err, errNoAnswer):
		return 1
	}
	return 2
}

// classifyTokenError wraps errClientRefused or errNoAnswer where one applies. It drops the provider's own text, which may
// contain the code or the client secret.
func classifyTokenError(err error, sentCode string) error {
	rejected, ok := errors.AsType[*oauth2.RetrieveError](err)
	if !ok {
		return fmt.Errorf("%w: %w", errNoAnswer, err)
	}
	response := fmt.Sprintf("responded with %s %q", rejected.Response.Status, rejected.ErrorCode)
	// A provider that reads credentials in only one style reports those in the other style as a missing parameter.
	// The description may repeat the code, which any caller can choose.
	description := strings.ReplaceAll(rejected.ErrorDescription, sentCode, "")
	missesCredentials := strings.Contains(description, "client_id") || strings.Contains(description, "client_secret")
	switch code, status := rejected.ErrorCode, rejected.Response.StatusCode; {
	case code == "invalid_client", code == "unauthorized_client", code == "invalid_request" && missesCredentials, status == http.StatusUnauthorized && code != "invalid_grant":
		return fmt.Errorf("%w: it %s", errClientRefused, response)
	case status > http.StatusInternalServerError, code == "" && slices.Contains(blockedStatuses, status):
		return fmt.Errorf("%w: it %s", errNoAnswer, response)
	}
	return errors.New("the provider " + response)
}

// refusedSecret is a client secret that the provider has refused during a real login.
type refusedSecret struct {
	secret string
	at     time.Time
}

// recordLogin takes the outcome of redeem for a real login.
func (p *oidcProvider) recordLogin(secret string, err error) {
	if err == nil {
		p.refusedLogin.Store(nil)
	} else if errors.Is(err, errClientRefused) {
		p.refusedLogin.Store(&refusedSecret{secret, time.Now()})
	}
}

func (p *oidcProvider) check(ctx context.Context) (access.CheckResult, error) {
	secret, err := readClientSecret(p.secretFile)
	if err != nil {
		return "", err
	}
	result := p.clientCheck.get(ctx, secret, func(ctx context.Context, _ access.CheckResult) access.CheckResult { return p.checkClient(ctx, secret) })
	refused := p.refusedLogin.Load()
	if result == access.CheckOK && refused != nil && refused.secret == secret && time.Since(refused.at) < refusalMemory {
		return access.CheckRefusedLogin, nil
	}
	return result, nil
}

// checkClient redeems a made-up code, to see whether the provider objects to the client or only to the code.
func (p *oidcProvider) checkClient(ctx context.Context, secret string) access.CheckResult {
	result := access.CheckOK
	_, err := p.redeem(ctx, secret, rand.Text(), oauth2.GenerateVerifier())
	if errors.Is(err, errClientRefused) {
		result = access.CheckRefusesClient
	} else if errors.Is(err, errNoAnswer) {
		result = access.CheckDown
	}
	if result != access.CheckOK {
		p.log.Error(err, "The check of the identity provider failed")
	}
	return result
}
