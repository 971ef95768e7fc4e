package routing

import (
	"cmp"
	"context"
	"slices"
	"time"

	"golang.org/x/time/rate"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/controllers/internal/cached"
	"github.com/workspace-routing/workspace-routing/controllers/internal/permissions"
	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/model/delivery"
	"github.com/workspace-routing/workspace-routing/internal/model/sleep"
	"github.com/workspace-routing/workspace-routing/internal/model/status"
	"github.com/workspace-routing/workspace-routing/internal/model/times"
	"github.com/workspace-routing/workspace-routing/internal/model/workload"
	"github.com/workspace-routing/workspace-routing/internal/naming"
	"github.com/workspace-routing/workspace-routing/internal/policy"
	"github.com/workspace-routing/workspace-routing/pkg/config"
	"github.com/workspace-routing/workspace-routing/pkg/solver"
)

const (
	// turnRetry is the least time after which a workspace whose sleep was postponed asks again.
	turnRetry = 15 * time.Second
	// changePatience is how long the change of a workload is retried after errors that may pass, before it counts as refused.
	changePatience = 10 * time.Second
	// recordPatience is how long the holds and replicas of workloads that have gone are remembered.
	recordPatience = 10 * time.Minute
)

// sleepState is the part of a routing's state that is about its workloads.
type sleepState struct {
	idle sleep.Timer
	// applied has the changes that the cache does not show yet.
	applied []workload.Change
	// failingSince is set while changes fail with errors that may pass.
	failingSince time.Time
	// lost is the status.sleep that was dropped at lostAt, because the routing had no workloads any more.
	lost   *v1alpha1.SleepStatus
	lostAt time.Time
}

// catchUp corrects cached workloads by the controller's own changes, which would otherwise seem to have been undone.
// Each change had a resource version as its precondition, so it is missing exactly while the cache still has that version.
func (s *sleepState) catchUp(workloads []workload.Workload) {
	s.applied = slices.DeleteFunc(s.applied, func(change workload.Change) bool {
		at := slices.IndexFunc(workloads, func(w workload.Workload) bool {
			return w.UID == change.Workload.UID && w.ResourceVersion == change.Workload.ResourceVersion
		})
		if at >= 0 {
			workloads[at].Replicas = change.Replicas
		}
		return at < 0
	})
}

// workloadsResult is what a pass has found and done about a routing's workloads.
type workloadsResult struct {
	sleep.Report
	workloads []workload.Workload
	// areStopped means that there are workloads, and that all of them are stopped.
	areStopped bool
	usage      delivery.Usage
	events     []sleep.Event
	// needsRetry means that a change was neither made nor refused.
	needsRetry, hasPlannedStop bool
}

// driveWorkloads stops or starts a routing's workloads if that is due or has been asked for.
func (r *Controller) driveWorkloads(ctx context.Context, entry *cached.Entry, routing *v1alpha1.WorkspaceRouting, class solver.Solver, cfg *config.Config, grants *permissions.Grants, s *sleepState) (result workloadsResult, err error) {
	result.usage = r.sidecars.Usage(entry.Key)
	// A custom class that wraps class oidc has the same sidecar.
	isSupported := class.Class().Name == naming.OIDCClass || policy.SidecarPort(routing.Status.PodAdditions) != 0
	if isSupported {
		if result.workloads, err = r.workloads.Of(ctx, routing); err != nil {
			return result, err
		}
	}
	if count := len(result.workloads); count == 0 || count > sleep.MaxWorkloads {
		if routing.Status.Sleep != nil {
			*s = sleepState{lost: routing.Status.Sleep, lostAt: time.Now()}
		}
		result.workloads, result.Report = nil, sleep.WithoutWorkloads(routing, isSupported, count)
		return result, nil
	}
	if s.catchUp(result.workloads); time.Since(s.lostAt) > recordPatience {
		s.lost = nil
	}

	facts := sleep.Facts{
		Routing: routing, Earlier: s.lost, Workloads: result.workloads, Request: r.nextRequest(routing), Config: cfg,
		Rule: sleep.RuleFor(routing, cfg, r.siblingOf(entry)), Now: time.Now(),
	}
	if !grants.Writes {
		facts.Refusal = status.Unbound(routing.Namespace, r.settings.Namespace()).Message()
	}
	facts.Idle = s.idle.Check(sleep.IdleFacts{
		Routing: routing, Rule: facts.Rule, Usage: result.usage, APIServer: r.connection(), Now: facts.Now,
		TakeTurn: func() time.Time { return r.takeTurn(facts.Now) },
	})
	if facts.Idle.NeedsAnswers {
		r.sidecars.Refresh(entry.Key)
	}

	step := sleep.Next(facts)
	applied := r.applyChanges(ctx, routing.Namespace, step.Changes, s)
	step.Finish(applied)
	result.needsRetry, result.hasPlannedStop = applied.Done < len(step.Changes) && applied.Failure == "", step.HasPlannedStop
	result.Report, result.areStopped, result.events = step.Report(), step.IsStopped(), step.Events
	if len(s.applied) > 0 {
		// If a change is undone while the watch is down, the cache never shows a difference that would bring a pass.
		result.Wake = times.Earliest(result.Wake, facts.Now.Add(changePatience))
	}
	return result, nil
}

// applyChanges makes changes until one fails. A change that has timed out may have been made, so it is not taken for refused at once.
func (r *Controller) applyChanges(ctx context.Context, namespace string, changes []workload.Change, s *sleepState) (result sleep.Result) {
	failingSince, hasFailedBefore := cmp.Or(s.failingSince, time.Now()), !s.failingSince.IsZero()
	s.failingSince = time.Time{}
	for _, change := range changes {
		switch err := r.workloads.Apply(ctx, namespace, change); {
		case err == nil:
			result.Done, s.applied = result.Done+1, append(s.applied, change)
			continue
		case kube.IsBenign(err):
		case apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || hasFailedBefore && time.Since(failingSince) > changePatience:
			result.Failure = status.Truncate(err.Error(), 500)
		default:
			s.failingSince = failingSince
		}
		break
	}
	return result
}

// siblingOf returns the name of another routing that selects the same pods, or "".
func (r *Controller) siblingOf(entry *cached.Entry) (name string) {
	for _, e := range r.routings.Siblings(entry) {
		if name == "" || e.Key.Name < name {
			name = e.Key.Name
		}
	}
	return name
}

// takeTurn paces the sleeps of the whole cluster, so that a fault that makes every workspace look idle cannot stop them all at once.
func (r *Controller) takeTurn(now time.Time) (retryAt time.Time) {
	perMinute := sleep.Pace(int(r.withWorkloads.Load()))
	r.sleepPace.SetLimitAt(now, rate.Limit(perMinute)/60)
	r.sleepPace.SetBurstAt(now, perMinute)
	// Reserving a later turn would let workspaces that keep falling due and being used again hold up all others without limit.
	if r.sleepPace.AllowN(now, 1) {
		return time.Time{}
	}
	return now.Add(wait.Jitter(turnRetry, 2))
}

// finishWorkloads records a pass's stops and starts, and deletes the requests that it has answered. That waits for a stored
// status, without which the next pass comes to the same conclusions again.
func (r *Controller) finishWorkloads(ctx context.Context, routing *v1alpha1.WorkspaceRouting, result workloadsResult, isStored bool) error {
	if !isStored {
		return nil
	}
	key := client.ObjectKeyFromObject(routing)
	for _, event := range result.events {
		if event.IsWarning {
			kube.Warn(r.recorder, routing, event.Reason, event.Message)
		} else {
			kube.Inform(r.recorder, routing, event.Reason, event.Message)
		}
		r.log.Info(event.Reason, "workspace", key.String(), "cause", event.Cause, "user", event.User, "message", event.Message)
		r.metrics.countSleepEvent(event)
	}
	return r.deleteAnswered(ctx, key, routing.UID, result.Status)
}
