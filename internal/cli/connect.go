package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/cli/client"
)

// wakeFlags adds the flags of a command that wakes a sleeping workspace, and returns the function that gets its endpoint.
func wakeFlags(cmd *cobra.Command) func(c *client.Client, address string, caller client.Caller) (*client.Endpoint, error) {
	waiting := waitingFlag(cmd)
	noWake := cmd.Flags().Bool("no-wake", false, "do not wake a sleeping workspace, or wait for one that is starting")
	return func(c *client.Client, address string, caller client.Caller) (*client.Endpoint, error) {
		if *noWake {
			caller = client.Background
		}
		return c.WakeEndpoint(cmd.Context(), address, caller, *waiting)
	}
}

func tokenCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "token URL", Short: "Print a short-lived token for a protected endpoint", Args: cobra.ExactArgs(1),
		Long:    "Print a short-lived token for a protected endpoint. If the workspace is asleep, wake it and wait until the endpoint answers.",
		Example: `  curl -H "` + access.TokenHeader + `: $(workspace-routing token $URL)" $URL`,
	}
	wake := wakeFlags(cmd)
	return withClient(cmd, func(c *client.Client, args []string) error {
		endpoint, err := wake(c, args[0], client.Deliberate)
		if err != nil {
			return err
		}
		if err := endpoint.AwaitAnswer(cmd.Context()); err != nil {
			return err
		}
		token, err := endpoint.Token(cmd.Context())
		if err == nil {
			warnOf(cmd, endpoint.Problem())
			_, err = fmt.Fprintln(cmd.OutOrStdout(), token)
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
			"For an HTTP endpoint, --listen is a local proxy that adds the token.\n" +
			"A sleeping workspace is woken, but not by a program that reconnects after the sleep has cut its connection.",
		Example: "  ssh -o ProxyCommand='workspace-routing connect wss://shop-ssh-bnhlfycthrqju.apps.example.com' shop\n" +
			"  workspace-routing connect --listen 127.0.0.1:5432 wss://shop-db-c4tvrdx2mzq6e.apps.example.com",
	}
	listen := cmd.Flags().String("listen", "", "a port or an address on loopback; port 0 picks a free one")
	wake := wakeFlags(cmd)
	return withClient(cmd, func(c *client.Client, args []string) error {
		ctx := cmd.Context()
		if *listen == "" {
			endpoint, err := wake(c, args[0], client.MayReconnect)
			if err != nil {
				return err
			} else if !endpoint.IsTunnel {
				return fmt.Errorf("%s speaks HTTP, so it needs a local port, as in: --listen 127.0.0.1:8080", endpoint.Origin)
			}
			return endpoint.Pipe(ctx, cmd.InOrStdin(), cmd.OutOrStdout())
		}
		// The port comes first, so that a mistake in it wakes nothing.
		listener, err := client.Listen(ctx, *listen)
		if err != nil {
			return err
		}
		defer listener.Close()
		endpoint, err := wake(c, args[0], client.Deliberate)
		if err != nil {
			return err
		}
		cmd.PrintErrf("Listening on %s for %s\n", listener.Addr(), endpoint.Origin)
		warnOf(cmd, endpoint.Problem())
		return endpoint.Serve(ctx, listener, func(err error) { cmd.PrintErrln("Error:", err) })
	})
}
