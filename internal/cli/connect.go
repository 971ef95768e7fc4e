package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/cli/client"
)

func tokenCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "token URL", Short: "Print a short-lived token for a protected endpoint", Args: cobra.ExactArgs(1),
		Example: `  curl -H "` + access.TokenHeader + `: $(workspace-routing token $URL)" $URL`,
	}
	return withClient(cmd, func(c *client.Client, args []string) error {
		issued, err := c.Token(cmd.Context(), args[0])
		if err == nil {
			warnOf(cmd, issued.Problem)
			_, err = fmt.Fprintln(cmd.OutOrStdout(), issued.AccessToken)
		}
		return err
	})
}

func warnOf(cmd *cobra.Command, problem string) {
	if problem != "" {
		cmd.PrintErrln("Warning:", client.Printable(problem))
	}
}

func connectCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "connect URL", Short: "Reach a protected endpoint from a program that cannot log in", Args: cobra.ExactArgs(1),
		Long: "Connect standard input and output to a tcp endpoint, or with --listen forward a local port to it.\n" +
			"For an HTTP endpoint, --listen is a local proxy that adds the token.",
		Example: "  ssh -o ProxyCommand='workspace-routing connect wss://shop-ssh-bnhlfycthrqju.apps.example.com' shop\n" +
			"  workspace-routing connect --listen 127.0.0.1:5432 wss://shop-db-c4tvrdx2mzq6e.apps.example.com",
	}
	listen := cmd.Flags().String("listen", "", "a port or an address on loopback; port 0 picks a free one")
	return withClient(cmd, func(c *client.Client, args []string) error {
		ctx := cmd.Context()
		endpoint, err := c.Endpoint(ctx, args[0])
		switch {
		case err != nil:
			return err
		case *listen == "" && endpoint.IsTunnel:
			return endpoint.Pipe(ctx, cmd.InOrStdin(), cmd.OutOrStdout())
		case *listen == "":
			return fmt.Errorf("%s speaks HTTP, so it needs a local port, as in: --listen 127.0.0.1:8080", endpoint.Origin)
		}
		listener, err := client.Listen(ctx, *listen)
		if err != nil {
			return err
		}
		cmd.PrintErrf("Listening on %s for %s\n", listener.Addr(), endpoint.Origin)
		warnOf(cmd, endpoint.Problem())
		return endpoint.Serve(ctx, listener, func(err error) { cmd.PrintErrln("Error:", err) })
	})
}
