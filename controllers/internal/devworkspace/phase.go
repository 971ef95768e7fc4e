package devworkspace

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/dwr"
	"github.com/workspace-routing/workspace-routing/internal/model/status"
)

// maxMessage limits, in bytes, the text that the adapter copies into a message or an annotation.
const maxMessage = 512

// phases maps the operator's phases to the values of dwr.AnnotationPhase. Running, Stopping, Stopped and Terminating have none.
var phases = map[string]string{
	// A running workspace also returns to Starting, when its pod or its editor stops being ready.
	"Starting": dwr.PhaseStarting,
	// The operator stops a Failing workspace, which is then Failed until its next start.
	"Failing": dwr.PhaseFailed,
	"Failed":  dwr.PhaseFailed,
	// The operator has deleted the pod of a deleted workspace, and cannot clean up the rest.
	"Error": dwr.PhaseFailed,
}

// recordPhase copies a DevWorkspace's phase and message into its routing's annotations. The DevWorkspace may be nil.
//
// The operator's message may repeat the source's, which repeats the routing's. So no status may ever include these annotations.
func recordPhase(routing *v1alpha1.WorkspaceRouting, workspace *dwr.DevWorkspace) {
	var phase, message string
	if workspace != nil && phases[workspace.Status.Phase] != "" {
		phase, message = phases[workspace.Status.Phase], status.Truncate(workspace.Status.Message, maxMessage)
	}
	setAnnotation(routing, dwr.AnnotationPhase, phase)
	setAnnotation(routing, dwr.AnnotationMessage, message)
}

// setAnnotation sets an annotation, or removes it if the value is empty.
func setAnnotation(routing *v1alpha1.WorkspaceRouting, key, value string) {
	if value == "" {
		delete(routing.Annotations, key)
	} else {
		metav1.SetMetaDataAnnotation(&routing.ObjectMeta, key, value)
	}
}
