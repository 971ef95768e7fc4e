// Package status computes the status of a routing and of its shares from the results of a pass. It sends no requests.
package status

import (
	"maps"
	"slices"
	"strings"
	"time"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/child"
	"github.com/workspace-routing/workspace-routing/internal/model/delivery"
	"github.com/workspace-routing/workspace-routing/internal/model/lifecycle"
	"github.com/workspace-routing/workspace-routing/internal/model/render"
	"github.com/workspace-routing/workspace-routing/internal/model/sleep"
)

const openToAll = "open to everyone"

// IsOpenToAll reports whether a status warns of a secure endpoint that has no login.
func IsOpenToAll(status *v1alpha1.WorkspaceRoutingStatus) bool {
	return status.Phase == v1alpha1.PhaseReady && strings.Contains(status.Message, openToAll)
}

// Observed is the state of a routing's children and routes at the end of a pass.
type Observed struct {
	Children child.Seen
	Routes   map[*render.Endpoint]lifecycle.Result
	// StoppedAt is nil while the workspace runs.
	StoppedAt *metav1.MicroTime
	// RouterDown means a router outage: no route in the cluster has a status.
	RouterDown bool
	// Policy is how far the sidecar's policy has got. It is nil if the routing has none.
	Policy *delivery.Result
	// HasReadyPod is about the Service from ServiceToWatch. It is nil if there is none, or if its pods are not known.
	HasReadyPod *bool
	// PodFailure says why the workspace will get no ready pod, if that is known.
	PodFailure string
	Sleep      sleep.Report
	// OthersNetworkPolicies belong to other routings, and select the same pods.
	OthersNetworkPolicies []*networkingv1.NetworkPolicy
}

// Compute returns the routing's next status. The previous status is the one in r.Routing.
func Compute(r *render.Rendering, seen Observed, now time.Time) v1alpha1.WorkspaceRoutingStatus {
	status := v1alpha1.WorkspaceRoutingStatus{
		ObservedGeneration: r.Routing.Generation,
		RoutingClass:       r.Class,
		Router:             r.Config.Router,
		PodAdditions:       r.PodAdditions,
		StoppedAt:          seen.StoppedAt,
		LastUsedAt:         r.Routing.Status.LastUsedAt,
		LastUsedBy:         r.Routing.Status.LastUsedBy,
		ExposedEndpoints:   map[string][]v1alpha1.ExposedEndpoint{},
	}
	if len(seen.Children.Faulty())+len(seen.Children.Contested()) > 0 {
		// A fault on the route of a port on demand belongs in its share's status, not in the routing's.
		seen.Children = maps.Clone(seen.Children)
		maps.DeleteFunc(seen.Children, r.IsPortRoute)
	}
	var all findings
	if r.Routing.Spec.Stopped {
		all = fillStopped(&status, r, seen)
	} else {
		all = fillRunning(&status, r, seen)
	}
	for _, id := range seen.Children.Contested() {
		all = append(all, contentionFinding(seen.Children[id]))
	}
	if trimAttributes(&status) {
		all = append(all, finding{info, v1alpha1.ReasonReady, attributesNote})
	}
	setPhaseAndConditions(&status, &r.Routing.Status, append(all, sleepFindings(seen.Sleep, r.Routing.Spec.Stopped)...), now)
	setSleep(&status, seen.Sleep, now)
	setPolicyApplied(&status, r, seen.Policy, now)
	setPodReady(&status, seen, now)
	return status
}

func fillRunning(status *v1alpha1.WorkspaceRoutingStatus, r *render.Rendering, seen Observed) (all findings) {
	if r.Problem != "" {
		all = append(all, problemFinding(r.Problem))
	}
	main, dependencies, reported := r.MainOrTunnel(), r.Dependencies(seen.Children), map[child.ID]bool{}
	for _, e := range r.Endpoints {
		exposed, found := endpoint{e, r, seen, dependencies}.status()
		status.ExposedEndpoints[e.Component] = append(status.ExposedEndpoints[e.Component], exposed)
		if e == main {
			status.MainURL = exposed.URL
		}
		// A routing that names an owner probably expects a login, so only such a routing gets the warning.
		if e.LacksLogin && r.Routing.Spec.Access.Owner != "" {
			all = append(all, finding{info, v1alpha1.ReasonNoLogin, e.Describe(openToAll + ": it is secure, but class " + r.Class + " has no login")})
		}
		all = append(all, found.common...)
		for _, own := range found.own {
			own.message = e.Describe(own.message)
			all = append(all, own)
		}
		for _, id := range found.reported {
			reported[id] = true
		}
	}
	for _, id := range seen.Children.Faulty() {
		if found := faultFinding(seen.Children[id]); !reported[id] {
			if r.IsURLFile(id) {
				found.severity = tolerated
			}
			all = append(all, found)
		}
	}
	return all
}

func fillStopped(status *v1alpha1.WorkspaceRoutingStatus, r *render.Rendering, seen Observed) (all findings) {
	for _, e := range r.Endpoints {
		exposed := v1alpha1.ExposedEndpoint{Name: e.Name, Attributes: e.Attributes, Phase: v1alpha1.PhaseStopped, Routes: routesOf(e, seen)}
		// The status names the Service, so that a later pass finds it even if it loses its label and leaves the cache.
		if service := seen.Children[child.Service(e.Backend.Service)]; service != (child.Child{}) && !service.IsMissing() {
			exposed.Service = new(e.Service(false))
		}
		status.ExposedEndpoints[e.Component] = append(status.ExposedEndpoints[e.Component], exposed)
	}
	// A stopped routing stays Stopped, but a fault in the clean-up is still reported, as Degraded.
	for _, id := range seen.Children.Faulty() {
		found := faultFinding(seen.Children[id])
		found.severity = tolerated
		all = append(all, found)
	}
	return all
}

// routesOf returns the statuses of an endpoint's routes, except for routes that the pass has deleted.
func routesOf(e *render.Endpoint, seen Observed) (routes []v1alpha1.RouteStatus) {
	for _, route := range seen.Routes[e].Routes {
		if route.Next.State != "" && !seen.Children[route.ID].IsMissing() {
			routes = append(routes, route.Next)
		}
	}
	return routes
}

func setPhaseAndConditions(status, old *v1alpha1.WorkspaceRoutingStatus, all findings, now time.Time) {
	phase, ready := all.worst()
	if status.StoppedAt != nil {
		phase, ready = v1alpha1.PhaseStopped, finding{reason: v1alpha1.ReasonStopped}
	}
	status.Phase, status.Message, status.Conditions = phase, ready.message, slices.Clone(old.Conditions)
	if old.Phase == v1alpha1.PhaseStopped && phase != v1alpha1.PhaseStopped {
		// Removing the condition resets its lastTransitionTime, so the wait for Ready is timed from the start and not the stop.
		meta.RemoveStatusCondition(&status.Conditions, v1alpha1.ConditionReady)
	}
	setCondition(status, v1alpha1.ConditionReady, phase == v1alpha1.PhaseReady, ready, now)
	if degraded := all.summary(tolerated); degraded.reason != "" {
		setCondition(status, v1alpha1.ConditionDegraded, true, degraded, now)
	} else {
		meta.RemoveStatusCondition(&status.Conditions, v1alpha1.ConditionDegraded)
	}
}

func setCondition(status *v1alpha1.WorkspaceRoutingStatus, name string, holds bool, why finding, now time.Time) {
	condition := metav1.Condition{
		Type: name, Status: metav1.ConditionFalse, Reason: why.reason, Message: why.message,
		ObservedGeneration: status.ObservedGeneration, LastTransitionTime: metav1.NewTime(now).Rfc3339Copy(),
	}
	if holds {
		condition.Status = metav1.ConditionTrue
	}
	meta.SetStatusCondition(&status.Conditions, condition)
}
