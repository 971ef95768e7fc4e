package doctor

import (
	"cmp"
	"context"
	"net/url"
	"strings"

	routev1 "github.com/openshift/api/route/v1"
	authorizationv1 "k8s.io/api/authorization/v1"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/kube/clusterconfig"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
	"github.com/workspace-routing/workspace-routing/internal/model/platform"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

// checkClusterCAs adds the cluster's CAs to the config if the controller does, so that the check of the sidecars has what they have.
func (d *Doctor) checkClusterCAs(ctx context.Context, loaded *clusterconfig.Loaded) finding {
	if loaded.Config.OIDC.Provider != config.ProviderOpenShift {
		return finding{}
	}
	namespace := loaded.ConfigMap.Namespace
	read := authorizationv1.ResourceAttributes{Namespace: namespace, Verb: "get", Resource: kinds.ConfigMap.Resource, Name: clusterconfig.RootCAName}
	if allowed, err := d.controllerCan(ctx, namespace, read); err == nil && !allowed {
		return finding{warning, "the controller may not read ConfigMap " + clusterconfig.RootCAName + ", so sidecars do not get the default router's CA",
			"apply the Role and the RoleBinding workspace-routing-openshift, which the chart and deploy/login-openshift.yaml have"}
	}
	if err := loaded.TrustDefaultRouter(ctx, d.Client); err != nil {
		return diagnoseError(err)
	} else if loaded.ClusterCAsForbidden != nil {
		return finding{level: unknown, text: "you may not read ConfigMap " + clusterconfig.RootCAName + ", so the checks of certificates below leave out CAs that sidecars may have"}
	}
	return finding{}
}

// checkLoginRoute reports a Route of the login service that the router has rejected. Sidecars trust whoever has the login host.
func (d *Doctor) checkLoginRoute(ctx context.Context, login *deployment) finding {
	var route routev1.Route
	if d.Client.Get(ctx, login.key(), &route) != nil {
		return finding{}
	}
	if admission := platform.Wrap(&route).Admission(); admission.State == platform.Rejected {
		return brokenf("if another namespace has the host, delete its Route or set login.url at once: whoever serves the login host can open every workspace\n"+
			"see: kubectl get routes -A --field-selector spec.host="+route.Spec.Host, "%s", admission.Detail)
	}
	return finding{}
}

// diagnoseProviderKey compares the ConfigMap with the provider that the login service says it uses.
func diagnoseProviderKey(check access.ProviderCheck, configured config.Provider) finding {
	const advice = "use the same value for both; the Helm value login.provider sets them together"
	switch {
	case check.OpenShift && configured != config.ProviderOpenShift:
		return brokenf(advice, "the login service runs with --provider=openshift, and the ConfigMap's oidc.provider is not openshift")
	case check.Provider != "" && !check.OpenShift && configured == config.ProviderOpenShift:
		return brokenf(advice, "the ConfigMap's oidc.provider is openshift, and the login service does not run with --provider=openshift")
	}
	return finding{}
}

func diagnoseOpenShiftProvider(result access.CheckResult, login *deployment, loginURL *url.URL) finding {
	const seeLog = "\nthe login service's log has the details"
	switch result {
	case access.CheckOK:
		return passedf("OpenShift's OAuth server answers, and accepts the redirect address")
	case access.CheckRefusedConsent:
		return finding{warning, "OpenShift's OAuth server works, but someone has recently refused their consent there, and so was not logged in",
			`they have to log in again, and choose "Allow selected permissions"; an OAuthClient in login.clientID needs no consent`}
	case access.CheckNoOAuthServer:
		return brokenf("set login.provider to oidc, with the issuer and a client of that external provider",
			"the cluster has no OAuth server of its own: it uses an external OIDC provider, or is not OpenShift")
	case access.CheckUntrusted:
		return brokenf(caBundleAdvice+seeLog, "the login service does not trust the certificate of OpenShift's OAuth server")
	case access.CheckNoRedirect:
		redirectURI := loginURL.ResolveReference(&url.URL{Path: access.ProviderCallbackPath}).String()
		return brokenf(access.RedirectRemedy(openShiftClientOf(login), redirectURI)+seeLog, "OpenShift's OAuth server does not accept the redirect address %s", redirectURI)
	case access.CheckDown:
		return brokenf("check the authentication operator (oc get clusteroperator authentication), and that the login service may reach the OAuth server's Route"+seeLog,
			"the login service gets no answer from OpenShift's OAuth server")
	}
	return finding{level: unknown, text: "the login service's check has a result that doctor does not know"}
}

// openShiftClientOf returns the client that the login service's Deployment logs people in as.
func openShiftClientOf(login *deployment) string {
	pod := &login.Spec.Template.Spec
	for _, container := range pod.Containers {
		for _, argument := range container.Args {
			if id, isClient := strings.CutPrefix(argument, "--client-id="); isClient {
				return id
			}
		}
	}
	return access.AccountPrefix + login.Namespace + ":" + cmp.Or(pod.ServiceAccountName, loginName)
}
