package lifecycle

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/render"
	"github.com/workspace-routing/workspace-routing/internal/model/times"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

// Uptime says whether a component is up, and since when without interruption.
type Uptime struct {
	Up    bool
	Since time.Time
}

// And combines the uptimes of two components. The result is up only if both are, and its Since is the later one.
func (u Uptime) And(other Uptime) Uptime {
	return Uptime{u.Up && other.Up, times.Latest(u.Since, other.Since)}
}

// Timers has the inputs for the time-based decisions of one pass.
type Timers struct {
	Now    time.Time
	Config *config.Config
	// APIServer is the watches' connection to the API server. Grace periods do not run while it is down.
	APIServer Uptime
	// Router is up while any route in the cluster has an admission status. Otherwise the router itself is taken to be down.
	Router Uptime
}

// timer has either expired, or has the time at which to check it again. The zero value is paused until some event starts a pass.
type timer struct {
	expired bool
	wake    time.Time
}

func (t Timers) after(start time.Time, wait time.Duration) timer {
	end := start.Add(wait)
	return timer{expired: !end.After(t.Now), wake: end}
}

func (t Timers) gracePeriod(start time.Time) timer {
	if !t.APIServer.Up {
		// Even a grace period of zero does not expire while the API server is unreachable.
		return timer{wake: t.Now.Add(max(t.Config.GracePeriod, time.Second))}
	}
	return t.after(times.Latest(start, t.APIServer.Since), t.Config.GracePeriod)
}

// silence times the grace period of a Silent route. It never expires during a router outage.
func (t Timers) silence(route v1alpha1.RouteStatus) timer {
	if !t.Router.Up {
		return timer{}
	}
	return t.gracePeriod(times.Latest(t.since(route), t.Router.Since))
}

func (t Timers) settling(route v1alpha1.RouteStatus) timer {
	return t.after(t.since(route), t.Config.SettleTime)
}

func (t Timers) retirement(route v1alpha1.RouteStatus) timer {
	if t.Config.RetireAfter < 0 {
		return timer{}
	}
	return t.after(t.since(route), t.Config.RetireAfter)
}

// overdue times how long a Pending or Rejected route is reported as a normal wait. Its expiry changes only what the
// status says and removes no URL, so unlike a grace period it does not start again when the controller restarts.
func (t Timers) overdue(route v1alpha1.RouteStatus) timer {
	switch {
	case route.State == v1alpha1.RoutePending:
		return t.after(t.since(route), t.Config.GracePeriod)
	case route.State != v1alpha1.RouteRejected:
		return timer{}
	case isLegacyRejection(route):
		return timer{expired: true}
	}
	// On a cluster with several routers, one may reject a route a moment before another accepts it.
	return t.after(route.Since.Time, t.Config.SettleTime)
}

// isLegacyRejection reports whether the first release recorded a rejection. That release stored no time with it.
func isLegacyRejection(route v1alpha1.RouteStatus) bool { return route.Since == nil }

func (t Timers) since(route v1alpha1.RouteStatus) time.Time {
	if route.Since == nil {
		return t.Now
	}
	return route.Since.Time
}

// timestamp returns the current time at the precision that the API server stores.
func (t Timers) timestamp() *metav1.MicroTime {
	return &metav1.MicroTime{Time: t.Now.Truncate(time.Microsecond)}
}

// SilenceExpired reports whether a route's admission status has been missing for the grace period, so that the route is
// about to lose its URL. The caller should then read the route from the API server, in case the cache is stale.
func (t Timers) SilenceExpired(was v1alpha1.RouteStatus) bool {
	return was.State == v1alpha1.RouteSilent && t.silence(was).expired
}

// Stop says whether a workspace is running, stopping or stopped.
type Stop struct {
	Mode render.Mode
	// At is when the controller first saw that the workspace is stopped. It is nil while the workspace runs.
	At *metav1.MicroTime
	// Wake is when the grace period ends, and Stopping becomes Stopped.
	Wake time.Time
}

// StopState computes a workspace's Stop from spec.stopped and status.stoppedAt.
func (t Timers) StopState(stopped bool, seenAt *metav1.MicroTime) Stop {
	if !stopped {
		return Stop{Mode: render.Running}
	}
	if seenAt == nil {
		seenAt = t.timestamp()
	}
	if grace := t.gracePeriod(seenAt.Time); !grace.expired {
		return Stop{render.Stopping, seenAt, grace.wake}
	}
	return Stop{Mode: render.Stopped, At: seenAt}
}

// WithoutGrace ends the grace period of a stop. Some routers answer for a route that has no pod with their own error, which would
// keep visitors from the page that wakes the workspace.
func (s Stop) WithoutGrace() Stop { return Stop{Mode: render.Stopped, At: s.At} }
