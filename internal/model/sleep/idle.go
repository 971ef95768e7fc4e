package sleep

import (
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/model/delivery"
	"github.com/workspace-routing/workspace-routing/internal/model/lifecycle"
	"github.com/workspace-routing/workspace-routing/internal/model/times"
)

const (
	// maxAnswerAge is how old the sidecars' answers may be when the workloads are stopped.
	maxAnswerAge = 3 * time.Second
	// minCallInterval keeps a sidecar that always claims to be nearly due from being called without a pause.
	minCallInterval = time.Second
	// startPatience is how long a workspace with no ready pod stays awake, however short its idle time is.
	startPatience = 15 * time.Minute
	// outageRecheck is how often a workspace is looked at while the API server is unreachable.
	outageRecheck = 10 * time.Second
)

const stays = "it stays awake, because "

// Timer is what the controller remembers about a workspace's idleness. A restart loses it, which only postpones a sleep.
type Timer struct {
	// undisturbedSince is when the idle time or the holds last changed, or when a fault last ended.
	undisturbedSince time.Time
	after            time.Duration
	heldUntil        int64
	// hasTurn means that the pacing of sleeps has let this idle workspace stop. retryAt is set while it has refused.
	hasTurn bool
	retryAt time.Time
}

// IsPostponed reports whether an idle workspace is waiting for its turn to stop.
func (t Timer) IsPostponed() bool { return !t.retryAt.IsZero() }

// IdleFacts are the inputs for the decision whether a workspace is idle.
type IdleFacts struct {
	Routing *v1alpha1.WorkspaceRouting
	Rule    Rule
	Usage   delivery.Usage
	// APIServer is the controller's connection, which begins anew when the controller starts.
	APIServer lifecycle.Uptime
	Now       time.Time
	// TakeTurn returns zero if one more workspace may stop now, and otherwise when to ask again.
	TakeTurn func() time.Time
}

// Idleness is the result of that decision.
type Idleness struct {
	// IsDue means that the workspace is idle as far as is known, and IsIdle that its sidecars have just confirmed that.
	IsDue, IsIdle bool
	// NeedsAnswers means that the sidecars have to be asked again now.
	NeedsAnswers bool
	// Reason and Message name the fault that keeps the workspace awake, if there is one.
	Reason, Message string
	// Wake is when to decide again. If it is zero, some event will bring the next pass.
	Wake time.Time
}

// Check decides whether a running workspace is idle. It is only if every sidecar has just said so, and if nothing has been
// wrong for as long as a warning on a page lasts, since people cannot use a workspace that they cannot reach.
func (t *Timer) Check(f IdleFacts) Idleness {
	stored := f.Routing.Status.Sleep
	if f.Rule.After == 0 || stored == nil || IsStopped(f.Routing) {
		*t = Timer{}
		return Idleness{}
	}
	if fault, isDisturbed := f.fault(); isDisturbed {
		*t = Timer{}
		return fault
	}
	held := heldUntil(stored)
	if t.after != f.Rule.After || t.heldUntil != held.Unix() {
		*t = Timer{undisturbedSince: f.Now, after: f.Rule.After, heldUntil: held.Unix()}
	}
	settled := times.Latest(t.undisturbedSince, f.APIServer.Since).Add(min(f.Rule.After, access.WarningTime))
	// The stored use may be that of a pod which has gone while the controller was down.
	idleSince := times.Latest(f.Usage.IdleSince, ptr.Deref(f.Routing.Status.LastUsedAt, metav1.Time{}).Time)
	// Nobody can use an app that is still starting. One that never starts sleeps in the end, since it costs as much as any other.
	if pod := meta.FindStatusCondition(f.Routing.Status.Conditions, v1alpha1.ConditionPodReady); pod != nil {
		if idleSince = times.Latest(idleSince, pod.LastTransitionTime.Time); pod.Status != metav1.ConditionTrue {
			settled = times.Latest(settled, pod.LastTransitionTime.Add(startPatience))
		}
	}
	due := times.Latest(idleSince.Add(f.Rule.After), f.Usage.HeldUntil, held, settled)
	if f.Now.Before(due) {
		t.hasTurn, t.retryAt = false, time.Time{}
		return Idleness{Wake: due}
	}
	if !f.Usage.IsComplete {
		return Idleness{Reason: v1alpha1.ReasonNotReady, Message: stays + "it has no pod, or one whose sidecar has not answered"}
	}
	return t.confirm(f, due)
}

// confirm is for a workspace that has been due since a time, as far as its sidecars' last answers go.
func (t *Timer) confirm(f IdleFacts, due time.Time) Idleness {
	result := Idleness{IsDue: true}
	switch next := times.Latest(f.Usage.AskedAt.Add(minCallInterval), t.retryAt); {
	case !f.Usage.AskedAt.Before(times.Latest(due, t.retryAt)) && f.Now.Sub(f.Usage.AskedAt) <= maxAnswerAge:
		if !t.hasTurn {
			t.retryAt = f.TakeTurn()
		}
		t.hasTurn = t.retryAt.IsZero()
		result.IsIdle, result.Wake = t.hasTurn, t.retryAt
	case f.Now.Before(next):
		result.Wake = next
	default:
		result.NeedsAnswers = true
	}
	if t.IsPostponed() {
		result.Reason, result.Message = v1alpha1.ReasonPostponed, "it is idle, but very many workspaces have fallen due at once, "+
			"so they are stopped a few at a time; if nobody can reach them, an admin has to find the fault"
	}
	return result
}

// fault returns the result for a workspace whose silence proves nothing.
func (f IdleFacts) fault() (_ Idleness, isDisturbed bool) {
	degraded, obstacle := meta.FindStatusCondition(f.Routing.Status.Conditions, v1alpha1.ConditionDegraded), f.Usage.Obstacle
	switch {
	case obstacle.State == delivery.Outdated:
		return Idleness{Reason: v1alpha1.ReasonSidecarOutdated, Message: stays + obstacle.Cause + "; its owner can stop and start it to get the current sidecar"}, true
	case obstacle.State == delivery.Unreachable:
		return Idleness{Reason: v1alpha1.ReasonPodUnreachable, Message: stays + obstacle.Cause + "; if this lasts, an admin has to let the controller reach the sidecar's port"}, true
	case degraded != nil && (degraded.Reason == v1alpha1.ReasonMeltdown || degraded.Reason == v1alpha1.ReasonRouterSilent):
		return Idleness{Reason: degraded.Reason, Message: stays + "the router has stopped reporting on it, so people may be unable to reach it"}, true
	case degraded != nil && degraded.Reason == v1alpha1.ReasonPermissionMissing:
		return Idleness{Reason: degraded.Reason, Message: stays + degraded.Message}, true
	case !f.APIServer.Up:
		return Idleness{Wake: f.Now.Add(outageRecheck)}, true
	}
	// A workspace that has no addresses yet, as after a start, cannot be used.
	return Idleness{}, f.Routing.Status.Phase == v1alpha1.PhasePreparing
}

// Pace returns how many workspaces may fall asleep in one minute, and also at once, out of those that have workloads.
func Pace(workspaces int) int { return max(20, workspaces/50) }
