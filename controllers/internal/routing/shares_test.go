package routing

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	m "github.com/workspace-routing/workspace-routing/internal/model/modeltest"
	"github.com/workspace-routing/workspace-routing/internal/model/share"
)

func TestNextShareChange(t *testing.T) {
	for _, tc := range []struct {
		name   string
		shares []share.Evaluation
		want   time.Time
	}{
		{name: "no shares"},
		{"the earliest end", []share.Evaluation{{Until: in(9), DeleteAt: in(39)}, {Until: in(5), DeleteAt: in(35)}}, in(5)},
		{"the deletion of one that has ended", []share.Evaluation{{Until: now, DeleteAt: in(30)}}, in(30)},
		{"the deletion of one with no routing", []share.Evaluation{{Until: in(600), DeleteAt: in(30)}}, in(30)},
		{name: "one that is being deleted", shares: []share.Evaluation{{Until: in(-30), DeleteAt: now}}},
	} {
		if got := nextShareChange(tc.shares, now); !got.Equal(tc.want) {
			t.Errorf("%s: got %v, want %v", tc.name, got, tc.want)
		}
	}
}

func TestSharesOfAnUnservedRoutingAreDeletedAGracePeriodAfterTheirEnd(t *testing.T) {
	ending := func(name string, at time.Time) *v1alpha1.WorkspaceShare {
		s := m.Share(t, name, "port: 5173")
		s.Spec.ExpiresAt = &metav1.Time{Time: at}
		return s
	}
	shares := []*v1alpha1.WorkspaceShare{ending("running", in(100)), ending("just-ended", in(-10)), ending("due", in(-30)), ending("old", in(-99))}
	due, wake := endedShares(shares, m.Config(t, "grace_period=30s"), now)
	var names []string
	for _, s := range due {
		if !s.DeleteAt.After(now) {
			names = append(names, s.Name)
		}
	}
	if diff := cmp.Diff([]string{"due", "old"}, names); diff != "" || len(due) != 2 || !wake.Equal(in(20)) {
		t.Errorf("%d are due and the next at %v (-want +got):\n%s", len(due), wake, diff)
	}
}
