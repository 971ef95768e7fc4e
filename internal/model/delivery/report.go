package delivery

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
)

// Result is how far a routing's policy has got on all of its pods. The zero value fits a routing with no pod.
type Result struct {
	State State
	// Cause names the pods or the object because of which the policy is not confirmed.
	Cause string
}

// NoEndpointSlices is the result for every routing while the controller may not read EndpointSlices.
var NoEndpointSlices = Result{Unreachable, "the controller may not read EndpointSlices, so it cannot find the pods"}

// Combine returns the result for the pods of a routing.
func Combine(pods []Pod, wanted string) (result Result) {
	slices.SortFunc(pods, func(a, b Pod) int {
		return cmp.Or(cmp.Compare(b.State(wanted), a.State(wanted)), strings.Compare(a.Name, b.Name))
	})
	if len(pods) > 0 {
		result.State = pods[0].State(wanted)
	}
	if result.State != Outdated && result.State != Unreachable {
		return result
	}
	result = pods[0].obstacle(result.State)
	if others := slices.DeleteFunc(pods[1:], func(p Pod) bool { return p.State(wanted) == Confirmed }); len(others) > 0 {
		result.Cause += fmt.Sprintf(" (and %d more of the pods have not confirmed)", len(others))
	}
	return result
}

// obstacle describes a pod that is Outdated or Unreachable.
func (p Pod) obstacle(state State) Result {
	if state == Outdated {
		return Result{state, "pod " + p.Name + " has a sidecar from an earlier release"}
	}
	return Result{state, "the controller cannot call the sidecar of pod " + p.Name + ": " + p.last.Cause}
}

// Condition returns the condition PolicyApplied without its times. It is meaningless while the result is Pending.
func (r Result) Condition() metav1.Condition {
	const fallback = ". A change of access takes up to two minutes to reach the workspace. "
	c := metav1.Condition{Type: v1alpha1.ConditionPolicyApplied, Status: metav1.ConditionFalse}
	switch r.State {
	case NotStored:
		c.Reason, c.Message = v1alpha1.ReasonWriteFailed, r.Cause+". No change of access reaches the workspace until that is mended."
	case Outdated:
		c.Reason, c.Message = v1alpha1.ReasonSidecarOutdated, r.Cause+fallback+"Its owner can stop and start it to get the current sidecar."
	case Unreachable:
		c.Reason, c.Message = v1alpha1.ReasonPodUnreachable, r.Cause+fallback+"If this lasts, an admin has to let the controller reach the sidecar's port."
	default:
		c.Status, c.Reason = metav1.ConditionTrue, v1alpha1.ReasonConfirmed
	}
	if r == NoEndpointSlices {
		c.Status, c.Message = metav1.ConditionUnknown, r.Cause+fallback+"An admin has to apply this release's RBAC."
	}
	return c
}
