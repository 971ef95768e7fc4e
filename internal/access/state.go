package access

import (
	"strings"
	"time"
)

// State describes a workspace, or one of its ports, for people who do not know Kubernetes. If all is well, it has only a Phase.
type State struct {
	// Phase has the values of a routing's phase. Unlike a routing, a workspace is Ready only if it has a ready pod.
	Phase string `json:"phase"`
	// Headline follows the name of the workspace or the port, as in "is stopped".
	Headline string `json:"headline,omitempty"`
	// Explanation says what is so, and NextStep says who has to do what.
	Explanation  string `json:"why,omitempty"`
	WaitingHelps bool   `json:"waitingHelps,omitempty"`
	NextStep     string `json:"nextStep,omitempty"`
	// Detail is the technical cause, for an admin. Guests do not get it.
	Detail string `json:"detail,omitempty"`
	// StartURL is the admin's page that starts a stopped workspace.
	StartURL string `json:"startUrl,omitempty"`
	// Reason is set only for the states that have a StateReason. StoppedAt is when the workspace's workloads were stopped, if they are.
	Reason    StateReason `json:"reason,omitempty"`
	StoppedAt time.Time   `json:"stoppedAt,omitzero"`
}

// StateReason lets a program tell apart the states that have to do with stopping and starting.
type StateReason string

// The reasons.
const (
	// StateAsleep is a stop for being idle, which a visit or ParamWake ends.
	StateAsleep StateReason = "Asleep"
	// StateStoppedByUser and StateScaledToZero last until the owner or a member starts the workspace.
	StateStoppedByUser StateReason = "StoppedByUser"
	StateScaledToZero  StateReason = "ScaledToZero"
	// StateStoppedBySpec means that the routing's spec.stopped is true, which the login service cannot change.
	StateStoppedBySpec StateReason = "StoppedBySpec"
	// StateStopping means that a stop has been asked for or begun. Its Phase is Preparing.
	StateStopping StateReason = "Stopping"
	// StateStarting means that a start has been asked for, and that the controller has not reported on it yet. The usual states of a
	// workspace that has no address or no ready pod follow, which have WaitingHelps and no reason.
	StateStarting StateReason = "Starting"
	// StateStartFailed means that the last start was refused or has failed.
	StateStartFailed StateReason = "StartFailed"
	// StatePodFailing means that the workspace's pod cannot start, or keeps crashing.
	StatePodFailing StateReason = "PodFailing"
	// StateUnanswered means that the controller should have answered a request by now.
	StateUnanswered StateReason = "Unanswered"
)

// IsWell reports whether there is nothing to explain.
func (s State) IsWell() bool { return s.Explanation == "" }

// Advice says whether waiting helps, and who has to do what. It is empty for the state from an earlier release's login service.
func (s State) Advice() string {
	switch {
	case s.NextStep == "" || s.Phase == "Ready" || s.Reason == StateAsleep:
		// Only the person can tell whether an app in a running workspace is about to start, which NextStep then says.
		// A sleep is no fault, and needs no warning.
		return s.NextStep
	case s.WaitingHelps:
		return "Waiting should be enough. " + s.NextStep
	}
	return "Waiting alone will not help. " + s.NextStep
}

// Text returns the whole description, for a terminal.
func (s State) Text() string {
	text := s.Explanation + " " + s.Advice()
	if s.StartURL != "" {
		text += " Start it at " + s.StartURL
	}
	if s.Detail != "" {
		text += " Details: " + s.Detail
	}
	return strings.Join(strings.Fields(text), " ")
}
