package cli

import (
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/workspace-routing/workspace-routing/internal/injector"
	"github.com/workspace-routing/workspace-routing/internal/model/inject"
	"github.com/workspace-routing/workspace-routing/internal/model/render"
)

func injectorCommand(solvers render.Solvers) *cobra.Command {
	options := injector.Options{Solvers: solvers}
	cmd := &cobra.Command{Use: "injector", Short: "Run the webhook for pods with the label " + inject.Label, Args: cobra.NoArgs}
	kubeconfig := kubeconfigFlag(cmd, &clientcmd.ConfigOverrides{})
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		cluster, err := restConfig(kubeconfig)
		if err != nil {
			return err
		}
		if options.Namespace, err = ownNamespace(options.Namespace, kubeconfig); err != nil {
			return err
		}
		return injector.Run(asServer(cmd), cluster, options)
	}
	flags := cmd.Flags()
	flags.StringVar(&options.Namespace, "namespace", "", "namespace of the ConfigMap and the certificates' Secret (default: the pod's own, else "+programName+")")
	flags.StringVar(&options.Listen, "listen", ":9443", "address to serve the webhook on, with TLS")
	flags.StringVar(&options.HealthProbeAddress, "health-probe-bind-address", ":8081", "address of /healthz and /readyz; 0 is off")
	flags.DurationVar(&options.CertificateLifetime, "certificate-lifetime", 365*24*time.Hour, "how long each new certificate lasts")
	return cmd
}
