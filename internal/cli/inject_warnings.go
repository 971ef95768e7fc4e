package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/workspace-routing/workspace-routing/internal/cli/manifest"
	"github.com/workspace-routing/workspace-routing/internal/model/inject"
)

// whyNotInjected returns a hint if the user probably meant the resource to be injected, and otherwise an empty string.
func (in *injection) whyNotInjected(r *manifest.Resource, object *unstructured.Unstructured) string {
	const label = inject.Label + `: "true"`
	wanted := "metadata.labels"
	if r.Pod != nil {
		wanted = strings.Join(slices.Concat(r.Pod.Path, []string{wanted}), ".")
	}
	routings, found := in.routingsOf(r), findLabel(object.Object, nil, false)
	switch {
	case r.Pod != nil && inject.IsRequested(r.Labels):
		return fmt.Sprintf("the label %s is on the %s and not on its pods; put it in %s", label, r.Kind, wanted)
	case len(routings) > 0 && r.Pod != nil:
		return fmt.Sprintf("WorkspaceRouting %s selects it, but it lacks the label %s; put that in %s", routings[0].Name, label, wanted)
	case len(routings) > 0:
		return fmt.Sprintf("WorkspaceRouting %s uses it, but it lacks the label %s; put that in %s", routings[0].Name, label, wanted)
	// A routing that has been used was not left alone. It often has the same labels as its workload.
	case found == nil || in.used[r.Routing]:
		return ""
	case r.Routing != nil:
		return fmt.Sprintf("it has %s in %s, but only a pod or a pod template needs that label", inject.Label, found)
	case r.Pod != nil || r.IsAccount:
		return fmt.Sprintf("it has %s in %s, but only %s in %s counts", inject.Label, found, label, wanted)
	}
	return fmt.Sprintf("it has %s in %s, but inject knows no pod template in kind %s of %s; "+
		"if it makes pods, they get the sidecar only from the injector", inject.Label, found, r.Kind, object.GetAPIVersion())
}

// findLabel returns the path of the first set of labels or annotations that has the injector's key and does not switch it off, or nil.
// It goes by the end of a field's name, so that it also finds podLabels in a chart's values, but no selector.
func findLabel(value any, path *field.Path, isMetadata bool) *field.Path {
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			if found := findLabel(item, path.Index(i), false); found != nil {
				return found
			}
		}
	case map[string]any:
		if set, has := value[inject.Label]; has && isMetadata && fmt.Sprint(set) != "false" {
			return path
		}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			name := strings.ToLower(key)
			isMetadata := name != "matchlabels" && (strings.HasSuffix(name, "labels") || strings.HasSuffix(name, "annotations"))
			if found := findLabel(value[key], path.Child(key), isMetadata); found != nil {
				return found
			}
		}
	}
	return nil
}
