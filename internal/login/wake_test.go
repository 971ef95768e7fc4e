package login

import (
	"errors"
	"fmt"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
)

func TestWhyATokenHasToWait(t *testing.T) {
	now := metav1.NewTime(time.Now().UTC())
	stopped := func(reason string, pending bool) *v1alpha1.SleepStatus {
		return &v1alpha1.SleepStatus{Stop: &v1alpha1.Stop{Reason: reason, At: now, Pending: pending}}
	}
	failed := stopped(v1alpha1.ReasonIdle, false)
	failed.LastRequest = &v1alpha1.RequestResult{Action: v1alpha1.ActionWake, At: now, Error: "refused"}
	// Each result is that of a request without the parameter wake, and that of one with it after any wake has been asked for.
	for name, tc := range map[string]struct {
		sleep   *v1alpha1.SleepStatus
		pod     string
		pending v1alpha1.RequestAction
		age     time.Duration
		want    string
	}{
		"running":              {sleep: &v1alpha1.SleepStatus{}, want: "token token"},
		"asleep":               {sleep: stopped(v1alpha1.ReasonIdle, false), want: "asleep starting"},
		"falling asleep":       {sleep: stopped(v1alpha1.ReasonIdle, true), want: "asleep starting"},
		"woken":                {sleep: stopped(v1alpha1.ReasonIdle, false), pending: v1alpha1.ActionWake, want: "starting starting"},
		"no ready pod":         {sleep: &v1alpha1.SleepStatus{}, pod: v1alpha1.ReasonNoReadyPod, want: "token starting"},
		"no pod or workload":   {pod: v1alpha1.ReasonNoReadyPod, want: "token token"},
		"a failing pod":        {sleep: &v1alpha1.SleepStatus{}, pod: v1alpha1.ReasonPodFailing, want: "token stopped"},
		"a failed start":       {sleep: failed, want: "stopped stopped"},
		"stopped by a user":    {sleep: stopped(v1alpha1.ReasonStoppedByUser, false), want: "stopped stopped"},
		"a stop is asked for":  {sleep: &v1alpha1.SleepStatus{}, pending: v1alpha1.ActionStop, want: "stopped stopped"},
		"a stop has no answer": {sleep: &v1alpha1.SleepStatus{}, pending: v1alpha1.ActionStop, age: time.Minute, want: "token token"},
		"a wake has no answer": {sleep: stopped(v1alpha1.ReasonIdle, false), pending: v1alpha1.ActionWake, age: time.Minute, want: "stopped stopped"},
		"scaled to zero":       {sleep: stopped(v1alpha1.ReasonScaledToZero, false), want: "stopped stopped"},
	} {
		r, ana := shop(t), access.Identity{User: "ana@example.com"}
		r.Status.Sleep, r.Status.ExposedEndpoints["tools"][0].URL = tc.sleep, originOf("ide")
		if tc.pod != "" {
			r.Status.Conditions = append(r.Status.Conditions, metav1.Condition{Type: v1alpha1.ConditionPodReady, Status: metav1.ConditionFalse, Reason: tc.pod, LastTransitionTime: now})
		}
		w := workspaceOf(r)
		ask := func(action v1alpha1.RequestAction) {
			w.SetRequests([]*v1alpha1.WorkspaceRequest{{ObjectMeta: metav1.ObjectMeta{UID: "1", CreationTimestamp: metav1.NewTime(now.Add(-tc.age))}, Spec: v1alpha1.WorkspaceRequestSpec{Action: action, RoutingUID: r.UID}}})
		}
		result := func(who access.Identity, waits bool) string {
			_, err := tokenFor(who, w, originOf("ide"), waits, time.Now())
			refusal, isRefused := errors.AsType[*access.ErrorResponse](err)
			if !isRefused {
				return "token"
			}
			equal(t, name+": it has the time of the sleep", refusal.AsleepSince.Equal(now.Time), refusal.NotRunning == access.NotRunningAsleep)
			return string(refusal.NotRunning)
		}
		if tc.pending != "" {
			ask(tc.pending)
		}
		plain := result(ana, false)
		equal(t, name+": what a stranger learns", result(access.Identity{User: "eve@example.com"}, true), "")
		if w.Allows(ana, v1alpha1.ActionWake) {
			ask(v1alpha1.ActionWake)
		}
		equal(t, name, fmt.Sprint(plain, " ", result(ana, true)), tc.want)
	}
}
