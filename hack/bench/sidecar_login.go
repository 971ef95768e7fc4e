package main

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"os"
	"path/filepath"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/oauth2-proxy/mockoidc"

	"github.com/workspace-routing/workspace-routing/internal/access"
)

const (
	workspaceOrigin = "https://shop-web-abcdefghijklm.example.com"
	owner           = "owner@example.com"
)

// newPeer leaves oauth2-proxy its defaults, and with them sessions in cookies. Only its log of requests is off, since we write none.
func newPeer(ctx context.Context, app *cannedApp) (contender, error) {
	provider, err := mockoidc.Run()
	if err != nil {
		return contender{}, err
	}
	context.AfterFunc(ctx, func() { _ = provider.Shutdown() })
	provider.QueueUser(&mockoidc.MockUser{Subject: "owner", Email: owner, EmailVerified: true})
	return contender{suffix: ofPeer, program: *peerPath, listenFlag: "--http-address", hasLogin: true, args: []string{
		"--upstream=" + app.url(), "--redirect-url=" + workspaceOrigin + "/oauth2/callback", "--email-domain=example.com",
		"--provider=oidc", "--oidc-issuer-url=" + provider.Issuer(), "--client-id=" + provider.ClientID, "--client-secret=" + provider.ClientSecret,
		"--cookie-secret=" + (rand.Text() + rand.Text())[:32], "--skip-provider-button", "--request-logging=false",
	}}, nil
}

// newSidecar writes the sidecar's Secret into a directory.
func newSidecar(ctx context.Context, app *cannedApp, directory string, sleep *access.Sleep) (contender, error) {
	loginURL, _, err := startLoginStandIn(ctx)
	if err != nil {
		return contender{}, err
	}
	return sidecarFor(loginURL, directory, sleep, map[string]access.Endpoint{access.HostHashAt(workspaceOrigin): {App: access.App{Port: int32(app.address.Port)}}})
}

func sidecarFor(loginURL, directory string, sleep *access.Sleep, endpoints map[string]access.Endpoint) (contender, error) {
	policy, err := json.Marshal(access.Policy{
		Workspace: "team/shop", LoginURL: loginURL, KeysURL: loginURL + access.KeysPath, SessionSeconds: 12 * 3600,
		People: access.People{Users: []string{owner}}, Origins: []string{workspaceOrigin}, Endpoints: endpoints, Sleep: sleep,
	})
	return contender{program: *proxyPath, args: []string{"-directory=" + directory}, listenFlag: "-listen", hasLogin: true}, errors.Join(err, os.MkdirAll(directory, 0o700),
		os.WriteFile(filepath.Join(directory, access.PolicyFile), policy, 0o600),
		os.WriteFile(filepath.Join(directory, access.SessionKeyFile), []byte(rand.Text()+rand.Text()), 0o600))
}

// startLoginStandIn takes everyone for the owner. The real login service would need a cluster.
func startLoginStandIn(ctx context.Context) (url string, signer jose.SigningKey, err error) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return "", signer, err
	}
	key, mux := jose.JSONWebKey{Key: private, KeyID: "1"}, http.NewServeMux()
	signer = jose.SigningKey{Algorithm: access.GrantAlgorithm, Key: key}
	mux.HandleFunc(access.KeysPath, func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(jose.JSONWebKeySet{Keys: []jose.JSONWebKey{key.Public()}})
	})
	mux.HandleFunc(access.StartPath, func(w http.ResponseWriter, r *http.Request) {
		asked, _ := access.ReadRequest(r.URL.Query())
		who := access.Login{Identity: access.Identity{User: owner}, Browser: rand.Text()[:16], AuthTime: time.Now().Unix()}
		grant, err := access.Sign(signer, access.LegacyGrantType, asked.Origin,
			time.Now().Add(time.Minute), access.Grant{Login: who, Challenge: asked.Challenge})
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		http.Redirect(w, r, asked.Callback(access.ParamGrant, grant), http.StatusFound)
	})
	server := httptest.NewServer(mux)
	context.AfterFunc(ctx, server.Close)
	return server.URL, signer, nil
}

// logIn opens the workspace through the proxy at an address, follows its login, and returns the cookies that remain.
func logIn(ctx context.Context, address string) ([]*http.Cookie, error) {
	jar, jarErr := cookiejar.New(nil)
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, workspaceOrigin+"/", nil)
	if err := errors.Join(jarErr, err); err != nil {
		return nil, err
	}
	request.Header.Set("Accept", "text/html")
	// Only the workspace's origin has TLS, which a router would end.
	transport := &http.Transport{DisableKeepAlives: true, DialTLSContext: func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, address)
	}}
	response, err := (&http.Client{Jar: jar, Transport: transport, Timeout: time.Minute}).Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		err = fmt.Errorf("the login ended at %s with %s", response.Request.URL.Path, response.Status)
	}
	return jar.Cookies(request.URL), errors.Join(err, response.Body.Close())
}
