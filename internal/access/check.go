package access

import (
	"strings"
	"time"
)

// Check is the response of CheckPath: a diagnosis of the login service and the app. It needs no login, so it has no details.
type Check struct {
	Login CheckResult `json:"login"`
	// App is empty for a tunnel or a port on demand, which anonymous callers may not probe.
	App CheckResult `json:"app"`
	// ClockSeconds is how far the sidecar's clock is ahead of the login service's. It is set only beyond ClockLeeway.
	ClockSeconds int64 `json:"clockSeconds,omitempty"`
	// Probes means that the sidecar serves ProbePath.
	Probes bool `json:"probes,omitempty"`
}

// ProviderCheck is the response of ProviderCheckPath. It needs no login, so it has nothing that the identity provider has said.
type ProviderCheck struct {
	Provider CheckResult `json:"provider"`
	// OpenShift means that the provider is OpenShift's own OAuth server.
	OpenShift bool `json:"openShift,omitempty"`
}

// RedirectRemedy says how to make OpenShift's OAuth server accept a redirect URI for a client.
func RedirectRemedy(client, redirectURI string) string {
	account, isAccount := strings.CutPrefix(client, AccountPrefix)
	if !isAccount {
		return "check that the OAuthClient " + client + " exists, and has " + redirectURI + " in its redirectURIs"
	}
	namespace, name, _ := strings.Cut(account, ":")
	return "run: kubectl -n " + namespace + " annotate --overwrite serviceaccount " + name + " serviceaccounts.openshift.io/oauth-redirecturi.login=" + redirectURI
}

// ClockLeeway is how far a sidecar's clock may differ from the login service's.
const ClockLeeway = 2 * time.Minute

// DescribeClockOffset says how a sidecar's clock differs from the login service's.
func DescribeClockOffset(ahead time.Duration) string {
	if ahead < 0 {
		return ahead.Abs().String() + " behind the login service's"
	}
	return ahead.String() + " ahead of the login service's"
}

// CheckResult is one result of a Check or a ProviderCheck.
type CheckResult string

// The results. CheckUntrusted is about the certificate of the login service or of the provider, and the CheckNeeds results are about the app.
const (
	CheckOK             CheckResult = "answers"
	CheckDown           CheckResult = "down"
	CheckUntrusted      CheckResult = "untrusted"
	CheckNeedsTLS       CheckResult = "wantsTLS"
	CheckNeedsNoTLS     CheckResult = "wantsNoTLS"
	CheckNeedsLocalhost CheckResult = "wantsLocalhost"
	// The identity provider refuses the client's id or secret: whenever it is asked, or at a recent login.
	CheckRefusesClient CheckResult = "refusesClient"
	CheckRefusedLogin  CheckResult = "refusedLogin"
	// Only OpenShift's login has these: the cluster has no OAuth server, that server does not accept the login service's redirect
	// URI, or a person has recently refused their consent there.
	CheckNoOAuthServer  CheckResult = "noOAuthServer"
	CheckNoRedirect     CheckResult = "noRedirect"
	CheckRefusedConsent CheckResult = "refusedConsent"
)
