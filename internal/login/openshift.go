package login

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/oauth2"
	authenticationv1 "k8s.io/api/authentication/v1"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/login/directory"
	"github.com/workspace-routing/workspace-routing/internal/web"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

// openShiftScope is OpenShift's smallest scope. A token that has only this one can read its own user's name and groups.
const openShiftScope = "user:info"

// virtualGroups are the groups that OpenShift puts every person in.
var virtualGroups = []string{"system:authenticated", "system:authenticated:oauth"}

// openShiftProvider is the client of OpenShift's own OAuth server. That server issues a token for the cluster, and no ID token.
type openShiftProvider struct {
	cluster   kube.OpenShiftLogin
	transport *providerTransport
	log       logr.Logger
	// secretFile is empty if the client is the login service's own ServiceAccount, whose token is then the secret.
	clientID, secretFile string
	redirectURL          string
	ignoredGroups        []string

	lastProbe cachedCheck[probeResult]
	// consentRefusedAt is when a person last refused their consent, in Unix seconds. A login that works resets it.
	consentRefusedAt atomic.Int64
}

func newOpenShiftProvider(options Options, redirectURL string, cluster kube.OpenShiftLogin, transport *providerTransport, log logr.Logger) (_ *openShiftProvider, err error) {
	p := &openShiftProvider{
		cluster: cluster, transport: transport, log: log, clientID: options.ClientID, secretFile: options.ClientSecretFile, redirectURL: redirectURL,
		lastProbe: cachedCheck[probeResult]{maxAge: probeInterval, timeout: checkTimeout},
	}
	if !options.AllowVirtualGroups {
		p.ignoredGroups = virtualGroups
	}
	if p.secretFile != "" {
		_, err = readClientSecret(p.secretFile)
	} else if p.clientID, _, err = cluster.OwnAccount(); err != nil {
		err = fmt.Errorf("with --provider=openshift, run as a ServiceAccount, or name an OAuthClient with --client-id and --client-secret-file: %w", err)
	}
	return p, err
}

func (p *openShiftProvider) traits() providerTraits {
	return providerTraits{
		name: config.ProviderOpenShift, Accounts: directory.Accounts{AreOpenShifts: true, IgnoredGroups: p.ignoredGroups}, byName: true, keepsNoSession: true,
		switchAdvice: "If OpenShift did not ask who you are, it still knows you from an earlier login. To use another account, " +
			"sign out at your organisation's single sign-on first, or open the address in a private window.",
	}
}

// discover never fails. A fault is shown to each person who tries to log in, and links and ServiceAccounts work meanwhile.
func (p *openShiftProvider) discover(ctx context.Context) error {
	p.recentProbe(ctx)
	return nil
}

func (p *openShiftProvider) oauthConfig(endpoint oauth2.Endpoint) *oauth2.Config {
	return &oauth2.Config{ClientID: p.clientID, Endpoint: endpoint, RedirectURL: p.redirectURL, Scopes: []string{openShiftScope}}
}

// usableConfig refuses a login that cannot work, because the OAuth server would show the person an error in JSON and never return.
func (p *openShiftProvider) usableConfig(ctx context.Context) (*oauth2.Config, error) {
	probe := p.recentProbe(ctx)
	if probe.result != access.CheckOK {
		return nil, refusalProviderUnusable(probe)
	}
	return p.oauthConfig(probe.endpoint), nil
}

// loginURL sends no prompt, which the server ignores. PKCE is essential here: the server also accepts a ServiceAccount with no secret.
func (p *openShiftProvider) loginURL(ctx context.Context, state loginState) (string, error) {
	client, err := p.usableConfig(ctx)
	if err != nil {
		return "", err
	}
	return client.AuthCodeURL(state.encrypted, oauth2.S256ChallengeOption(state.verifier)), nil
}

func (p *openShiftProvider) identify(ctx context.Context, code string, state loginState) (access.Identity, error) {
	token, err := p.redeem(ctx, code, state.verifier)
	if err != nil {
		return access.Identity{}, err
	}
	review, err := p.cluster.ReviewToken(ctx, token)
	// The token is deleted whatever the review says, and even if the browser has gone away.
	if err := p.cluster.DeleteAccessToken(context.WithoutCancel(ctx), token); err != nil {
		p.log.Error(err, "Cannot delete a person's OpenShift token, so it is valid until it expires", "user", review.User.Username)
	}
	if err != nil {
		return access.Identity{}, fmt.Errorf("review the person's token: %w", err)
	}
	p.consentRefusedAt.Store(0)
	return openShiftIdentity(review, p.ignoredGroups)
}

func (p *openShiftProvider) redeem(ctx context.Context, code, verifier string) (accessToken string, err error) {
	client, err := p.usableConfig(ctx)
	if err != nil {
		return "", err
	}
	if p.secretFile != "" {
		client.ClientSecret, err = readClientSecret(p.secretFile)
	} else {
		_, client.ClientSecret, err = p.cluster.OwnAccount()
	}
	if err != nil {
		return "", err
	}
	tokens, err := client.Exchange(context.WithValue(ctx, oauth2.HTTPClient, p.transport.client()), code, oauth2.VerifierOption(verifier))
	// The server's own text is dropped, since it could repeat the code or the secret.
	if rejected, ok := errors.AsType[*oauth2.RetrieveError](err); ok && rejected.ErrorCode == "unauthorized_client" {
		return "", fmt.Errorf("redeem the code: OpenShift's OAuth server does not know the code, which may have been used or have expired, or it refuses the secret of client %s", p.clientID)
	} else if ok {
		return "", fmt.Errorf("redeem the code: OpenShift's OAuth server responded with %s %.100q", rejected.Response.Status, rejected.ErrorCode)
	} else if err != nil {
		return "", fmt.Errorf("redeem the code: %w", err)
	}
	return tokens.AccessToken, nil
}

// openShiftIdentity returns the person that a TokenReview names.
func openShiftIdentity(review authenticationv1.TokenReviewStatus, ignoredGroups []string) (access.Identity, error) {
	switch name := review.User.Username; {
	case !review.Authenticated:
		return access.Identity{}, errors.New("the API server does not accept the token that OpenShift's OAuth server has just issued")
	case !isValidName(name):
		return access.Identity{}, refusalNoName(fmt.Sprintf("the OpenShift user name %.400q is too long for an access list, or has a control character or a space at one end", name))
	// This covers ServiceAccounts and links. OpenShift gives no person a name with a colon, apart from kube:admin and those in base64.
	case strings.HasPrefix(access.LowerASCII(name), "system:"):
		return access.Identity{}, refusalNoName(fmt.Sprintf("the name %q is of a form that no person may have", name))
	}
	groups := slices.DeleteFunc(slices.Clone(review.User.Groups), func(group string) bool { return slices.Contains(ignoredGroups, group) })
	return access.Identity{User: review.User.Username, ByName: true, Groups: groups}, nil
}

func (p *openShiftProvider) explainError(code, description string) *refusal {
	// The server has the same code for a scope that it denies, but sends that error with no state, so it does not come here.
	if code != "access_denied" {
		return refusalByProvider(code, description)
	}
	p.consentRefusedAt.Store(time.Now().Unix())
	// Another account is not offered, because the server remembers the person for some minutes after they refuse.
	return &refusal{
		reason: reasonProvider, actions: []actionFunc{reauthenticate},
		cause: "the person did not allow client " + p.clientID + " the scope " + openShiftScope + " on OpenShift's consent page",
		page: web.Page{
			Status: http.StatusForbidden, Title: "The login needs your consent",
			Text: "OpenShift asked whether the login service may read your user name and groups, and that was denied. It asks for nothing else. " +
				"To log in, try again and choose “Allow selected permissions”.",
		},
	}
}

func (*openShiftProvider) explainMissingGroups() string {
	return "; no OpenShift Group had this person as a member when they logged in"
}

func (*openShiftProvider) renewsSilently(context.Context) bool { return false }

// signOutURL is empty: the server has no session to end, and its /logout takes only a POST.
func (*openShiftProvider) signOutURL() string { return "" }

func (p *openShiftProvider) check(ctx context.Context) (access.CheckResult, error) {
	result := p.recentProbe(ctx).result
	if result == access.CheckOK && time.Since(time.Unix(p.consentRefusedAt.Load(), 0)) < refusalMemory {
		return access.CheckRefusedConsent, nil
	}
	return result, nil
}
