package status

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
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
func MissingKind(r *render.Rendering, lacks func(*kinds.Kind) bool) *MissingPermission {
	for _, object := range r.Objects {
		if kind := kinds.Of(object); lacks(kind) {
			return &MissingPermission{
				Cause:  fmt.Sprintf("the controller has no rights to %s, which class %s needs", kind.Resource, r.Class),
				Remedy: "an admin has to grant them; the Helm chart does if its value for cluster.routing.allowed_classes has the class",
			}
		}
	}
	for _, e := range r.Endpoints {
		if e.Route != nil && lacks(kinds.Of(e.Route)) && !isServed(&r.Routing.Status) && !r.Routing.Spec.Stopped {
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

// WithoutPermission returns the next status of a routing whose children the controller may not touch. The status keeps its record
// of those children and of the pod's additions, so that nothing is made again or restarted once the rights are back.
func WithoutPermission(r *render.Rendering, missing MissingPermission, hasReadyPod *bool, now time.Time) v1alpha1.WorkspaceRoutingStatus {
	old, isStopped := &r.Routing.Status, r.Routing.Spec.Stopped
	status := *old.DeepCopy()
	status.ObservedGeneration, status.RoutingClass, status.Router = r.Routing.Generation, r.Class, r.Config.Router

	var all findings
	if isServed(old) || isStopped {
		all = append(all, finding{tolerated, v1alpha1.ReasonPermissionMissing, missing.Message()})
	}
	switch status.StoppedAt = nil; {
	case isStopped:
		status.StoppedAt, status.MainURL = cmp.Or(old.StoppedAt, &metav1.MicroTime{Time: now.Truncate(time.Microsecond)}), ""
	case r.Problem != "":
		// Granting the right would not help, as with a class that is not allowed.
		all = append(all, problemFinding(r.Problem))
	case old.Phase != v1alpha1.PhaseReady || !isServed(old):
		all = append(all, finding{failed, v1alpha1.ReasonPermissionMissing, missing.Message()})
	default:
		all = append(all, finding{info, v1alpha1.ReasonReady, old.Message})
	}
	setPhaseAndConditions(&status, old, all, now)
	if was := meta.FindStatusCondition(old.Conditions, v1alpha1.ConditionReady); was != nil && status.Phase == v1alpha1.PhaseReady {
		// What is ready is the last spec that could be applied.
		meta.SetStatusCondition(&status.Conditions, *was)
	}
	for _, endpoints := range status.ExposedEndpoints {
		for i := range endpoints {
			if e := &endpoints[i]; isStopped {
				e.Phase, e.Message, e.URL, e.InternalURL = v1alpha1.PhaseStopped, "", "", ""
			} else if e.Phase == v1alpha1.PhaseStopped {
				e.Phase, e.Message = v1alpha1.PhaseFailed, missing.Cause
			}
		}
	}

	if policy.SidecarPort(old.PodAdditions) != 0 {
		setPolicyApplied(&status, r, new(missing.Delivery()), now)
	}
	if !isServed(old) {
		hasReadyPod = nil
	}
	setPodReady(&status, hasReadyPod, now)
	return status
}
