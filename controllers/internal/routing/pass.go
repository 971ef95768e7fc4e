package routing

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/workspace-routing/workspace-routing/controllers/internal/cached"
	"github.com/workspace-routing/workspace-routing/controllers/internal/children"
	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/model/child"
	"github.com/workspace-routing/workspace-routing/internal/model/lifecycle"
	"github.com/workspace-routing/workspace-routing/internal/model/render"
	"github.com/workspace-routing/workspace-routing/internal/model/share"
	"github.com/workspace-routing/workspace-routing/internal/model/status"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

// pass renders, observes, acts and reports. It updates the memo, and returns when the next pass is due and what to log.
func (r *Controller) pass(ctx context.Context, entry *cached.Entry, cfg *config.Config, m *memo) (wake time.Time, _ error) {
	routing, err := r.routings.Load(ctx, entry)
	solver := r.solvers.Find(r.solvers.ClassOf(routing, cfg))
	// A large routing is read live, and may be ahead of the cache.
	if err != nil || solver == nil || routing.DeletionTimestamp != nil {
		m.retrying = true
		return wake, kube.IgnoreBenign(err)
	}
	asRecorded, now := render.Render(solver, routing, cfg), time.Now()
	verdicts := share.Evaluator{Routing: routing, Additions: asRecorded.PodAdditions, Config: cfg}.Evaluate(r.shares.Of(entry.Key), now)
	current := inputs{routing.UID, routing.Generation, cfg, fingerprint(verdicts)}
	if m.inputs.uid != routing.UID {
		*m.trouble = trouble{}
	}
	m.trouble.history.Begin(m.inputs == current, now)

	set, timers := r.observe(ctx, asRecorded, &m.trouble.history)
	rendering, err := r.solvers.Reclaim(asRecorded, set.Seen)
	if err != nil {
		m.retrying = true
		return wake, err
	} else if rendering != asRecorded {
		set, timers = r.observe(ctx, rendering, &m.trouble.history)
	}

	rendering.AddShares(verdicts)
	recordErr := r.recordClass(ctx, rendering)
	stop := timers.Stop(routing.Spec.Stopped, cmp.Or(routing.Status.StoppedAt, m.trouble.stoppedAt))
	observed, stepWake := act(ctx, rendering, set, stop, timers)
	if m.inputs == current && !m.retrying {
		// Spec and config are as they were, so each write has undone drift.
		r.metrics.repaired(set.Writes)
	}
	m.inputs, m.retrying = current, set.Stale || recordErr != nil || len(set.Seen.Faulty()) > 0
	// The event of the status write must find out whether we are retrying.
	r.memos.set(entry.Key, *m)

	var stored report
	var shared settled
	if !set.Stale {
		next := status.Compute(rendering, observed, timers.Now)
		stored = r.report(ctx, routing, next, set.Writes, m.trouble.logged)
		shared = r.settleShares(ctx, routing, verdicts, status.Served{Rendering: rendering, Children: set.Seen, Status: &next}, now)
	}
	r.echoes.Expect(entry.Key, slices.Concat(set.Writes, stored.writes, shared.writes))
	m.retrying = m.retrying || shared.err != nil
	if m.trouble.stoppedAt = nil; stored.err != nil {
		m.retrying, m.trouble.stoppedAt = true, stop.At
	}
	// A route's next step starts from the stored status, so its timer counts only once that is current.
	if wake = stored.heldUntil; stored.current {
		wake = stepWake
	}
	if set.Seen.HasServicesOrRoutes() {
		wake = lifecycle.Earliest(wake, stop.Wake)
	}
	wake = lifecycle.Earliest(wake, shared.wake)
	wake = lifecycle.Earliest(wake, m.trouble.history.End(set.Seen, time.Now()))
	return wake, cmp.Or(kube.IgnoreBenign(stored.err), kube.IgnoreBenign(recordErr), faultsToLog(set.Seen), shared.err)
}

// observe asks the API server for what the cache lacks, and about any route that is about to lose its URL on a doubt.
// It returns the children, and the timers that the rest of the pass goes by.
func (r *Controller) observe(ctx context.Context, rendering *render.Rendering, history *children.History) (*children.Set, lifecycle.Timers) {
	set := r.children.SetOf(rendering, history)
	timers := lifecycle.Timers{Now: time.Now(), Config: rendering.Config, APIServer: lifecycle.Uptime(r.contact()), Router: r.pulse.read()}
	for id, was := range rendering.RecordedRoutes() {
		if timers.SilenceExpired(was) && !set.Refresh(ctx, id) {
			r.doubted.Store(new(timers.Now))
			timers.APIServer.Up = false
		}
	}
	for _, id := range set.Seen.IDs() {
		set.Lookup(ctx, id)
	}
	for _, id := range rendering.Expected() {
		set.Expect(ctx, id)
	}
	return set, timers
}

// act carries out the decisions about a routing's children. It also says when a route's next step is due.
func act(ctx context.Context, rendering *render.Rendering, set *children.Set, stop lifecycle.Stop, timers lifecycle.Timers) (_ status.Observed, wake time.Time) {
	wants := rendering.Desired(stop.Mode, set.Seen)
	for _, want := range wants.First {
		set.Apply(ctx, want)
	}
	backing := rendering.Dependencies(set.Seen)
	for i := range wants.Routes {
		route := &wants.Routes[i]
		route.Action = backing.Allow(*route)
		set.Apply(ctx, route.Want)
	}
	for _, port := range wants.Ports {
		port.Action = backing.Allow(port)
		set.Apply(ctx, port.Want)
	}

	steps := map[*render.Endpoint]lifecycle.Result{}
	for e, routes := range lifecycle.Gather(rendering, wants.Routes, set.Seen) {
		lifecycle.AwaitCertificate(routes, set.Seen, func(secret string) bool { return set.HasCertificate(ctx, secret) })
		steps[e] = lifecycle.Step(routes, stop.Mode != render.Running, timers)
		wake = lifecycle.Earliest(wake, steps[e].Wake)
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

// faultsToLog joins the faults that an operator may want to see. The others are the user's.
func faultsToLog(seen child.Seen) error {
	var messages []string
	for _, id := range seen.Faulty() {
		if fault := seen[id].Fault; fault.IsTransient() && !fault.Benign {
			messages = append(messages, fault.Message)
		}
	}
	if messages == nil {
		return nil
	}
	return errors.New(strings.Join(slices.Compact(messages), "\n"))
}
