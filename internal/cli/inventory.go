package cli

import (
	"github.com/spf13/cobra"

	"github.com/workspace-routing/workspace-routing/internal/cli/inventory"
	"github.com/workspace-routing/workspace-routing/internal/model/render"
)

func inventoryCommand(solvers render.Solvers) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "inventory NAME",
		Short: "List the workspaces that a person or a ServiceAccount owns or may open",
		Long: "List, across all namespaces, the workspaces that a person or a ServiceAccount owns or may open, with one row for each way in.\n" +
			"The cluster does not know a person's groups, so name them with --group. Links and endpoints with no login are not listed.\n" +
			"Notes go to standard error. The exit status is 1 if the list may be incomplete.",
		Example: "  workspace-routing inventory ana@example.com --group developers --group sre\n  workspace-routing inventory ana@example.com --owned\n" +
			"  workspace-routing inventory system:serviceaccount:team:agent",
		Args: oneName,
	}
	query, connect := inventory.Query{Solvers: solvers}, installationFlags(cmd)
	// A group's name can have commas, as in LDAP, so the flag does not split its value.
	cmd.Flags().StringArrayVar(&query.Groups, "group", nil, "a group that the person is in; repeat the flag for each")
	cmd.Flags().BoolVar(&query.OwnedOnly, "owned", false, "list only the workspaces that they own")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		installation, err := connect()
		if err != nil {
			return err
		}
		query.Name = args[0]
		return inventory.Run(cmd.Context(), installation, query, cmd.OutOrStdout(), cmd.ErrOrStderr())
	}
	return cmd
}
