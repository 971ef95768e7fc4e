package state

import (
	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
)

// description is the fixed part of a state. Its texts name the owner and the admin, and never "you", because everyone reads them.
type description access.State

func (d description) with(detail string) access.State {
	d.Detail = detail
	return access.State(d)
}

func (d description) because(reason access.StateReason) description {
	d.Reason = reason
	return d
}

// passing describes a wait that is expected to end by itself.
func passing(explanation, ifItLasts string) description {
	return description{Phase: string(v1alpha1.PhasePreparing), Headline: "is starting", Explanation: explanation, WaitingHelps: true, NextStep: ifItLasts}
}

// stuck describes a state that lasts until a person acts.
func stuck(phase v1alpha1.Phase, headline, explanation, nextStep string) description {
	return description{Phase: string(phase), Headline: headline, Explanation: explanation, NextStep: nextStep}
}

func beingStopped(explanation string) description {
	d := passing(explanation, adminChecksController).because(access.StateStopping)
	d.Headline = "is stopping"
	return d
}

func noAddress(explanation, nextStep string) description {
	return stuck(v1alpha1.PhasePreparing, "has no address", explanation, nextStep)
}

const (
	isStopped             = "It is stopped. Its addresses work again when it starts."
	membersStart          = "Its owner or a member has to start it."
	adminChecksController = "If this lasts, an admin has to check the controller."
	adminGrants           = "An admin has to grant the controller its rights."
	adminIfLasts          = "If this lasts more than a few minutes, an admin has to run workspace-routing doctor."
)

var (
	stoppedWithLink    = stuck(v1alpha1.PhaseStopped, "is stopped", isStopped, "Its owner has to start it.")
	stoppedWithoutLink = stuck(v1alpha1.PhaseStopped, "is stopped", isStopped, "Its owner has to start it, in the tool that created it or with kubectl.")
	stoppedInSpec      = stuck(v1alpha1.PhaseStopped, "is stopped", "It is stopped by its settings. Its addresses work again when it starts.",
		"Its owner has to change that setting, in the tool that created it or with kubectl.")

	asleep = stuck(v1alpha1.PhaseStopped, "is asleep", "It went to sleep at %s, because nobody was using it.",
		"Anyone who has access wakes it by opening it.").because(access.StateAsleep)
	stoppedByUser = stuck(v1alpha1.PhaseStopped, "is stopped", "It was stopped by %s at %s.", membersStart).because(access.StateStoppedByUser)
	scaledToZero  = stuck(v1alpha1.PhaseStopped, "is stopped", "It has been stopped since %s, by another tool or with kubectl.", membersStart).because(access.StateScaledToZero)
	startFailed   = stuck(v1alpha1.PhaseStopped, "could not be started", "The start at %s did not work, and is not tried again by itself.",
		"Its owner or an admin has to remove the cause. Its owner or a member can then start it.").because(access.StateStartFailed)

	startRequested    = passing("The controller has been asked to start it.", adminChecksController).because(access.StateStarting)
	startingWorkloads = passing("It has been started. Its addresses are not set up yet.", adminIfLasts).because(access.StateStarting)
	stopRequested     = beingStopped("The controller has been asked to stop it.")
	stopping          = beingStopped("The controller is stopping it.")
	notStopping       = stuck(v1alpha1.PhasePreparing, "has not stopped", "The controller has begun to stop it, and should have finished by now.",
		"An admin has to check the controller.").because(access.StateStopping)
	unanswered = stuck(v1alpha1.PhasePreparing, "is waiting for the controller", "The controller has been asked to %s it, and has not answered.",
		"An admin has to check the controller.").because(access.StateUnanswered)

	awaitingController = passing("It is waiting to be set up.", "If this lasts, its owner has to check its routing class, and an admin has to check the controller.")
	awaitingAddress    = passing("It is starting. Its addresses are being set up.", adminIfLasts)
	awaitingPort       = description{
		Phase: string(v1alpha1.PhasePreparing), Headline: "is opening", Explanation: "The port's address is being set up.", WaitingHelps: true, NextStep: adminIfLasts,
	}
	awaitingPod = passing("It is starting. It has no ready pod yet.", "If this lasts more than a few minutes, its owner has to check its pod.")

	noController = noAddress("No controller has set it up. Its routing class may be mistyped, or the controller may be down.",
		"Its owner has to check the routing class. If that is right, an admin has to check the controller.")
	invalid = noAddress("Part of it cannot be served with the settings that it has.",
		"Its owner has to correct the settings, or ask an admin to allow them.")
	nameTaken = noAddress("Something else in its namespace has a name that it needs.", "Its owner has to rename or delete one of the two.")
	overQuota = noAddress("A quota in its namespace is full, so the cluster refuses an address.",
		"An admin has to raise the quota, or its owner has to stop another workspace or close a port.")
	noCertificate    = noAddress("The certificate for its addresses is missing.", "An admin has to provide the certificate in its namespace.")
	balancerPerRoute = noAddress("Each of its addresses would get a paid load balancer, so none is made.", "An admin has to change the router's settings.")
	contested        = noAddress("Another program in the cluster keeps undoing its setup.", "An admin has to find that program, and stop it.")
	rejected         = noAddress("The cluster has refused one of its addresses.", "An admin has to remove the cause.")
	silentRouter     = noAddress("The cluster's router has not accepted its addresses, and should have by now.", "An admin has to check the router.")
	writesFail       = noAddress("The cluster keeps refusing the changes that it needs.", "An admin has to remove the cause.")
	portUnanswered   = noAddress("The controller has not set up the port's address.", "An admin has to check the controller.")
	portRefused      = noAddress("The cluster has not given the port an address.", "An admin has to remove the cause.")

	noPermission = stuck(v1alpha1.PhaseFailed, "has no address", "The controller lacks the rights that it needs in the workspace's namespace.", adminGrants)
	noLogins     = stuck(v1alpha1.PhaseFailed, "takes no new logins",
		"Nobody can log in, because the controller has lost the rights that it needs in the workspace's namespace. People who are logged in can go on working.", adminGrants)

	noPod = stuck(v1alpha1.PhasePreparing, "is not running", "It has had no ready pod for more than 5 minutes.",
		"Its owner has to check its pod, which may be missing, may lack its image, or may keep crashing.")
	podFailing = stuck(v1alpha1.PhasePreparing, "is not running", "Its pod cannot start, or keeps crashing.",
		"Its owner has to remove the cause, or ask an admin to.").because(access.StatePodFailing)
	silentApp = stuck(v1alpha1.PhaseReady, "does not answer", "The workspace is running, but nothing listens on port %d, or the app there gives no answer.",
		"Waiting helps only if the app is still starting. Otherwise someone in the workspace has to start it.")

	devWorkspaceStarting = passing("It is starting. The DevWorkspace Operator is waiting for its pod or its editor.",
		"If this lasts more than a few minutes, its owner has to check its pod and its editor's log.")
	devWorkspaceFailed = stuck(v1alpha1.PhaseFailed, "has failed", "The DevWorkspace Operator could not start it, or keep it running.",
		"Its owner has to remove the cause, and start it again.")
)
