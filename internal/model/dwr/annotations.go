package dwr

// The adapter describes a DevWorkspace in annotations on its WorkspaceRouting, for programs that may not read DevWorkspaces.
const (
	// AnnotationName has the DevWorkspace's name, by which people know the workspace.
	AnnotationName = "workspacerouting.io/devworkspace"
	// AnnotationPhase is PhaseStarting or PhaseFailed. It is absent while the DevWorkspace is running, or has been stopped on purpose.
	AnnotationPhase = "workspacerouting.io/devworkspace-phase"
	// AnnotationMessage has the operator's message for that phase.
	AnnotationMessage = "workspacerouting.io/devworkspace-message"
)

// The values of AnnotationPhase.
const (
	PhaseStarting = "Starting"
	PhaseFailed   = "Failed"
)
