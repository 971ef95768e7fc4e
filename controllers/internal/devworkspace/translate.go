package devworkspace

import (
	"cmp"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/dwr"
)

const (
	annotationStarted    = "controller.devfile.io/devworkspace-started"
	annotationRestricted = "controller.devfile.io/restricted-access"
	cheUsername          = "che.eclipse.org/username"
)

func isStopped(source *dwr.DevWorkspaceRouting) bool {
	return source.Annotations[annotationStarted] == "false"
}

// specFor translates a source into a WorkspaceRouting's spec, apart from the fields that settings fill in.
func specFor(source *dwr.DevWorkspaceRouting) v1alpha1.WorkspaceRoutingSpec {
	class, _ := dwr.ClassOf(source.Spec.RoutingClass)
	spec := source.Spec.DeepCopy()
	return v1alpha1.WorkspaceRoutingSpec{
		WorkspaceID:  spec.DevWorkspaceID,
		RoutingClass: class,
		PodSelector:  spec.PodSelector,
		Stopped:      isStopped(source),
		Endpoints:    withDefaults(spec.Endpoints),
	}
}

// withDefaults applies the CRD's defaults, so that the new spec compares equal to the stored one.
func withDefaults(components map[string]v1alpha1.EndpointList) map[string]v1alpha1.EndpointList {
	for component, endpoints := range components {
		if len(endpoints) == 0 {
			delete(components, component)
		}
		for i := range endpoints {
			endpoints[i].Exposure = cmp.Or(endpoints[i].Exposure, v1alpha1.ExposurePublic)
			endpoints[i].Protocol = cmp.Or(endpoints[i].Protocol, v1alpha1.ProtocolHTTP)
		}
	}
	return components
}

func namespaceOwner(namespace *corev1.Namespace, _ error) string {
	return cmp.Or(namespace.Annotations[cheUsername], namespace.Labels[cheUsername])
}

// nameTaken returns the status for a source when a WorkspaceRouting of its name exists that the source does not own.
func nameTaken(source *dwr.DevWorkspaceRouting, routing *v1alpha1.WorkspaceRouting) dwr.Status {
	if isControlledByASource(routing) || keptBy(routing) != nil || routing.DeletionTimestamp != nil {
		return withPhase(source.Status, v1alpha1.PhasePreparing, "waiting for an earlier WorkspaceRouting of this name to go")
	}
	return withPhase(source.Status, v1alpha1.PhaseFailed, fmt.Sprintf("WorkspaceRouting %s exists and belongs to someone else", routing.Name))
}

// withPhase changes only the phase and the message, because a change in the URLs or the pod additions restarts the pod.
func withPhase(status dwr.Status, phase v1alpha1.Phase, message string) dwr.Status {
	status.Phase, status.Message = phase, message
	return status
}

// mirror converts a routing's status for the operator. While that status describes an older spec, the result is Preparing.
func mirror(previous dwr.Status, routing *v1alpha1.WorkspaceRouting) dwr.Status {
	if routing.Status.ObservedGeneration != routing.Generation {
		return withPhase(previous, v1alpha1.PhasePreparing, "waiting for a controller of this class to serve WorkspaceRouting "+routing.Name)
	}
	status := dwr.Status{
		Phase:            routing.Status.Phase,
		Message:          routing.Status.Message,
		PodAdditions:     routing.Status.PodAdditions,
		ExposedEndpoints: map[string][]dwr.ExposedEndpoint{},
	}
	for component, endpoints := range routing.Status.ExposedEndpoints {
		for _, e := range endpoints {
			if e.URL != "" {
				status.ExposedEndpoints[component] = append(status.ExposedEndpoints[component], dwr.ExposedEndpoint{Name: e.Name, URL: e.URL, Attributes: e.Attributes})
			}
		}
	}
	return status
}

// failedDelay is how long a failure that may be transient is hidden from the operator, which stops a Failed workspace.
const failedDelay = 30 * time.Second

// delayFailure reports a Failed status as Preparing until it has lasted for failedDelay, unless the failure is permanent.
// It takes and returns the time at which the failure was first seen, which is zero while no failure is being delayed.
func delayFailure(previous, next dwr.Status, permanent bool, since, now time.Time) (dwr.Status, time.Time) {
	if next.Phase != v1alpha1.PhaseFailed || previous.Phase == v1alpha1.PhaseFailed || permanent && since.IsZero() {
		return next, time.Time{}
	}
	since = cmp.Or(since, now)
	if now.Sub(since) >= failedDelay {
		return next, since
	}
	return withPhase(previous, v1alpha1.PhasePreparing, next.Message), since
}

// isPermanentFailure reports whether a workspace that is still starting has an invalid spec. A running workspace never
// counts: it has more to lose, and the cause may be an edit of the config that is about to be undone.
func isPermanentFailure(previous dwr.Status, routing *v1alpha1.WorkspaceRouting) bool {
	ready := meta.FindStatusCondition(routing.Status.Conditions, v1alpha1.ConditionReady)
	return ready != nil && ready.Reason == v1alpha1.ReasonInvalid && previous.Phase != v1alpha1.PhaseReady && len(previous.ExposedEndpoints) == 0
}
