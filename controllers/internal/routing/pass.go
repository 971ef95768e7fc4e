package routing

import (
	"cmp"
	"context"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/controllers/internal/cached"
	"github.com/workspace-routing/workspace-routing/controllers/internal/children"
	"github.com/workspace-routing/workspace-routing/controllers/internal/permissions"
	"github.com/workspace-routing/workspace-routing/internal/model/delivery"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
	"github.com/workspace-routing/workspace-routing/internal/model/lifecycle"
	"github.com/workspace-routing/workspace-routing/internal/model/render"
	"github.com/workspace-routing/workspace-routing/internal/model/sleep"
	"github.com/workspace-routing/workspace-routing/internal/model/status"
	"github.com/workspace-routing/workspace-routing/internal/model/times"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

// pass reconciles one routing: it resolves the class, stops or starts the workloads, renders, observes, acts and reports.
func (r *Controller) pass(ctx context.Context, entry *cached.Entry, cfg *config.Config, grants *permissions.Grants, s *state) results {
	// A large routing is read live and can be newer than the cached entry, so its deletion and class are checked again.
	routing, err := r.routings.Load(ctx, entry)
	if err != nil || routing.DeletionTimestamp != nil {
		return results{aborted: true, routingErr: err}
	}
	// The whole pass uses one snapshot. Otherwise it could delete an orphaned Secret that resolveClass has not seen.
	snapshot := r.children.Snapshot(routing)
	if r.permissions.In(routing.Namespace) != grants {
		// The cache of Secrets may have been stopped while it was read.
		return results{aborted: true}
	}
	solver, err := r.resolveClass(ctx, routing, cfg, snapshot)
	if err != nil || solver == nil {
		return results{aborted: true, routingErr: err}
	}

	s.belongTo(routing.UID)
	driven, err := r.driveWorkloads(ctx, entry, routing, solver, cfg, grants, &s.sleep)
	if err != nil {
		return results{aborted: true, routingErr: err}
	}
	// The rest of the pass treats stopped workloads like spec.stopped. The routing is a copy, whose spec is never written.
	routing.Spec.Stopped = routing.Spec.Stopped || driven.areStopped

	now, revoked := time.Now(), r.revocationsAt(entry.Key)
	rendering := render.With(solver, routing, cfg, render.Related{
		Shares: entry.Value.Uninterrupted.Apply(r.shares.Of(entry.Key), routing), Revoked: revoked, Sleep: sleep.PolicyFor(driven.Status, driven.usage, cfg), Now: now,
	})
	if missing := r.missingPermission(rendering, grants); missing != nil {
		return r.passWithoutPermission(ctx, rendering, snapshot, grants, *missing, driven, s)
	}
	if !cfg.URLFile && grants.CannotManage(kinds.Secret) {
		rendering.AbandonURLFile()
	}
	writesAreRepairs := s.begin(inputsOf(rendering), now)

	set := r.newSet(ctx, snapshot, rendering, &s.history)
	timers := r.observe(ctx, rendering, set)
	stop := timers.StopState(routing.Spec.Stopped, cmp.Or(routing.Status.StoppedAt, s.stoppedAt))
	if driven.areStopped {
		stop = stop.WithoutGrace()
	}

	classErr := r.recordClass(ctx, rendering)
	observed, routesWake := act(ctx, rendering, set, stop, timers)
	observed.OthersNetworkPolicies = r.children.OthersNetworkPolicies(routing)
	observed.HasReadyPod = r.hasReadyPod(rendering)
	s.pods = r.checkPods(ctx, routing, driven.workloads, observed.HasReadyPod, s.pods)
	observed.PodFailure, observed.Sleep = s.pods.failure, driven.Report
	if writesAreRepairs {
		r.metrics.countRepairs(set.Writes)
	}

	result := results{
		aborted: set.Stale || driven.needsRetry, routingErr: classErr, children: set.Seen,
		routesWake: routesWake, stopWake: stop.Wake, policyWake: rendering.Revoked.NextExpiry, sleepWake: driven.Wake, hasPlannedStop: driven.hasPlannedStop, podsWake: s.pods.next,
	}
	if !set.Stale {
		observed.Policy, s.workspace = r.deliverPolicy(rendering, set.Seen), nil
		if observed.Policy != nil {
			s.workspace = &delivery.Workspace{Blocks: revoked.Blocks, Effect: rendering.Revoked, Result: *observed.Policy, StartedEarlier: rendering.HasLegacyVolume()}
		}
		next := status.Compute(rendering, observed, timers.Now)
		if !r.hasCurrentCRDs() {
			// The CRDs are from an earlier release, and would drop this field from every write.
			next.AppliedShares = nil
		}
		result.status = r.reportWithUsage(ctx, routing, next, set.Writes, driven.usage, cfg, s)
		result.requestsErr = r.finishWorkloads(ctx, routing, driven, result.status.stored)
		result.shares = r.syncShares(ctx, routing, rendering.Shares, status.Served{Rendering: rendering, Children: set.Seen, Status: &next}, now)
	}

	r.expectations.Expect(entry.Key, slices.Concat(set.Writes, result.status.writes, result.shares.writes))
	result.childrenWake = s.end(result, stop, time.Now())
	return result
}

// hasCurrentCRDs reports whether the CRD of routings has the status fields that came with the CRD of blocks.
func (r *Controller) hasCurrentCRDs() bool { return r.revocations.BlockStore.IsEnabled() }

func (r *Controller) timers(cfg *config.Config) lifecycle.Timers {
	return lifecycle.Timers{Now: time.Now(), Config: cfg, APIServer: r.connection(), Router: r.router.uptime()}
}

// passUnserved handles a routing that is missing, being deleted or another controller's. The garbage collector deletes the
// children of a deleted routing, so only its pods, its shares and its requests need attention.
func (r *Controller) passUnserved(ctx context.Context, key client.ObjectKey, entry *cached.Entry, cfg *config.Config) (result results) {
	switch {
	case entry == nil:
		result.routingErr = r.closeDeleted(ctx, key)
	case entry.Deleting && entry.Value.HasSidecar && r.solvers.Find(entry.Value.Class) != nil:
		if routing, err := r.routings.Load(ctx, entry); err != nil {
			result.routingErr = client.IgnoreNotFound(err)
		} else {
			result = r.closeWhileDeleting(ctx, routing)
		}
	default:
		r.sidecars.Forget(key)
	}
	result.shares = r.syncUnservedShares(ctx, key, entry != nil, cfg)
	result.requestsErr = r.deleteAnswered(ctx, key, "", nil)
	return result
}

// observe completes the set, and returns the timers for the rest of the pass. It reads three groups from the API server: routes
// that are about to lose their URL because the router has reported nothing for the grace period, children whose content is not
// cached, and children that should exist but are not in the cache.
func (r *Controller) observe(ctx context.Context, rendering *render.Rendering, set *children.Set) lifecycle.Timers {
	timers := r.timers(rendering.Config)
	for id, route := range rendering.RecordedRoutes {
		if timers.SilenceExpired(route.RouteStatus) && !set.Refresh(ctx, id) {
			timers.APIServer.Up = false
			// After any failure but a refusal, the watches may be failing too, so the grace periods of all routings start again.
			if !set.WasForbidden {
				r.graceRestartedAt.Store(new(timers.Now))
			}
		}
	}
	for _, id := range set.Seen.IDs() {
		set.Lookup(ctx, id)
	}
	for _, id := range rendering.Expected() {
		set.LookupExpected(ctx, id)
	}
	return timers
}

// act creates, updates and deletes the routing's children. It also returns when the next step of a route is due.
func act(ctx context.Context, rendering *render.Rendering, set *children.Set, stop lifecycle.Stop, timers lifecycle.Timers) (_ status.Observed, wake time.Time) {
	wants := rendering.Desired(stop.Mode, set.Seen)
	for _, want := range wants.First {
		set.Apply(ctx, want)
	}
	dependencies := rendering.Dependencies(set.Seen)
	for i := range wants.Routes {
		route := &wants.Routes[i]
		route.Action = dependencies.SafeAction(*route)
		set.Apply(ctx, route.Want)
	}
	for _, port := range wants.Ports {
		port.Action = dependencies.SafeAction(port)
		set.Apply(ctx, port.Want)
	}

	steps := map[*render.Endpoint]lifecycle.Result{}
	for e, routes := range lifecycle.Gather(rendering, wants.Routes, set.Seen) {
		if stop.Mode == render.Running {
			lifecycle.AwaitCertificate(rendering.Config, routes, set.Seen, func(secret string) string { return set.CertificateFault(ctx, secret) })
		}
		steps[e] = lifecycle.Step(routes, stop.Mode != render.Running, timers)
		wake = times.Earliest(wake, steps[e].Wake)
		for _, route := range steps[e].Routes {
			if route.Obsolete {
				set.Apply(ctx, render.Want{ID: route.ID, Action: render.Delete})
			}
		}
	}
	for _, want := range wants.Last {
		set.Apply(ctx, want)
	}
	return status.Observed{Children: set.Seen, Routes: steps, StoppedAt: stop.At, RouterDown: !timers.Router.Up}, wake
}
