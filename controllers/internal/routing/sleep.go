package routing

import (
	"context"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/controllers/internal/cached"
	"github.com/workspace-routing/workspace-routing/controllers/internal/permissions"
	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/model/delivery"
	"github.com/workspace-routing/workspace-routing/internal/model/sleep"
	"github.com/workspace-routing/workspace-routing/internal/model/status"
	"github.com/workspace-routing/workspace-routing/internal/model/workload"
	"github.com/workspace-routing/workspace-routing/internal/policy"
	"github.com/workspace-routing/workspace-routing/pkg/config"
	"github.com/workspace-routing/workspace-routing/pkg/solver"
)

// turnRetry is the least time after which a workspace whose sleep was postponed asks again.
const turnRetry = 15 * time.Second

// workloadsResult is what a pass has found and done about a routing's workloads.
type workloadsResult struct {
	sleep.Report
	workloads []workload.Workload
	// areStopped means that there are workloads, and that all of them are stopped.
	areStopped bool
	usage      delivery.Usage
	events     []sleep.Event
	writes     []kube.Write
	// lostRace means that a workload has changed since the cache saw it.
	lostRace bool
}

// driveWorkloads stops or starts a routing's workloads if that is due or has been asked for.
func (r *Controller) driveWorkloads(ctx context.Context, entry *cached.Entry, routing *v1alpha1.WorkspaceRouting, class solver.Solver, cfg *config.Config, grants *permissions.Grants, s *state) (result workloadsResult, err error) {
	result.usage = r.sidecars.Usage(entry.Key)
	// A custom class that wraps class oidc has the same sidecar.
	isSupported := class.Class().Name == "oidc" || policy.SidecarPort(routing.Status.PodAdditions) != 0
	if isSupported {
		if result.workloads, err = r.workloads.Of(ctx, routing); err != nil {
			return result, err
		}
	}
	if count := len(result.workloads); count == 0 || count > sleep.MaxWorkloads {
		s.idle, result.workloads, result.Report = sleep.Timer{}, nil, sleep.WithoutWorkloads(routing, isSupported, count)
		return result, nil
	}

	facts := sleep.Facts{
		Routing: routing, Workloads: result.workloads, Request: r.nextRequest(routing), Config: cfg,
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
	var applied sleep.Result
	for _, change := range step.Changes {
		write, err := r.workloads.Apply(ctx, routing.Namespace, change)
		if err != nil {
			if result.lostRace = kube.IsBenign(err) || ctx.Err() != nil; !result.lostRace {
				applied.Failure = status.Truncate(err.Error(), 500)
			}
			break
		}
		applied.Done, result.writes = applied.Done+1, append(result.writes, write)
	}
	step.Finish(applied)
	result.Report, result.areStopped, result.events = step.Report(), step.IsStopped(), step.Events
	return result, nil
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
	perMinute := sleep.Pace(r.workloads.Len())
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
