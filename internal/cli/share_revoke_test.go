package cli

import (
	"strings"
	"testing"

	"github.com/workspace-routing/workspace-routing/internal/access"
)

func TestATakeBackClaimsOnlyWhatHasHappened(t *testing.T) {
	before := access.ListedWorkspace{Shares: []access.ListedShare{{Name: "applied", Applied: true}, {Name: "new"}}}
	applied, unapplied := before.Shares[:1], before.Shares[1:]
	for name, tc := range map[string]struct {
		after access.ListedWorkspace
		want  string
	}{
		"confirmed":             {access.ListedWorkspace{Shares: unapplied}, "Taken back. Nobody gets in by it any more."},
		"never confirmed":       {access.ListedWorkspace{Shares: applied}, "Taken back. It can take two minutes"},
		"a port with both":      {access.ListedWorkspace{}, "Taken back. It can take two minutes"},
		"a cache that is stale": {before, "Taken back. It can take two minutes"},
		"pending":               {access.ListedWorkspace{Shares: unapplied, PendingChange: "Not yet."}, "The share is deleted. Not yet."},
		"slow":                  {access.ListedWorkspace{Shares: unapplied, DeliveryProblem: "Slow."}, "The share is deleted. Slow."},
	} {
		if got := revokeOutcome(before, tc.after); !strings.HasPrefix(got.Message, tc.want) || got.IsConfirmed != (name == "confirmed") {
			t.Errorf("%s: got %+v, want %q", name, got, tc.want)
		}
	}
}
