package devworkspace

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/dwr"
)

func TestRecordPhase(t *testing.T) {
	in := func(phase, message string) *dwr.DevWorkspace {
		return &dwr.DevWorkspace{Status: dwr.WorkspaceStatus{Phase: phase, Message: message}}
	}
	for _, tc := range []struct {
		workspace      *dwr.DevWorkspace
		phase, message string
	}{
		{workspace: nil},
		{workspace: in("", "")},
		{workspace: in("Running", "https://shop.example.com")},
		{workspace: in("Stopping", "Stopping")},
		{workspace: in("Stopped", "Stopped")},
		{workspace: in("Terminating", "Cleaning up")},
		{in("Starting", ""), dwr.PhaseStarting, ""},
		{in("Starting", "Waiting for editor to start"), dwr.PhaseStarting, "Waiting for editor to start"},
		{in("Failing", "ImagePullBackOff"), dwr.PhaseFailed, "ImagePullBackOff"},
		{in("Error", "cannot clean up"), dwr.PhaseFailed, "cannot clean up"},
		{in("Failed", strings.Repeat("x", 1<<20)), dwr.PhaseFailed, strings.Repeat("x", maxMessage-3) + "..."},
	} {
		routing := &v1alpha1.WorkspaceRouting{}
		routing.Annotations = map[string]string{dwr.AnnotationPhase: "old", dwr.AnnotationMessage: "old"}
		recordPhase(routing, tc.workspace)
		want := map[string]string{}
		for key, value := range map[string]string{dwr.AnnotationPhase: tc.phase, dwr.AnnotationMessage: tc.message} {
			if value != "" {
				want[key] = value
			}
		}
		if diff := cmp.Diff(want, routing.Annotations); diff != "" {
			t.Errorf("%.200v (-want +got):\n%s", tc.workspace, diff)
		}
	}
}
