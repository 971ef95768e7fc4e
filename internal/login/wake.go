package login

import (
	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/login/directory"
)

// requestLimit covers one person's requests to start, stop, wake and hold workspaces.
var requestLimit = rateLimit{1, 20}

// wake wakes a workspace that is asleep, if the caller may have a token for origin, and returns the workspace as it is then.
func (x *exchange) wake(who access.Identity, w *directory.Workspace, origin string) (*directory.Workspace, error) {
	hash := access.HostHashAt(origin)
	if target := w.TargetAt(hash); target == nil || target.OpenToAll || !w.Admits(who, hash) || !w.Allows(who, v1alpha1.ActionWake) {
		return w, nil
	} else if _, err := x.control.Ask(x.r.Context(), who, w, directory.Wish{Action: v1alpha1.ActionWake}); err != nil {
		return nil, err
	}
	return x.workspaces.ByOrigin(x.r.Context(), origin)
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
