package cli

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/cli/client"
)

// waitingFlag adds --timeout. Each change of the workspace's state is printed once, on standard error.
func waitingFlag(cmd *cobra.Command) *client.Waiting {
	waiting := &client.Waiting{Progress: progressPrinter(cmd)}
	cmd.Flags().DurationVar(&waiting.Timeout, "timeout", 5*time.Minute, "how long to wait for the workspace")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if waiting.Timeout <= 0 {
			return errors.New("--timeout has to be more than 0")
		}
		return nil
	}
	return waiting
}

func startCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "start [NAMESPACE/]NAME", Short: "Start a workspace, wait until it is ready, and print its URL", Args: cobra.ExactArgs(1),
		Example: "  workspace-routing start shop\n  workspace-routing start team-a/shop --no-wait",
	}
	waiting := waitingFlag(cmd)
	noWait := cmd.Flags().Bool("no-wait", false, "only ask for the start, and print the workspace's bookmark")
	return withClient(cmd, func(c *client.Client, args []string) error {
		ctx := cmd.Context()
		before, err := c.Workspace(ctx, args[0])
		if err != nil {
			return err
		}
		w, err := c.Start(ctx, before)
		if err != nil {
			return err
		}
		if *noWait && w.WaitingHelps {
			cmd.PrintErrln(client.Describe(w))
			return printLine(cmd, c.Bookmark(w, ""))
		}
		if w, err = c.Await(ctx, w, *waiting, access.State.IsWell); err != nil {
			return err
		}
		if !before.IsWell() {
			if err := c.AwaitRouter(ctx, w); ctx.Err() != nil {
				return err
			} else if err != nil {
				warnOf(cmd, err.Error())
			}
		}
		cmd.PrintErrln(client.Describe(w))
		if e, found := w.Endpoint(""); found {
			return printLine(cmd, cmp.Or(e.URL, c.Bookmark(w, "")))
		}
		return nil
	})
}

func stopCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "stop [NAMESPACE/]NAME", Short: "Stop a workspace until its owner or a member starts it", Args: cobra.ExactArgs(1),
		Example: "  workspace-routing stop shop",
	}
	waiting := waitingFlag(cmd)
	return withClient(cmd, func(c *client.Client, args []string) error {
		w, err := c.Workspace(cmd.Context(), args[0])
		if err == nil {
			w, err = c.Stop(cmd.Context(), w)
		}
		if err == nil {
			w, err = c.AwaitStop(cmd.Context(), w, *waiting)
		}
		if err != nil {
			return err
		}
		return printLine(cmd, w.FullName()+" "+cmp.Or(w.Headline, "is stopped")+". "+w.Explanation+" Its pods may still be shutting down.")
	})
}

func keepAwakeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "keep-awake [NAMESPACE/]NAME --for DURATION", Short: "Keep a running workspace from sleeping, such as for a long job", Args: cobra.ExactArgs(1),
		Example: "  workspace-routing keep-awake shop --for 6h\n  workspace-routing keep-awake shop --for 0",
	}
	var hold access.NewHold
	cmd.Flags().StringVar(&hold.For, "for", "", "how long from now, such as 30m, 6h or 1d; it replaces an earlier hold, and 0 ends that")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if length, err := access.ParseDuration(hold.For); err != nil || length < 0 {
			return fmt.Errorf("--for needs a duration such as 30m, 6h or 1d, or 0 to end a hold; got %.100q", hold.For)
		}
		return nil
	}
	return withClient(cmd, func(c *client.Client, args []string) error {
		w, err := c.Workspace(cmd.Context(), args[0])
		if err == nil {
			w, err = c.KeepAwake(cmd.Context(), w, hold)
		}
		if err != nil {
			return err
		}
		sleep := *cmp.Or(w.Sleep, &access.ListedSleep{})
		if sleep.HeldUntil.IsZero() {
			return printLine(cmd, fmt.Sprintf("No person's hold keeps %s awake. %s", w.FullName(), sleep.Summary))
		}
		return printLine(cmd, fmt.Sprintf("%s is kept awake until %s.", w.FullName(), formatTime(sleep.HeldUntil)))
	})
}
