package devworkspace

import (
	"cmp"
	"fmt"
	"maps"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/dwr"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
)

const (
	// ourClass is the operator's routing class that selects our default class. Followed by "-<class>", it selects that class.
	ourClass = "workspace-routing"

	annotationStarted    = "controller.devfile.io/devworkspace-started"
	annotationRestricted = "controller.devfile.io/restricted-access"
	// A DevWorkspace's settings are annotations whose key is its routing class, annotationInfix and the setting's name.
	annotationInfix = ".routing.controller.devfile.io/"
	cheUsername     = "che.eclipse.org/username"
)

// classOf returns the WorkspaceRouting class for a source, and whether the source's class is one of ours.
func classOf(source *dwr.DevWorkspaceRouting) (string, bool) {
	if source.Spec.RoutingClass == ourClass {
		return "", true
	}
	return strings.CutPrefix(source.Spec.RoutingClass, ourClass+"-")
}

func isStopped(source *dwr.DevWorkspaceRouting) bool {
	return source.Annotations[annotationStarted] == "false"
}

// specFor translates a source into a WorkspaceRouting's spec. User is the default owner, from the namespace, and may be empty.
func specFor(source *dwr.DevWorkspaceRouting, annotations map[string]string, user string) v1alpha1.WorkspaceRoutingSpec {
	class, _ := classOf(source)
	setting := func(name string) string {
		return strings.TrimSpace(annotations[source.Spec.RoutingClass+annotationInfix+name])
	}
	spec := source.Spec.DeepCopy()
	return v1alpha1.WorkspaceRoutingSpec{
		WorkspaceID:        spec.DevWorkspaceID,
		RoutingClass:       class,
		RoutingSuffix:      setting("suffix"),
		PodSelector:        spec.PodSelector,
		Stopped:            isStopped(source),
		ServiceAccountName: setting("service-account"),
		Endpoints:          withDefaults(spec.Endpoints),
		Access: v1alpha1.Access{
			Owner:  cmp.Or(setting("owner"), user),
			People: v1alpha1.People{Users: split(setting("users")), Groups: split(setting("groups"))},
		},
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

func split(list string) []string {
	var items []string
	for item := range strings.SplitSeq(list, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

// isOrphanOf reports whether a routing was made for the source and has lost its owner reference, as happens in a restore.
func isOrphanOf(routing *v1alpha1.WorkspaceRouting, source *dwr.DevWorkspaceRouting) bool {
	id := source.Spec.DevWorkspaceID
	unowned := metav1.GetControllerOfNoCopy(routing) == nil && routing.DeletionTimestamp == nil
	return unowned && id != "" && routing.Labels[v1alpha1.LabelWorkspaceID] == id && routing.Spec.WorkspaceID == id &&
		maps.Equal(routing.Spec.PodSelector, source.Spec.PodSelector)
}

// nameTaken returns the status for a source when a WorkspaceRouting of its name exists that the source does not own.
func nameTaken(source *dwr.DevWorkspaceRouting, routing *v1alpha1.WorkspaceRouting) dwr.Status {
	owner := metav1.GetControllerOfNoCopy(routing)
	ofEarlierSource := owner != nil && owner.Kind == kinds.DevWorkspaceRouting.Kind && owner.Name == source.Name
	if ofEarlierSource || routing.DeletionTimestamp != nil {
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
