package state

import (
	"cmp"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/model/dwr"
	"github.com/workspace-routing/workspace-routing/internal/model/sleep"
	"github.com/workspace-routing/workspace-routing/internal/model/status"
)

// maxCause limits a cause that is part of an explanation. The detail has more of it.
const maxCause = 400

// stopOrStart describes a workspace that is stopped, or that is being stopped or started. It returns false for any other.
func (f Facts) stopOrStart() (_ access.State, applies bool) {
	workloads := cmp.Or(f.Routing.Status.Sleep, &v1alpha1.SleepStatus{})
	hasFailed := f.Routing.Annotations[dwr.AnnotationPhase] == dwr.PhaseFailed
	last, stop := workloads.LastRequest, workloads.Stop
	switch {
	case f.Pending != nil:
		return f.requested(), true
	case hasFailed && stop == nil && isStart(last) && last.Error == "" && !f.isPast(last.At, controllerPatience):
		// The failure is that of the previous start. The DevWorkspace Operator has yet to clear it.
		return startingWorkloads.with(""), true
	case hasFailed:
		state := devWorkspaceFailed.with(f.devWorkspaceDetail())
		state.Explanation += f.cause(f.Routing.Annotations[dwr.AnnotationMessage])
		if !f.canStart() {
			state.StartURL = f.StartURL
		}
		return state, true
	case sleep.IsStoppedBySpec(f.Routing):
		return f.stoppedBySpec(), true
	case stop != nil && stop.Pending && f.isPast(stop.At, routerPatience):
		return notStopping.with(f.doctorHint()), true
	case stop != nil && stop.Pending:
		return stopping.with(""), true
	case stop != nil:
		return f.stoppedWorkloads(stop, last), true
	case f.Routing.Spec.Stopped:
		// The routing of a DevWorkspace that has been started follows it a moment later.
		return startingWorkloads.with(""), true
	case isStart(last) && last.Error != "" && f.lacksPodSince(last.At):
		// Only some of the workloads have been started.
		state := f.failedStart(last)
		state.Phase = string(v1alpha1.PhasePreparing)
		return state, true
	}
	return access.State{}, false
}

func (f Facts) canStart() bool {
	return f.Routing.Status.Sleep != nil && !f.CannotRequest && !sleep.IsStoppedBySpec(f.Routing)
}

func isStart(result *v1alpha1.RequestResult) bool {
	return result != nil && (result.Action == v1alpha1.ActionStart || result.Action == v1alpha1.ActionWake)
}

func (f Facts) requested() access.State {
	verb, state := "start", startRequested.with("")
	if f.Pending.Spec.Action == v1alpha1.ActionStop {
		verb, state = "stop", stopRequested.with("")
	}
	if f.isPast(f.Pending.CreationTimestamp, controllerPatience) {
		state = unanswered.with(fmt.Sprintf("WorkspaceRequest %s/%s has had no answer since %s.", f.Pending.Namespace, f.Pending.Name, formatTime(f.Pending.CreationTimestamp.Time)))
		state.Explanation = fmt.Sprintf(state.Explanation, verb)
	}
	return state
}

func (f Facts) stoppedBySpec() access.State {
	state := stoppedWithoutLink.with(f.routingName() + " has spec.stopped: true. Set it to false, and start the workspace's pod.")
	if name := Alias(f.Routing); f.StartURL != "" {
		state = stoppedWithLink.with("")
		state.StartURL = f.StartURL
	} else if name != "" {
		state.Detail = fmt.Sprintf(`kubectl -n %s patch devworkspace %s --type merge -p '{"spec":{"started":true}}'`, f.Routing.Namespace, name)
	} else if f.Routing.Status.Sleep != nil {
		state = stoppedInSpec.with(f.routingName() + " has spec.stopped: true. Set it to false, and the controller starts its workloads.")
	}
	state.Reason = access.StateStoppedBySpec
	return state
}

func (f Facts) stoppedWorkloads(stop *v1alpha1.Stop, last *v1alpha1.RequestResult) (state access.State) {
	switch at := formatTime(stop.At.Time); {
	// A wake that has lost a race with another kind of stop is refused, and that stop is then the thing to explain.
	case isStart(last) && last.Error != "" && !last.At.Before(&stop.At) && (last.Action == v1alpha1.ActionStart || stop.Reason == v1alpha1.ReasonIdle):
		state = f.failedStart(last)
	case stop.Reason == v1alpha1.ReasonIdle:
		state = asleep.with("")
		state.Explanation = fmt.Sprintf(state.Explanation, at)
	case stop.Reason == v1alpha1.ReasonStoppedByUser:
		who := "its owner or a member"
		if !f.ForGuest && stop.User != "" {
			who = stop.User
		}
		state = stoppedByUser.with("")
		state.Explanation = fmt.Sprintf(state.Explanation, who, at)
	default:
		state = scaledToZero.with("")
		state.Explanation = fmt.Sprintf(state.Explanation, at)
	}
	state.StoppedAt = stop.At.UTC()
	if !f.canStart() {
		state.NextStep, state.StartURL = stoppedWithoutLink.NextStep, f.StartURL
		if f.StartURL != "" {
			state.NextStep = stoppedWithLink.NextStep
		}
	}
	return state
}

func (f Facts) failedStart(result *v1alpha1.RequestResult) access.State {
	state := startFailed.with(f.routingName() + ": " + result.Error)
	state.Explanation = fmt.Sprintf(state.Explanation, formatTime(result.At.Time)) + f.cause(result.Error)
	return state
}

// lacksPodSince reports whether the workspace has had no ready pod since a start. The condition follows the start by a moment.
func (f Facts) lacksPodSince(start metav1.Time) bool {
	pod := meta.FindStatusCondition(f.Routing.Status.Conditions, v1alpha1.ConditionPodReady)
	return pod != nil && pod.Status == metav1.ConditionFalse && pod.LastTransitionTime.Sub(start.Time) < controllerPatience
}

// failingPod returns the condition PodReady if it says why the pod cannot run, and otherwise nil.
func (f Facts) failingPod() *metav1.Condition {
	if c := meta.FindStatusCondition(f.Routing.Status.Conditions, v1alpha1.ConditionPodReady); c != nil && c.Status == metav1.ConditionFalse && c.Reason == v1alpha1.ReasonPodFailing {
		return c
	}
	return nil
}

// cause returns the sentence that adds a technical cause to an explanation, or "" for a guest.
func (f Facts) cause(message string) string {
	if f.ForGuest || message == "" {
		return ""
	}
	return " The cause: " + asSentence(status.Truncate(message, maxCause))
}

func (f Facts) doctorHint() string {
	return fmt.Sprintf("Check with: workspace-routing doctor -n %s %s", f.Routing.Namespace, f.Routing.Name)
}
