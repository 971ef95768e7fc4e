package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/cli/client"
)

func openCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "open [[NAMESPACE/]NAME [ENDPOINT|PORT]]", Short: "List your workspaces, or open one in the browser", Args: cobra.MaximumNArgs(2),
		Example: "  workspace-routing open\n  workspace-routing open shop preview\n  workspace-routing open team-a/shop 5173\n  workspace-routing open team-a/shop --show",
	}
	search := cmd.Flags().String("search", "", "list only those with these words in their name, namespace or owner")
	page := cmd.Flags().Int("page", 1, "which page of a long list")
	show := cmd.Flags().Bool("show", false, "print all endpoints of one workspace and who has access, and open nothing")
	asJSON := jsonFlag(cmd)
	return withClient(cmd, func(c *client.Client, args []string) error {
		if *show && len(args) != 1 {
			return errors.New("--show takes one workspace, and no endpoint")
		} else if len(args) == 0 {
			listing, err := c.Workspaces(cmd.Context(), *search, *page)
			if err != nil {
				return err
			} else if *asJSON {
				return printJSON(cmd, listing)
			}
			return printListing(cmd.OutOrStdout(), listing, *search, c.LoginURL)
		}
		w, err := c.WholeWorkspace(cmd.Context(), args[0])
		switch {
		case err != nil:
			return err
		case *asJSON && len(args) == 1:
			return printJSON(cmd, w)
		case *show:
			t := newTable(cmd.OutOrStdout())
			printWorkspace(t, w, c.LoginURL)
			return t.Flush()
		}
		return openTarget(cmd, c, w, strings.Join(args[1:], ""), *asJSON)
	})
}

// bookmarkedEndpoint is the JSON for one endpoint.
type bookmarkedEndpoint struct {
	access.ListedEndpoint
	Bookmark string `json:"bookmark"`
}

func openTarget(cmd *cobra.Command, c *client.Client, w access.ListedWorkspace, target string, asJSON bool) error {
	e, found := w.Endpoint(target)
	// The bookmark of a port that is not open offers to open it.
	if !found && (asJSON || access.PortOf(target) == 0) {
		return client.NoSuchEndpoint(w, target)
	} else if !w.IsWell() {
		cmd.PrintErrln(client.Describe(w))
	}
	address := c.Bookmark(w, target)
	if asJSON {
		return printJSON(cmd, bookmarkedEndpoint{e, address})
	} else if err := printLine(cmd, address); err != nil {
		return err
	}
	if openBrowser(cmd.Context(), address) != nil {
		cmd.PrintErrln("This machine has no browser to open, so open that address yourself.")
	}
	return nil
}

func printListing(out io.Writer, listing access.Listing, search, loginURL string) error {
	t := newTable(out)
	for _, w := range listing.Workspaces {
		printWorkspace(t, w, loginURL)
		if omitted := w.Omitted.String(); omitted != "" {
			t.row("  ", "Not shown here: "+omitted+". See all with: workspace-routing open --show "+w.FullName())
		}
		t.row("")
	}
	for _, name := range listing.TooLarge {
		t.row("", name+" is too large to show here. See it with: workspace-routing open --show "+name)
	}
	switch isEmpty := len(listing.Workspaces)+len(listing.TooLarge) == 0; {
	case isEmpty && search != "":
		t.row("", "None of your workspaces matches.")
	case isEmpty:
		t.row("", "You own no workspace, and none is shared with you.")
	case listing.Pages > 1:
		t.row("", fmt.Sprintf("Page %d of %d. See the others with --page, or narrow the list with --search.", listing.Page, listing.Pages))
	}
	return t.Flush()
}

func printWorkspace(t table, w access.ListedWorkspace, loginURL string) {
	title := w.FullName() + " is " + w.Phase
	if w.Reason == access.StateAsleep {
		title += " (asleep)"
	}
	if w.Role != access.RoleOwner {
		title += ", and is shared with you by " + cmp.Or(w.Owner, "its owner")
	}
	t.row("", title)
	if !w.IsWell() {
		t.row("  ", w.Text())
	}
	if w.CanStart {
		t.row("  ", "Start it with: workspace-routing start "+w.FullName())
	}
	if w.Sleep != nil {
		for _, sentence := range w.Sleep.Sentences() {
			t.row("  ", sentence)
		}
	}
	for _, e := range w.Endpoints {
		where := cmp.Or(e.URL, "(no address)")
		if e.Tunnel && e.URL != "" {
			where = access.ConnectCommand(e)
		}
		if !e.Until.IsZero() {
			where += " (until " + formatTime(e.Until) + ")"
		}
		if e.OpenToAll {
			where += " (open to everyone)"
		}
		t.row("  ", e.Label(), strings.TrimSpace(where+" "+e.State.Text()))
		if w.IsSSH(e) {
			t.row("  ", "", "ssh "+w.SSHHost(loginURL)+" (after: workspace-routing ssh-config --install)")
		}
	}
	if w.Role == access.RoleGuest {
		return
	}
	if warnings := strings.TrimSpace(w.PendingChange + " " + w.AccessWarning); warnings != "" {
		t.row("  ", warnings)
	}
	people := []string{w.People.Names()}
	if w.Owner != "" {
		people = slices.Insert(people, 0, w.Owner+" (owner)")
	}
	for _, e := range w.Endpoints {
		if e.OpenToAll {
			people = append(people, "everyone, with no login ("+e.Label()+")")
		} else if names := e.People.Names(); names != "" {
			people = append(people, names+" ("+e.Label()+")")
		}
	}
	for _, s := range w.Shares {
		if s.Guests() != "" && s.Problem == "" {
			people = append(people, s.Guests()+" ("+s.Label()+", until "+formatTime(s.Until)+")")
		}
	}
	t.row("  ", "Access: "+strings.Join(slices.DeleteFunc(people, func(names string) bool { return names == "" }), "; "))
}
