package sleep

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/delivery"
	"github.com/workspace-routing/workspace-routing/internal/model/lifecycle"
)

// idleFacts describe a workspace with an idle time of an hour, which was last used two hours ago and has just been asked.
func idleFacts(t *testing.T) IdleFacts {
	routing := newRouting(t)
	routing.Status = v1alpha1.WorkspaceRoutingStatus{Phase: v1alpha1.PhaseReady, Sleep: &v1alpha1.SleepStatus{}}
	return IdleFacts{
		Routing: routing, Rule: Rule{After: time.Hour}, Now: start, APIServer: lifecycle.Uptime{Up: true},
		Usage: delivery.Usage{IsComplete: true, AskedAt: start, IdleSince: start.Add(-2 * time.Hour)}, TakeTurn: func() time.Time { return time.Time{} },
	}
}

// watched returns a timer that has seen those facts for an hour.
func watched(t *testing.T) *Timer {
	timer, f := &Timer{}, idleFacts(t)
	f.Now = start.Add(-time.Hour)
	timer.Check(f)
	return timer
}

func TestIdleness(t *testing.T) {
	in := start.Add
	degrade := func(reason string) func(*IdleFacts) {
		return func(f *IdleFacts) {
			f.Routing.Status.Conditions = []metav1.Condition{{Type: v1alpha1.ConditionDegraded, Reason: reason}}
		}
	}
	podReady := func(status metav1.ConditionStatus, since, after time.Duration) func(*IdleFacts) {
		return func(f *IdleFacts) {
			f.Rule.After, f.Routing.Status.Conditions = after, []metav1.Condition{{Type: v1alpha1.ConditionPodReady, Status: status, LastTransitionTime: metav1.NewTime(in(since))}}
		}
	}
	idle := Idleness{IsDue: true, IsIdle: true}
	for _, tc := range []struct {
		name   string
		change func(*IdleFacts)
		want   Idleness
		// isFault means that a warning's time has to pass once the change is over.
		isFault bool
	}{
		{"idle", func(*IdleFacts) {}, idle, false},
		{"used, or the sidecar has restarted", func(f *IdleFacts) { f.Usage.IdleSince = in(-time.Minute) }, Idleness{Wake: in(59 * time.Minute)}, false},
		{"an old answer", func(f *IdleFacts) { f.Usage.AskedAt = in(-4 * time.Second) }, Idleness{IsDue: true, NeedsAnswers: true}, false},
		{"an answer from just before it was due", func(f *IdleFacts) {
			f.Usage.AskedAt, f.Usage.IdleSince = in(-time.Millisecond), in(-time.Hour)
		}, Idleness{IsDue: true, Wake: in(999 * time.Millisecond)}, false},
		{"no pod, or one that has not answered", func(f *IdleFacts) { f.Usage.IsComplete = false }, Idleness{Reason: v1alpha1.ReasonNotReady}, false},
		{"a use that only the status has", func(f *IdleFacts) { f.Routing.Status.LastUsedAt = new(metav1.NewTime(start)) }, Idleness{Wake: in(time.Hour)}, false},
		{"the sidecar's clock says that a hold still lasts", func(f *IdleFacts) { f.Usage.HeldUntil = in(time.Hour) }, Idleness{Wake: in(time.Hour)}, false},
		{"the controller's clock says so", func(f *IdleFacts) {
			f.Routing.Status.Sleep.Holds = []v1alpha1.Hold{{Until: metav1.NewTime(in(time.Hour))}}
		}, Idleness{Wake: in(time.Hour)}, true},
		{"a shorter idle time", func(f *IdleFacts) { f.Rule.After = time.Minute }, Idleness{Wake: in(time.Minute)}, true},
		{"no idle time", func(f *IdleFacts) { f.Rule.After = 0 }, Idleness{}, true},
		{"stopped", func(f *IdleFacts) { f.Routing.Spec.Stopped = true }, Idleness{}, true},
		{"no addresses yet", func(f *IdleFacts) { f.Routing.Status.Phase = v1alpha1.PhasePreparing }, Idleness{}, true},
		{"an app that has only just started", podReady(metav1.ConditionTrue, -time.Minute, time.Hour), Idleness{Wake: in(59 * time.Minute)}, false},
		{"one that is still starting, with a short idle time", podReady(metav1.ConditionFalse, -5*time.Minute, time.Minute), Idleness{Wake: in(10 * time.Minute)}, true},
		{"one that has not started for the idle time", podReady(metav1.ConditionFalse, -time.Hour, time.Hour), idle, false},
		{"one endpoint has failed", func(f *IdleFacts) { f.Routing.Status.Phase = v1alpha1.PhaseFailed }, idle, false},
		{"an API outage", func(f *IdleFacts) { f.APIServer.Up = false }, Idleness{Wake: in(outageRecheck)}, true},
		{"just after one, or after a restart", func(f *IdleFacts) { f.APIServer.Since = in(-time.Minute) }, Idleness{Wake: in(4 * time.Minute)}, false},
		{"an unreachable sidecar", func(f *IdleFacts) { f.Usage.Obstacle.State = delivery.Unreachable }, Idleness{Reason: v1alpha1.ReasonPodUnreachable}, true},
		{"a released sidecar", func(f *IdleFacts) { f.Usage.Obstacle.State = delivery.Outdated }, Idleness{Reason: v1alpha1.ReasonSidecarOutdated}, true},
		{"a router outage", degrade(v1alpha1.ReasonMeltdown), Idleness{Reason: v1alpha1.ReasonMeltdown}, true},
		{"a silent router", degrade(v1alpha1.ReasonRouterSilent), Idleness{Reason: v1alpha1.ReasonRouterSilent}, true},
		{"no rights", degrade(v1alpha1.ReasonPermissionMissing), Idleness{Reason: v1alpha1.ReasonPermissionMissing}, true},
		{"a move", degrade(v1alpha1.ReasonMoving), idle, false},
	} {
		timer, f := watched(t), idleFacts(t)
		tc.change(&f)
		got := timer.Check(f)
		if got.Message = ""; got != tc.want {
			t.Errorf("%s: got %+v, want %+v", tc.name, got, tc.want)
		}
		if tc.want = idle; tc.isFault {
			tc.want = Idleness{Wake: in(5 * time.Minute)}
		}
		if got := timer.Check(idleFacts(t)); got != tc.want {
			t.Errorf("after %s: got %+v, want %+v", tc.name, got, tc.want)
		}
	}
}

func TestAPostponedWorkspaceIsAskedAgainBeforeItSleeps(t *testing.T) {
	timer, f, turns := watched(t), idleFacts(t), 0
	retryAt := start.Add(20 * time.Second)
	f.TakeTurn = func() time.Time {
		if turns++; turns == 1 {
			return retryAt
		}
		return time.Time{}
	}
	for i, step := range []struct {
		now, askedAt time.Time
		want         Idleness
	}{
		{start, start, Idleness{IsDue: true, Wake: retryAt, Reason: v1alpha1.ReasonPostponed}},
		{start.Add(time.Second), start, Idleness{IsDue: true, Wake: retryAt, Reason: v1alpha1.ReasonPostponed}},
		{retryAt, start, Idleness{IsDue: true, NeedsAnswers: true, Reason: v1alpha1.ReasonPostponed}},
		{retryAt, retryAt, Idleness{IsDue: true, IsIdle: true}},
		{retryAt, retryAt, Idleness{IsDue: true, IsIdle: true}},
	} {
		f.Now, f.Usage.AskedAt = step.now, step.askedAt
		got := timer.Check(f)
		if got.Message = ""; got != step.want || timer.IsPostponed() != (got.Reason != "") {
			t.Errorf("step %d: got %+v, want %+v", i, got, step.want)
		}
	}
	if turns != 2 {
		t.Errorf("it asked for %d turns", turns)
	}
}
