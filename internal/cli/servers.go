package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"github.com/workspace-routing/workspace-routing/internal/injector"
	"github.com/workspace-routing/workspace-routing/internal/login"
	"github.com/workspace-routing/workspace-routing/internal/model/inject"
	"github.com/workspace-routing/workspace-routing/internal/model/render"
)

func loginCommand() *cobra.Command {
	var options login.Options
	cmd := &cobra.Command{Use: "login", Short: "Run the login service of class oidc", Args: cobra.NoArgs}
	runAsServer(cmd, &options.Namespace, "the controller's ConfigMap, blocks and sign-outs", func(ctx context.Context, cluster *rest.Config) error {
		return login.Run(ctx, cluster, options)
	})
	flags := cmd.Flags()
	required := func(target *string, name, usage string) {
		flags.StringVar(target, name, "", usage+" (required)")
		cobra.CheckErr(cmd.MarkFlagRequired(name))
	}
	required(&options.URL, "url", "where browsers reach this service; the redirect URI is this and /callback")
	required(&options.Issuer, "issuer", "URL of the identity provider")
	required(&options.ClientID, "client-id", "OIDC client id")
	required(&options.ClientSecretFile, "client-secret-file", "file with the OIDC client secret")
	required(&options.SigningKeys, "signing-keys", "directory of PEM P-256 keys; the first by name signs")
	flags.StringVar(&options.IssuerCAFile, "issuer-ca-file", "", "PEM certificates to trust for the identity provider")
	flags.StringSliceVar(&options.Scopes, "scopes", []string{"openid", "email"}, "scopes to ask for")
	flags.StringVar(&options.GroupsClaim, "groups-claim", "groups", "claim that lists groups, or a dotted path to it")
	flags.StringVar(&options.UserClaim, "user-claim", "email", "claim that identifies users, or a dotted path to it; they must not be able to change it")
	flags.BoolVar(&options.TrustEmail, "trust-email", false, "accept an email address that the provider does not mark as verified")
	flags.StringVar(&options.Listen, "listen", ":8080", "address to serve on, in plain HTTP behind the router")
	flags.StringVar(&options.HealthProbeAddress, "health-probe-bind-address", ":8081", "address of /healthz and /readyz; 0 is off")
	flags.StringVar(&options.MetricsAddress, "metrics-bind-address", "0", "address of /metrics; 0 is off")
	flags.DurationVar(&options.ShutdownDelay, "shutdown-delay", 10*time.Second, "how long to keep serving after SIGTERM, while routers drop the pod")
	return cmd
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
