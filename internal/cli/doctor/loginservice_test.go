package doctor

import (
	"crypto/x509"
	"encoding/pem"
	"io"
	"net/http"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

func TestLoginServiceIsNeededOnlyForClassOIDC(t *testing.T) {
	t.Parallel()
	for class, want := range map[string]bool{"basic": true, "oidc": false} {
		if works := (&Doctor{Out: io.Discard}).examineLoginService(t.Context(), &config.Config{DefaultClass: class}, &deployment{err: errNotFound}); works != want {
			t.Errorf("default class %s without a login URL: works is %t", class, works)
		}
	}
}

func TestCheckKeys(t *testing.T) {
	t.Parallel()
	with := func(handler http.HandlerFunc) finding {
		return resolved(t, start(t, handler).URL+access.KeysPath, nil).checkKeys(t.Context())
	}
	const advice = "deployment/workspace-routing-login"
	expect(t,
		row{"a key", with(respondJSON(`{"keys": [{"kty": "oct", "k": "YQ"}]}`)), finding{passed, "1 published", ""}},
		row{"no key", with(respondJSON(`{"keys": []}`)), finding{broken, "200 OK, with no keys", advice}},
		row{"another site", with(respond(http.StatusOK)), finding{broken, "200 OK, with no keys", advice}},
		row{"no route", with(respond(http.StatusNotFound)), finding{broken, "404 Not Found, with no keys", advice}},
		row{"no response", with(hangUp), finding{broken, "EOF", advice}},
	)
}

func TestCheckProvider(t *testing.T) {
	t.Parallel()
	with := func(handler http.HandlerFunc) finding {
		return resolved(t, start(t, handler).URL, nil).checkProvider(t.Context(), &deployment{}, config.ProviderOIDC)
	}
	result := func(word string) finding { return with(respondJSON(`{"provider": "` + word + `"}`)) }
	expect(t,
		row{"it answers", result("answers"), finding{passed, "does not refuse the client", "log in once"}},
		row{"refused", result("refusesClient"), finding{broken, "refuses the client secret", "--client-secret-file"}},
		row{"refused at a login", result("refusedLogin"), finding{broken, "at a recent login", "--client-secret-file"}},
		row{"down", result("down"), finding{broken, "no answer", "HTTPS_PROXY in login.env"}},
		row{"a newer result", result("later"), finding{unknown, "no result that doctor knows", "log in once"}},
		row{"a released login service", with(respond(http.StatusNotFound)), finding{unknown, "too old", "log in once"}},
		row{"no response", with(hangUp), finding{unknown, "EOF", ""}},
	)
}

func TestCheckOpenShiftProvider(t *testing.T) {
	t.Parallel()
	with := func(body string, configured config.Provider, args ...string) finding {
		login := &deployment{}
		login.Namespace, login.Spec.Template.Spec.Containers = "ours", []corev1.Container{{Args: args}}
		return resolved(t, start(t, respondJSON(body)).URL, nil).checkProvider(t.Context(), login, configured)
	}
	result := func(word string, args ...string) finding {
		return with(`{"openShift": true, "provider": "`+word+`"}`, config.ProviderOpenShift, args...)
	}
	expect(t,
		row{"it answers", result("answers"), finding{passed, "accepts the redirect address", ""}},
		row{"down", result("down"), finding{broken, "no answer", "clusteroperator authentication"}},
		row{"a ServiceAccount's address", result("noRedirect"), finding{broken, "/callback", "-n ours annotate"}},
		row{"an OAuthClient's address", result("noRedirect", "--client-id=shared"), finding{broken, "/callback", "OAuthClient shared"}},
		row{"a newer result", result("later"), finding{unknown, "does not know", ""}},
		row{"only the flag", with(`{"openShift": true, "provider": "answers"}`, config.ProviderOIDC), finding{broken, "is not openshift", "login.provider"}},
		row{"only the key", with(`{"provider": "answers"}`, config.ProviderOpenShift), finding{broken, "does not run with", "login.provider"}},
	)
}

func TestCheckSidecarTrust(t *testing.T) {
	t.Parallel()
	server, _ := startTLS(t, respond(http.StatusOK))
	ca := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	plain := start(t, hangUp)
	with := func(url, ca string) finding { return checkSidecarTrust(t.Context(), url, ca) }
	expect(t,
		row{"in the bundle", with(server.URL, ca), finding{passed, "they trust", ""}},
		row{"not in the bundle", with(server.URL, ""), finding{broken, "do not trust the CA", "oidc.ca_bundle"}},
		row{"for another host", with("https://login.localhost:"+portOf(server), ca), finding{broken, "not login.localhost", "valid certificate"}},
		row{"plain HTTP", with(plain.URL, ""), finding{passed, "plain HTTP", ""}},
		row{"no handshake", with("https://127.0.0.1:"+portOf(plain), ca), finding{unknown, "cannot be reached from here", "running workspace"}},
	)
	if sidecarRoots("").Equal(x509.NewCertPool()) {
		t.Error("sidecars trust no public root")
	}
}
