package routing

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/controllers/internal/cached"
	"github.com/workspace-routing/workspace-routing/internal/kube"
	m "github.com/workspace-routing/workspace-routing/internal/model/modeltest"
)

func TestCountRoutings(t *testing.T) {
	got := countRoutings([]*cached.Entry{
		{Value: cached.Routing{Class: "oidc", Phase: v1alpha1.PhaseReady, StatusIsCurrent: true, Degraded: v1alpha1.ReasonMoving, Retiring: 2}},
		{Value: cached.Routing{Class: "oidc", Phase: v1alpha1.PhaseReady, Silent: 1}},
		// The first gets the default class. The second needs no status, since it is being deleted.
		{Value: cached.Routing{}},
		{Value: cached.Routing{}, Meta: kube.Meta{Deleting: true}},
		// Neither the class nor the reason of another controller may become a label.
		{Value: cached.Routing{Class: "typo", Degraded: "Theirs"}},
	}, []string{"basic", "cluster", "oidc"}, m.Config(t, "default_class=basic"))

	want := counts{
		phases:     map[classAndPhase]int{{"oidc", v1alpha1.PhaseReady}: 2, {"basic", ""}: 2, {otherClass, ""}: 1},
		unanswered: map[string]int{"basic": 1, "cluster": 0, "oidc": 1, otherClass: 1},
		degraded:   map[string]int{"Moving": 1, "MoveStalled": 0, "WriteFailed": 0, "RouterSilent": 0, "Meltdown": 0, "Contested": 0, "NoCertificate": 0, "BalancerPerRoute": 0, "PermissionMissing": 0, "BackOff": 0},
		retiring:   2, silent: 1,
	}
	if diff := cmp.Diff(want, got, cmp.AllowUnexported(counts{})); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
