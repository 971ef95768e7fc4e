// Package status works out a routing's status from what a pass has found. It makes no request.
package status

import (
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/child"
	"github.com/workspace-routing/workspace-routing/internal/model/lifecycle"
	"github.com/workspace-routing/workspace-routing/internal/model/render"
)

const openToAll = "open to everyone"

// IsOpenToAll reports whether a status warns of a secure endpoint that has no login.
func IsOpenToAll(status *v1alpha1.WorkspaceRoutingStatus) bool {
	return status.Phase == v1alpha1.PhaseReady && strings.Contains(status.Message, openToAll)
}

// Observed is how a pass has left a routing.
type Observed struct {
	Children child.Seen
	Routes   map[*render.Endpoint]lifecycle.Result
	// StoppedAt is nil while the workspace runs.
	StoppedAt *metav1.MicroTime
	// RouterDown means that the router reports on no route in the cluster.
	RouterDown bool
}

// Compute returns the status that follows the one in the rendering's routing.
func Compute(r *render.Rendering, seen Observed, now time.Time) v1alpha1.WorkspaceRoutingStatus {
	status := v1alpha1.WorkspaceRoutingStatus{
		ObservedGeneration: r.Routing.Generation,
		RoutingClass:       r.Class,
		PodAdditions:       r.PodAdditions,
		StoppedAt:          seen.StoppedAt,
		ExposedEndpoints:   map[string][]v1alpha1.ExposedEndpoint{},
	}
	if len(seen.Children.Faulty())+len(seen.Children.Contested()) > 0 {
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
		all = append(all, ofContest(seen.Children[id]))
	}
	if trimAttributes(&status) {
		all = append(all, finding{noted, v1alpha1.ReasonReady, attributesNote})
	}
	conclude(&status, &r.Routing.Status, all, now)
	return status
}

func fillRunning(status *v1alpha1.WorkspaceRoutingStatus, r *render.Rendering, seen Observed) (all findings) {
	if r.Problem != "" {
		all = append(all, ofProblem(r.Problem))
	}
	main, backing, blamed := r.Main(), r.Dependencies(seen.Children), map[child.ID]bool{}
	for _, e := range r.Endpoints {
		exposed, found := endpoint{e, r, seen, backing}.status()
		status.ExposedEndpoints[e.Component] = append(status.ExposedEndpoints[e.Component], exposed)
		if e == main {
			status.MainURL = exposed.URL
		}
		// Naming an owner shows that someone counts on the login.
		if e.LacksLogin && r.Routing.Spec.Access.Owner != "" {
			all = append(all, finding{noted, v1alpha1.ReasonNoLogin, e.Describe(openToAll + ": it is secure, but class " + r.Class + " has no login")})
		}
		all = append(all, found.shared...)
		for _, own := range found.own {
			own.message = e.Describe(own.message)
			all = append(all, own)
		}
		for _, id := range found.blamed {
			blamed[id] = true
		}
	}
	for _, id := range seen.Children.Faulty() {
		if found := ofFault(seen.Children[id]); !blamed[id] {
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
		// This record finds the Service again if it loses its label, and with it its place in the cache.
		if service := seen.Children[child.Service(e.Backend.Service)]; service != (child.Child{}) && !service.IsMissing() {
			exposed.Service = new(e.Service(false))
		}
		status.ExposedEndpoints[e.Component] = append(status.ExposedEndpoints[e.Component], exposed)
	}
	// Nobody waits for a stopped routing, but a fault in cleaning up should still show.
	for _, id := range seen.Children.Faulty() {
		found := ofFault(seen.Children[id])
		found.severity = tolerated
		all = append(all, found)
	}
	return all
}

// routesOf leaves out the routes that the pass has deleted.
func routesOf(e *render.Endpoint, seen Observed) (routes []v1alpha1.RouteStatus) {
	for _, route := range seen.Routes[e].Routes {
		if route.Next.State != "" && !seen.Children[route.ID].IsMissing() {
			routes = append(routes, route.Next)
		}
	}
	return routes
}

// conclude sets the phase, the message and the conditions.
func conclude(status, old *v1alpha1.WorkspaceRoutingStatus, all findings, now time.Time) {
	phase, ready := all.worst()
	if status.StoppedAt != nil {
		phase, ready = v1alpha1.PhaseStopped, finding{reason: v1alpha1.ReasonStopped}
	}
	status.Phase, status.Message, status.Conditions = phase, ready.message, slices.Clone(old.Conditions)
	if old.Phase == v1alpha1.PhaseStopped && phase != v1alpha1.PhaseStopped {
		// The wait for Ready starts now, not at the stop.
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
