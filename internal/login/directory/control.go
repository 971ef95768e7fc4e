package directory

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"time"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/model/sleep"
	"github.com/workspace-routing/workspace-routing/internal/model/status"
)

// This file decides who may start, stop, wake and hold a workspace. The controller does not check that again.

const (
	// sameHold is how little the ends of two holds differ if they come from a double click.
	sameHold = 3 * time.Second
)

// Wish is what a user asks for. Hold is the length for ActionKeepAwake, where zero ends the hold.
type Wish struct {
	Action v1alpha1.RequestAction
	Hold   time.Duration
}

// ErrNothingToDo means that a workspace is already as a user wishes, or is about to be.
var ErrNothingToDo = errors.New("there is nothing to do")

// SetRequests takes the requests that name the workspace's routing, the oldest first, and keeps those that have no answer yet.
func (w *Workspace) SetRequests(requests []*v1alpha1.WorkspaceRequest) {
	routing := w.routing()
	if routing.Status.Sleep == nil {
		return
	}
	w.pending = nil
	for _, r := range requests {
		if last := routing.Status.Sleep.LastRequest; last != nil && last.UID == r.UID {
			// The controller answers them in order.
			w.pending = nil
		} else if r.Spec.RoutingUID == routing.UID {
			w.pending = append(w.pending, r)
		}
	}
}

// pendingStopOrStart returns the last request without an answer, apart from holds, or nil.
func (w *Workspace) pendingStopOrStart() *v1alpha1.WorkspaceRequest {
	for _, r := range slices.Backward(w.pending) {
		if r.Spec.Action != v1alpha1.ActionKeepAwake {
			return r
		}
	}
	return nil
}

// HasPendingRequests reports whether the controller has yet to answer any request for the workspace.
func (w *Workspace) HasPendingRequests() bool { return len(w.pending) > 0 }

// AnswerTo returns why the controller has not carried out a request, or "". isAnswered is false while the request is pending.
func (w *Workspace) AnswerTo(request *v1alpha1.WorkspaceRequest) (failure string, isAnswered bool) {
	switch workloads := w.routing().Status.Sleep; {
	case workloads == nil || request.Spec.RoutingUID != w.routing().UID:
		return "the workspace or its workloads have been removed", true
	case workloads.LastRequest != nil && workloads.LastRequest.UID == request.UID:
		return workloads.LastRequest.Error, true
	}
	return "", !hasRequest(w.pending, request)
}

// stop returns why the workloads are stopped or being stopped, or nil.
func (w *Workspace) stop() *v1alpha1.Stop {
	return cmp.Or(w.routing().Status.Sleep, &v1alpha1.SleepStatus{}).Stop
}

// IsStopping reports whether a stop is under way. One that the controller is late with does not count, so that people can still
// get into a workspace that runs on.
func (w *Workspace) IsStopping() bool {
	found := w.describe(access.Identity{}, "", nil)
	return found.Reason == access.StateStopping && found.WaitingHelps
}

// isGoingDown reports whether the workspace is stopped or being stopped, or will be once the controller has answered its requests.
func (w *Workspace) isGoingDown() bool {
	if r := w.pendingStopOrStart(); r != nil {
		return r.Spec.Action == v1alpha1.ActionStop
	}
	return w.stop() != nil || sleep.IsStoppedBySpec(w.routing())
}

// AsleepSince returns when the workspace was stopped for being idle. It returns zero for any other stop, and once a start has been
// asked for or has failed, so that nothing tries a start in a loop.
func (w *Workspace) AsleepSince() time.Time {
	stop := w.stop()
	if stop == nil || stop.Reason != v1alpha1.ReasonIdle {
		return time.Time{}
	}
	// A visit during the moment that the stop takes must not be lost.
	if reason := w.describe(access.Identity{}, "", nil).Reason; reason == access.StateAsleep || stop.Pending && w.pendingStopOrStart() == nil && !sleep.IsStoppedBySpec(w.routing()) {
		return stop.At.UTC()
	}
	return time.Time{}
}

// HasWorkloads reports whether the controller can stop and start the workspace.
func (w *Workspace) HasWorkloads() bool { return w.routing().Status.Sleep != nil }

// Allows reports whether a user can start, stop or wake the workspace now, and whether that would change anything.
func (w *Workspace) Allows(who access.Identity, action v1alpha1.RequestAction) bool {
	_, err := w.Request(who, Wish{Action: action})
	return err == nil
}

// Request returns the request for a wish. Its error is ErrNothingToDo, or an ErrorResponse that says why the wish is refused.
func (w *Workspace) Request(who access.Identity, wish Wish) (v1alpha1.WorkspaceRequestSpec, error) {
	routing := w.routing()
	spec := v1alpha1.WorkspaceRequestSpec{
		Action: wish.Action, Namespace: routing.Namespace, Routing: routing.Name, RoutingUID: routing.UID,
		User: status.Truncate(who.User, access.MaxNameLength), HoldSeconds: int32(wish.Hold.Round(time.Second).Seconds()),
	}
	switch isMember := w.People.Include(who); {
	case wish.Action != v1alpha1.ActionWake && !isMember, !w.IsVisibleTo(who):
		return spec, access.Refused(http.StatusForbidden, "only the workspace's owner and members can start it, stop it or keep it awake")
	case wish.Action == v1alpha1.ActionStart && sleep.IsStoppedBySpec(routing):
		return spec, w.whyStoppedBySpec(who)
	case w.cannotRequest:
		return spec, access.Refused(http.StatusConflict, "workspaces cannot be started, stopped or kept awake here, because the CRD or the permissions for "+
			"WorkspaceRequests are missing; an admin has to apply this release's CRDs and RBAC")
	case !w.HasWorkloads():
		return spec, w.whyNoWorkloads()
	case wish.Action == v1alpha1.ActionKeepAwake:
		return spec, w.checkHold(spec, wish.Hold)
	case wish.Action == v1alpha1.ActionWake && (w.AsleepSince().IsZero() || w.IsClosedToLogins()),
		wish.Action == v1alpha1.ActionStart && !w.isGoingDown() && w.describe(who, "", nil).Reason != access.StateStartFailed,
		// A stop of a workspace that is asleep keeps visits from waking it.
		wish.Action == v1alpha1.ActionStop && w.isGoingDown() && w.AsleepSince().IsZero():
		return spec, ErrNothingToDo
	}
	return spec, nil
}

func (w *Workspace) whyStoppedBySpec(who access.Identity) error {
	if address := w.describe(who, "", nil).StartURL; address != "" {
		return access.Refused(http.StatusConflict, "the workspace cannot be started here while its routing has spec.stopped: true; its owner can start it at %s", address)
	} else if w.alias != "" {
		return w.whyNoWorkloads()
	}
	return access.Refused(http.StatusConflict, "the workspace cannot be started while its routing has spec.stopped: true; its owner has to set that to false, "+
		"in the tool that created it or with kubectl")
}

func (w *Workspace) whyNoWorkloads() error {
	consent := fmt.Sprintf("put the label %s: %s on its Deployment, StatefulSet, Sandbox or Notebook", v1alpha1.LabelSleepsWith, w.routing().Name)
	if w.alias != "" {
		consent = "put the annotation CLASS.routing.controller.devfile.io/sleep-after on its DevWorkspace, with its routing class as CLASS"
	}
	return access.Refused(http.StatusConflict, "the workspace has no workload that may be stopped and started; its owner has to %s, and an admin has to set sleep.enabled", consent)
}

func (w *Workspace) checkHold(spec v1alpha1.WorkspaceRequestSpec, length time.Duration) error {
	switch limit := min(w.evaluator.Config.Sleep.MaxHold, math.MaxInt32*time.Second); {
	case length < 0 || length > 0 && length < time.Second:
		return access.Refused(http.StatusBadRequest, "a hold lasts at least a second; give 0 to end one")
	case length > 0 && limit == 0:
		return access.Refused(http.StatusBadRequest, "the admin allows no holds here (sleep.max_hold is 0)")
	case length > limit:
		return access.Refused(http.StatusBadRequest, "a hold may last %s at most here (the admin's sleep.max_hold)", access.FormatDuration(limit))
	case length > 0 && w.isGoingDown():
		return access.Refused(http.StatusConflict, "the workspace is stopped or being stopped; start it first, and then keep it awake")
	case len(w.pending) > 0:
		if w.pending[len(w.pending)-1].Spec == spec {
			return ErrNothingToDo
		}
		return nil
	}
	holds := w.routing().Status.Sleep.Holds
	at := slices.IndexFunc(holds, func(h v1alpha1.Hold) bool { return h.User != "" && h.Until.After(w.now) })
	if length == 0 && at < 0 || length > 0 && at >= 0 && holds[at].User == spec.User && holds[at].Until.Sub(w.now.Add(length)).Abs() < sameHold {
		return ErrNothingToDo
	}
	return nil
}
