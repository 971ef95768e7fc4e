package block

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
)

// withStatus gives a block a current status, with a workspace in each of the states.
func withStatus(b *v1alpha1.WorkspaceBlock, states ...v1alpha1.BlockState) *v1alpha1.WorkspaceBlock {
	b.Status.ObservedGeneration = b.Generation
	for i, state := range states {
		w := v1alpha1.BlockedWorkspace{Name: fmt.Sprintf("team/w%04d", i), State: state}
		if state == v1alpha1.BlockConfirmed {
			b.Status.Confirmed++
		} else {
			b.Status.Unconfirmed++
			w.Message = "a\tcause\x1b[2J"
		}
		b.Status.Workspaces = append(b.Status.Workspaces, w)
	}
	return b
}

func inForce() *v1alpha1.WorkspaceBlock { return stored("x", ana.User, 0, 0) }

func lifted() *v1alpha1.WorkspaceBlock { return stored("x", ana.User, 0, 60) }

func TestReport(t *testing.T) {
	outdated, cut := withStatus(inForce(), v1alpha1.BlockConfirmed), withStatus(inForce(), v1alpha1.BlockConfirmed)
	outdated.Generation++
	cut.Status.Confirmed += 7
	for name, tc := range map[string]struct {
		block              *v1alpha1.WorkspaceBlock
		settled, confirmed bool
		want               string
	}{
		"all have confirmed":     {withStatus(inForce(), v1alpha1.BlockConfirmed), true, true, "confirmed: 1 of 1.\n\nConfirmed (1)\n    team/w0000\n"},
		"none has to":            {withStatus(inForce()), true, true, "none has to confirm"},
		"names are left out":     {cut, true, true, "no room for the names of 7 more"},
		"no status":              {inForce(), false, false, "The block is stored and the login service applies it"},
		"no status once lifted":  {lifted(), false, false, "may still refuse the person"},
		"an earlier generation":  {outdated, false, false, "workspace-routing doctor -n ours"},
		"pending":                {withStatus(inForce(), v1alpha1.BlockPending), false, false, "still delivering"},
		"delayed":                {withStatus(inForce(), v1alpha1.BlockDelayed), true, false, "within two minutes"},
		"a released sidecar":     {withStatus(inForce(), v1alpha1.BlockNeedsRestart), true, false, "through a group"},
		"the same once lifted":   {withStatus(lifted(), v1alpha1.BlockNeedsRestart), true, false, "a session from before the block"},
		"failed":                 {withStatus(inForce(), v1alpha1.BlockFailed), true, false, "You have to remove the cause"},
		"a later release's word": {withStatus(inForce(), "Asleep"), true, false, "Asleep (1)\n    team/w0000  a cause [2J\n"},
	} {
		text, err := report(tc.block, loginReadsBlocks, false)
		if !strings.Contains(text, tc.want) || (err == nil) != tc.confirmed || isSettled(tc.block) != tc.settled {
			t.Errorf("%s: settled is %t and the error %v, with the report:\n%s", name, isSettled(tc.block), err, text)
		}
	}
}

func TestAReportOfManyWorkspacesIsShortAndStartsWithTheWorst(t *testing.T) {
	var states []v1alpha1.BlockState
	for i := range 1000 {
		states = append(states, stateOrder[len(stateOrder)-1-i%len(stateOrder)])
	}
	b := withStatus(inForce(), states...)
	text, err := report(b, loginReadsBlocks, false)
	var titles []string
	for line := range strings.Lines(text) {
		if strings.HasSuffix(line, "(200)\n") {
			titles = append(titles, strings.TrimSuffix(line, " (200)\n"))
		}
	}
	if diff := cmp.Diff([]string{"Failed", "Needs a restart", "Delayed", "Pending", "Confirmed"}, titles); diff != "" {
		t.Errorf("titles (-want +got):\n%s", diff)
	}
	if strings.Count(text, "team/") != 50 || strings.Count(text, "and 190 more, which --all lists") != 5 || !strings.Contains(fmt.Sprint(err), "800 of 1000") {
		t.Errorf("the error is %v, with the report:\n%s", err, text)
	}
	if all, _ := report(b, loginReadsBlocks, true); strings.Count(all, "team/") != 1000 {
		t.Errorf("--all names %d workspaces", strings.Count(all, "team/"))
	}
}

func TestAReportClaimsOnlyWhatIsKnownOfTheLoginService(t *testing.T) {
	for login, want := range map[loginSupport]string{
		loginReadsBlocks: "stored and the login service applies it.\n", loginUnknown: "could not be checked.\n", loginIgnoresBlocks: "is stored.\n",
	} {
		if text, _ := report(inForce(), login, false); !strings.Contains(text, want) {
			t.Errorf("got %q, want %q", text, want)
		}
		_, err := report(withStatus(inForce(), v1alpha1.BlockConfirmed), login, false)
		if fails := login == loginIgnoresBlocks; (err != nil) != fails || errors.Is(err, errLoginIgnoresBlocks) != fails {
			t.Errorf("with support %d and every workspace confirmed, the error is %v", login, err)
		}
	}
}

func TestDescribeChange(t *testing.T) {
	for want, got := range map[string]string{
		"Blocked ana@example.com.":                            describeChange(inForce(), true),
		"has already been blocked since 1970-01-01T00:00:01Z": describeChange(inForce(), false),
		"Unblocked ana@example.com, who can log in again":     describeChange(lifted(), true),
		"was already unblocked at 1970-01-01T00:01:00Z":       describeChange(lifted(), false),
	} {
		if !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestFormatList(t *testing.T) {
	got := formatList(objects{lifted(), withStatus(stored("by-hand", "bo\n@example.com", 30, 0), v1alpha1.BlockConfirmed, v1alpha1.BlockDelayed)})
	want := `USER             STATE      SINCE                 CONFIRMED  OBJECT
bo @example.com  blocked    1970-01-01T00:00:30Z  1 of 2     by-hand
ana@example.com  unblocked  1970-01-01T00:01:00Z  unknown    x
`
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
