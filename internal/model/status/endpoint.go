package status

import (
	"cmp"
	"slices"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/child"
	"github.com/workspace-routing/workspace-routing/internal/model/platform"
	"github.com/workspace-routing/workspace-routing/internal/model/render"
	"github.com/workspace-routing/workspace-routing/pkg/solver"
)

// endpoint is one endpoint of a running workspace, with all that its status follows from.
type endpoint struct {
	*render.Endpoint
	rendering *render.Rendering
	seen      Observed
	backing   render.Dependencies
}

// endpointFindings are about the endpoint alone, or about what it shares with others.
type endpointFindings struct {
	own, shared findings
	// blamed are the children whose faults these cover.
	blamed []child.ID
}

func (e endpoint) status() (v1alpha1.ExposedEndpoint, endpointFindings) {
	exposed := v1alpha1.ExposedEndpoint{Name: e.Name, Attributes: e.Attributes, Routes: routesOf(e.Endpoint, e.seen)}
	if e.rendering.Problem != "" && !e.Duplicate {
		e.keepURLs(&exposed)
	} else if e.hasBackend() {
		e.publishURLs(&exposed)
	}

	found := e.findings()
	all := slices.Concat(found.shared, found.own)
	phase, worst := all.worst()
	exposed.Phase, exposed.Message = phase, worst.message
	if phase == v1alpha1.PhaseReady {
		exposed.Message = render.JoinNotes(e.Note, all.summary(tolerated).message)
	}
	return exposed, found
}

func (e endpoint) wasServed() bool { return e.Was.Service != nil && e.Was.InternalURL != "" }

// lacksPort reports whether the Service is there, but not yet as the spec has it.
func (e endpoint) lacksPort() bool {
	return e.seen.Children[child.Service(e.Backend.Service)].Presence == child.Ours && !e.backing.Has(e.Backend)
}

// hasBackend gives the benefit of the doubt only to what has worked.
func (e endpoint) hasBackend() bool {
	return e.Backend.Service != "" && !slices.ContainsFunc(e.backing.Faulty(e.Endpoint), func(id child.ID) bool {
		return !e.wasServed() || e.seen.Children[id].IsMissing()
	})
}

func (e endpoint) routedURL() string {
	if carrier := e.seen.Routes[e.Endpoint].Active(); carrier != nil {
		return e.URL(carrier.Origin)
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
		own := e.seen.Children[child.Service(e.OwnService)]
		exposed.Service = new(e.Service(own.Fault == nil || own.Presence == child.Ours))
		exposed.InternalURL = e.InternalURL(e.rendering.Routing.Namespace, *exposed.Service)
	}
	exposed.URL = e.routedURL()
	if e.Publish == solver.PublishInCluster {
		exposed.URL = exposed.InternalURL
	}
}

// keepURLs is for a routing with no plan: what was published stays so.
func (e endpoint) keepURLs(exposed *v1alpha1.ExposedEndpoint) {
	exposed.Service, exposed.InternalURL, exposed.URL = e.Was.Service, e.Was.InternalURL, e.routedURL()
	if wasInCluster := len(e.Was.Routes) == 0 && e.IsHTTP(); wasInCluster && exposed.URL == "" {
		exposed.URL = e.Was.URL
	}
}

func (e endpoint) findings() (found endpointFindings) {
	if e.Problem != "" {
		found.own = append(found.own, ofProblem(e.Problem))
	}
	for _, id := range e.backing.Faulty(e.Endpoint) {
		fault := ofFault(e.seen.Children[id])
		if !e.wasServed() || e.lacksPort() {
			fault.severity = max(fault.severity, waiting)
		}
		found.shared, found.blamed = append(found.shared, fault), append(found.blamed, id)
	}
	if service := e.seen.Children[child.Service(e.Backend.Service)]; service.Contention != "" && e.lacksPort() {
		found.shared = append(found.shared, finding{waiting, v1alpha1.ReasonContested, service.Contention})
	}
	stillServed := e.wasServed() && e.backing.Serves(*e.Was.Service)
	if problem := e.rendering.Problem; problem != "" && !e.Duplicate && !stillServed {
		found.shared = append(found.shared, ofProblem(problem))
	}
	if own := child.Service(e.OwnService); e.seen.Children[own].Fault != nil {
		found.own, found.blamed = append(found.own, ofFault(e.seen.Children[own])), append(found.blamed, own)
	}

	if guard := e.backing.ClosedBy(e.Endpoint); guard != nil && e.Publish == solver.PublishRoute {
		found.shared = append(findings{e.closure(*guard)}, found.shared...)
		return found
	}

	carrier := e.seen.Routes[e.Endpoint].Active()
	if carrier != nil && carrier.Next.State == v1alpha1.RouteSilent {
		found.own = append(found.own, e.silence(carrier.Next))
	}
	if e.Route == nil || (carrier != nil && carrier.Current) {
		return found
	}
	found.blamed = append(found.blamed, child.IDOf(e.Route))
	why, stalled := e.whyUnpublished()
	if why.reason == "" {
		return found
	}
	if carrier != nil {
		why = finding{tolerated, v1alpha1.ReasonMoving, "its old " + carrier.Kind.Kind + " serves on: " + why.message}
		if stalled {
			why.reason = v1alpha1.ReasonMoveStalled
		}
	}
	found.own = append(found.own, why)
	return found
}

func (e endpoint) closure(guard child.ID) finding {
	c := e.seen.Children[guard]
	why := ofContest(c)
	if c.Fault != nil {
		why = ofFault(c)
	}
	return finding{max(why.severity, waiting), why.reason, "the protected endpoints are closed until " + guard.String() + " has the people of the spec: " + why.message}
}

// whyUnpublished says why the current route does not carry the URL. Settling needs no excuse.
func (e endpoint) whyUnpublished() (why finding, stalled bool) {
	if c := e.seen.Children[child.IDOf(e.Route)]; c.Fault != nil {
		return holdingUp(c), true
	}
	switch current := e.seen.Routes[e.Endpoint].Current(); {
	case current == nil:
		return finding{waiting, v1alpha1.ReasonWaitingForRouter, "waiting for its Service"}, false
	case current.Next.State == v1alpha1.RouteSettling:
		return finding{}, false
	case current.Next.State == v1alpha1.RouteRejected && !current.Overdue:
		return finding{waiting, v1alpha1.ReasonRejected, current.Admission.Detail}, false
	case current.Next.State == v1alpha1.RouteRejected:
		return finding{failed, v1alpha1.ReasonRejected, current.Admission.Detail}, true
	case current.Overdue:
		advice := cmp.Or(current.Admission.Advice, platform.Advice(e.rendering.Config))
		return finding{waiting, v1alpha1.ReasonWaitingForRouter, "waiting for " + current.Admission.Detail + ": " + advice}, true
	default:
		return finding{waiting, v1alpha1.ReasonWaitingForRouter, "waiting for " + current.Admission.Detail}, false
	}
}

func (e endpoint) silence(route v1alpha1.RouteStatus) finding {
	if e.seen.RouterDown {
		return finding{tolerated, v1alpha1.ReasonMeltdown, "the router reports on no endpoint in the cluster (meltdown); the last known URL is kept until it does"}
	}
	return finding{tolerated, v1alpha1.ReasonRouterSilent, "the router has stopped reporting on its " + route.Kind + "; the URL is kept for the grace period"}
}
