// Package delivery decides what the controller's calls to sidecars have shown: whether a routing's policy is in force on each pod,
// what the statuses of the routing and of a block say about that, and when the workspace was last used.
package delivery

import (
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
)

// State is how far a policy has got. A higher value takes precedence when the states of a routing's pods are combined.
type State int

const (
	// Confirmed means that the pod has the policy, or is still starting and will read it from the Secret.
	Confirmed State = iota
	// Unreachable means that calls fail, so only the kubelet delivers the policy.
	Unreachable
	// Outdated means that the sidecar is from a release that takes no calls, so only the kubelet delivers the policy.
	Outdated
	// Pending means that the result is not known yet.
	Pending
	// NotStored means that the policy cannot be written to the Secret.
	NotStored
)

// patience is how long calls have to fail before a pod counts as unreachable. A pod can be ready a moment before its sidecar listens.
const patience = time.Second

// Answer is the result of calling a pod.
type Answer struct {
	// Digest identifies the policy that the sidecar has confirmed. It is empty if the call failed.
	Digest     string
	IsOutdated bool
	// Cause says why the call failed, in words that stay the same from one call to the next.
	Cause string
	// Usage is nil unless the sidecar has confirmed the policy and reported its use.
	Usage *access.Usage
}

// Pod is what the controller knows about one pod's sidecar.
type Pod struct {
	Name string
	// StartsWith is the digest of the policy that the routing had when the pod appeared. It is empty if the pod was there before the
	// controller looked, or has been ready.
	StartsWith string

	isReady bool
	// confirmed is the digest in the sidecar's last answer, and tried is the one that the last call was to deliver.
	confirmed, tried string
	last             Answer
	failingFor       time.Duration
	failingSince     time.Time
	// usage is from the last answer that had one.
	usage Usage
}

// SetReady notes the pod's readiness, and reports whether it has changed.
func (p *Pod) SetReady(isReady bool) (changed bool) {
	changed, p.isReady = p.isReady != isReady, isReady
	if isReady && p.StartsWith != "" {
		// Failed calls were to be expected until now.
		p.StartsWith, p.failingSince, p.failingFor = "", time.Time{}, 0
	}
	return changed
}

// Record notes the answer to a call that began at a time, and was to deliver the wanted policy.
func (p *Pod) Record(wanted string, answer Answer, began, now time.Time) {
	p.tried, p.last = wanted, answer
	if answer.Usage != nil {
		p.usage = usageOf(*answer.Usage, began, now)
	}
	if answer.Digest != "" {
		p.confirmed = answer.Digest
	}
	if answer.Digest == wanted {
		p.failingSince, p.failingFor = time.Time{}, 0
		return
	} else if p.failingSince.IsZero() {
		p.failingSince = began
	}
	p.failingFor = now.Sub(p.failingSince)
}

// isStarting reports whether a pod has yet to run its sidecar, as far as can be told, with no change of policy since it was created.
func (p *Pod) isStarting(wanted string) bool {
	return p.confirmed == "" && p.StartsWith == wanted
}

// State returns how far the wanted policy has got on this pod. A pod that has confirmed it stays confirmed if a later call fails.
func (p *Pod) State(wanted string) State {
	switch {
	case p.last.IsOutdated:
		return Outdated
	case p.confirmed == wanted:
		return Confirmed
	case p.tried != wanted:
		return Pending
	case p.isStarting(wanted):
		return Confirmed
	case p.failingFor < patience:
		return Pending
	}
	return Unreachable
}

// HasConfirmed reports whether the sidecar's last answer named the wanted policy.
func (p *Pod) HasConfirmed(wanted string) bool { return p.confirmed == wanted }
