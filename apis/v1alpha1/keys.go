package v1alpha1

// Labels and annotations on the objects that the controller makes.
const (
	// LabelWorkspaceID is set on every object, to the id of its workspace.
	LabelWorkspaceID = "workspacerouting.io/workspace-id"
	// AnnotationEndpointName holds the endpoint's name as the user wrote it.
	AnnotationEndpointName = "workspacerouting.io/endpoint-name"
)

// LabelSleepsWith is set by the owner of a workload, to the name of the routing in the same namespace that may stop and start it.
const LabelSleepsWith = "workspacerouting.io/sleeps-with"

// Condition types.
const (
	// ConditionReady is true in phase Ready.
	ConditionReady = "Ready"
	// ConditionDegraded is present, and true, while something is wrong that does not change the phase.
	ConditionDegraded = "Degraded"
	// ConditionPolicyApplied is present in class oidc. It is true if every running pod has confirmed who may open the workspace.
	ConditionPolicyApplied = "PolicyApplied"
	// ConditionPodReady is present on a running workspace that has an owner or workloads, in a cluster with a login service. It is true if one
	// of the workspace's pods is ready. It does not change the phase.
	ConditionPodReady = "PodReady"
	// ConditionMaySleep is present on a running workspace that has a workload to stop, or that sets spec.sleepAfter. It is true if
	// the workspace sleeps once it is idle.
	ConditionMaySleep = "MaySleep"
)

// Reasons of conditions and Events.
const (
	ReasonReady            = "Ready"
	ReasonStopped          = "Stopped"
	ReasonWaitingForRouter = "WaitingForRouter"
	// ReasonWriteFailed means that a request to the API server failed with an error that may be transient.
	ReasonWriteFailed = "WriteFailed"
	// ReasonInvalid means that the spec cannot be served with the current config.
	ReasonInvalid = "Invalid"
	// ReasonNameTaken means that an object that the routing does not own has a name that the routing needs.
	ReasonNameTaken = "NameTaken"
	// ReasonRejected means that the router or the API server refused an object.
	ReasonRejected = "Rejected"
	// ReasonRouterSilent means that the router has stopped reporting a status for an endpoint's route.
	ReasonRouterSilent = "RouterSilent"
	// ReasonMeltdown means a router outage: no route in the cluster has a status.
	ReasonMeltdown = "Meltdown"
	// ReasonMoving means that an old route keeps serving until the router has accepted its replacement.
	ReasonMoving = "Moving"
	// ReasonMoveStalled means that an old route keeps serving because its replacement does not work.
	ReasonMoveStalled = "MoveStalled"
	// ReasonNoCertificate means that the Secret in ingress.tls_secret is missing from the routing's namespace, or has no certificate.
	ReasonNoCertificate = "NoCertificate"
	// ReasonBalancerPerRoute means that the router makes a paid load balancer for each route, so the controller makes no new route.
	ReasonBalancerPerRoute = "BalancerPerRoute"
	// ReasonPermissionMissing means that the controller lacks the rights to manage the routing's objects. Those that exist keep
	// working as they are, and the login service gives no new logins or tokens for them.
	ReasonPermissionMissing = "PermissionMissing"
	// ReasonContested means that another writer keeps reverting the controller's changes.
	ReasonContested = "Contested"
	// ReasonNoLogin is for an Event: a secure endpoint is open to everyone, because its class has no login.
	ReasonNoLogin = "NoLogin"
	// ReasonStatusNotStored means that the API server refuses to store the routing's status.
	ReasonStatusNotStored = "StatusNotStored"
	// ReasonConfirmed means that no running pod has an outdated policy.
	ReasonConfirmed = "Confirmed"
	// ReasonPodUnreachable means that the controller cannot call a pod's sidecar, which then gets its policy from the kubelet.
	ReasonPodUnreachable = "PodUnreachable"
	// ReasonSidecarOutdated means that a pod's sidecar is too old to take calls, and gets its policy from the kubelet.
	ReasonSidecarOutdated = "SidecarOutdated"
	// ReasonNoReadyPod means that the workspace's Service has no ready pod.
	ReasonNoReadyPod = "NoReadyPod"
	// ReasonPodFailing means that a workspace's pod cannot start or keeps crashing. The message has the cause.
	ReasonPodFailing = "PodFailing"
)

// The reasons why a workspace's workloads are stopped, besides ReasonStopped, which stands for spec.stopped.
const (
	ReasonIdle          = "Idle"
	ReasonStoppedByUser = "StoppedByUser"
	// ReasonScaledToZero means that something other than the controller has stopped the workloads.
	ReasonScaledToZero = "ScaledToZero"
)

// Reasons of the condition MaySleep. It can also have ReasonPodUnreachable, ReasonSidecarOutdated, ReasonRouterSilent,
// ReasonMeltdown and ReasonPermissionMissing.
const (
	// ReasonSleepsWhenIdle and ReasonSleepErasesData are for a condition that is true.
	ReasonSleepsWhenIdle  = "SleepsWhenIdle"
	ReasonSleepErasesData = "SleepErasesData"
	// ReasonNever means that the idle time is never.
	ReasonNever = "Never"
	// ReasonNoWorkload means that the routing sets spec.sleepAfter, and that the controller sees no workload that it may stop.
	ReasonNoWorkload = "NoWorkload"
	// ReasonUseNotVisible means that the workspace has no sidecar, or an endpoint whose traffic does not pass the sidecar.
	ReasonUseNotVisible = "UseNotVisible"
	// ReasonNotReady means that the workspace lacks an address or a pod, so that nobody may be able to use it.
	ReasonNotReady = "NotReady"
	// ReasonPostponed means that the workspace is idle, and waits for its turn because very many have fallen due at once.
	ReasonPostponed = "Postponed"
	// ReasonBackOff means that the last stop was refused or undone. It is also a reason of the condition Degraded.
	ReasonBackOff = "BackOff"
)
