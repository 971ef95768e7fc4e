package login

import (
	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/login/directory"
)

// requestLimit covers one person's requests to start, stop, wake and hold workspaces.
var requestLimit = rateLimit{1, 20}

// mayWake reports whether a workspace is asleep, and the caller may have a token for origin once it is running. w may be nil.
func mayWake(who access.Identity, w *directory.Workspace, origin string) bool {
	if w == nil {
		return false
	}
	target := w.TargetAt(access.HostHashAt(origin))
	return target != nil && !target.OpenToAll && w.Admits(who, target.Hash) && w.Allows(who, v1alpha1.ActionWake)
}

// notRunning returns why a caller who has access gets no token while the workspace is not running, or nil. waits means that the
// caller has sent access.ParamWake, and so asks again until the workspace is ready.
func notRunning(who access.Identity, w *directory.Workspace, target *directory.Target, waits bool) *access.ErrorResponse {
	state, refusal := w.StateOf(who, target, false), invalidTarget("%s", w.ProblemOf(who, target))
	// A workspace runs on while the controller is late with a stop.
	isOverdue := state.Reason == access.StateUnanswered || state.Reason == access.StateStopping
	switch since := w.AsleepSince(); {
	case !since.IsZero() && !waits:
		refusal.NotRunning, refusal.AsleepSince = access.NotRunningAsleep, since
	case w.IsStopping():
		refusal.NotRunning = access.NotRunningStopped
	case !w.IsStopped() && (!waits || !w.HasWorkloads() || state.IsWell() || isOverdue):
		return nil
	case state.WaitingHelps:
		refusal.NotRunning, refusal.Description = access.NotRunningStarting, state.Explanation
	default:
		refusal.NotRunning = access.NotRunningStopped
	}
	if view, _ := w.View(who); view.CanStart {
		refusal.Description += " At a terminal: workspace-routing start " + view.FullName()
	}
	return refusal
}
