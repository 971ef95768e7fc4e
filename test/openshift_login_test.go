package test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/localcluster"
)

func beginOpenShiftLogins(t *testing.T) *openShiftLogins {
	return addOpenShiftLogins(begin(t, withTraefik, loginSettings("ingress")))
}

// The sidecar fetches the keys from a host whose CA is only in kube-root-ca.crt.
func TestWhoGetsInThroughOpenShift(t *testing.T) {
	o := beginOpenShiftLogins(t)
	agent := access.AccountPrefix + o.namespace + ":agent"
	ide := o.workspace("shop", `{owner: ana, users: [Zoë Ng, "kube:admin", "`+agent+`"], groups: [team, "system:authenticated", "system:authenticated:oauth"]}`)["ide"]
	var seen strings.Builder
	for user, refusal := range map[string]string{
		"ana": "", "bo": "", "Zoë Ng": "", "kube:admin": "",
		"Ana": "You have no access", "eve": "You have no access", agent: "We do not know who you are", access.LinkPrefix + "review": "We do not know who you are",
	} {
		got := o.logIn(o.browser(), ide, user)
		if fmt.Fprint(&seen, got); refusal != "" {
			isRefused(t, user, got, http.StatusForbidden, refusal)
		} else {
			equal(t, "the user that the app sees", appSaw(t, got).Header.Get("X-Forwarded-User"), user)
		}
	}
	contains(t, o.replicas[0].Log(), "no OpenShift Group had this person as a member", "names the group system:authenticated, which counts only with --allow-virtual-groups")
	owner := o.browser()
	contains(t, o.logIn(owner, o.managePage("shop"), "ana").body, "The group system:authenticated lets nobody in")

	issued, valid := o.oauth.tokenState()
	equal(t, "tokens issued, and left", []int{len(issued), valid}, []int{9, 0})
	for _, token := range issued {
		equal(t, "a token has gone further", strings.Contains(seen.String()+o.replicas[0].Log()+o.sidecarLog.String(), strings.TrimPrefix(token, "sha256~")), false)
	}

	o.refusesDeletes.Store(true)
	appSaw(t, o.logIn(o.browser(), ide, "ana"))
	contains(t, o.replicas[0].Log(), "Cannot delete a person's OpenShift token")
	issued, _ = o.oauth.tokenState()
	isRefused(t, "a person's token in place of a ServiceAccount's", o.exchangeToken(o.browser(), issued[9], ide), http.StatusBadRequest, "neither a ServiceAccount's token")

	o.startLogin("--allow-virtual-groups")
	appSaw(t, o.logIn(o.browser(), ide, "eve"))
	equal(t, "the warning, once the admin allows the group", strings.Contains(navigate(owner, o.managePage("shop")).body, "lets nobody in"), false)
}

func TestFaultsOfOpenShiftsLoginAreNamed(t *testing.T) {
	t.Parallel()
	w := prepare(t, withTraefik, loginSettings("ingress"))
	w.start("--leader-elect")
	o := addOpenShiftLogins(w)
	console, callback := o.newConsole(), o.loginURL+access.ProviderCallbackPath
	const noRedirect = "does not know the login service's redirect address"
	remedy := "annotate --overwrite serviceaccount " + loginAccount + " serviceaccounts.openshift.io/oauth-redirecturi.login=" + callback
	// Each row mends the fault before it.
	for _, tc := range []struct {
		cause             func()
		page, log, doctor string
	}{
		{func() { o.setRedirectURI("") }, noRedirect, remedy, "BROKEN provider OpenShift's OAuth server does not accept the redirect address " + callback},
		{func() { o.hidesServingCert.Store(true) }, "does not trust the certificate", "put its CA into oidc.ca_bundle", "BROKEN provider the login service does not trust the certificate"},
		{func() {
			o.configure(settings{"oidc.ca_bundle": o.oauthCA})
			o.setRedirectURI("https://other.example.com/callback")
		}, noRedirect, "responded with invalid_request", remedy},
		{func() {
			o.setRedirectURI(callback)
			o.usesExternalOIDC.Store(true)
			// A pod that starts on such a cluster serves the page too.
			o.startLogin()
		}, "uses an external OIDC provider", "use --provider=oidc", "BROKEN provider the cluster has no OAuth server of its own"},
	} {
		tc.cause()
		eventually(t, "the page says: "+tc.page, func() bool {
			got := navigate(o.browser(), o.loginURL)
			return got.code == http.StatusServiceUnavailable && strings.Contains(strings.ReplaceAll(got.body, "&#39;", "'"), tc.page)
		})
		contains(t, o.replicas[0].Log(), "Nobody can log in", tc.log)
		console.examine(1).has(tc.doctor)
	}
	o.usesExternalOIDC.Store(false)
	awaitCode(t, o.browser(), o.loginURL+"/login", http.StatusOK)

	c := o.browser()
	consentPage := o.answer(c, navigate(c, o.loginURL), "username", "ana")
	isRefused(t, "a refused consent", o.answer(c, consentPage, "answer", "deny"), http.StatusForbidden, "The login needs your consent")
	contains(t, o.replicas[0].Log(), "did not allow client "+access.AccountPrefix+o.namespace+":"+loginAccount)
	console.examine(0).has("WARNING provider", "refused their consent", "ok sidecars they trust")

	// An account of the controller's name makes doctor ask about its rights, and this one has none.
	o.kubectl("", "create", "serviceaccount", localcluster.Name)
	console.examine(1).has("the controller may not read ConfigMap kube-root-ca.crt", "BROKEN sidecars")

	scopeError := navigate(c, strings.Replace(consentPage.url, "user%3Ainfo", "user%3Afull", 1))
	isRefused(t, "an error with no state", scopeError, http.StatusForbidden, "The identity provider refused the login service")
	contains(t, o.replicas[0].Log(), "scope denied: user:full")

	contains(t, o.answer(c, navigate(c, o.loginURL), "answer", "allow").body, "My workspaces")
	o.configure(settings{"oidc.provider": "", "oidc.ca_bundle": o.oauthCA + o.routerCA + string(o.router.Certificate)})
	console.examine(1).has("the ConfigMap's oidc.provider is not openshift")
	eventually(t, "the log names the key", func() bool {
		return strings.Contains(o.replicas[0].Log(), "oidc.provider has to be the same as --provider")
	})

	output, code := o.command("", "login", "--provider=openshift", "--kubeconfig", o.Kubeconfig, "--url", o.loginURL, "--signing-keys", o.keys, "--namespace", localcluster.Name)
	equal(t, "the exit status with an admin's kubeconfig", code, 1)
	contains(t, output, "run as a ServiceAccount")
}
