package routing

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/platform"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

// routeFact is what a pass has found out about one route.
type routeFact struct {
	knownRoute
	origin  string
	verdict platform.Verdict
	// wanted marks the route that the endpoint renders to now.
	wanted bool
	// unread means that we could not look, so the route stays as the status has it.
	unread bool
}

func (f routeFact) accepted() bool { return f.verdict.State == platform.Accepted }

// clock decides what is due, and remembers when the next thing will be.
type clock struct {
	now    time.Time
	config *config.Config
	// Time before contactSince does not count against anyone.
	contactSince time.Time
	// routerAlive tells whether any route in the cluster has a verdict, and routerSince since when.
	routerAlive bool
	routerSince time.Time

	wake time.Time
}

func (c *clock) wakeAt(t time.Time) {
	if c.wake.IsZero() || t.Before(c.wake) {
		c.wake = t
	}
}

func (c *clock) reached(t time.Time) bool {
	if t.After(c.now) {
		c.wakeAt(t)
		return false
	}
	return true
}

func (c *clock) graceOver(marks ...time.Time) bool {
	if !c.contactSince.Before(c.now) {
		// Contact is lost. Even a grace period of zero waits for it.
		c.wakeAt(c.now.Add(max(c.config.GracePeriod, time.Second)))
		return false
	}
	return c.reached(slices.MaxFunc(append(marks, c.contactSince), time.Time.Compare).Add(c.config.GracePeriod))
}

// silenceOver never holds in a meltdown.
func (c *clock) silenceOver(route v1alpha1.RouteStatus) bool {
	return c.routerAlive && c.graceOver(c.since(route), c.routerSince)
}

// stamp is now, as the API stores it.
func (c *clock) stamp() *metav1.MicroTime {
	return &metav1.MicroTime{Time: c.now.Truncate(time.Microsecond)}
}

func (c *clock) since(route v1alpha1.RouteStatus) time.Time {
	if route.Since == nil {
		return c.now
	}
	return route.Since.Time
}

// obsolete reports whether a route that the config no longer describes can be deleted.
func (c *clock) obsolete(route routeFact, all []routeFact, stopped bool) bool {
	if route.wanted || route.was.State == "" || route.was.State.CarriesURL() {
		return false
	}
	successor := slices.IndexFunc(all, func(f routeFact) bool { return f.wanted })
	if route.was.State != v1alpha1.RouteRetiring {
		// Nobody was ever given its URL.
		return stopped || successor >= 0
	}
	works := successor >= 0 && all[successor].accepted() && all[successor].was.State == v1alpha1.RoutePublished
	return stopped || works && c.config.RetireAfter >= 0 && c.reached(c.since(route.was).Add(c.config.RetireAfter))
}

// advance gives the next state of each of an endpoint's routes.
func (c *clock) advance(facts []routeFact) []v1alpha1.RouteStatus {
	carrier := c.carrier(facts)
	var next []v1alpha1.RouteStatus
	for i, f := range facts {
		route := v1alpha1.RouteStatus{Kind: f.kind.Kind, Name: f.name, Origin: f.origin}
		switch {
		case i == carrier && f.unread:
			route.State = f.was.State
		case i == carrier && f.accepted():
			route.State = v1alpha1.RoutePublished
		case i == carrier:
			route.State = v1alpha1.RouteSilent
		case !f.wanted && (f.was.State.CarriesURL() || f.was.State == v1alpha1.RouteRetiring || f.was.State == ""):
			route.State = v1alpha1.RouteRetiring
		case f.unread:
			route.State = f.was.State
		case f.accepted():
			route.State = v1alpha1.RouteSettling
		case f.verdict.State == platform.Rejected:
			route.State = v1alpha1.RouteRejected
		default:
			route.State = v1alpha1.RoutePending
		}
		if route.State == f.was.State {
			route.Since = f.was.Since
		} else if route.State != v1alpha1.RoutePublished && route.State != v1alpha1.RouteRejected {
			route.Since = c.stamp()
		}
		next = append(next, route)
	}
	return next
}

// carrier picks the route whose origin goes into the URL, or -1.
func (c *clock) carrier(facts []routeFact) int {
	holder := slices.IndexFunc(facts, func(f routeFact) bool {
		if !f.was.State.CarriesURL() || f.verdict.State == platform.Rejected {
			return false
		}
		return f.unread || f.accepted() || f.was.State == v1alpha1.RoutePublished || !c.silenceOver(f.was)
	})
	wanted := slices.IndexFunc(facts, func(f routeFact) bool { return f.wanted && f.accepted() })
	if wanted >= 0 && (holder < 0 || holder == wanted || c.settled(facts[wanted].was)) {
		return wanted
	}
	if holder >= 0 {
		return holder
	}
	// An older route that works is better than no URL.
	return slices.IndexFunc(facts, routeFact.accepted)
}

// settled allows for routers that write their verdict a moment before they serve.
func (c *clock) settled(route v1alpha1.RouteStatus) bool {
	switch route.State {
	case v1alpha1.RouteRetiring:
		// The edit was undone, and this route has served all along.
		return true
	case v1alpha1.RouteSettling:
		return c.reached(c.since(route).Add(c.config.SettleTime))
	default:
		return c.reached(c.now.Add(c.config.SettleTime))
	}
}
