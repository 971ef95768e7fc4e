package delivery

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/revocation"
)

// call is to deliver a policy, and ends a second after the call before it.
type call struct {
	wanted string
	answer Answer
}

var refused = Answer{Cause: "the connection is refused"}

// podAfter returns a pod that was first seen with the policy "old".
func podAfter(name string, isReady bool, calls ...call) Pod {
	p, now := Pod{Name: name, StartsWith: "old"}, time.Unix(1e9, 0)
	p.SetReady(isReady)
	for _, c := range calls {
		now = now.Add(time.Second)
		p.Record(c.wanted, c.answer, now, now)
	}
	return p
}

func TestPodState(t *testing.T) {
	hadOld, hasNew, fails := call{"old", Answer{Digest: "old"}}, call{"new", Answer{Digest: "new"}}, call{"new", refused}
	for _, tc := range []struct {
		name, wanted string
		isReady      bool
		calls        []call
		want         State
	}{
		{"not called yet", "old", true, nil, Pending},
		{"it has confirmed", "old", true, []call{hadOld}, Confirmed},
		{"the policy has changed since", "new", true, []call{hadOld}, Pending},
		{"one call has failed", "new", true, []call{hadOld, fails}, Pending},
		{"calls keep failing", "new", true, []call{hadOld, fails, fails}, Unreachable},
		{"calls work again", "new", true, []call{fails, fails, hasNew}, Confirmed},
		{"calls fail after it has confirmed", "new", true, []call{hasNew, fails, fails}, Confirmed},
		{"it has gone back to an older policy, and keeps it", "new", true, []call{hasNew, {"new", hadOld.answer}, {"new", hadOld.answer}}, Unreachable},
		{"it is starting", "old", false, []call{{"old", refused}, {"old", refused}}, Confirmed},
		{"it is not ready, and may have the earlier policy", "new", false, []call{fails, fails}, Unreachable},
		{"it is ready, and has never answered", "old", true, []call{{"old", refused}, {"old", refused}}, Unreachable},
		{"an earlier release's sidecar", "new", true, []call{{"old", Answer{IsOutdated: true}}}, Outdated},
	} {
		if p := podAfter("a", tc.isReady, tc.calls...); p.State(tc.wanted) != tc.want {
			t.Errorf("%s: got %d, want %d", tc.name, p.State(tc.wanted), tc.want)
		}
	}
}

func TestAPodStartsOnlyOnce(t *testing.T) {
	p, now := podAfter("a", false, call{"old", refused}, call{"old", refused}), time.Unix(2e9, 0)
	p.SetReady(true)
	if p.Record("old", refused, now, now); p.State("old") != Pending {
		t.Errorf("just after it has become ready: %d", p.State("old"))
	}
	p.SetReady(false)
	if p.Record("old", refused, now, now.Add(patience)); p.State("old") != Unreachable {
		t.Errorf("when it is no longer ready: %d", p.State("old"))
	}
}

func TestCondition(t *testing.T) {
	confirmed := podAfter("a", true, call{"new", Answer{Digest: "new"}})
	unreachable := podAfter("b", true, call{"new", refused}, call{"new", refused})
	outdated := podAfter("c", true, call{"new", Answer{IsOutdated: true}})
	for _, tc := range []struct {
		result             Result
		want, messageStart string
	}{
		{Combine(nil, "new"), "True Confirmed", ""},
		{Combine([]Pod{confirmed}, "new"), "True Confirmed", ""},
		{Combine([]Pod{confirmed, unreachable}, "new"), "False PodUnreachable", "the controller cannot call the sidecar of pod b: the connection is refused. A change"},
		{Combine([]Pod{confirmed, unreachable, outdated}, "new"), "False SidecarOutdated", "pod c has a sidecar from an earlier release (and 1 more"},
		{Result{NotStored, "the quota is used up"}, "False WriteFailed", "the quota is used up. No change"},
		{NoEndpointSlices, "Unknown PodUnreachable", "the controller may not read EndpointSlices"},
	} {
		if c := tc.result.Condition(); fmt.Sprint(c.Status, " ", c.Reason) != tc.want || !strings.HasPrefix(c.Message, tc.messageStart) {
			t.Errorf("got %+v, want %s with %q", c, tc.want, tc.messageStart)
		}
	}
	if got := Combine([]Pod{outdated, podAfter("d", true)}, "new"); got.State != Pending {
		t.Errorf("with a pod that has not been called: %+v", got)
	}
}

func TestBlockStatus(t *testing.T) {
	active := &v1alpha1.WorkspaceBlock{ObjectMeta: metav1.ObjectMeta{Generation: 1}, Spec: v1alpha1.WorkspaceBlockSpec{User: "bo"}}
	lifted := active.DeepCopy()
	lifted.Spec.UnblockedAt = new(metav1.Unix(1e9, 0))
	byName, byGroup := revocation.Effect{Named: []string{"bo"}}, revocation.Effect{HasGroups: true}
	for _, tc := range []struct {
		name         string
		block, known *v1alpha1.WorkspaceBlock
		effect       revocation.Effect
		state        State
		want         v1alpha1.BlockState
	}{
		{"confirmed", active, active, byGroup, Confirmed, v1alpha1.BlockConfirmed},
		{"it cannot admit the user", active, active, revocation.Effect{Named: []string{"cy"}}, Unreachable, ""},
		{"the last pass knew an earlier spec", lifted, active, byName, Confirmed, v1alpha1.BlockPending},
		{"the pods are being called", active, active, byName, Pending, v1alpha1.BlockPending},
		{"unreachable", active, active, byGroup, Unreachable, v1alpha1.BlockDelayed},
		{"an old sidecar, by name", active, active, byName, Outdated, v1alpha1.BlockDelayed},
		{"an old sidecar, by group", active, active, byGroup, Outdated, v1alpha1.BlockNeedsRestart},
		{"an old sidecar takes old sessions again", lifted, lifted, byName, Outdated, v1alpha1.BlockNeedsRestart},
		{"the Secret cannot be written", active, active, byName, NotStored, v1alpha1.BlockFailed},
		{"only the stored policy may name them", active, active, revocation.Effect{}, NotStored, v1alpha1.BlockFailed},
		{"every earlier session has expired", lifted, lifted, revocation.Effect{HasGroups: true, OldestLogin: time.Unix(1e9, 0)}, Outdated, v1alpha1.BlockConfirmed},
	} {
		status := BlockStatus(tc.block, map[string]Workspace{"team/shop": {revocation.NewBlocks(revocation.BlockOf(tc.known)), tc.effect, Result{State: tc.state}, false}})
		want := v1alpha1.WorkspaceBlockStatus{ObservedGeneration: 1}
		if tc.want != "" {
			want.Workspaces, want.Unconfirmed = []v1alpha1.BlockedWorkspace{{Name: "team/shop", State: tc.want}}, 1
		}
		if tc.want == v1alpha1.BlockConfirmed {
			want.Confirmed, want.Unconfirmed = 1, 0
		}
		if diff := cmp.Diff(want, status); diff != "" {
			t.Errorf("%s (-want +got):\n%s", tc.name, diff)
		}
	}

	startedEarlier := Workspace{revocation.NewBlocks(revocation.BlockOf(active)), byGroup, Result{State: Unreachable}, true}
	if got := startedEarlier.stateOf(revocation.BlockOf(active)); got != v1alpha1.BlockNeedsRestart {
		t.Errorf("an unreachable pod from an earlier release: %s", got)
	}

	many := map[string]Workspace{"z/pending": {}}
	for i := range maxListedWorkspaces {
		many[fmt.Sprint("a/", i)] = Workspace{Blocks: revocation.NewBlocks(revocation.BlockOf(active)), Effect: byGroup}
	}
	status := BlockStatus(active, many)
	if got := fmt.Sprint(status.Confirmed, status.Unconfirmed, len(status.Workspaces), status.Workspaces[0]); got != "2000 1 2000 {z/pending Pending }" {
		t.Errorf("with more workspaces than are listed: %s", got)
	}
}
