package directory

import (
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	m "github.com/workspace-routing/workspace-routing/internal/model/modeltest"
)

func TestChangesThatHaveNotReachedTheWorkspace(t *testing.T) {
	t.Parallel()
	condition := func(status metav1.ConditionStatus, reason string) func(*fixture) {
		return func(f *fixture) {
			meta.SetStatusCondition(&f.routing.Status.Conditions, metav1.Condition{Type: v1alpha1.ConditionPolicyApplied, Status: status, Reason: reason, ObservedGeneration: 1})
		}
	}
	endedWithStatusUntil := func(after time.Duration) func(*fixture) {
		return func(f *fixture) {
			f.shares[0].Spec.ExpiresAt, f.shares[0].Status.ExpiresAt = &metav1.Time{Time: m.SharedAt}, &metav1.Time{Time: m.SharedAt.Add(after)}
		}
	}
	madeAgo := func(age time.Duration) func(*fixture) {
		return func(f *fixture) { f.share("new", "port: 5173").CreationTimestamp.Time = m.SharedAt.Add(-age) }
	}
	const takeBack, edit, none = "^Taking back .*ask an admin.*\\|$", "^The last change .*ask an admin.*\\|$", "^\\|$"
	for _, tc := range []struct {
		name   string
		change func(*fixture)
		want   string
	}{
		{"nothing", func(*fixture) {}, none},
		{"taken back", func(f *fixture) { f.shares = nil }, takeBack},
		{"taken back and delivered", func(f *fixture) { f.shares, f.routing.Status.AppliedShares = nil, nil }, none},
		{"ended by a block", blockTheOwner, takeBack},
		{"expired, as the sidecar knows", endedWithStatusUntil(0), none},
		{"cut short by an edit", endedWithStatusUntil(time.Hour), takeBack},
		{"an edit that the controller has not seen", func(f *fixture) { f.routing.Generation++ }, edit},
		{"an edit that the pods have not confirmed", func(f *fixture) { f.routing.Generation, f.routing.Status.ObservedGeneration = 2, 2 }, edit},
		{"an edit of a routing with no login", func(f *fixture) { f.routing.Generation, f.routing.Status.PodAdditions = 2, nil }, none},
		{"a share that has just been made", madeAgo(time.Second), none},
		{"a share that the controller has not seen", madeAgo(time.Minute), "^A new or changed share "},
		{"an unreachable pod", condition(metav1.ConditionFalse, v1alpha1.ReasonPodUnreachable), `^\|.*two minutes.*cannot reach.*admin`},
		{"pods that cannot be found", condition(metav1.ConditionUnknown, v1alpha1.ReasonPodUnreachable), `^\|.*two minutes.*admin`},
		{"an old sidecar", condition(metav1.ConditionFalse, v1alpha1.ReasonSidecarOutdated), `^\|.*two minutes.*owner can stop and start`},
		{"a policy that cannot be stored", condition(metav1.ConditionFalse, v1alpha1.ReasonWriteFailed), `^\|No change.*admin`},
		{"an older controller", func(f *fixture) {
			f.shares, f.routing.Status.AppliedShares, f.routing.Status.Conditions = nil, nil, nil
		}, none},
	} {
		f := newFixture(t)
		f.share("review", "endpoint: web, users: [bo@example.com]").Status.ObservedGeneration = 1
		f.routing.Status.AppliedShares = []string{"review"}
		condition(metav1.ConditionTrue, v1alpha1.ReasonConfirmed)(f)
		tc.change(f)
		for user, want := range map[string]string{"ana@example.com": tc.want, "guest@example.com": none} {
			view, _ := f.workspace().View(access.Identity{User: user})
			m.Matches(t, tc.name+", for "+user, view.PendingChange+"|"+view.DeliveryProblem, want)
		}
	}
}
