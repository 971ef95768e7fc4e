// Package lifecycle is the state machine of an endpoint's routes, and the timers of a routing.
// docs/architecture.md has its diagram.
package lifecycle

import (
	"cmp"
	"slices"
	"time"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/platform"
	"github.com/workspace-routing/workspace-routing/internal/model/times"
)

// Result is the outcome of Step for one endpoint.
type Result struct {
	Routes []Transition
	// Wake is when a timer requires the next pass, or zero if no timer is running. It may be in the past.
	Wake time.Time
}

// Transition is a route together with its next state.
type Transition struct {
	Route
	// Next is the route's new status. Its state is empty if the workspace is stopping and the previous status lacked the route.
	Next v1alpha1.RouteStatus
	// Obsolete means that the route is to be deleted. Next then applies only if the deletion fails.
	Obsolete bool
	// Overdue marks a route that has been Pending for the grace period, or Rejected for the settle time.
	Overdue bool
}

// Active returns the route whose origin is in the endpoint's URL, or nil.
func (r Result) Active() *Transition {
	return find(r.Routes, func(o Transition) bool { return o.Next.State.CarriesURL() })
}

// Current returns the route that the present spec and config describe, or nil if it has not been created.
func (r Result) Current() *Transition {
	return find(r.Routes, func(o Transition) bool { return o.Current })
}

func find(routes []Transition, matches func(Transition) bool) *Transition {
	if at := slices.IndexFunc(routes, matches); at >= 0 {
		return &routes[at]
	}
	return nil
}

// Step computes the next state of each of one endpoint's routes.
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

	active := chooseActive(result.Routes, current, t)
	for i := range result.Routes {
		route := &result.Routes[i]
		route.Next = routeStatus(nextState(route.Route, route == active), route.Route, t)
		route.Overdue = t.overdue(route.Next).expired
	}
	for _, route := range result.Routes {
		result.Wake = times.Earliest(result.Wake, wake(route, current, t))
	}
	return result
}

// isObsolete reports whether a route that the config no longer describes can be deleted.
func isObsolete(route Route, current *Transition, stopping bool, t Timers) bool {
	if route.Current || route.Unread {
		return false
	}
	switch route.Was.State {
	case "", v1alpha1.RoutePublished, v1alpha1.RouteSilent:
		// People may be using this route's URL.
		return false
	case v1alpha1.RouteRetiring:
		succeeded := current != nil && current.isAccepted() && current.Was.State == v1alpha1.RoutePublished
		return stopping || (succeeded && t.retirement(route.Was).expired)
	default:
		// This route's URL was never published.
		return stopping || current != nil
	}
}

func chooseActive(routes []Transition, current *Transition, t Timers) *Transition {
	previous := find(routes, func(o Transition) bool { return mayStayActive(o.Route, t) })
	if current != nil && current.isAccepted() && (previous == nil || hasSettled(current.Was, t)) {
		return current
	}
	// Without a previous active route, an older route that the router has accepted is better than no URL.
	return cmp.Or(previous, find(routes, func(o Transition) bool { return o.isAccepted() && !o.Obsolete }))
}

// mayStayActive reports whether a route was the active route and can remain so.
func mayStayActive(route Route, t Timers) bool {
	if !route.Was.State.CarriesURL() || route.Admission.State == platform.Rejected {
		return false
	}
	return route.Unread || route.isAccepted() || !t.SilenceExpired(route.Was)
}

// hasSettled reports whether a route has been accepted for long enough. Some routers report that a moment before they serve it.
func hasSettled(was v1alpha1.RouteStatus, t Timers) bool {
	switch was.State {
	case v1alpha1.RouteRetiring:
		// The config has been changed back, and this route never stopped serving.
		return true
	case v1alpha1.RouteSettling:
		return t.settling(was).expired
	default:
		return t.Config.SettleTime == 0
	}
}

func nextState(route Route, isActive bool) v1alpha1.RouteState {
	was := route.Was.State
	mayBeInUse := was == "" || was.CarriesURL() || was == v1alpha1.RouteRetiring
	switch {
	case isActive && route.Unread:
		return was
	case isActive && route.isAccepted():
		return v1alpha1.RoutePublished
	case isActive:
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

// routeStatus builds a route's status. Entering any state but Published starts that state's timer.
func routeStatus(state v1alpha1.RouteState, route Route, t Timers) v1alpha1.RouteStatus {
	next := v1alpha1.RouteStatus{Kind: route.Kind.Kind, Name: route.Name, Origin: route.Origin, State: state}
	if state == route.Was.State {
		next.Since = route.Was.Since
	} else if state != v1alpha1.RoutePublished {
		next.Since = t.timestamp()
	}
	return next
}

// wake returns when the timer of a route's next state expires, or zero if no timer is running.
func wake(route Transition, current *Transition, t Timers) time.Time {
	if route.Obsolete || route.Unread {
		// No timer is needed: if deleting or reading the route fails, the pass is retried.
		return time.Time{}
	}
	switch state := route.Next.State; {
	case state == v1alpha1.RouteSilent:
		return t.silence(route.Next).wake
	case state == v1alpha1.RouteSettling && route.Current:
		return t.settling(route.Next).wake
	case state == v1alpha1.RoutePending && route.Admission.Advice != "":
		// No watch reports that cert-manager has issued a certificate, so poll for it at growing intervals.
		return t.Now.Add(min(max(t.Now.Sub(t.since(route.Next))/4, 2*time.Second), 5*time.Minute))
	case route.NoCertificate != "":
		// A watch reports changes of this Secret, so this timer is only for a read that has failed.
		return t.Now.Add(time.Minute)
	case (state == v1alpha1.RoutePending || state == v1alpha1.RouteRejected) && !route.Overdue:
		return t.overdue(route.Next).wake
	case state == v1alpha1.RouteRetiring && current != nil && current.isAccepted() && current.Next.State == v1alpha1.RoutePublished:
		return t.retirement(route.Next).wake
	}
	return time.Time{}
}
