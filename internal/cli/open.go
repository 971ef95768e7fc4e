package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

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
	return withClient(cmd, func(c *client.Client, args []string) error {
		if *show {
			return showWorkspace(cmd, c, args)
		}
		if len(args) == 0 {
			listing, err := c.Workspaces(cmd.Context(), *search, *page)
			if err != nil {
				return err
			}
			return printListing(cmd.OutOrStdout(), listing, *search)
		}
		w, err := wholeWorkspace(cmd.Context(), c, args[0])
		if err != nil {
			return err
		}
		target := strings.Join(args[1:], "")
		if err := checkTarget(w, target); err != nil {
			return err
		} else if !w.IsWell() {
			cmd.PrintErrln(client.Describe(w))
		}
		address := c.Bookmark(w, target)
		if _, err := fmt.Fprintln(cmd.OutOrStdout(), address); err != nil {
			return err
		}
		if openBrowser(cmd.Context(), address) != nil {
			cmd.PrintErrln("This machine has no browser to open, so open that address yourself.")
		}
		return nil
	})
}

// checkTarget accepts a port that is not open, since its bookmark offers the owner to open it.
func checkTarget(w access.ListedWorkspace, target string) error {
	var names []string
	for _, e := range w.Endpoints {
		names = append(names, e.Name)
	}
	switch {
	case target == "" && len(names) > 0 || slices.Contains(names, target) || access.PortOf(target) != 0:
		return nil
	case len(names) == 0:
		return fmt.Errorf("workspace %s has no public endpoint; name a port to open", w.Label())
	case w.Role == access.RoleGuest:
		return errors.New(client.Printable(fmt.Sprintf("%.100q is not shared with you; you can open: %s", target, strings.Join(names, ", "))))
	}
	return errors.New(client.Printable(fmt.Sprintf("%v; it has: %.500s", w.NoSuchTarget(target), strings.Join(names, ", "))))
}

func showWorkspace(cmd *cobra.Command, c *client.Client, args []string) error {
	if len(args) != 1 {
		return errors.New("--show takes one workspace, and no endpoint")
	}
	w, err := wholeWorkspace(cmd.Context(), c, args[0])
	if err != nil {
		return err
	}
	t := newTable(cmd.OutOrStdout())
	printWorkspace(t, w)
	return t.Flush()
}

// wholeWorkspace asks again for a workspace that was found in a listing, if the listing has left out part of it.
func wholeWorkspace(ctx context.Context, c *client.Client, typed string) (access.ListedWorkspace, error) {
	w, err := c.Workspace(ctx, typed)
	if err != nil || w.Omitted == (access.Omitted{}) {
		return w, err
	}
	return c.Workspace(ctx, w.Namespace+"/"+w.Name)
}

// table aligns rows in columns. It removes control characters from the cells, since other users may have written them.
type table struct{ *tabwriter.Writer }

func newTable(out io.Writer) table { return table{tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)} }

func (t table) row(indent string, cells ...string) {
	for i := range cells {
		cells[i] = client.Printable(cells[i])
	}
	_, _ = fmt.Fprintln(t, indent+strings.TrimRight(strings.Join(cells, "\t"), "\t")) // Flush returns any write error.
}

func printListing(out io.Writer, listing access.Listing, search string) error {
	t := newTable(out)
	for _, w := range listing.Workspaces {
		printWorkspace(t, w)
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

func printWorkspace(t table, w access.ListedWorkspace) {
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
	}
	if w.Role == access.RoleGuest {
		return
	}
	if w.PendingChange != "" {
		t.row("  ", w.PendingChange)
	}
	people := []string{w.Owner + " (owner)", w.People.Names()}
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
