package client

import (
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

// serveLogin starts a login service, and returns a credential for it that is not stored yet.
func serveLogin(t *testing.T, expiry time.Time, serve http.HandlerFunc) Credential {
	server := httptest.NewTLSServer(serve)
	t.Cleanup(server.Close)
	return Credential{LoginURL: server.URL, Token: "old", Expiry: expiry, CABundle: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))}
}

func TestWhatTheArgumentsName(t *testing.T) {
	const host, hashedLogin = "shop-ssh-bnhlfycthrqju.apps.example.com", "https://login-web-bnhlfycthrqju.example.com"
	for typed, want := range map[string]Target{
		"shop":            {workspace: "shop"},
		"shop\u200b 5173": {workspace: "shop", endpoint: "5173"},
		"team-a/shop db":  {workspace: "team-a/shop", endpoint: "db"},
		"shop.v2":         {workspace: "shop.v2"},
		"a/" + host:       {workspace: "a/" + host},

		host:                                 {origin: "https://" + host},
		host + ":443":                        {origin: "https://" + host},
		host + "/orders":                     {origin: "https://" + host},
		"wss://" + host + ":8443":            {origin: "https://" + host + ":8443"},
		"https://" + host + "/open/a/b":      {origin: "https://" + host},
		someLogin + "/open/a/shop":           {loginURL: someLogin, workspace: "a/shop"},
		"login.example.com/open/a/shop/db/x": {loginURL: someLogin, workspace: "a/shop", endpoint: "db"},
		hashedLogin + "/open/a/shop/5173?x":  {loginURL: hashedLogin, workspace: "a/shop", endpoint: "5173"},
		"https://new.example/open/a/shop":    {loginURL: "https://new.example", workspace: "a/shop"},
		"'shop.a.ssh.login.example.com'":     {loginURL: someLogin, workspace: "a/shop", isSSHHost: true},
		"Shop.v2.a.ssh.login.example.com":    {loginURL: someLogin, workspace: "a/shop.v2", isSSHHost: true},
	} {
		if got, err := parseTarget(strings.Split(typed, " "), []string{hashedLogin, someLogin}); got != want || err != nil {
			t.Errorf("%s: got %+v, %v; want %+v", typed, got, err, want)
		}
	}
	for typed, want := range map[string]string{
		"": "name a workspace", host + " db": "no endpoint goes after it", "http://" + host: "not the https or wss URL",
		"shop.ssh.login.example.com": "NAME.NAMESPACE.ssh.login.example.com", "shop.a.ssh-8443.login.other.example": "you are not logged in",
	} {
		got, err := parseTarget(strings.Split(typed, " "), []string{someLogin})
		outcomeHas(t, typed, got, err, want)
	}
}

func TestWhichEndpointIsMeant(t *testing.T) {
	ide, api := access.ListedEndpoint{Name: "ide", Port: 3100, Main: true}, access.ListedEndpoint{Name: "api", Port: 8080}
	ssh, db, cache := access.ListedEndpoint{Name: "ssh", Tunnel: true}, access.ListedEndpoint{Name: "db", Tunnel: true}, access.ListedEndpoint{Name: "cache", Tunnel: true}
	type endpoints = []access.ListedEndpoint
	for _, tc := range []struct {
		target Target
		has    endpoints
		want   string
	}{
		{Target{}, endpoints{ssh, api, ide}, "is ide"},
		{Target{endpoint: "8080"}, endpoints{ide, api}, "is api"},
		{Target{NeedsTunnel: true}, endpoints{ide, db, ssh}, "is ssh"},
		{Target{NeedsTunnel: true}, endpoints{ide, db}, "is db"},
		{Target{NeedsTunnel: true, endpoint: "db"}, endpoints{ssh, db}, "is db"},
		{Target{NeedsTunnel: true}, endpoints{db, cache}, "several tcp endpoints"},
		{Target{NeedsTunnel: true}, endpoints{ide}, "needs a local port"},
		{Target{NeedsTunnel: true, isSSHHost: true}, endpoints{db}, "has no SSH endpoint"},
		{Target{endpoint: "web"}, endpoints{ide, api}, `no public endpoint "web"; it has: ide, api`},
		{Target{endpoint: "5173"}, endpoints{ide}, "workspace-routing share a/shop 5173"},
		{Target{}, nil, "has no public endpoint"},
	} {
		e, err := tc.target.choose(access.ListedWorkspace{Namespace: "a", Name: "shop", Endpoints: tc.has})
		outcomeHas(t, fmt.Sprintf("%+v", tc.target), "is "+e.Name, err, tc.want)
	}
}

func TestWhichInstallationIsAsked(t *testing.T) {
	newHome(t)
	var calls [2]atomic.Int32
	var logins [2]Credential
	for i := range logins {
		logins[i] = serveLogin(t, time.Now().Add(time.Hour), func(w http.ResponseWriter, r *http.Request) {
			if calls[i].Add(1); r.FormValue("resource") == fmt.Sprint("https://at-", i) {
				web.WriteJSON(w, http.StatusOK, access.TokenResponse{})
			} else {
				web.WriteError(w, &access.ErrorResponse{Status: http.StatusBadRequest, Code: "invalid_target", Description: "no access"})
			}
		})
		noError(t, logins[i].SaveAsDefault())
	}
	first, second := logins[0].LoginURL, logins[1].LoginURL
	expect := func(target Target, options Options, want string) {
		t.Helper()
		c, err := NewFor(t.Context(), options, target)
		if err == nil {
			err = errors.New(c.LoginURL)
		}
		outcomeHas(t, fmt.Sprintf("%+v with %q", target, options.LoginURL), "", err, want)
	}
	expect(Target{workspace: "shop"}, Options{}, second)
	expect(Target{workspace: "shop"}, Options{LoginURL: first}, first)
	expect(Target{workspace: "a/shop", loginURL: first}, Options{}, first)
	expect(Target{workspace: "a/shop", loginURL: first}, Options{LoginURL: second}, "belongs to "+first)
	expect(Target{workspace: "a/shop", loginURL: someLogin}, Options{}, "not logged in at "+someLogin)
	expect(Target{origin: "https://at-0"}, Options{LoginURL: second}, second)
	outcomeHas(t, "calls so far", calls[0].Load()+calls[1].Load() == 0, nil, "true")

	expect(Target{origin: "https://at-1"}, Options{}, second)
	expect(Target{origin: "https://at-0"}, Options{}, first)
	expect(Target{origin: "https://unknown"}, Options{}, second)
	logins[0].Expiry = time.Now()
	noError(t, logins[0].save())
	expect(Target{origin: "https://at-0"}, Options{}, first)
	expect(Target{origin: "https://at-1"}, Options{}, second)
	noError(t, Forget(first))
	noError(t, Credential{LoginURL: someLogin, Token: "ended"}.save())
	expect(Target{origin: "https://127.0.0.1"}, Options{}, second)
	expect(Target{origin: "https://apps.example.com"}, Options{}, someLogin)
	outcomeHas(t, "common labels", fmt.Sprint(commonLabels("https://login.a.example:8443", "https://x.apps.a.example"), commonLabels("https://a.net", "https://a.org")), nil, "2 0")
}
