package block

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/cli/client"
)

// shownRows is how many workspaces each part of a report names, unless the admin asks for all.
const shownRows = 10

func formatTime(t time.Time) string { return t.UTC().Format(time.RFC3339) }

func hasStatus(b *v1alpha1.WorkspaceBlock) bool { return b.Status.ObservedGeneration == b.Generation }

// isSettled reports whether the controller has heard from every workspace, or has failed to.
func isSettled(b *v1alpha1.WorkspaceBlock) bool {
	return hasStatus(b) && !slices.ContainsFunc(b.Status.Workspaces, func(w v1alpha1.BlockedWorkspace) bool { return w.State == v1alpha1.BlockPending })
}

// describeChange says what a command has stored.
func describeChange(b *v1alpha1.WorkspaceBlock, isNew bool) string {
	user := client.Printable(b.Spec.User)
	switch {
	case isLifted(b) && isNew:
		return "Unblocked " + user + ", who can log in again. Their earlier sessions, tokens, shares and links stay invalid."
	case isLifted(b):
		return user + " was already unblocked at " + formatTime(changedAt(b)) + "."
	case isNew:
		return "Blocked " + user + "."
	}
	return user + " has already been blocked since " + formatTime(changedAt(b)) + "."
}

// stateOrder has the states that need the admin first.
var stateOrder = []v1alpha1.BlockState{v1alpha1.BlockFailed, v1alpha1.BlockNeedsRestart, v1alpha1.BlockDelayed, v1alpha1.BlockPending, v1alpha1.BlockConfirmed}

// explain returns a state's title, and says what the state means and who has to do what.
func explain(state v1alpha1.BlockState, lifted bool) (title string, advice []string) {
	switch state {
	case v1alpha1.BlockConfirmed:
		return "Confirmed", nil
	case v1alpha1.BlockPending:
		return "Pending", []string{"The controller is still delivering the change. Run this command again to see the result."}
	case v1alpha1.BlockDelayed:
		return "Delayed", []string{"The kubelet delivers the change within two minutes. If that is too late, you have to delete the workspace's pods."}
	case v1alpha1.BlockNeedsRestart:
		cause := "A sidecar from an earlier release cannot refuse someone who gets in through a group."
		if lifted {
			cause = "A sidecar from an earlier release cannot refuse a session from before the block."
		}
		return "Needs a restart", []string{cause, "You or the owner have to stop and start each workspace, with oidc.image set to this release."}
	case v1alpha1.BlockFailed:
		return "Failed", []string{"The controller cannot update their policies, and keeps trying. You have to remove the cause, and can scale the workspaces to zero meanwhile."}
	}
	return client.Printable(string(state)), nil
}

// section formats a titled list of workspaces. A row may have a tab, which starts a second column.
func section(title string, advice, rows []string, showAll bool) string {
	var text strings.Builder
	fmt.Fprintf(&text, "\n%s (%d)\n", title, len(rows))
	for _, line := range advice {
		fmt.Fprintf(&text, "  %s\n", line)
	}
	rows = slices.Sorted(slices.Values(rows))
	if !showAll && len(rows) > shownRows {
		rows = append(rows[:shownRows:shownRows], fmt.Sprintf("and %d more, which --all lists", len(rows)-shownRows))
	}
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		fmt.Fprintf(table, "    %s\n", row)
	}
	_ = table.Flush() // A strings.Builder never fails.
	return text.String()
}

// loginSupport says whether the login service can read blocks. It is upgraded apart from the controller, and may lag behind.
type loginSupport int

const (
	loginUnknown loginSupport = iota
	loginReadsBlocks
	loginIgnoresBlocks
)

var errLoginIgnoresBlocks = errors.New("the login service may not read blocks, so it ignores this one: " +
	"you have to give it this release's RBAC (deploy/login.yaml) and image, and then run this command again")

// report describes a block's status. The error is nil only if every workspace has confirmed, and the login service is not known
// to ignore blocks.
func report(b *v1alpha1.WorkspaceBlock, login loginSupport, showAll bool) (string, error) {
	text, err := reportWorkspaces(b, showAll)
	if !hasStatus(b) {
		subject := map[bool]string{false: "The block", true: "The change"}[isLifted(b)]
		text = subject + map[loginSupport]string{
			loginReadsBlocks:   " is stored and the login service applies it.\n",
			loginUnknown:       " is stored. A login service of this release applies it, but yours could not be checked.\n",
			loginIgnoresBlocks: " is stored.\n",
		}[login] + text
	}
	if login == loginIgnoresBlocks {
		err = errors.Join(errLoginIgnoresBlocks, err)
	}
	return text, err
}

func reportWorkspaces(b *v1alpha1.WorkspaceBlock, showAll bool) (string, error) {
	if !hasStatus(b) {
		effect := "open sessions and connections may go on"
		if isLifted(b) {
			effect = "the workspaces may still refuse the person"
		}
		return "The controller has not answered, so " + effect + ". Check it with: workspace-routing doctor -n " + b.Namespace + "\n",
			errors.New("no workspace has confirmed; run this command again once the controller is running")
	}
	status := b.Status
	total := status.Confirmed + status.Unconfirmed
	if total == 0 {
		return "No workspace in class oidc names them or any group, so none has to confirm.\n", nil
	}
	rows := map[v1alpha1.BlockState][]string{}
	for _, w := range status.Workspaces {
		// A message can quote a sidecar, which the workspace's owner controls.
		rows[w.State] = append(rows[w.State], strings.TrimSuffix(client.Printable(w.Name)+"\t"+client.Printable(w.Message), "\t"))
	}
	text := fmt.Sprintf("Workspaces that have confirmed: %d of %d.\n", status.Confirmed, total)
	for _, state := range slices.SortedFunc(maps.Keys(rows), func(x, y v1alpha1.BlockState) int {
		return cmp.Or(slices.Index(stateOrder, x)-slices.Index(stateOrder, y), cmp.Compare(x, y))
	}) {
		title, advice := explain(state, isLifted(b))
		text += section(title, advice, rows[state], showAll)
	}
	if unlisted := int(total) - len(status.Workspaces); unlisted > 0 {
		text += fmt.Sprintf("\nThe block's status has no room for the names of %d more. It lists the unconfirmed ones first.\n", unlisted)
	}
	if status.Unconfirmed > 0 {
		return text, fmt.Errorf("not every workspace has confirmed: %d of %d missing", status.Unconfirmed, total)
	}
	return text, nil
}

// formatList makes the table of block --list, with the blocks in force first.
func formatList(blocks []*v1alpha1.WorkspaceBlock) string {
	if len(blocks) == 0 {
		return "Nobody is blocked.\n"
	}
	stateOf := map[bool]string{false: "blocked", true: "unblocked"}
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "USER\tSTATE\tSINCE\tCONFIRMED\tOBJECT")
	for _, b := range slices.SortedFunc(slices.Values(blocks), func(x, y *v1alpha1.WorkspaceBlock) int {
		return cmp.Or(cmp.Compare(stateOf[isLifted(x)], stateOf[isLifted(y)]), cmp.Compare(x.Spec.User, y.Spec.User), cmp.Compare(x.Name, y.Name))
	}) {
		confirmed := "unknown"
		if hasStatus(b) {
			confirmed = fmt.Sprint(b.Status.Confirmed, " of ", b.Status.Confirmed+b.Status.Unconfirmed)
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", client.Printable(b.Spec.User), stateOf[isLifted(b)], formatTime(changedAt(b)), confirmed, b.Name)
	}
	_ = table.Flush() // A strings.Builder never fails.
	return text.String()
}
