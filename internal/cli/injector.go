package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"github.com/workspace-routing/workspace-routing/internal/injector"
	"github.com/workspace-routing/workspace-routing/internal/model/inject"
	"github.com/workspace-routing/workspace-routing/internal/model/render"
)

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
