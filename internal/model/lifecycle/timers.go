package lifecycle

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/render"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

// Uptime says whether something holds, and since when without a break.
type Uptime struct {
	Up    bool
	Since time.Time
}

// Timers is what the timed decisions of one pass go by.
type Timers struct {
	Now    time.Time
	Config *config.Config
	// APIServer is with the API server. Time without it counts against nobody.
	APIServer Uptime
	// Router holds while any route in the cluster has a verdict. Without it, the router is at fault.
	Router Uptime
}

// timer has run out, or says when to look again. With neither, it waits for an event.
type timer struct {
	over bool
	wake time.Time
}

func (t Timers) after(start time.Time, wait time.Duration) timer {
	end := start.Add(wait)
	return timer{over: !end.After(t.Now), wake: end}
}

func (t Timers) grace(start time.Time) timer {
	if !t.APIServer.Up {
		// Even a grace period of zero waits for contact.
		return timer{wake: t.Now.Add(max(t.Config.GracePeriod, time.Second))}
	}
	return t.after(latest(start, t.APIServer.Since), t.Config.GracePeriod)
}

// silence never runs out in a meltdown.
func (t Timers) silence(route v1alpha1.RouteStatus) timer {
	if !t.Router.Up {
		return timer{}
	}
	return t.grace(latest(t.since(route), t.Router.Since))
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

// patience is how long the status makes light of a route that does not serve. It takes no URL away,
// so it need not wait out a restart.
func (t Timers) patience(route v1alpha1.RouteStatus) timer {
	switch {
	case route.State == v1alpha1.RoutePending:
		return t.after(t.since(route), t.Config.GracePeriod)
	case route.State != v1alpha1.RouteRejected:
		return timer{}
	case route.Since == nil:
		// The first release did not time a rejection.
		return timer{over: true}
	}
	// Of several routers, one may refuse a moment before another admits.
	return t.after(route.Since.Time, t.Config.SettleTime)
}

func (t Timers) since(route v1alpha1.RouteStatus) time.Time {
	if route.Since == nil {
		return t.Now
	}
	return route.Since.Time
}

// stamp is now, as the API stores it.
func (t Timers) stamp() *metav1.MicroTime {
	return &metav1.MicroTime{Time: t.Now.Truncate(time.Microsecond)}
}

// SilenceExpired reports whether a route is about to lose its URL for silence. The API server itself should be asked first.
func (t Timers) SilenceExpired(was v1alpha1.RouteStatus) bool {
	return was.State == v1alpha1.RouteSilent && t.silence(was).over
}

// Stop is how far a workspace has stopped.
type Stop struct {
	Mode render.Mode
	// At is nil while it runs.
	At *metav1.MicroTime
	// Wake is when Stopping ends.
	Wake time.Time
}

// Stop takes spec.stopped, and when that was first seen, if it has been.
func (t Timers) Stop(stopped bool, seenAt *metav1.MicroTime) Stop {
	if !stopped {
		return Stop{Mode: render.Running}
	}
	if seenAt == nil {
		seenAt = t.stamp()
	}
	if grace := t.grace(seenAt.Time); !grace.over {
		return Stop{render.Stopping, seenAt, grace.wake}
	}
	return Stop{Mode: render.Stopped, At: seenAt}
}

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// Earliest picks between two times to wake, of which zero means never.
func Earliest(a, b time.Time) time.Time {
	if a.IsZero() || (!b.IsZero() && b.Before(a)) {
		return b
	}
	return a
}
