package state_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/dwr"
	m "github.com/workspace-routing/workspace-routing/internal/model/modeltest"
	"github.com/workspace-routing/workspace-routing/internal/model/state"
)

func at(d time.Duration) metav1.Time { return metav1.NewTime(m.SharedAt.Add(d)) }

// printed is how a sentence gives the time at d after the start of a test.
func printed(d time.Duration) string { return at(d).UTC().Format("2006-01-02 15:04") + " UTC" }

func workload(kind string) change {
	return func(f *state.Facts) {
		f.Routing.Status.Sleep = &v1alpha1.SleepStatus{Workloads: []v1alpha1.Workload{{Kind: kind, Name: "shop", Replicas: 1}}, After: &metav1.Duration{Duration: time.Hour}}
	}
}

var deployment = workload("Deployment")

func stop(reason string) change {
	return func(f *state.Facts) {
		f.Routing.Status.Phase, f.Routing.Status.Sleep.Stop = v1alpha1.PhaseStopped, &v1alpha1.Stop{Reason: reason, User: "cy@example.com", At: at(0)}
	}
}

func stopIsPending(f *state.Facts) { f.Routing.Status.Sleep.Stop.Pending = true }
func forGuest(f *state.Facts)      { f.ForGuest = true }

func answered(action v1alpha1.RequestAction, when time.Duration, failure string) change {
	return func(f *state.Facts) {
		f.Routing.Status.Sleep.LastRequest = &v1alpha1.RequestResult{Action: action, User: "cy@example.com", At: at(when), Error: failure}
	}
}

func asked(action v1alpha1.RequestAction) change {
	return func(f *state.Facts) {
		f.Pending = &v1alpha1.WorkspaceRequest{ObjectMeta: metav1.ObjectMeta{Namespace: "system", Name: "user-1", CreationTimestamp: at(0)}}
		f.Pending.Spec.Action = action
	}
}

func TestDescribeStopsAndStarts(t *testing.T) {
	idle, byUser, ofOperator := stop(v1alpha1.ReasonIdle), stop(v1alpha1.ReasonStoppedByUser), workload("DevWorkspace")
	failing := condition(v1alpha1.ConditionPodReady, metav1.ConditionFalse, v1alpha1.ReasonPodFailing, "secret image")
	failed := devWorkspace(dwr.PhaseFailed, "secret image")
	// Each result is the reason, the phase, the headline, whether to wait or to act, the explanation, the next step and the detail.
	for name, tc := range map[string]struct {
		changes []change
		want    string
	}{
		"running":                       {[]change{readyPod}, `^ \| Ready \|  \| act \|  \|  \| $`},
		"asleep":                        {[]change{idle, startURL}, `^Asleep \| Stopped \| is asleep \| act \| It went to sleep at ` + printed(0) + `.*wakes it by opening it. \| $`},
		"stopped by a user":             {[]change{byUser}, `^StoppedByUser \| Stopped .* by cy@example.com at ` + printed(0) + `. \| Its owner or a member has to start it`},
		"scaled to zero":                {[]change{stop(v1alpha1.ReasonScaledToZero)}, `^ScaledToZero \| Stopped .*another tool.*Its owner or a member has to start it`},
		"spec.stopped":                  {[]change{stopped, stop(v1alpha1.ReasonStopped)}, `^StoppedBySpec \| Stopped .*Its owner has to change that setting.*spec.stopped`},
		"asleep, and then spec.stopped": {[]change{idle, stopped, startURL}, `^StoppedBySpec .*https://start.example/shop$`},
		"no CRD for requests":           {[]change{idle, startURL, func(f *state.Facts) { f.CannotRequest = true }}, `^Asleep .*Its owner has to start it. \| https://start.example/shop$`},

		"a stop is asked for": {[]change{asked(v1alpha1.ActionStop)}, `^Stopping \| Preparing \| is stopping \| wait .*has been asked`},
		"stopping":            {[]change{idle, stopIsPending}, `^Stopping \| Preparing \| is stopping \| wait`},
		"still stopping":      {[]change{idle, stopIsPending, after(time.Hour)}, `^Stopping .*has not stopped \| act .*An admin has to.*doctor`},
		"a wake is asked for": {[]change{idle, asked(v1alpha1.ActionWake)}, `^Starting \| Preparing \| is starting \| wait .*has been asked`},
		"no answer":           {[]change{idle, asked(v1alpha1.ActionStart), after(time.Minute)}, `^Unanswered .* act .*asked to start it.*An admin has to.*system/user-1`},

		"a failed start":            {[]change{idle, answered(v1alpha1.ActionWake, time.Minute, "secret policy")}, `^StartFailed \| Stopped .* act .*The cause: secret policy\. \| Its owner or an admin has to`},
		"before the current stop":   {[]change{idle, answered(v1alpha1.ActionStart, -time.Minute, "secret policy")}, `^Asleep`},
		"a refused hold":            {[]change{idle, answered(v1alpha1.ActionKeepAwake, time.Minute, "secret policy")}, `^Asleep`},
		"a second try":              {[]change{idle, answered(v1alpha1.ActionWake, 0, "secret policy"), asked(v1alpha1.ActionStart)}, `^Starting`},
		"a start of some workloads": {[]change{noPod, answered(v1alpha1.ActionStart, 0, "secret policy")}, `^StartFailed \| Preparing`},
		"a pod that is lost later":  {[]change{noPod, answered(v1alpha1.ActionStart, -time.Hour, "secret policy")}, `^ \| Preparing \| is starting`},
		"a wake that came too late": {[]change{byUser, answered(v1alpha1.ActionWake, 0, "not asleep")}, `^StoppedByUser`},
		"a failing pod":             {[]change{failing}, `^PodFailing \| Preparing \| is not running \| act .*The cause: secret image\..*Its owner has to`},

		"a DevWorkspace that is asleep":  {[]change{ofOperator, stopped, idle}, `^Asleep`},
		"one that has just been started": {[]change{ofOperator, stopped}, `^Starting .* wait`},
		"one that has failed":            {[]change{ofOperator, stopped, idle, failed, startURL}, `^ \| Failed .*The cause: secret image\. \| .*secret image$`},
		"one that is started again":      {[]change{ofOperator, stopped, failed, answered(v1alpha1.ActionStart, 0, "")}, `^Starting`},
		"one that fails again":           {[]change{ofOperator, stopped, failed, answered(v1alpha1.ActionStart, 0, ""), after(time.Minute)}, `^ \| Failed`},
	} {
		changes := append([]change{deployment}, tc.changes...)
		got := state.Describe(factsWith(t, changes...))
		wait := map[bool]string{true: "wait", false: "act"}[got.WaitingHelps]
		m.Matches(t, name, strings.Join([]string{string(got.Reason), got.Phase, got.Headline, wait, got.Explanation, got.NextStep, got.Detail + got.StartURL}, " | "), tc.want)
		guests := state.Describe(factsWith(t, append(changes, forGuest)...))
		if text := fmt.Sprint(guests); guests.Reason != got.Reason || guests.Detail != "" || strings.Contains(text, "secret") || strings.Contains(text, "@") {
			t.Errorf("%s: a guest gets %+v", name, guests)
		}
	}
}

func TestDescribeSleep(t *testing.T) {
	maySleep := condition(v1alpha1.ConditionMaySleep, metav1.ConditionTrue, v1alpha1.ReasonSleepsWhenIdle, "")
	used := func(kind, user string) change {
		return func(f *state.Facts) {
			f.Routing.Status.LastUsedAt, f.Routing.Status.LastUsedBy = new(at(10*time.Minute)), &v1alpha1.Use{Kind: kind, User: user}
		}
	}
	held := func(user string, until time.Duration) change {
		return func(f *state.Facts) {
			f.Routing.Status.Sleep.Holds = append(f.Routing.Status.Sleep.Holds, v1alpha1.Hold{User: user, Until: at(until)})
		}
	}
	for name, tc := range map[string]struct {
		changes []change
		want    string
	}{
		"nothing to say": {nil, `^$`},
		"not used yet":   {[]change{maySleep}, `^It sleeps after 1 hour without use, at ` + printed(time.Hour) + ` at the earliest\.$`},
		"in use": {
			[]change{maySleep, used("Input", "cy@example.com"), after(20 * time.Minute)},
			printed(70*time.Minute) + `.* \| It was last used at ` + printed(10*time.Minute) + ` by cy@example.com, with input in a page. A later use can take 16 minutes`,
		},
		"used long ago": {[]change{used("Tunnel", "system:link:demo"), after(time.Hour)}, `^It was last used at .* by the holder of link demo, through a tunnel\.$`},
		"past due":      {[]change{maySleep, after(2 * time.Hour)}, `which can be at any moment unless it is in use\.$`},
		"held": {
			[]change{maySleep, held("cy@example.com", 3*time.Hour), held("", 5*time.Hour)},
			printed(5*time.Hour) + ` at the earliest. \| It is kept awake until ` + printed(3*time.Hour) + `, as cy@example.com has asked. \| A program in the workspace keeps`,
		},
		"a hold that has ended":   {[]change{maySleep, held("cy@example.com", time.Minute), after(2 * time.Minute)}, `at the earliest\.$`},
		"it would lose files":     {[]change{condition(v1alpha1.ConditionMaySleep, metav1.ConditionTrue, v1alpha1.ReasonSleepErasesData, "a sleep erases tmp")}, `earliest. \| A sleep erases tmp\.$`},
		"it may not sleep":        {[]change{condition(v1alpha1.ConditionMaySleep, metav1.ConditionFalse, v1alpha1.ReasonUseNotVisible, "it does not sleep, because db is internal")}, `^It does not go to sleep, because db is internal\.$`},
		"a back-off":              {[]change{condition(v1alpha1.ConditionMaySleep, metav1.ConditionFalse, v1alpha1.ReasonBackOff, "something else started it")}, `^It does not go to sleep at present: something else`},
		"a stop that has failed":  {[]change{maySleep, answered(v1alpha1.ActionStop, 0, "the scale is locked")}, `earliest. \| The stop at .* did not work. The cause: the scale is locked\.$`},
		"the same, an hour later": {[]change{maySleep, answered(v1alpha1.ActionStop, 0, "the scale is locked"), after(time.Hour)}, `in use\.$`},
		"asleep":                  {[]change{maySleep, used("Hold", ""), stop(v1alpha1.ReasonIdle)}, `^It was last used at [^|]*from inside the workspace\.$`},
	} {
		f := factsWith(t, append([]change{deployment}, tc.changes...)...)
		m.Matches(t, name, strings.Join(state.DescribeSleep(f.Routing, f.Now).Sentences(), " | "), tc.want)
	}
}
