package routing

import (
	"context"
	"time"

	"github.com/workspace-routing/workspace-routing/controllers/internal/children"
	"github.com/workspace-routing/workspace-routing/internal/model/lifecycle"
	"github.com/workspace-routing/workspace-routing/internal/model/render"
	"github.com/workspace-routing/workspace-routing/internal/model/status"
)

// observe asks the API server for what the cache lacks, and about any route that is about to lose its URL on a doubt.
// It returns the timers that the rest of the pass goes by.
func (r *Controller) observe(ctx context.Context, rendering *render.Rendering, set *children.Set) lifecycle.Timers {
	timers := lifecycle.Timers{Now: time.Now(), Config: rendering.Config, Contact: lifecycle.Streak(r.contact()), Router: r.pulse.read()}
	for id, was := range rendering.RecordedRoutes() {
		if timers.Doubts(was) && set.Refresh(ctx, id) != nil {
			r.doubted.Store(new(timers.Now))
			timers.Contact.Holds = false
		}
	}
	for _, id := range rendering.Expected() {
		set.Lookup(ctx, id)
	}
	return timers
}

// act carries out the decisions about a routing's children. It also says when a route's next step is due.
func act(ctx context.Context, rendering *render.Rendering, set *children.Set, stop lifecycle.Stop, timers lifecycle.Timers) (_ status.Observed, wake time.Time) {
	wants := rendering.Desired(stop.Mode, set.Seen)
	for _, want := range wants.First {
		set.Apply(ctx, want)
	}
	backing := rendering.Backing(set.Seen)
	for i := range wants.Routes {
		route := &wants.Routes[i]
		route.Action = backing.Allow(*route)
		set.Apply(ctx, route.Want)
	}

	steps := map[*render.Endpoint]lifecycle.Result{}
	for e, routes := range lifecycle.Gather(rendering, wants.Routes, set.Seen) {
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
	return status.Observed{Children: set.Seen, Routes: steps, StoppedAt: stop.At, Meltdown: !timers.Router.Holds}, wake
}
