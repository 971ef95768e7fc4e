package status

import (
	"cmp"
	"slices"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/child"
	"github.com/workspace-routing/workspace-routing/internal/model/lifecycle"
	"github.com/workspace-routing/workspace-routing/internal/model/platform"
	"github.com/workspace-routing/workspace-routing/internal/model/render"
	"github.com/workspace-routing/workspace-routing/pkg/solver"
)

// endpoint is one endpoint of a running workspace, with the inputs for its status.
type endpoint struct {
	*render.Endpoint
	rendering    *render.Rendering
	seen         Observed
	dependencies render.Dependencies
}

// endpointFindings separates the findings about the endpoint alone from those about children that other endpoints use too.
type endpointFindings struct {
	own, common findings
	// reported lists the children whose faults these findings already include.
	reported []child.ID
}

func (e endpoint) status() (v1alpha1.ExposedEndpoint, endpointFindings) {
	exposed := v1alpha1.ExposedEndpoint{Name: e.Name, Attributes: e.Attributes, Routes: routesOf(e.Endpoint, e.seen)}
	// A duplicate must not inherit the URLs of the endpoint whose name it repeats.
	if e.rendering.Problem != "" && !e.Duplicate {
		e.keepURLs(&exposed)
	} else if e.mayPublish() {
		e.publishURLs(&exposed)
	}

	found := e.findings()
	all := slices.Concat(found.common, found.own)
	phase, worst := all.worst()
	exposed.Phase, exposed.Message = phase, worst.message
	if phase == v1alpha1.PhaseReady {
		exposed.Message = render.JoinNotes(e.Note, all.summary(tolerated).message)
		if blocked := e.blockedNote(); blocked != "" {
			exposed.Message, found.own = render.JoinNotes(exposed.Message, blocked), append(found.own, finding{info, v1alpha1.ReasonReady, blocked})
		}
	}
	return exposed, found
}

func (e endpoint) wasServed() bool { return e.Was.Service != nil && e.Was.InternalURL != "" }

// lacksPort reports whether the routing owns the endpoint's Service, but that Service does not have the endpoint's port yet.
func (e endpoint) lacksPort() bool {
	return e.seen.Children[child.Service(e.Backend.Service)].Presence == child.Ours && !e.dependencies.HasBackendPort(e.Backend)
}

// mayPublish reports whether the endpoint's Service can be assumed to work. A new endpoint needs all its dependencies to be free
// of faults. An endpoint that was served before keeps its URLs despite a fault, unless a dependency is known to be missing.
func (e endpoint) mayPublish() bool {
	return e.Backend.Service != "" && !slices.ContainsFunc(e.dependencies.Faulty(e.Endpoint), func(id child.ID) bool {
		return !e.wasServed() || e.seen.Children[id].IsMissing()
	})
}

func (e endpoint) routedURL() string {
	if active := e.seen.Routes[e.Endpoint].Active(); active != nil {
		return e.URL(active.Origin)
	}
	return ""
}

func (e endpoint) publishURLs(exposed *v1alpha1.ExposedEndpoint) {
	if e.lacksPort() {
		exposed.Service, exposed.InternalURL = e.Was.Service, e.Was.InternalURL
		if !e.wasServed() {
			return
		}
	} else {
		discoverable := e.seen.Children[child.Service(e.OwnService)]
		isUsable := discoverable.Fault == nil || discoverable.Presence == child.Ours
		exposed.Service = new(e.Service(isUsable))
		exposed.InternalURL = e.InternalURL(e.rendering.Routing.Namespace, *exposed.Service)
	}
	exposed.URL = e.routedURL()
	if e.Publish == solver.PublishInCluster {
		exposed.URL = exposed.InternalURL
	}
}

// keepURLs is for a routing with no usable plan. The in-cluster URL stays, and so does the public one while a route is active.
func (e endpoint) keepURLs(exposed *v1alpha1.ExposedEndpoint) {
	exposed.Service, exposed.InternalURL, exposed.URL = e.Was.Service, e.Was.InternalURL, e.routedURL()
	wasInCluster := len(e.Was.Routes) == 0 && e.IsHTTP()
	if wasInCluster && exposed.URL == "" {
		exposed.URL = e.Was.URL
	}
}

func (e endpoint) findings() (found endpointFindings) {
	if e.Problem != "" {
		found.own = append(found.own, problemFinding(e.Problem))
	}
	for _, id := range e.dependencies.Faulty(e.Endpoint) {
		fault := faultFinding(e.seen.Children[id])
		if !e.wasServed() || e.lacksPort() {
			fault.severity = max(fault.severity, waiting)
		}
		found.common, found.reported = append(found.common, fault), append(found.reported, id)
	}
	if service := e.seen.Children[child.Service(e.Backend.Service)]; service.Contention != "" && e.lacksPort() {
		found.common = append(found.common, finding{waiting, v1alpha1.ReasonContested, service.Contention})
	}
	stillServed := e.wasServed() && e.dependencies.Serves(*e.Was.Service)
	if problem := e.rendering.Problem; problem != "" && !e.Duplicate && !stillServed {
		found.common = append(found.common, problemFinding(problem))
	}
	if own := child.Service(e.OwnService); e.seen.Children[own].Fault != nil {
		found.own, found.reported = append(found.own, faultFinding(e.seen.Children[own])), append(found.reported, own)
	}

	if id := e.dependencies.ClosedBy(e.Endpoint); id != nil && e.Publish == solver.PublishRoute {
		found.common = append(findings{e.closedFinding(*id)}, found.common...)
		return found
	}

	active := e.seen.Routes[e.Endpoint].Active()
	if active != nil && active.Next.State == v1alpha1.RouteSilent {
		found.own = append(found.own, e.silenceFinding(active.Next))
	}
	if active != nil && active.Current {
		found.common = append(found.common, e.routerFindings(active)...)
	}
	if e.Route == nil || (active != nil && active.Current) {
		return found
	}
	found.reported = append(found.reported, child.IDOf(e.Route))
	why, stalled := e.whyNotActive()
	if why.reason == "" {
		return found
	}
	if active != nil {
		why = finding{tolerated, v1alpha1.ReasonMoving, "its old " + active.Kind.Kind + " serves on: " + why.message}
		if stalled {
			why.reason = v1alpha1.ReasonMoveStalled
		}
	}
	found.own = append(found.own, why)
	return found
}

// routerFindings reports the causes that would hold back a new route, for a route that already provides the URL.
func (e endpoint) routerFindings(active *lifecycle.Transition) (found findings) {
	if why := e.rendering.Config.WhyNoNewRoutes; why != "" {
		found = append(found, finding{tolerated, v1alpha1.ReasonBalancerPerRoute, why})
	}
	if active.NoCertificate != "" {
		found = append(found, finding{tolerated, v1alpha1.ReasonNoCertificate, active.NoCertificate})
	}
	return found
}

// closedFinding explains that a protected endpoint is closed because an access-control object is not up to date.
func (e endpoint) closedFinding(id child.ID) finding {
	c := e.seen.Children[id]
	why := contentionFinding(c)
	if c.Fault != nil {
		why = faultFinding(c)
	}
	message := "the protected endpoints are closed until " + id.String() + " has the users and groups of the spec: " + why.message
	return finding{max(why.severity, waiting), why.reason, message}
}

// whyNotActive says why the route that today's config asks for does not supply the endpoint's URL yet, and whether it is stuck. A
// route that is only Settling gives no finding.
func (e endpoint) whyNotActive() (why finding, stalled bool) {
	if c := e.seen.Children[child.IDOf(e.Route)]; c.Fault != nil {
		return blockingFaultFinding(c), true
	}
	switch current := e.seen.Routes[e.Endpoint].Current(); {
	case current == nil && e.rendering.Config.WhyNoNewRoutes != "":
		return finding{waiting, v1alpha1.ReasonBalancerPerRoute, e.rendering.Config.WhyNoNewRoutes}, true
	case current == nil:
		return finding{waiting, v1alpha1.ReasonWaitingForRouter, "waiting for its Service"}, false
	case current.Next.State == v1alpha1.RouteSettling:
		return finding{}, false
	case current.Next.State == v1alpha1.RouteRejected && !current.Overdue:
		return finding{waiting, v1alpha1.ReasonRejected, current.Admission.Detail}, false
	case current.Next.State == v1alpha1.RouteRejected:
		return finding{failed, v1alpha1.ReasonRejected, current.Admission.Detail}, true
	case current.NoCertificate != "":
		return finding{waiting, v1alpha1.ReasonNoCertificate, current.NoCertificate}, true
	case current.Overdue:
		advice := cmp.Or(current.Admission.Advice, platform.Advice(e.rendering.Config))
		return finding{waiting, v1alpha1.ReasonWaitingForRouter, "waiting for " + current.Admission.Detail + ": " + advice}, true
	default:
		return finding{waiting, v1alpha1.ReasonWaitingForRouter, "waiting for " + current.Admission.Detail}, false
	}
}

func (e endpoint) silenceFinding(route v1alpha1.RouteStatus) finding {
	if e.seen.RouterDown {
		return finding{tolerated, v1alpha1.ReasonMeltdown, "the router reports on no endpoint in the cluster (meltdown); the last known URL is kept until it does"}
	}
	return finding{tolerated, v1alpha1.ReasonRouterSilent, "the router has stopped reporting on its " + route.Kind + "; the URL is kept for the grace period"}
}
