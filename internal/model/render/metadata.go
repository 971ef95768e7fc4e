package render

import (
	"maps"
	"slices"
	"strings"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/router"
	"github.com/workspace-routing/workspace-routing/pkg/solver"
)

const (
	annotationProtected = "workspacerouting.io/protected"

	// These annotations list the keys that we have set, so that we can remove ours later and leave other writers' keys alone.
	annotationManagedLabels       = "workspacerouting.io/managed-labels"
	annotationManagedAnnotations  = "workspacerouting.io/managed-annotations"
	annotationEndpointAnnotations = "workspacerouting.io/endpoint-annotations"
)

// isProtected reports whether a route leads to a login proxy.
func isProtected(route solver.Object) bool {
	return route.GetAnnotations()[annotationProtected] == "true"
}

// setMetadata sets an object's namespace, labels and annotations. The endpoint is nil unless the object is its route.
func (r *renderer) setMetadata(object solver.Object, e *Endpoint) {
	labels, annotations := writable(object.GetLabels()), writable(object.GetAnnotations())
	if e != nil {
		router.YieldBufferSizes(annotations, r.Config.Annotations)
		router.YieldBufferSizes(annotations, e.Annotations)
		maps.Copy(labels, r.Config.Labels)
		maps.Copy(annotations, r.Config.Annotations)
	}
	recordKeys(annotations, annotationManagedAnnotations, annotations)
	recordKeys(annotations, annotationManagedLabels, labels)
	if e != nil {
		annotateRoute(annotations, e, e.Annotations)
	}
	labels[v1alpha1.LabelWorkspaceID] = r.WorkspaceID
	object.SetNamespace(r.Routing.Namespace)
	object.SetLabels(labels)
	object.SetAnnotations(annotations)
}

func annotateRoute(annotations map[string]string, e *Endpoint, users map[string]string) {
	maps.Copy(annotations, users)
	recordKeys(annotations, annotationEndpointAnnotations, users)
	annotations[v1alpha1.AnnotationEndpointName] = e.Name
	if e.Protected {
		annotations[annotationProtected] = "true"
	}
}

func recordKeys(annotations map[string]string, record string, of map[string]string) {
	if len(of) > 0 {
		annotations[record] = strings.Join(slices.Sorted(maps.Keys(of)), ",")
	}
}

// dropRecorded removes from target the keys that an annotation lists, and then that annotation.
func dropRecorded(target, annotations map[string]string, record string) {
	for key := range strings.SplitSeq(annotations[record], ",") {
		delete(target, key)
	}
	delete(annotations, record)
}

func mergeMetadata(live, desired solver.Object) {
	labels, annotations := writable(live.GetLabels()), writable(live.GetAnnotations())
	dropRecorded(labels, annotations, annotationManagedLabels)
	dropRecorded(annotations, annotations, annotationManagedAnnotations)
	dropRecorded(annotations, annotations, annotationEndpointAnnotations)
	delete(annotations, annotationProtected)
	maps.Copy(labels, desired.GetLabels())
	maps.Copy(annotations, desired.GetAnnotations())
	live.SetLabels(labels)
	live.SetAnnotations(annotations)
}

func writable(m map[string]string) map[string]string {
	if m == nil {
		return map[string]string{}
	}
	return maps.Clone(m)
}

func isRecorded(annotations map[string]string, record, key string) bool {
	return slices.Contains(strings.Split(annotations[record], ","), key)
}

// managedKeysWith returns the list of managed annotations, extended by a key if the live object lists that key as ours.
func managedKeysWith(live solver.Object, annotations map[string]string, key string) string {
	record := annotations[annotationManagedAnnotations]
	if isRecorded(annotations, annotationManagedAnnotations, key) || !isRecorded(live.GetAnnotations(), annotationManagedAnnotations, key) {
		return record
	}
	return strings.TrimPrefix(record+","+key, ",")
}
