package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/model/sleep"
	"github.com/workspace-routing/workspace-routing/internal/model/state"
)

// hasStoppedWorkloads reports whether a routing is stopped in a way that the command start can end.
func hasStoppedWorkloads(routing *v1alpha1.WorkspaceRouting) bool {
	return sleep.StopOf(routing) != nil && !sleep.IsStoppedBySpec(routing)
}

// examineSleep prints what there is to say about a workspace's sleep. One that is not running has no endpoints to check.
func (d *Doctor) examineSleep(ctx context.Context, w *workspace) (isRunning bool, _ error) {
	now := time.Now()
	stop := diagnoseStop(w.routing, now)
	if !d.report("sleep", slices.Concat([]finding{stop}, diagnoseSleep(w.routing, now), d.checkWorkloads(ctx, w))...) {
		return false, errors.New("the workspace is stopped")
	}
	return !hasStoppedWorkloads(w.routing), nil
}

// diagnoseStop says why a routing's workloads are stopped. Only a sleep is not broken, because the workspace's URLs then still lead to it.
func diagnoseStop(routing *v1alpha1.WorkspaceRouting, now time.Time) finding {
	start := fmt.Sprintf("workspace-routing start %s/%s", routing.Namespace, cmp.Or(state.Alias(routing), routing.Name))
	switch found := state.Describe(state.Facts{Routing: routing, Now: now}); found.Reason {
	case access.StateAsleep:
		return finding{passed, found.Explanation, "to wake it, open its bookmark or run: " + start + "; doctor can then check its endpoints"}
	case access.StateStartFailed:
		return brokenf("remove the cause, and run: "+start, "%s", found.Explanation)
	case access.StateStoppedByUser, access.StateScaledToZero:
		return brokenf("its owner or a member starts it on the home page, or with: "+start, "%s", found.Explanation)
	case access.StateStopping:
		return finding{warning, found.Explanation, found.NextStep}
	default:
		if hasStoppedWorkloads(routing) {
			return brokenf(found.NextStep, "%s %s", found.Explanation, found.Detail)
		}
		return finding{}
	}
}

// diagnoseSleep says when a workspace sleeps or why it does not, and what has kept it awake. None of that is broken.
func diagnoseSleep(routing *v1alpha1.WorkspaceRouting, now time.Time) (found []finding) {
	add := func(l level, text string) {
		if text != "" {
			found = append(found, finding{level: l, text: text})
		}
	}
	described := state.DescribeSleep(routing, now)
	condition := meta.FindStatusCondition(routing.Status.Conditions, v1alpha1.ConditionMaySleep)
	if condition != nil && condition.Status != metav1.ConditionTrue && condition.Reason != v1alpha1.ReasonNever {
		add(warning, described.Summary)
	} else {
		add(passed, described.Summary)
	}
	if s := routing.Status.Sleep; s != nil {
		var names []string
		for _, w := range s.Workloads {
			names = append(names, w.Kind+" "+w.Name)
		}
		add(passed, "It stops and starts "+strings.Join(names, ", ")+".")
		if b := s.BackOff; b != nil && b.Until.After(now) {
			text := fmt.Sprintf("The next stop is postponed until %s.", b.Until.UTC().Format("2006-01-02 15:04 MST"))
			if !strings.Contains(described.Summary, strings.TrimSuffix(b.Message, ".")) {
				text += " " + b.Message
			}
			add(warning, text)
		}
	}
	for _, hold := range described.Holds {
		add(passed, hold)
	}
	add(passed, described.LastUse)
	add(warning, described.Warning)
	return found
}
