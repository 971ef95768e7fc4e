package cli

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/workspace-routing/workspace-routing/internal/cli/block"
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

// withAdmin adds the flags that block and unblock share.
func withAdmin(cmd *cobra.Command, run func(*block.Admin, []string) error) *cobra.Command {
	admin, connect, flags := &block.Admin{}, installationFlags(cmd), cmd.Flags()
	flags.DurationVar(&admin.Timeout, "timeout", time.Minute, "how long to wait for the workspaces to confirm")
	flags.BoolVar(&admin.ShowAll, "all", false, "name every workspace in the report, not only the first ten in each state")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if admin.Timeout <= 0 {
			return errors.New("--timeout has to be positive, such as 30s")
		}
		if admin.Installation, err = connect(); err != nil {
			return err
		}
		admin.Out = cmd.OutOrStdout()
		return run(admin, args)
	}
	return cmd
}
