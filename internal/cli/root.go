// Package cli is the command line.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"runtime/debug"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/workspace-routing/workspace-routing/controllers"
	"github.com/workspace-routing/workspace-routing/internal/model/render"
)

const programName = "workspace-routing"

// version is set by the linker in images.
var version string

// Command returns the program. With no subcommand it runs the controller.
func Command(solvers render.Solvers) *cobra.Command {
	options := controllers.Options{Solvers: solvers}
	cmd := &cobra.Command{
		Use:           programName,
		Short:         "Give development workspaces their Services and URLs",
		Long:          "With no command, run the controller: it turns each WorkspaceRouting into Services and URLs.",
		Args:          cobra.NoArgs,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	runAsServer(cmd, &options.Namespace, "the ConfigMap and the lease", func(ctx context.Context, cluster *rest.Config) error {
		return controllers.Run(ctx, cluster, options)
	})
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if names := solvers.Names(); sets.New(names...).Len() != len(names) {
			return fmt.Errorf("two solvers have the same class name: %v", names)
		}
		return nil
	}
	flags := cmd.Flags()
	flags.BoolVar(&options.LeaderElect, "leader-elect", false, "let only one replica write at a time")
	flags.StringVar(&options.HealthProbeAddress, "health-probe-bind-address", ":8081", "address of /healthz and /readyz; 0 is off")
	flags.StringVar(&options.MetricsAddress, "metrics-bind-address", ":8080", "address of /metrics; 0 is off")

	addGroup := func(title string, commands ...*cobra.Command) {
		cmd.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, command := range commands {
			command.GroupID = title
			cmd.AddCommand(command)
		}
	}
	addGroup("To use your workspaces, with no kubeconfig:", authCommand(), openCommand(), shareCommand(), tokenCommand(), connectCommand(),
		sshConfigCommand(), startCommand(), stopCommand(), keepAwakeCommand())
	addGroup("To set workspaces up:", renderCommand(solvers), injectCommand(solvers), validateCommand(solvers), doctorCommand(solvers))
	addGroup("To review or end someone's access, as an admin:", inventoryCommand(solvers), blockCommand(), unblockCommand())
	addGroup("Servers:", loginCommand(), injectorCommand(solvers))
	cmd.AddCommand(&cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprintln(cmd.OutOrStdout(), programName, currentVersion())
			return err
		},
	})
	return cmd
}

func currentVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "(devel)" {
		return cmp.Or(version, info.Main.Version, "devel")
	}
	return cmp.Or(version, "devel")
}

// kubeconfigFlag adds --kubeconfig, and finds the cluster as kubectl does.
func kubeconfigFlag(cmd *cobra.Command, overrides *clientcmd.ConfigOverrides) clientcmd.ClientConfig {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	cmd.Flags().StringVar(&rules.ExplicitPath, "kubeconfig", "", "path of a kubeconfig file (default: as kubectl, or the pod's ServiceAccount)")
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides)
}

func restConfig(kubeconfig clientcmd.ClientConfig) (*rest.Config, error) {
	cluster, err := kubeconfig.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no cluster is configured: pass --kubeconfig or set KUBECONFIG")
	} else if err != nil {
		return nil, err
	}
	cluster.UserAgent = programName + "/" + currentVersion()
	return cluster, nil
}

// runAsServer sets up a long-running command: the cluster connection, the program's own namespace, the memory limit,
// and one logger on standard error that the libraries use too.
func runAsServer(cmd *cobra.Command, namespace *string, namespaceContents string, run func(context.Context, *rest.Config) error) {
	kubeconfig := kubeconfigFlag(cmd, &clientcmd.ConfigOverrides{})
	cmd.Flags().StringVar(namespace, "namespace", "", "namespace of "+namespaceContents+" (default: the pod's own, else "+programName+")")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		cluster, err := restConfig(kubeconfig)
		if err != nil {
			return err
		}
		if os.Getenv("KUBERNETES_SERVICE_HOST") != "" && cluster.Proxy == nil {
			// In a pod, HTTPS_PROXY is for hosts outside the cluster, such as the identity provider. An egress proxy cannot reach the API server.
			cluster.Proxy = http.ProxyURL(nil)
		}
		if raw, err := kubeconfig.RawConfig(); *namespace == "" && err == nil && len(raw.Contexts) == 0 {
			// Without a kubeconfig, the program is running in a pod.
			if *namespace, _, err = kubeconfig.Namespace(); err != nil {
				return err
			}
		}
		*namespace = cmp.Or(*namespace, programName)
		log := logr.FromSlogHandler(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
		ctrllog.SetLogger(log)
		klog.SetLogger(log)
		fitMemory(log)
		return run(logr.NewContext(cmd.Context(), log), cluster)
	}
}
