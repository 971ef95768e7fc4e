package v1alpha1

// Labels and annotations on the objects that the controller makes.
const (
	// LabelWorkspaceID is on every object.
	LabelWorkspaceID = "workspacerouting.io/workspace-id"
	// AnnotationEndpointName holds the endpoint's name as the user wrote it.
	AnnotationEndpointName = "workspacerouting.io/endpoint-name"
)

// Condition types.
const (
	// ConditionReady is true in phase Ready.
	ConditionReady = "Ready"
	// ConditionDegraded is present, and true, while a fault is being tolerated.
	ConditionDegraded = "Degraded"
)

// Reasons of conditions and Events.
const (
	ReasonReady            = "Ready"
	ReasonStopped          = "Stopped"
	ReasonWaitingForRouter = "WaitingForRouter"
	// ReasonWriteFailed means that a request failed in a way that may pass.
	ReasonWriteFailed = "WriteFailed"
	// ReasonInvalid means that the spec cannot be served under the config in force.
	ReasonInvalid = "Invalid"
	// ReasonNameTaken means that someone else's object has a name that the routing needs.
	ReasonNameTaken = "NameTaken"
	// ReasonRejected means that the router or the API server refused an object.
	ReasonRejected = "Rejected"
	// ReasonRouterSilent means that the router stopped reporting on an endpoint.
	ReasonRouterSilent = "RouterSilent"
	// ReasonMeltdown means that the router reports on no endpoint in the cluster.
	ReasonMeltdown = "Meltdown"
	// ReasonMoving means that an old route serves while the router looks at its successor.
	ReasonMoving = "Moving"
	// ReasonMoveStalled means that an old route serves because its successor does not work.
	ReasonMoveStalled = "MoveStalled"
	// ReasonContested means that something else keeps undoing what the controller writes.
	ReasonContested = "Contested"
	// ReasonNoLogin is for an Event: a secure endpoint is open to everyone, because its class has no login.
	ReasonNoLogin = "NoLogin"
	// ReasonStatusNotStored means that the API server does not take the routing's status.
	ReasonStatusNotStored = "StatusNotStored"
)
