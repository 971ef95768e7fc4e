package login

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/oauth2-proxy/mockoidc"

	"github.com/workspace-routing/workspace-routing/internal/access"
)

func (g *rig) providerCheck() access.CheckResult {
	var result access.ProviderCheck
	check(g.t, json.Unmarshal(g.get(access.ProviderCheckPath).Body.Bytes(), &result))
	return result.Provider
}

func (g *rig) setSecret(secret string) {
	check(g.t, os.WriteFile(g.oidc.secretFile, []byte(secret), 0o600))
}

// replaceTokenEndpoint serves errors, which respond returns as a status, a code and a description with spaces between them.
func (g *rig) replaceTokenEndpoint(respond func(*http.Request) string) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fields := strings.SplitN(respond(r)+"  ", " ", 3)
		status, _ := strconv.Atoi(fields[0])
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(access.ErrorResponse{Code: fields[1], Description: fields[2]})
	}))
	g.t.Cleanup(server.Close)
	g.oidc.config.Endpoint.TokenURL = server.URL
}

func TestAWrongClientSecretIsNamed(t *testing.T) {
	g := newRig(t)
	equal(t, "the right secret", g.providerCheck(), access.CheckOK)
	equal(t, "the log", g.logged.String(), "")
	g.setSecret("mistaken")
	equal(t, "the whole response", strings.TrimSpace(g.get(access.ProviderCheckPath).Body.String()), `{"provider":"refusesClient"}`)
	g.logged.Reset()
	equal(t, "a login", g.logIn(person("ana")).Code, http.StatusBadGateway)
	contains(t, g.logged.String(), "msg=Refusal", "refuses the client secret", "invalid_client")
	equal(t, "the secret in the log", strings.Contains(g.logged.String(), "mistaken"), false)
	g.setSecret("")
	equal(t, "an empty secret", g.providerCheck(), access.CheckRefusesClient)
	g.setSecret(g.issuer.ClientSecret)
	equal(t, "once it is corrected", g.providerCheck(), access.CheckOK)
	check(t, g.issuer.Shutdown())
	g.setSecret("another")
	equal(t, "with no provider", g.providerCheck(), access.CheckDown)
}

func TestTheClientIsRefusedOnlyIfBothStylesAre(t *testing.T) {
	g := newRig(t)
	for i, tc := range []struct {
		inHeader, inForm string
		want             access.CheckResult
	}{
		{"401 invalid_client", "400 invalid_client", access.CheckRefusesClient},
		{"400 unauthorized_client", "401 access_denied", access.CheckRefusesClient},
		{"400 invalid_request client_id is missing", "401", access.CheckRefusesClient},
		{"400 invalid_grant", "401 invalid_client", access.CheckOK},
		{"401 invalid_client", "401 invalid_grant", access.CheckOK},
		{"400 invalid_request the code is malformed", "401 invalid_client", access.CheckOK},
		{"503", "401 invalid_client", access.CheckDown},
		{"403", "403", access.CheckDown},
		{"404", "404", access.CheckDown},
		{"403 invalid_grant", "403 invalid_grant", access.CheckOK},
		{"400 invalid_grant", "403", access.CheckOK},
		{"503", "400 invalid_grant", access.CheckOK},
	} {
		g.setSecret(strconv.Itoa(i))
		g.replaceTokenEndpoint(func(r *http.Request) string {
			if _, _, inHeader := r.BasicAuth(); inHeader {
				return tc.inHeader
			}
			return tc.inForm
		})
		equal(t, tc.inHeader+", then "+tc.inForm, g.providerCheck(), tc.want)
	}
}

func TestAProviderThatLooksAtTheCodeFirst(t *testing.T) {
	g := newRig(t)
	logInWith := func(code string) {
		back := g.atProvider(person("ana"), nil).Query()
		g.get(access.ProviderCallbackPath + "?" + url.Values{"state": back["state"], "code": {code}}.Encode())
	}
	g.replaceTokenEndpoint(func(r *http.Request) string {
		if r.FormValue("code") == "valid" {
			return "401 invalid_client"
		}
		return "400 invalid_request unknown code " + r.FormValue("code")
	})
	logInWith("client_secret")
	equal(t, "after a made-up code", g.providerCheck(), access.CheckOK)
	logInWith("valid")
	equal(t, "after a login", g.providerCheck(), access.CheckRefusedLogin)
	g.setSecret("another")
	equal(t, "with a new secret", g.providerCheck(), access.CheckOK)
	g.setSecret(g.issuer.ClientSecret)
	g.oidc.config.Endpoint.TokenURL = g.issuer.Addr() + mockoidc.TokenEndpoint
	g.grantIn(g.logIn(person("ana")), asked.Origin)
	equal(t, "after a login that works", g.providerCheck(), access.CheckOK)
}

func TestManyChecksAskTheProviderOnce(t *testing.T) {
	g := newRig(t)
	var requests atomic.Int32
	g.replaceTokenEndpoint(func(*http.Request) string {
		requests.Add(1)
		return "400 invalid_grant"
	})
	settings := *g.settings.Load()
	settings.Suffix = "apps.example.com"
	g.settings.Store(&settings)
	handler := g.handler()
	get := func(path string) int {
		w := httptest.NewRecorder()
		handler.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "https://other.apps.example.com"+path, nil))
		return w.Code
	}
	equal(t, "the catch-all", get("/"), http.StatusServiceUnavailable)
	var checks sync.WaitGroup
	for range 20 {
		checks.Go(func() {
			if status := get(access.ProviderCheckPath); status != http.StatusOK {
				t.Errorf("the check at the catch-all's host has the status %d", status)
			}
		})
	}
	checks.Wait()
	equal(t, "requests, one in each style", requests.Load(), 2)
}
