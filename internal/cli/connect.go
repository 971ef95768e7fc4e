package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/cli/client"
)

// wakeFlags adds the flags of a command that wakes a sleeping workspace, and returns the function that gets its endpoint.
func wakeFlags(cmd *cobra.Command) func(*client.Client, client.Target, client.Caller) (*client.Endpoint, error) {
	waiting := waitingFlag(cmd)
	noWake := cmd.Flags().Bool("no-wake", false, "fail if the workspace is asleep or starting, instead of waking it and waiting")
	return func(c *client.Client, target client.Target, caller client.Caller) (*client.Endpoint, error) {
		if *noWake {
			caller = client.Background
		}
		return c.WakeEndpoint(cmd.Context(), target, caller, *waiting)
	}
}

const takesAddresses = "An endpoint's URL or its bookmark can stand in place of the names."

func tokenCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "token [NAMESPACE/]NAME [ENDPOINT|PORT]", Short: "Print a short-lived token for a protected endpoint", Args: cobra.RangeArgs(1, 2),
		Long:    "Print a short-lived token for a protected endpoint. If the workspace is asleep, wake it and wait until the endpoint answers.\n" + takesAddresses,
		Example: `  curl -H "` + access.TokenHeader + `: $(workspace-routing token shop api)" $URL`,
	}
	wake := wakeFlags(cmd)
	return withTarget(cmd, func(c *client.Client, target client.Target) error {
		endpoint, err := wake(c, target, client.Deliberate)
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

func connectCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "connect [NAMESPACE/]NAME [ENDPOINT|PORT]", Short: "Reach a protected endpoint from a program that cannot log in", Args: cobra.RangeArgs(1, 2),
		Long: "Connect standard input and output to a tcp endpoint, or with --listen forward a local port to it.\n" +
			"For an HTTP endpoint, --listen is a local proxy that adds the token.\n" +
			"A sleeping workspace is woken, but not by a program that reconnects after the sleep has cut its connection.\n" + takesAddresses,
		Example: "  workspace-routing connect --listen 127.0.0.1:5432 shop db\n  ssh -o ProxyCommand='workspace-routing connect shop ssh' shop",
	}
	listen := cmd.Flags().String("listen", "", "a port or an address on loopback; port 0 picks a free one")
	wake := wakeFlags(cmd)
	return withTarget(cmd, func(c *client.Client, target client.Target) error {
		ctx := cmd.Context()
		if target.NeedsTunnel = *listen == ""; target.NeedsTunnel {
			endpoint, err := wake(c, target, client.MayReconnect)
			if err != nil {
				return err
			} else if !endpoint.IsTunnel {
				return client.NeedsLocalPort(endpoint.Origin)
			}
			return endpoint.Pipe(ctx, cmd.InOrStdin(), cmd.OutOrStdout())
		}
		// The port comes first, so that a mistake in it wakes nothing.
		listener, err := client.Listen(ctx, *listen)
		if err != nil {
			return err
		}
		defer listener.Close()
		endpoint, err := wake(c, target, client.Deliberate)
		if err != nil {
			return err
		}
		cmd.PrintErrf("Listening on %s for %s\n", listener.Addr(), endpoint.Origin)
		warnOf(cmd, endpoint.Problem())
		return endpoint.Serve(ctx, listener, func(err error) { cmd.PrintErrln("Error:", err) })
	})
}
