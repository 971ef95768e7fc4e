package devworkspace

import (
	"fmt"
	"testing"
	"time"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/share"
)

func TestRecordGeneration(t *testing.T) {
	for _, tc := range []struct {
		name, recorded string
		generation     int64
		want           string
	}{
		{"unchanged", "3", 3, "false 3 "},
		{"one edit, a stop or a start", "3", 4, "true 4 "},
		{"a stop and a start", "3", 5, "true 5 2001-09-09T01:46:40Z"},
		{"restored", "3", 1, "true 1 "},
		{"from an earlier release", "", 5, "false 5 "},
		{"the DevWorkspace is not known", "3", 0, "false 3 "},
	} {
		routing := &v1alpha1.WorkspaceRouting{}
		routing.Annotations = map[string]string{annotationGeneration: tc.recorded}
		needsWrite := recordGeneration(routing, tc.generation, time.Unix(1e9, 0))
		if got := fmt.Sprint(needsWrite, " ", routing.Annotations[annotationGeneration], " ", routing.Annotations[share.AnnotationRestartedBy]); got != tc.want {
			t.Errorf("%s: got %q, want %q", tc.name, got, tc.want)
		}
	}
}
