package login

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/go-logr/logr"
	"golang.org/x/oauth2"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

// userinfoTimeout is short, because a login can succeed without the userinfo response.
const userinfoTimeout = 5 * time.Second

// upTimeout is short, because a page load waits for renewsSilently.
const upTimeout = 2 * time.Second

// oidcProvider is the client of an OpenID Connect provider.
type oidcProvider struct {
	issuer, secretFile string
	claims             claimRules
	client             *http.Client
	log                logr.Logger
	// config never holds the client secret. Its endpoint is set by discover.
	config     oauth2.Config
	discovered *oidc.Provider
	// loginPrompt is the prompt value that makes the provider ask who is there, and switchPrompt makes it offer another account.
	loginPrompt, switchPrompt string
	// endSessionURL may be empty.
	endSessionURL string

	upCheck cachedCheck[bool]
	// clientCheck is keyed by the client secret.
	clientCheck cachedCheck[access.CheckResult]
	// refusedLogin matters because some providers look at the client only once they have found the code valid.
	refusedLogin atomic.Pointer[refusedSecret]
}

func newOIDCProvider(options Options, redirectURL string, client *http.Client, log logr.Logger) (*oidcProvider, error) {
	p := &oidcProvider{
		issuer: options.Issuer, secretFile: options.ClientSecretFile, client: client, log: log,
		claims:      claimRules{user: options.UserClaim, groups: options.GroupsClaim, trustEmail: options.TrustEmail},
		config:      oauth2.Config{ClientID: options.ClientID, RedirectURL: redirectURL, Scopes: options.Scopes},
		upCheck:     cachedCheck[bool]{maxAge: time.Second, timeout: upTimeout},
		clientCheck: cachedCheck[access.CheckResult]{maxAge: clientCheckInterval, timeout: checkTimeout},
	}
	if !slices.Contains(options.Scopes, oidc.ScopeOpenID) {
		p.config.Scopes = append([]string{oidc.ScopeOpenID}, options.Scopes...)
	}
	_, err := readClientSecret(p.secretFile)
	return p, err
}

func (p *oidcProvider) traits() providerTraits {
	return providerTraits{name: config.ProviderOIDC, byName: p.claims.byName()}
}

// discover fetches the provider's OIDC metadata. It has to succeed before the first login.
func (p *oidcProvider) discover(ctx context.Context) (err error) {
	if p.discovered, err = oidc.NewProvider(oidc.ClientContext(ctx, p.client), p.issuer); err != nil {
		return err
	}
	p.config.Endpoint = p.discovered.Endpoint()
	var metadata struct {
		Prompts    []string `json:"prompt_values_supported"`
		EndSession string   `json:"end_session_endpoint"`
	}
	if err := p.discovered.Claims(&metadata); err != nil {
		return err
	}
	// Many providers reject select_account. Google does not advertise it, but documents no other way to make it ask.
	p.loginPrompt, p.switchPrompt = "login", "login"
	if p.issuer == "https://accounts.google.com" {
		p.loginPrompt, p.switchPrompt = "select_account", "select_account"
	} else if slices.Contains(metadata.Prompts, "select_account") {
		p.switchPrompt = "select_account"
	}
	if u, err := url.Parse(metadata.EndSession); err == nil && u.Host != "" {
		query := u.Query()
		query.Set("client_id", p.config.ClientID)
		u.RawQuery = query.Encode()
		p.endSessionURL = u.String()
	}
	return nil
}

// renewsSilently reports whether the provider serves its metadata.
func (p *oidcProvider) renewsSilently(ctx context.Context) bool {
	return p.upCheck.get(ctx, "", func(ctx context.Context, _ bool) bool {
		_, err := oidc.NewProvider(oidc.ClientContext(ctx, p.client), p.issuer)
		return err == nil
	})
}

func (p *oidcProvider) loginURL(_ context.Context, state loginState) (string, error) {
	options := []oauth2.AuthCodeOption{oidc.Nonce(state.Nonce), oauth2.S256ChallengeOption(state.verifier)}
	if state.SignOut != "" {
		options = append(options, oauth2.SetAuthURLParam("prompt", p.loginPrompt))
	} else if state.Switch {
		options = append(options, oauth2.SetAuthURLParam("prompt", p.switchPrompt))
	}
	return p.config.AuthCodeURL(state.encrypted, options...), nil
}

func (p *oidcProvider) signOutURL() string { return p.endSessionURL }

func (*oidcProvider) explainError(code, description string) *refusal {
	return refusalByProvider(code, description)
}

// identify exchanges an authorization code for tokens, and returns the identity in their claims.
func (p *oidcProvider) identify(ctx context.Context, code string, state loginState) (who access.Identity, err error) {
	ctx = oidc.ClientContext(ctx, p.client)
	secret, err := readClientSecret(p.secretFile)
	if err != nil {
		return who, err
	}
	tokens, err := p.redeem(ctx, secret, code, state.verifier)
	p.recordLogin(secret, err)
	if err != nil {
		return who, err
	}
	raw, _ := tokens.Extra("id_token").(string)
	token, err := p.discovered.Verifier(&oidc.Config{ClientID: p.config.ClientID}).Verify(ctx, raw)
	if err != nil {
		return who, fmt.Errorf("verify the ID token: %w", err)
	}
	if token.Nonce != state.Nonce {
		return who, errors.New("the ID token belongs to another login")
	}
	var tokenClaims, userinfoClaims claims
	if err := token.Claims(&tokenClaims); err != nil {
		return who, err
	}
	if !p.claims.satisfiedBy(tokenClaims) && p.discovered.UserInfoEndpoint() != "" {
		if userinfoClaims, err = p.userinfo(ctx, tokens, token.Subject); err != nil {
			p.log.Error(err, "The userinfo request failed, so only the ID token's claims are used")
		}
	}
	who, err = p.claims.identityOf(tokenClaims, userinfoClaims)
	if who.Groups == nil && tokenClaims.find("_claim_names."+p.claims.groups) != nil {
		p.log.Info("The provider has left out a person's groups, probably because there are too many", "user", who.User)
	}
	return who, err
}

func (p *oidcProvider) explainMissingGroups() string {
	return fmt.Sprintf("; the provider sent no groups for this person: if it should, check --scopes (login.scopes), now %s, and --groups-claim (login.groupsClaim), now %s",
		strings.Join(p.config.Scopes, ","), cmp.Or(p.claims.groups, "empty"))
}

func (p *oidcProvider) userinfo(ctx context.Context, tokens *oauth2.Token, subject string) (found claims, err error) {
	ctx, cancel := context.WithTimeout(ctx, userinfoTimeout)
	defer cancel()
	info, err := p.discovered.UserInfo(ctx, oauth2.StaticTokenSource(tokens))
	if err != nil {
		return nil, fmt.Errorf("ask for the userinfo: %.300s", strings.ReplaceAll(err.Error(), tokens.AccessToken, "(the token)"))
	}
	if info.Subject == "" || info.Subject != subject {
		return nil, errors.New("the userinfo is about another sub than the ID token")
	}
	err = info.Claims(&found)
	return found, err
}
