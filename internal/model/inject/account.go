package inject

import (
	"maps"
	"slices"
	"strings"
)

// Annotate returns a ServiceAccount's annotations with those of all routings that use it, and without those that none needs any more.
func Annotate(account string, annotations map[string]string, sources []Source) map[string]string {
	result, ours := map[string]string{}, map[string]string{}
	maps.Copy(result, annotations)
	for key := range strings.SplitSeq(annotations[Annotation]+","+Annotation, ",") {
		delete(result, key)
	}
	for _, s := range sources {
		if s.Account == account {
			maps.Copy(ours, s.Additions.ServiceAccountAnnotations)
		}
	}
	if maps.Copy(result, ours); len(ours) > 0 {
		result[Annotation] = strings.Join(slices.Sorted(maps.Keys(ours)), ",")
	}
	return result
}
