package manifest

import (
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/sleep"
)

// checkRules repeats the CRD's CEL rules for a new routing, because linking the CEL interpreter would cost every controller 7 MiB.
// The API tests compare each rule with a real API server.
func checkRules(spec *v1alpha1.WorkspaceRoutingSpec) []string {
	var invalid field.ErrorList
	require := func(holds bool, path *field.Path, message string) {
		if !holds {
			invalid = append(invalid, field.Invalid(path, field.OmitValueType{}, message))
		}
	}
	size := utf8.RuneCountInString
	for key, value := range spec.PodSelector {
		require(size(key) <= 317 && size(value) <= 63, field.NewPath("spec", "podSelector"), "a label key may have 317 characters and a value 63")
	}
	_, idleTimeErr := sleep.ParseAfter(spec.SleepAfter)
	require(spec.SleepAfter == "" || idleTimeErr == nil, field.NewPath("spec", "sleepAfter"), "give a duration of at least 10s, such as 30m, 8h or 2d, or never")
	path := field.NewPath("spec", "endpoints")
	for component, endpoints := range spec.Endpoints {
		require(size(component) <= 63, path, "a component's name may have 63 characters")
		require(len(endpoints)*len(spec.Endpoints) <= 2560, path, "too many endpoints: a component may have 2560 divided by the number of components")
		for i := range endpoints {
			for key, value := range endpoints[i].Annotations {
				require(size(key) <= 317 && size(value) <= 4096, path.Key(component).Index(i).Child("annotations"),
					"an annotation key may have 317 characters and a value 4096")
			}
		}
	}
	return describe(invalid)
}
