package login

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/access/web"
)

// provider is our client at the identity provider, whose tokens go no further than this file.
type provider struct {
	issuer, secretFile, groupsClaim string
	client                          *http.Client
	// config has no secret, and no endpoint before discover.
	config     oauth2.Config
	discovered *oidc.Provider
}

func newProvider(options Options, redirectURL string) (*provider, error) {
	p := &provider{
		issuer: options.Issuer, secretFile: options.ClientSecretFile, groupsClaim: options.GroupsClaim,
		config: oauth2.Config{ClientID: options.ClientID, RedirectURL: redirectURL, Scopes: options.Scopes},
	}
	if !slices.Contains(options.Scopes, oidc.ScopeOpenID) {
		p.config.Scopes = append([]string{oidc.ScopeOpenID}, options.Scopes...)
	}
	var bundle []byte
	var caErr error
	if options.IssuerCAFile != "" {
		bundle, caErr = os.ReadFile(options.IssuerCAFile)
	}
	if caErr == nil {
		p.client, caErr = web.NewClient(bundle)
	}
	_, secretErr := p.clientSecret()
	return p, errors.Join(caErr, secretErr)
}

// clientSecret is read at each use, like the keys, so that it can be rotated.
func (p *provider) clientSecret() (string, error) {
	secret, err := os.ReadFile(p.secretFile)
	if err != nil {
		return "", fmt.Errorf("read the client secret: %w", err)
	}
	return strings.TrimSpace(string(secret)), nil
}

// discover has to succeed before the first login.
func (p *provider) discover(ctx context.Context) (err error) {
	if p.discovered, err = oidc.NewProvider(oidc.ClientContext(ctx, p.client), p.issuer); err != nil {
		return err
	}
	p.config.Endpoint = p.discovered.Endpoint()
	return nil
}

// loginURL is where a person proves who they are.
func (p *provider) loginURL(login state) string {
	return p.config.AuthCodeURL(login.State, oidc.Nonce(login.Nonce), oauth2.S256ChallengeOption(login.Verifier))
}

// identify redeems the code that a person came back with.
func (p *provider) identify(ctx context.Context, code string, login state) (who access.Identity, err error) {
	ctx = oidc.ClientContext(ctx, p.client)
	config := oauth2.Config{ClientID: p.config.ClientID, Endpoint: p.config.Endpoint, RedirectURL: p.config.RedirectURL}
	if config.ClientSecret, err = p.clientSecret(); err != nil {
		return who, err
	}
	tokens, err := config.Exchange(ctx, code, oauth2.VerifierOption(login.Verifier))
	if err != nil {
		return who, fmt.Errorf("redeem the code: %w", err)
	}
	raw, _ := tokens.Extra("id_token").(string)
	token, err := p.discovered.Verifier(&oidc.Config{ClientID: config.ClientID}).Verify(ctx, raw)
	if err != nil {
		return who, fmt.Errorf("verify the ID token: %w", err)
	}
	if token.Nonce != login.Nonce {
		return who, errors.New("the ID token belongs to another login")
	}
	var claims map[string]json.RawMessage
	if err := token.Claims(&claims); err != nil {
		return who, err
	}
	return identityOf(claims, p.groupsClaim)
}

// identityOf reads a person from claims. Some providers quote the flag, or give a single group without a list.
func identityOf(claims map[string]json.RawMessage, groupsClaim string) (access.Identity, error) {
	var who access.Identity
	flag := string(claims["email_verified"])
	verified := flag == `true` || flag == `"true"`
	if json.Unmarshal(claims["email"], &who.Email) != nil || who.Email == "" || !verified {
		return access.Identity{}, pageUnverified
	}
	if group := ""; json.Unmarshal(claims[groupsClaim], &who.Groups) != nil && json.Unmarshal(claims[groupsClaim], &group) == nil {
		who.Groups = []string{group}
	}
	return who, nil
}
