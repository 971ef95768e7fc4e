package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"github.com/workspace-routing/workspace-routing/internal/injector"
	"github.com/workspace-routing/workspace-routing/internal/login"
	"github.com/workspace-routing/workspace-routing/internal/model/inject"
	"github.com/workspace-routing/workspace-routing/internal/model/render"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

func loginCommand() *cobra.Command {
	var options login.Options
	cmd := &cobra.Command{Use: "login", Short: "Run the login service of class oidc", Args: cobra.NoArgs}
	runAsServer(cmd, &options.Namespace, "the controller's ConfigMap, blocks, sign-outs and requests", func(ctx context.Context, cluster *rest.Config) error {
		return login.Run(ctx, cluster, options)
	})
	flags := cmd.Flags()
	required := func(target *string, name, usage string) {
		flags.StringVar(target, name, "", usage+" (required)")
		cobra.CheckErr(cmd.MarkFlagRequired(name))
	}
	required(&options.URL, "url", "where browsers reach this service; the redirect URI is this and /callback")
	required(&options.SigningKeys, "signing-keys", "directory of PEM P-256 keys; the first by name signs")
	flags.StringVar((*string)(&options.Provider), "provider", string(config.ProviderOIDC), "the identity provider: oidc, or openshift for the cluster's own OAuth server")
	flags.StringVar(&options.Issuer, "issuer", "", "URL of the identity provider (required with oidc)")
	flags.StringVar(&options.ClientID, "client-id", "", "the client's id (required with oidc); with openshift, an OAuthClient to use in place of this program's ServiceAccount")
	flags.StringVar(&options.ClientSecretFile, "client-secret-file", "", "file with that client's secret")
	flags.BoolVar(&options.AllowVirtualGroups, "allow-virtual-groups", false, "with openshift, let system:authenticated and system:authenticated:oauth give everyone access")
	flags.StringVar(&options.IssuerCAFile, "issuer-ca-file", "", "PEM certificates to trust for the identity provider")
	flags.StringSliceVar(&options.Scopes, "scopes", []string{"openid", "email"}, "scopes to ask for")
	flags.StringVar(&options.GroupsClaim, "groups-claim", "groups", "claim that lists groups, or a dotted path to it")
	flags.StringVar(&options.UserClaim, "user-claim", "email", "claim that identifies users, or a dotted path to it; they must not be able to change it")
	flags.BoolVar(&options.TrustEmail, "trust-email", false, "accept an email address that the provider does not mark as verified")
	flags.StringVar(&options.Listen, "listen", ":8080", "address to serve on, in plain HTTP behind the router")
	flags.StringVar(&options.HealthProbeAddress, "health-probe-bind-address", ":8081", "address of /healthz and /readyz; 0 is off")
	flags.StringVar(&options.MetricsAddress, "metrics-bind-address", "0", "address of /metrics; 0 is off")
	flags.DurationVar(&options.ShutdownDelay, "shutdown-delay", 10*time.Second, "how long to keep serving after SIGTERM, while routers drop the pod")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		return checkProviderFlags(options.Provider, cmd.Flags().Changed)
	}
	return cmd
}

// checkProviderFlags asks for the flags that a provider needs, and refuses those that would have no effect with it.
func checkProviderFlags(provider config.Provider, isSet func(flag string) bool) error {
	var required, unused []string
	client := []string{"client-id", "client-secret-file"}
	switch provider {
	case config.ProviderOIDC:
		required, unused = slices.Concat(client, []string{"issuer"}), []string{"allow-virtual-groups"}
	case config.ProviderOpenShift:
		unused = []string{"issuer", "scopes", "groups-claim", "user-claim", "trust-email"}
		if slices.ContainsFunc(client, isSet) {
			required = client
		}
	}
	if missing := slices.DeleteFunc(required, isSet); len(missing) > 0 {
		return fmt.Errorf(`required flag(s) "%s" not set`, strings.Join(missing, `", "`))
	}
	if at := slices.IndexFunc(unused, isSet); at >= 0 {
		return fmt.Errorf("--%s has no effect with --provider=%s; leave it out", unused[at], provider)
	}
	return nil
}

func injectorCommand(solvers render.Solvers) *cobra.Command {
	options := injector.Options{Solvers: solvers}
	cmd := &cobra.Command{Use: "injector", Short: "Run the webhook for pods with the label " + inject.Label, Args: cobra.NoArgs}
	runAsServer(cmd, &options.Namespace, "the ConfigMap and the certificates' Secret", func(ctx context.Context, cluster *rest.Config) error {
		return injector.Run(ctx, cluster, options)
	})
	flags := cmd.Flags()
	flags.StringVar(&options.Listen, "listen", ":9443", "address to serve the webhook on, with TLS")
	flags.StringVar(&options.HealthProbeAddress, "health-probe-bind-address", ":8081", "address of /healthz and /readyz; 0 is off")
	flags.DurationVar(&options.CertificateLifetime, "certificate-lifetime", 365*24*time.Hour, "how long each new certificate lasts")
	return cmd
}
