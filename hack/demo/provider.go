package main

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"sync"

	"github.com/oauth2-proxy/mockoidc"
)

// The accounts, of which the sample names the first two.
const (
	owner    = "owner@example.com"
	guest    = "guest@example.com"
	stranger = "stranger@example.com"
)

// paramAccount carries the choice of an account.
const paramAccount = "login_hint"

type account struct{ Email, Role, URL string }

var accounts = []account{
	{Email: owner, Role: "owns the workspaces"},
	{Email: guest, Role: "may open only the preview of studio"},
	{Email: stranger, Role: "may open nothing, until it is shared"},
}

// provider adds a choice of accounts to mockoidc. It keeps no session, so that signing out is enough to choose another.
type provider struct{ *mockoidc.MockOIDC }

// startProvider serves plain HTTP on loopback, so that there is one certificate less to get past.
func startProvider(ctx context.Context) (provider, error) {
	mock, err := mockoidc.NewServer(nil)
	if err != nil {
		return provider{}, err
	}
	listener, err := listen(ctx, 0)
	if err != nil {
		return provider{}, err
	}
	p := provider{mock}
	// mockoidc does not lock its sessions.
	var mu sync.Mutex
	mux := http.NewServeMux()
	for path, handle := range map[string]http.HandlerFunc{
		mockoidc.DiscoveryEndpoint: p.describe, mockoidc.AuthorizationEndpoint: p.authorize,
		mockoidc.TokenEndpoint: p.Token, mockoidc.JWKSEndpoint: p.JWKS,
	} {
		mux.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
			mu.Lock()
			defer mu.Unlock()
			handle(w, r)
		})
	}
	p.Server = serve(ctx, listener, mux)
	return p, nil
}

func (p provider) describe(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(map[string]string{
		"issuer": p.Issuer(), "authorization_endpoint": p.AuthorizationEndpoint(), "token_endpoint": p.TokenEndpoint(),
		"jwks_uri": p.JWKSEndpoint(),
	})
}

func (p provider) authorize(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	email := query.Get(paramAccount)
	if !slices.ContainsFunc(accounts, func(a account) bool { return a.Email == email }) {
		choices := slices.Clone(accounts)
		for i := range choices {
			query.Set(paramAccount, choices[i].Email)
			choices[i].URL = "?" + query.Encode()
		}
		show(w, "accounts.html", choices)
		return
	}
	// A new queue, since a request that was refused leaves its user in the old one.
	p.UserQueue = &mockoidc.UserQueue{Queue: []mockoidc.User{&mockoidc.MockUser{Subject: email, Email: email, EmailVerified: true}}}
	p.Authorize(w, r)
}
