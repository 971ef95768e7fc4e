package inject

import (
	"maps"
	"slices"
	"strings"
)

// Annotate returns a ServiceAccount's annotations, with the ones injected earlier replaced by those that its routings need.
func Annotate(account string, annotations map[string]string, sources []Source) map[string]string {
	result, injected := map[string]string{}, map[string]string{}
	maps.Copy(result, annotations)
	for key := range strings.SplitSeq(annotations[Annotation]+","+Annotation, ",") {
		delete(result, key)
	}
	for _, s := range sources {
		if s.Account == account {
			maps.Copy(injected, s.Additions.ServiceAccountAnnotations)
		}
	}
	if len(injected) > 0 {
		maps.Copy(result, injected)
		result[Annotation] = strings.Join(slices.Sorted(maps.Keys(injected)), ",")
	}
	return result
}
