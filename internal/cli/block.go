package cli

import (
	"cmp"
	"errors"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/workspace-routing/workspace-routing/internal/cli/block"
	"github.com/workspace-routing/workspace-routing/internal/kube"
)

func blockCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "block NAME",
		Short: "Put a person or a ServiceAccount out of every workspace, or list the blocks",
		Long: "End the sessions, terminal logins, tokens and tunnels of a person or a ServiceAccount in class oidc, and refuse new ones.\n" +
			"The shares and links of the workspaces that they own are deleted.\n" +
			"The command waits for the workspaces, and exits with status 0 only if all have confirmed. It is safe to run again.",
		Example: "  workspace-routing block ana@example.com\n  workspace-routing block system:serviceaccount:team:agent\n  workspace-routing block --list",
	}
	list := cmd.Flags().Bool("list", false, "list the blocks, including lifted ones")
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if *list && len(args) > 0 {
			return errors.New("--list takes no name")
		} else if *list {
			return nil
		}
		return oneName(cmd, args)
	}
	return withAdmin(cmd, func(admin *block.Admin, args []string) error {
		if *list {
			return admin.List(cmd.Context())
		}
		return admin.Block(cmd.Context(), args[0])
	})
}

func unblockCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "unblock NAME",
		Short: "Let a blocked person or ServiceAccount log in again",
		Long: "Lift a block. Sessions, terminal logins, tokens, shares and links from before it stay invalid.\n" +
			"The command waits for the workspaces, and exits with status 0 only if all have confirmed. It is safe to run again.",
		Args: oneName,
	}
	return withAdmin(cmd, func(admin *block.Admin, args []string) error { return admin.Unblock(cmd.Context(), args[0]) })
}

func oneName(cmd *cobra.Command, args []string) error {
	if len(args) != 1 {
		return errors.New("name one person or ServiceAccount, as in: " + cmd.CommandPath() + " ana@example.com")
	}
	return nil
}

// withAdmin adds the flags that block and unblock share. Like doctor, they ignore the namespace of the kubeconfig's context.
func withAdmin(cmd *cobra.Command, run func(*block.Admin, []string) error) *cobra.Command {
	admin, overrides, flags := &block.Admin{}, &clientcmd.ConfigOverrides{}, cmd.Flags()
	kubeconfig := kubeconfigFlag(cmd, overrides)
	flags.StringVar(&overrides.CurrentContext, "context", "", "the kubeconfig's context to use")
	flags.StringVarP(&admin.Namespace, "namespace", "n", programName, "the controller's namespace")
	flags.DurationVar(&admin.Timeout, "timeout", time.Minute, "how long to wait for the workspaces to confirm")
	flags.BoolVar(&admin.ShowAll, "all", false, "name every workspace in the report, not only the first ten in each state")
	cmd.ValidArgsFunction = cobra.NoFileCompletions
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if admin.Timeout <= 0 {
			return errors.New("--timeout has to be positive, such as 30s")
		}
		cluster, err := restConfig(kubeconfig)
		if err != nil {
			return err
		}
		if admin.Client, err = kube.NewClient(cluster); err != nil {
			return err
		}
		admin.Namespace, admin.Out = cmp.Or(admin.Namespace, programName), cmd.OutOrStdout()
		return run(admin, args)
	}
	return cmd
}
