package routing

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/model/platform"
	"github.com/workspace-routing/workspace-routing/internal/model/render"
	"github.com/workspace-routing/workspace-routing/pkg/solver"
)

// endpointStatus marks in blamed the faults that its findings cover.
func (p *pass) endpointStatus(e *render.Endpoint, blamed map[id]bool) (v1alpha1.ExposedEndpoint, findings) {
	exposed := v1alpha1.ExposedEndpoint{Name: e.Name, Attributes: e.Attributes}
	if p.routing.Spec.Stopped {
		// The routes keep their states, so a quick restart finds them published.
		exposed.Phase = v1alpha1.PhaseStopped
		for _, fact := range p.routes[e] {
			if fact.was.State != "" {
				exposed.Routes = append(exposed.Routes, fact.was)
			}
		}
		return exposed, nil
	}

	was := render.Previous(p.routing, e)
	var own, shared findings
	if e.Problem != "" {
		own = append(own, finding{failed, v1alpha1.ReasonInvalid, e.Problem})
	}
	backendUp := e.Backend.Service != ""
	portMissing := p.live[id{kube.Service, e.Backend.Service}] != nil && !p.hasPort(e.Backend)
	for _, child := range p.dependencies(e) {
		if p.faults[child] == nil {
			continue
		}
		blamed[child] = true
		found := p.faultFinding(child)
		if found.severity == tolerated && (was.InternalURL == "" || portMissing) {
			// Only what has worked, and is still asked for, gets the benefit of the doubt.
			found.severity = waiting
		}
		backendUp = backendUp && was.InternalURL != "" && !p.faults[child].foreign && !p.absent[child]
		shared = append(shared, found)
	}
	ownService := id{kube.Service, e.OwnService}
	if p.faults[ownService] != nil {
		blamed[ownService] = true
		own = append(own, p.faultFinding(ownService))
	}

	origin, found := p.routeStatus(e, &exposed, blamed)
	own = append(own, found...)
	switch {
	case p.rendering.Problem != "" && !e.Duplicate:
		// With no plan, what was published stays so.
		if exposed.InternalURL = was.InternalURL; origin != "" {
			exposed.URL = e.URL(origin)
		} else if len(was.Routes) == 0 && e.IsHTTP() {
			exposed.URL = was.URL
		}
		if !p.stillAnswers(was.InternalURL) {
			shared = append(shared, finding{failed, v1alpha1.ReasonInvalid, p.rendering.Problem})
		}
	case backendUp:
		exposed.InternalURL = e.InternalURL(p.routing.Namespace, p.faults[ownService] == nil || p.live[ownService] != nil)
		if portMissing {
			exposed.InternalURL = was.InternalURL
		}
		if e.Publish == solver.PublishInCluster {
			exposed.URL = exposed.InternalURL
		} else if origin != "" {
			exposed.URL = e.URL(origin)
		}
	}

	phase, worst := slices.Concat(shared, own).worst()
	exposed.Phase, exposed.Message = phase, worst.message
	if phase == v1alpha1.PhaseReady {
		exposed.Message = strings.Trim(e.Note+"; "+slices.Concat(shared, own).summary(tolerated).message, "; ")
	}
	for _, found := range own {
		found.message = e.Describe(found.message)
		shared = append(shared, found)
	}
	return exposed, shared
}

// stillAnswers reports whether one of our Services still has the port of an in-cluster URL.
func (p *pass) stillAnswers(internalURL string) bool {
	name, port := render.ServiceOf(internalURL)
	service, ok := p.live[id{kube.Service, name}].(*corev1.Service)
	return ok && slices.ContainsFunc(service.Spec.Ports, func(have corev1.ServicePort) bool { return have.Port == port })
}

// routeStatus fills in the endpoint's routes, and returns the origin to publish, if any.
func (p *pass) routeStatus(e *render.Endpoint, exposed *v1alpha1.ExposedEndpoint, blamed map[id]bool) (origin string, found findings) {
	facts := p.routes[e]
	exposed.Routes = p.clock.advance(facts)
	carrier := slices.IndexFunc(exposed.Routes, func(route v1alpha1.RouteStatus) bool { return route.State.CarriesURL() })
	if carrier >= 0 {
		origin = exposed.Routes[carrier].Origin
		if exposed.Routes[carrier].State == v1alpha1.RouteSilent {
			found = append(found, p.silenceFinding(exposed.Routes[carrier]))
		}
	}
	if e.Route == nil || carrier >= 0 && facts[carrier].wanted {
		return origin, found
	}

	// The wanted route does not carry the URL. Say why.
	wanted := idOf(e.Route)
	why, overdue := finding{waiting, v1alpha1.ReasonWaitingForRouter, "waiting for its Service"}, false
	at := slices.IndexFunc(facts, func(f routeFact) bool { return f.wanted })
	switch {
	case p.faults[wanted] != nil:
		blamed[wanted] = true
		why, overdue = p.faultFinding(wanted), true
		why.severity = max(why.severity, waiting)
	case at < 0:
	case exposed.Routes[at].State == v1alpha1.RouteSettling:
		return origin, found
	case exposed.Routes[at].State == v1alpha1.RouteRejected:
		why, overdue = finding{failed, v1alpha1.ReasonRejected, facts[at].verdict.Detail}, true
	default:
		why.message = "waiting for " + facts[at].verdict.Detail
		// Advice harms nothing, so it need not wait out a restart, which would take it back.
		if overdue = p.clock.reached(p.clock.since(exposed.Routes[at]).Add(p.config.GracePeriod)); overdue {
			why.message += ": " + platform.Advice(p.config)
		}
	}
	if carrier >= 0 {
		why = finding{tolerated, v1alpha1.ReasonMoving, "its old " + facts[carrier].kind.Kind + " serves on: " + why.message}
		if overdue {
			why.reason = v1alpha1.ReasonMoveStalled
		}
	}
	return origin, append(found, why)
}

func (p *pass) silenceFinding(route v1alpha1.RouteStatus) finding {
	if !p.clock.routerAlive {
		return finding{tolerated, v1alpha1.ReasonMeltdown, "the router reports on no endpoint in the cluster (meltdown); the last known URL is kept until it does"}
	}
	// Sets the timer.
	if p.clock.silenceOver(route) {
		p.clock.wakeAt(p.clock.now)
	}
	return finding{tolerated, v1alpha1.ReasonRouterSilent, "the router has stopped reporting on its " + route.Kind + "; the URL is kept for the grace period"}
}
