package status

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/child"
	"github.com/workspace-routing/workspace-routing/internal/model/delivery"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
	"github.com/workspace-routing/workspace-routing/internal/model/render"
	"github.com/workspace-routing/workspace-routing/internal/policy"
)

// TenantRole is the ClusterRole that a RoleBinding grants the controller in one namespace.
const TenantRole = "workspace-routing-tenant"

// MissingPermission says which right the controller lacks for a routing, and what an admin has to do.
type MissingPermission struct{ Cause, Remedy string }

// Message joins the cause and the remedy.
func (m MissingPermission) Message() string { return m.Cause + "; " + m.Remedy }

// Delivery is the state of a policy that cannot be written for want of the right. A block's status has no room for the remedy.
func (m MissingPermission) Delivery() delivery.Result {
	return delivery.Result{State: delivery.NotStored, Cause: m.Cause + " (the routing's status says what an admin has to do)"}
}

// Unbound is for a namespace in which the controller has no rights.
func Unbound(namespace, controllerNamespace string) *MissingPermission {
	return &MissingPermission{
		Cause: "the controller has no rights in namespace " + namespace,
		Remedy: fmt.Sprintf("an admin has to run: kubectl -n %s create rolebinding %s --clusterrole=%[2]s --serviceaccount=%s:workspace-routing",
			namespace, TenantRole, controllerNamespace),
	}
}

// MissingKind returns the first kind of child that a routing cannot do without and that the controller lacks the rights to, or nil.
// A routing that has URLs keeps its old routes if it cannot have a new kind, so that a change of platform ends nobody's logins.
func MissingKind(r *render.Rendering, cannotManage func(*kinds.Kind) bool) *MissingPermission {
	for _, object := range r.Objects {
		if kind := kinds.Of(object); cannotManage(kind) {
			return &MissingPermission{
				Cause:  fmt.Sprintf("the controller has no rights to %s, which class %s needs", kind.Resource, r.Class),
				Remedy: "an admin has to grant them; the Helm chart does if its value for cluster.routing.allowed_classes has the class",
			}
		}
	}
	for _, e := range r.Endpoints {
		if e.Route != nil && cannotManage(kinds.Of(e.Route)) && !isServed(&r.Routing.Status) && !r.Routing.Spec.Stopped {
			return &MissingPermission{
				Cause:  fmt.Sprintf("the controller has no rights to %s, which platform %s needs", kinds.Of(e.Route).Resource, r.Config.Platform),
				Remedy: "an admin has to grant them; the Helm chart does if its value for cluster.routing.platform is that platform",
			}
		}
	}
	return nil
}

// LacksPermission returns the condition which says that the controller cannot manage a routing's children, or nil.
func LacksPermission(status *v1alpha1.WorkspaceRoutingStatus) *metav1.Condition {
	at := slices.IndexFunc(status.Conditions, func(c metav1.Condition) bool { return c.Reason == v1alpha1.ReasonPermissionMissing })
	if at < 0 {
		return nil
	}
	return &status.Conditions[at]
}

// isServed reports whether a status lists a Service or a route, which go on working without the controller.
func isServed(status *v1alpha1.WorkspaceRoutingStatus) bool {
	for _, endpoints := range status.ExposedEndpoints {
		if slices.ContainsFunc(endpoints, func(e v1alpha1.ExposedEndpoint) bool { return e.Service != nil || len(e.Routes) > 0 }) {
			return true
		}
	}
	return false
}

// WithoutPermission returns the next status of a routing whose children the controller may not keep up to date. The status keeps its
// record of those that still exist and of the pod's additions, so that nothing is made again or restarted once the rights are back.
func WithoutPermission(r *render.Rendering, missing MissingPermission, seen Observed, now time.Time) v1alpha1.WorkspaceRoutingStatus {
	old := &r.Routing.Status
	status := *old.DeepCopy()
	status.ObservedGeneration, status.RoutingClass, status.Router, status.StoppedAt = r.Routing.Generation, r.Class, r.Config.Router, seen.StoppedAt
	isWhole := keepWhatExists(&status, seen.Children, missing)

	var all findings
	if isServed(&status) || status.StoppedAt != nil {
		all = append(all, finding{tolerated, v1alpha1.ReasonPermissionMissing, missing.Message()})
	}
	wasReady := meta.FindStatusCondition(old.Conditions, v1alpha1.ConditionReady)
	switch {
	case r.Problem != "":
		// Granting the right would not help, as with a class that is not allowed.
		all = append(all, problemFinding(r.Problem))
	case old.Phase != v1alpha1.PhaseReady || wasReady == nil || !isServed(&status) || !isWhole,
		wasReady.ObservedGeneration != r.Routing.Generation && !hasEndpointsOfSpec(r):
		all = append(all, finding{failed, v1alpha1.ReasonPermissionMissing, missing.Message()})
	}
	setPhaseAndConditions(&status, old, all, now)
	if status.Phase == v1alpha1.PhaseReady {
		// The condition goes on describing the last spec that was applied.
		meta.SetStatusCondition(&status.Conditions, *wasReady)
		status.Message = render.JoinNotes(wasReady.Message, missing.Message())
	}

	if policy.SidecarPort(old.PodAdditions) != 0 {
		setPolicyApplied(&status, r, new(missing.Delivery()), now)
	}
	if !isServed(&status) {
		seen.HasReadyPod = nil
	}
	setPodReady(&status, seen, now)
	setSleep(&status, seen.Sleep, now)
	return status
}

// keepWhatExists drops the routes and Services that are gone from a status, with their URLs, and all URLs if the workspace is
// stopped. It reports whether every URL has stayed.
func keepWhatExists(status *v1alpha1.WorkspaceRoutingStatus, seen child.Seen, missing MissingPermission) (isWhole bool) {
	isGone := func(id child.ID) bool {
		c, cached := seen[id]
		return !cached || c.IsMissing()
	}
	isWhole = true
	for _, endpoints := range status.ExposedEndpoints {
		for i := range endpoints {
			e := &endpoints[i]
			url, internalURL := e.URL, e.InternalURL
			e.Routes = slices.DeleteFunc(e.Routes, func(route v1alpha1.RouteStatus) bool {
				gone := isGone(child.ID{Kind: kinds.RouteNamed(route.Kind), Name: route.Name})
				if gone && route.State.CarriesURL() {
					e.URL = ""
				}
				return gone
			})
			if e.Service != nil && isGone(child.Service(e.Service.Name)) {
				e.Service, e.URL, e.InternalURL = nil, "", ""
			}
			switch {
			case status.StoppedAt != nil:
				e.Phase, e.Message, e.URL, e.InternalURL = v1alpha1.PhaseStopped, "", "", ""
			case e.Phase == v1alpha1.PhaseStopped || e.URL != url || e.InternalURL != internalURL:
				e.Phase, e.Message, isWhole = v1alpha1.PhaseFailed, missing.Cause, false
			}
			if url == status.MainURL {
				status.MainURL = e.URL
			}
		}
	}
	return isWhole
}

// hasEndpointsOfSpec reports whether the stored status serves exactly the endpoints that the spec has now, at the same ports and routes.
// A route's name depends on whether it is protected.
func hasEndpointsOfSpec(r *render.Rendering) bool {
	recorded := 0
	for _, endpoints := range r.Routing.Status.ExposedEndpoints {
		recorded += len(endpoints)
	}
	return recorded == len(r.Endpoints) && !slices.ContainsFunc(r.Endpoints, func(e *render.Endpoint) bool {
		hasPort := e.Was.Service != nil && e.Was.Service.Port == e.Service(true).Port
		if e.Route == nil {
			return !hasPort || len(e.Was.Routes) > 0
		}
		return !hasPort || !r.RecordedRoutes[child.IDOf(e.Route)].State.CarriesURL()
	})
}
