package doctor

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/go-jose/go-jose/v4"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/naming"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

const (
	loginName      = "workspace-routing-login"
	caBundleAdvice = "put that CA into oidc.ca_bundle; with Helm, upgrade with: --reuse-values --set-file 'config.oidc\\.ca_bundle=ca.pem'"
)

// examineLoginService accepts a missing Deployment, because the login service need not run in ours.
func (d *Doctor) examineLoginService(ctx context.Context, cfg *config.Config, login *deployment) bool {
	works := cfg.OIDC.LoginURL != "" || cfg.DefaultClass != naming.OIDCClass || d.report("login service",
		brokenf("install the login service, and set oidc.login_url and oidc.image", "the default class is oidc, and oidc.login_url is not set"))
	if cfg.OIDC.LoginURL == "" && login.err != nil {
		return works
	}
	d.printf("Login service\n")
	if !login.isMissing() {
		works = d.report("pods", diagnoseDeployment(login)...) && works
	}
	if cfg.OIDC.LoginURL == "" {
		return works
	}
	site := &site{Doctor: d, rawURL: cfg.OIDC.LoginURL + access.KeysPath}
	checks := site.networkChecks()
	if !login.isDown() {
		checks = append(checks, check{"keys", site.checkKeys}, check{"provider", func(ctx context.Context) finding { return site.checkProvider(ctx, login, cfg.OIDC.Provider) }})
	}
	if cfg.OpenShift {
		works = d.report("route", d.checkLoginRoute(ctx, login)) && works
	}
	works = d.run(ctx, checks...) && works
	return d.report("sidecars", checkSidecarTrust(ctx, cmp.Or(cfg.OIDC.KeysURL, site.rawURL), cfg.OIDC.CABundle)) && works
}

func (s *site) checkKeys(ctx context.Context) finding {
	const advice = "check that deployment/" + loginName + " is ready, and that its route has this host"
	status, body, err := s.get(ctx, s.url)
	if err != nil {
		return brokenf(advice, "%v", err)
	}
	var keys jose.JSONWebKeySet
	if status != http.StatusOK || json.Unmarshal(body, &keys) != nil || len(keys.Keys) == 0 {
		return brokenf(advice, "%s answers %s, with no keys", s.url, statusLine(status))
	}
	return passedf("%d published", len(keys.Keys))
}

// checkProvider asks the login service, which alone has the client secret and the cluster's path to the identity provider.
func (s *site) checkProvider(ctx context.Context, login *deployment, configured config.Provider) finding {
	status, body, err := s.get(ctx, s.url.ResolveReference(&url.URL{Path: access.ProviderCheckPath}))
	if err != nil {
		return finding{level: unknown, text: err.Error()}
	}
	var result access.ProviderCheck
	_ = json.Unmarshal(body, &result) // Any other response has no result.
	if mismatch := diagnoseProviderKey(result, configured); mismatch.level == broken {
		return mismatch
	} else if result.OpenShift {
		return diagnoseOpenShiftProvider(result.Provider, login, s.url)
	}
	return diagnoseProvider(status, result.Provider, login)
}

func diagnoseProvider(status int, result access.CheckResult, login *deployment) finding {
	const tryIt = "log in once to test the client secret"
	secret := "the file of " + clientSecretFlag
	for _, d := range dependenciesOf(&login.Spec.Template.Spec) {
		if d.flag == clientSecretFlag {
			secret = "key " + strings.Join(d.keys, " or ") + " of " + d.kind + " " + login.Namespace + "/" + d.name
		}
	}
	correctIt := "put the client's current secret from the provider into " + secret + ", and check the client's id (login.clientID)\n" +
		"a changed Secret reaches the pods within about two minutes"
	switch {
	case result == access.CheckOK:
		return finding{passed, "it answers, and does not refuse the client", "some providers check the client secret only at a real login, so log in once"}
	case result == access.CheckRefusesClient:
		return brokenf(correctIt, "the identity provider refuses the client secret or the client's id")
	case result == access.CheckRefusedLogin:
		return brokenf(correctIt, "the identity provider refused the client secret or the client's id at a recent login")
	case result == access.CheckDown:
		return brokenf("check that the provider is up, and that the login service may reach it; behind an egress proxy set HTTPS_PROXY in login.env, and for a private CA set oidc.ca_bundle\n"+
			"the login service's log has the cause", "the login service gets no answer from the identity provider")
	case status == http.StatusNotFound:
		return finding{unknown, "this login service is too old to check the identity provider", tryIt}
	}
	return finding{unknown, "the login service's check answers " + statusLine(status) + ", with no result that doctor knows", tryIt}
}

// checkSidecarTrust verifies the certificate at the URL of the keys as a sidecar does, whatever this machine trusts.
func checkSidecarTrust(ctx context.Context, keysURL, caBundle string) finding {
	if strings.HasPrefix(keysURL, "http:") {
		return passedf("they fetch the keys over plain HTTP, so they need no CA")
	}
	site := &site{Doctor: &Doctor{Roots: sidecarRoots(caBundle)}, rawURL: keysURL}
	err := site.parseURL()
	if err == nil {
		_, err = site.handshake(ctx)
	}
	return diagnoseSidecarTrust(keysURL, err)
}

func diagnoseSidecarTrust(keysURL string, err error) finding {
	if err == nil {
		return passedf("they trust the certificate of %s", keysURL)
	}
	if _, untrusted := errors.AsType[x509.UnknownAuthorityError](err); untrusted {
		return brokenf(caBundleAdvice, "they do not trust the CA of %s, so nobody can log in at a workspace", keysURL)
	}
	if _, invalid := errors.AsType[*tls.CertificateVerificationError](err); invalid {
		return brokenf("give that host a valid certificate, or set oidc.keys_url", "they refuse the certificate of %s, so nobody can log in at a workspace: %v", keysURL, err)
	}
	return finding{unknown, keysURL + " cannot be reached from here: " + err.Error(), "run doctor on a running workspace of class oidc, which asks its sidecar"}
}
