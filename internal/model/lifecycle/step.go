// Package lifecycle is the state machine of an endpoint's routes, and the timers of a routing.
// docs/architecture.md has its diagram.
package lifecycle

import (
	"slices"
	"time"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/platform"
)

// Result is one step of an endpoint's routes.
type Result struct {
	Routes []Transition
	// Wake is when the next step is due even if nothing happens, or zero. It may be in the past.
	Wake time.Time
}

// Transition is what becomes of one route.
type Transition struct {
	Route
	// Next has no state for a route that a stopping workspace never had in its status.
	Next v1alpha1.RouteStatus
	// Obsolete routes are to be deleted. Next is for one that outlasts that.
	Obsolete bool
	// Overdue marks a route that has been Pending for the grace period, or Rejected for the settle time.
	Overdue bool
}

// Active returns the route whose origin goes into the URL, or nil.
func (r Result) Active() *Transition {
	return find(r.Routes, func(o Transition) bool { return o.Next.State.CarriesURL() })
}

// Current returns the route that the endpoint renders to, or nil if that does not exist.
func (r Result) Current() *Transition {
	return find(r.Routes, func(o Transition) bool { return o.Current })
}

func find(routes []Transition, matches func(Transition) bool) *Transition {
	if at := slices.IndexFunc(routes, matches); at >= 0 {
		return &routes[at]
	}
	return nil
}

// Step gives the next state of each of one endpoint's routes.
func Step(routes []Route, stopping bool, t Timers) Result {
	result := Result{Routes: make([]Transition, len(routes))}
	for i, route := range routes {
		result.Routes[i] = Transition{Route: route, Next: route.Was}
	}
	current := result.Current()
	for i := range result.Routes {
		result.Routes[i].Obsolete = isObsolete(routes[i], current, stopping, t)
	}
	if stopping {
		// The routes keep their states, so a quick restart finds them published.
		return result
	}

	carrier := chooseCarrier(result.Routes, current, t)
	for i := range result.Routes {
		route := &result.Routes[i]
		route.Next = enter(nextState(route.Route, route == carrier), route.Route, t)
		route.Overdue = t.patience(route.Next).over
	}
	for _, route := range result.Routes {
		result.Wake = Earliest(result.Wake, wake(route, current, t))
	}
	return result
}

// isObsolete reports whether a route that the config no longer describes can go.
func isObsolete(route Route, current *Transition, stopping bool, t Timers) bool {
	if route.Current || route.Unread {
		return false
	}
	switch route.Was.State {
	case "", v1alpha1.RoutePublished, v1alpha1.RouteSilent:
		// People may be using its URL.
		return false
	case v1alpha1.RouteRetiring:
		succeeded := current != nil && current.isAccepted() && current.Was.State == v1alpha1.RoutePublished
		return stopping || (succeeded && t.retirement(route.Was).over)
	default:
		// Nobody was ever given its URL.
		return stopping || current != nil
	}
}

func chooseCarrier(routes []Transition, current *Transition, t Timers) *Transition {
	holder := find(routes, func(o Transition) bool { return holdsURL(o.Route, t) })
	if current != nil && current.isAccepted() && (holder == nil || hasSettled(current.Was, t)) {
		return current
	}
	if holder != nil {
		return holder
	}
	// An older route that works is better than no URL.
	return find(routes, func(o Transition) bool { return o.isAccepted() && !o.Obsolete })
}

// holdsURL reports whether a route has carried the URL and may go on doing so.
func holdsURL(route Route, t Timers) bool {
	if !route.Was.State.CarriesURL() || route.Admission.State == platform.Rejected {
		return false
	}
	return route.Unread || route.isAccepted() || !t.SilenceExpired(route.Was)
}

// hasSettled allows for routers that write their verdict a moment before they serve.
func hasSettled(was v1alpha1.RouteStatus, t Timers) bool {
	switch was.State {
	case v1alpha1.RouteRetiring:
		// The edit was undone, and this route has served all along.
		return true
	case v1alpha1.RouteSettling:
		return t.settling(was).over
	default:
		return t.Config.SettleTime == 0
	}
}

func nextState(route Route, carries bool) v1alpha1.RouteState {
	was := route.Was.State
	mayBeInUse := was == "" || was.CarriesURL() || was == v1alpha1.RouteRetiring
	switch {
	case carries && route.Unread:
		return was
	case carries && route.isAccepted():
		return v1alpha1.RoutePublished
	case carries:
		return v1alpha1.RouteSilent
	case !route.Current && mayBeInUse:
		return v1alpha1.RouteRetiring
	case route.Unread:
		return was
	case route.isAccepted():
		return v1alpha1.RouteSettling
	case route.Admission.State == platform.Rejected:
		return v1alpha1.RouteRejected
	}
	return v1alpha1.RoutePending
}

// enter starts the timer of a state that is new and has one.
func enter(state v1alpha1.RouteState, route Route, t Timers) v1alpha1.RouteStatus {
	next := v1alpha1.RouteStatus{Kind: route.Kind.Kind, Name: route.Name, Origin: route.Origin, State: state}
	if state == route.Was.State {
		next.Since = route.Was.Since
	} else if state != v1alpha1.RoutePublished {
		next.Since = t.stamp()
	}
	return next
}

// wake is the end of the timer of a route's next state.
func wake(route Transition, current *Transition, t Timers) time.Time {
	if route.Obsolete || route.Unread {
		// If we cannot delete or read it, the pass is retried anyway.
		return time.Time{}
	}
	switch state := route.Next.State; {
	case state == v1alpha1.RouteSilent:
		return t.silence(route.Next).wake
	case state == v1alpha1.RouteSettling && route.Current:
		return t.settling(route.Next).wake
	case state == v1alpha1.RoutePending && route.Admission.Advice != "":
		// No event tells of a certificate, so look again, ever less often.
		return t.Now.Add(min(max(t.Now.Sub(t.since(route.Next))/4, 2*time.Second), 5*time.Minute))
	case (state == v1alpha1.RoutePending || state == v1alpha1.RouteRejected) && !route.Overdue:
		return t.patience(route.Next).wake
	case state == v1alpha1.RouteRetiring && current != nil && current.isAccepted() && current.Next.State == v1alpha1.RoutePublished:
		return t.retirement(route.Next).wake
	}
	return time.Time{}
}
