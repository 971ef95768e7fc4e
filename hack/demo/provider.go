package main

import (
	"context"
	"encoding/json"
	"net"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/oauth2-proxy/mockoidc"
)

// The accounts, of which the sample names the first two.
const (
	owner    = "owner@example.com"
	guest    = "guest@example.com"
	stranger = "stranger@example.com"
)

const (
	// paramAccount carries the choice of an account.
	paramAccount = "login_hint"
	signOutPath  = "/sign-out"
)

type account struct{ Email, Role, URL string }

var accounts = []account{
	{Email: owner, Role: "owns the workspace"},
	{Email: guest, Role: "may open only the preview"},
	{Email: stranger, Role: "may open nothing"},
}

// provider adds to mockoidc what a person needs: a choice of accounts, a session and a way to end it.
type provider struct {
	*mockoidc.MockOIDC
	// cookie has the port in its name, or a choice would outlast this demo.
	cookie string
}

// startProvider serves plain HTTP on loopback, so that there is one certificate less to get past.
func startProvider(ctx context.Context) (provider, error) {
	mock, err := mockoidc.NewServer(nil)
	if err != nil {
		return provider{}, err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return provider{}, err
	}
	p := provider{mock, "account-" + strconv.Itoa(portOf(listener))}
	// mockoidc does not lock its sessions.
	var mu sync.Mutex
	mux := http.NewServeMux()
	for path, handle := range map[string]http.HandlerFunc{
		mockoidc.DiscoveryEndpoint: p.describe, mockoidc.AuthorizationEndpoint: p.authorize, signOutPath: p.signOut,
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

func serve(ctx context.Context, listener net.Listener, handler http.Handler) *http.Server {
	server := &http.Server{Addr: listener.Addr().String(), Handler: handler, ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(listener) }()
	context.AfterFunc(ctx, func() { _ = server.Close() })
	return server
}

func (p provider) describe(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(map[string]string{
		"issuer": p.Issuer(), "authorization_endpoint": p.AuthorizationEndpoint(), "token_endpoint": p.TokenEndpoint(),
		"jwks_uri": p.JWKSEndpoint(), "end_session_endpoint": p.Addr() + signOutPath,
	})
}

func (p provider) authorize(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	email := query.Get(paramAccount)
	if remembered, err := r.Cookie(p.cookie); err == nil && email == "" && !query.Has("prompt") {
		email = remembered.Value
	}
	if !slices.ContainsFunc(accounts, func(a account) bool { return a.Email == email }) {
		choices := slices.Clone(accounts)
		for i := range choices {
			query.Set(paramAccount, choices[i].Email)
			choices[i].URL = "?" + query.Encode()
		}
		show(w, "accounts.html", choices)
		return
	}
	http.SetCookie(w, &http.Cookie{Name: p.cookie, Value: email, Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode})
	// A new queue, since a request that was refused leaves its user in the old one.
	p.UserQueue = &mockoidc.UserQueue{Queue: []mockoidc.User{&mockoidc.MockUser{Subject: email, Email: email, EmailVerified: true}}}
	p.Authorize(w, r)
}

func (p provider) signOut(w http.ResponseWriter, _ *http.Request) {
	http.SetCookie(w, &http.Cookie{Name: p.cookie, Path: "/", MaxAge: -1})
	show(w, "signed-out.html", struct{}{})
}
