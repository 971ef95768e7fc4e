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
			"  workspace-routing share shop api --link --path /hooks/git\n  workspace-routing share shop 5173 --json\n  workspace-routing share shop\n  workspace-routing share shop --revoke shop-x7k2p",
	}
	var request access.NewShare
	flags := cmd.Flags()
	users := flags.StringArray("user", nil, "people or ServiceAccounts to let in, separated by commas")
	flags.StringArrayVar(&request.Groups, "group", nil, "a group to let in; may be repeated")
	flags.BoolVar(&request.Link, "link", false, "print a secret URL for someone with no account")
	flags.StringVar(&request.Path, "path", "", "with --link: open only this path and those below it, with no cookie, as for a webhook")
	flags.StringVar(&request.For, "for", "", "how long, such as 30m, 8h or 2d (default: as long as the admin allows)")
	flags.StringVar(&request.Note, "note", "", "your own label for the share, such as whom a link is for")
	flags.StringVar(&request.AppHost, "app-host", "", "the host that the app on a port sees: localhost (default), or public for an app with a login of its own")
	until := flags.String("until", "", "when it ends, such as 2030-01-01T12:00:00Z")
	revoke := flags.String("revoke", "", "the name of a share to revoke, an endpoint whose shares to revoke, or a port to close")
	asJSON, waiting := jsonFlag(cmd), waitingFlag(cmd)
	flags.Lookup("timeout").Usage = "with --json: how long to wait for the address of a port"
	cmd.MarkFlagsMutuallyExclusive("for", "until")
	return withClient(cmd, func(c *client.Client, args []string) (err error) {
		request.Users = access.SplitUsers(strings.Join(*users, "\n"))
		isNew := request.IsForOthers() || request.For+request.Note+request.AppHost+*until != ""
		switch {
		// An empty path, as from a variable that is not set, must not give a link to the whole endpoint.
		case flags.Changed("path") && (request.Path == "" || !request.Link):
			return errors.New("--path needs a path, such as /hooks/git, and --link")
		case *revoke != "" && (isNew || len(args) == 2):
			return errors.New("--revoke takes only the workspace, and the share's name from: workspace-routing share " + args[0])
		case isNew && len(args) == 1:
			return errors.New("name the endpoint or the port to share, after the workspace")
		}
		if *until != "" {
			if request.Until, err = time.Parse(time.RFC3339, *until); err != nil {
				return fmt.Errorf("--until: %q is not a time with its zone, such as 2030-01-01T12:00:00Z or 2030-01-01T13:00:00+01:00", *until)
			}
		}
		w, err := c.WholeWorkspace(cmd.Context(), args[0])
		switch {
		case err != nil:
			return err
		case *revoke != "":
			return revokeShare(cmd, c, w, *revoke, *asJSON)
		case len(args) == 2:
			request.Target = args[1]
			return createShare(cmd, c, w, request, *asJSON, *waiting)
		case w.Role == access.RoleGuest:
			return errors.New("a guest cannot see who else has access")
		case *asJSON:
			warnOf(cmd, w.Warnings())
			return printJSON(cmd, append([]access.ListedShare{}, w.Shares...))
		}
		return printShares(cmd.OutOrStdout(), w)
	})
}

// createdShare is the JSON for a new share.
type createdShare struct {
	access.ListedShare
	// EndpointURL is the address of the endpoint or the port itself. It is empty while that has none.
	EndpointURL string `json:"endpointUrl,omitempty"`
}

func createShare(cmd *cobra.Command, c *client.Client, w access.ListedWorkspace, request access.NewShare, asJSON bool, waiting client.Waiting) error {
	created, err := c.Share(cmd.Context(), w, request)
	if err != nil {
		return err
	}
	cmd.PrintErrln(client.Printable(fmt.Sprintf("Share %s opens %s to %s, until %s.", created.Name, created.Label(), guestsOf(created), formatTime(created.Until))))
	warnOf(cmd, cmp.Or(created.Problem, created.Warning))
	if created.IsLink {
		cmd.PrintErrln("Keep the link: it is not shown again.")
	}
	if created.Secret != "" && !asJSON {
		cmd.PrintErrln(client.Printable("A program can instead send this header to the app's own address: " + access.TokenHeader + ": " + created.Secret))
	}
	if !asJSON {
		return printLine(cmd, created.URL)
	}
	target, _ := w.Endpoint(created.Target)
	if created.OnDemand && target.URL == "" {
		// The share exists even if this fails, so the caller still gets its name.
		target, err = c.AwaitPort(cmd.Context(), w, created.Target, waiting)
	}
	return errors.Join(printJSON(cmd, createdShare{created, target.URL}), err)
}

// revocation is the JSON for a take-back. IsConfirmed means that the workspace's pods have it.
type revocation struct {
	Shares      []string `json:"revoked"`
	IsConfirmed bool     `json:"confirmed"`
	Message     string   `json:"message"`
}

func revokeShare(cmd *cobra.Command, c *client.Client, before access.ListedWorkspace, name string, asJSON bool) error {
	if err := c.Revoke(cmd.Context(), before, name); err != nil {
		return err
	}
	after, err := c.Workspace(cmd.Context(), before.Namespace+"/"+before.Name)
	if err != nil {
		return fmt.Errorf("the share is deleted, but it is not known whether that has taken effect: %w", err)
	}
	outcome := revokeOutcome(before, after)
	if asJSON {
		return printJSON(cmd, outcome)
	}
	cmd.PrintErrln(client.Printable(outcome.Message))
	return nil
}

// revokeOutcome says how far a take-back has got. It is confirmed only for shares whose delivery the controller had reported.
func revokeOutcome(before, after access.ListedWorkspace) revocation {
	outcome, wereApplied := revocation{Shares: []string{}}, true
	for _, s := range before.Shares {
		if !slices.ContainsFunc(after.Shares, func(kept access.ListedShare) bool { return kept.Name == s.Name }) {
			outcome.Shares, wereApplied = append(outcome.Shares, s.Name), wereApplied && s.Applied
		}
	}
	switch {
	case after.Warnings() != "":
		outcome.Message = "The share is deleted. " + after.Warnings()
	case len(outcome.Shares) == 0 || !wereApplied:
		outcome.Message = "Taken back. It can take two minutes until nobody gets in by it."
	default:
		outcome.IsConfirmed, outcome.Message = true, "Taken back. Nobody gets in by it any more."
	}
	return outcome
}

func guestsOf(s access.ListedShare) string { return cmp.Or(s.Guests(), "the workspace's own people") }

func printShares(out io.Writer, w access.ListedWorkspace) error {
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
		if s.IsLink && !s.CreatedAt.IsZero() {
			who += ", made " + formatTime(s.CreatedAt)
		}
		if s.Problem != "" {
			who += " (does not work: " + s.Problem + ")"
		} else if s.Warning != "" {
			who += " (" + s.Warning + ")"
		}
		t.row("", s.Name, s.Label(), formatTime(s.Until), who)
	}
	if warnings := w.Warnings(); warnings != "" {
		t.row("", warnings)
	}
	return t.Flush()
}
