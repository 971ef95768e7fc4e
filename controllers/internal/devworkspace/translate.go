package devworkspace

import (
	"cmp"
	"fmt"
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/dwr"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
)

const (
	// ourClass stands for our default class, and with "-<class>" for any other.
	ourClass = "workspace-routing"

	annotationStarted    = "controller.devfile.io/devworkspace-started"
	annotationRestricted = "controller.devfile.io/restricted-access"
	// A workspace's annotations for us start with its class and this.
	annotationInfix = ".routing.controller.devfile.io/"
	cheUsername     = "che.eclipse.org/username"
)

// classOf returns our name for the routing's class, and whether it is for us at all.
func classOf(source *dwr.DevWorkspaceRouting) (string, bool) {
	if source.Spec.RoutingClass == ourClass {
		return "", true
	}
	return strings.CutPrefix(source.Spec.RoutingClass, ourClass+"-")
}

func isStopped(source *dwr.DevWorkspaceRouting) bool {
	return source.Annotations[annotationStarted] == "false"
}

// specFor translates a routing. The user is that of its namespace, if that names one.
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

// withDefaults fills in what our API server would, so that comparing finds no difference.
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

func namespaceOwner(namespace *corev1.Namespace) string {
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

// isOrphanOf reports whether a routing has lost its owner, as it does in a restore, and is the one that we make for a source.
func isOrphanOf(routing *v1alpha1.WorkspaceRouting, source *dwr.DevWorkspaceRouting) bool {
	id := source.Spec.DevWorkspaceID
	free := metav1.GetControllerOfNoCopy(routing) == nil && routing.DeletionTimestamp == nil
	return free && id != "" && routing.Labels[v1alpha1.LabelWorkspaceID] == id && routing.Spec.WorkspaceID == id &&
		maps.Equal(routing.Spec.PodSelector, source.Spec.PodSelector)
}

// nameTaken is the status of a source whose name someone else's routing has.
func nameTaken(source *dwr.DevWorkspaceRouting, routing *v1alpha1.WorkspaceRouting) dwr.Status {
	owner := metav1.GetControllerOfNoCopy(routing)
	ofNamesake := owner != nil && owner.Kind == kinds.DevWorkspaceRouting.Kind && owner.Name == source.Name
	if ofNamesake || routing.DeletionTimestamp != nil {
		return withPhase(source.Status, v1alpha1.PhasePreparing, "waiting for an earlier WorkspaceRouting of this name to go")
	}
	return withPhase(source.Status, v1alpha1.PhaseFailed, fmt.Sprintf("WorkspaceRouting %s exists and belongs to someone else", routing.Name))
}

// withPhase keeps the URLs and pod additions, since a change in those restarts the pod.
func withPhase(status dwr.Status, phase v1alpha1.Phase, message string) dwr.Status {
	status.Phase, status.Message = phase, message
	return status
}

// mirror gives the operator our status, but never one that describes an older spec.
func mirror(was dwr.Status, routing *v1alpha1.WorkspaceRouting) dwr.Status {
	if routing.Status.ObservedGeneration != routing.Generation {
		return withPhase(was, v1alpha1.PhasePreparing, "waiting for a controller of this class to serve WorkspaceRouting "+routing.Name)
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
