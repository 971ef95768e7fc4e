package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/cli/client"
)

func shareCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "share [NAMESPACE/]NAME [ENDPOINT|PORT]", Short: "Share an endpoint or open a port for a while, list shares, or revoke one", Args: cobra.RangeArgs(1, 2),
		Example: "  workspace-routing share shop preview --user bo@example.com --for 8h\n  workspace-routing share shop preview --link --for 2d\n" +
			"  workspace-routing share shop 5173\n  workspace-routing share shop\n  workspace-routing share shop --revoke shop-x7k2p",
	}
	var request access.NewShare
	flags := cmd.Flags()
	users := flags.StringArray("user", nil, "people or ServiceAccounts to let in, separated by commas")
	flags.StringArrayVar(&request.Groups, "group", nil, "a group to let in; may be repeated")
	flags.BoolVar(&request.Link, "link", false, "print a secret URL for someone with no account")
	flags.StringVar(&request.For, "for", "", "how long, such as 30m, 8h or 2d (default: as long as the admin allows)")
	flags.StringVar(&request.Note, "note", "", "your own label for the share, such as whom a link is for")
	flags.StringVar(&request.AppHost, "app-host", "", "the host that the app on a port sees: localhost (default), or public for an app with a login of its own")
	until := flags.String("until", "", "when it ends, such as 2030-01-01T12:00:00Z")
	revoke := flags.String("revoke", "", "the name of a share to revoke, an endpoint whose shares to revoke, or a port to close")
	cmd.MarkFlagsMutuallyExclusive("for", "until")
	return withClient(cmd, func(c *client.Client, args []string) (err error) {
		request.Users = access.SplitUsers(strings.Join(*users, "\n"))
		isNew := len(request.Users)+len(request.Groups) > 0 || request.Link || request.For+request.Note+request.AppHost+*until != ""
		if *revoke != "" && (isNew || len(args) == 2) {
			return errors.New("--revoke takes only the workspace, and the share's name from: workspace-routing share " + args[0])
		} else if isNew && len(args) == 1 {
			return errors.New("name the endpoint or the port to share, after the workspace")
		}
		if *until != "" {
			if request.Until, err = time.Parse(time.RFC3339, *until); err != nil {
				return fmt.Errorf("--until: %q is not a time with its zone, such as 2030-01-01T12:00:00Z or 2030-01-01T13:00:00+01:00", *until)
			}
		}
		w, err := wholeWorkspace(cmd.Context(), c, args[0])
		switch {
		case err != nil:
			return err
		case *revoke != "":
			return revokeShare(cmd, c, w, *revoke)
		case len(args) == 1:
			return printShares(cmd.OutOrStdout(), w)
		}
		request.Target = args[1]
		created, err := c.Share(cmd.Context(), w, request)
		if err != nil {
			return err
		}
		cmd.PrintErrln(client.Printable(fmt.Sprintf("Share %s opens %s to %s, until %s.", created.Name, created.Label(), guestsOf(created), formatTime(created.Until))))
		warnOf(cmd, cmp.Or(created.Problem, created.Warning))
		if created.IsLink {
			cmd.PrintErrln("Keep the link: it is not shown again.")
		}
		_, err = fmt.Fprintln(cmd.OutOrStdout(), client.Printable(created.URL))
		return err
	})
}

func revokeShare(cmd *cobra.Command, c *client.Client, before access.ListedWorkspace, name string) error {
	if err := c.Revoke(cmd.Context(), before, name); err != nil {
		return err
	}
	after, err := c.Workspace(cmd.Context(), before.Namespace+"/"+before.Name)
	if err != nil {
		return fmt.Errorf("the share is deleted, but it is not known whether that has taken effect: %w", err)
	}
	cmd.PrintErrln(client.Printable(revokeOutcome(before, after)))
	return nil
}

// revokeOutcome says how far a take-back has got. It is confirmed only for shares whose delivery the controller had reported.
func revokeOutcome(before, after access.ListedWorkspace) string {
	removed := slices.DeleteFunc(slices.Clone(before.Shares), func(s access.ListedShare) bool {
		return slices.ContainsFunc(after.Shares, func(kept access.ListedShare) bool { return kept.Name == s.Name })
	})
	switch {
	case after.Warnings() != "":
		return "The share is deleted. " + after.Warnings()
	case len(removed) == 0 || slices.ContainsFunc(removed, func(s access.ListedShare) bool { return !s.Applied }):
		return "Taken back. It can take two minutes until nobody gets in by it."
	}
	return "Taken back. Nobody gets in by it any more."
}

func guestsOf(s access.ListedShare) string { return cmp.Or(s.Guests(), "the workspace's own people") }

func printShares(out io.Writer, w access.ListedWorkspace) error {
	if w.Role == access.RoleGuest {
		return errors.New("a guest cannot see who else has access")
	}
	t := newTable(out)
	if len(w.Shares) == 0 {
		t.row("", w.FullName()+" has no share and no open port.")
	} else {
		t.row("", "NAME", "WHAT", "UNTIL", "WHO")
	}
	for _, s := range w.Shares {
		who := guestsOf(s)
		if s.Note != "" {
			who += " (" + s.Note + ")"
		}
		if s.IsLink && !s.MadeAt.IsZero() {
			who += ", made " + formatTime(s.MadeAt)
		}
		if s.Problem != "" {
			who += " (does not work: " + s.Problem + ")"
		}
		t.row("", s.Name, s.Label(), formatTime(s.Until), who)
	}
	if warnings := w.Warnings(); warnings != "" {
		t.row("", warnings)
	}
	return t.Flush()
}
