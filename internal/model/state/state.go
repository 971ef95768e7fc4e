// Package state describes a workspace to its users: what is so, whether waiting helps, and who has to do what. Every page and
// command gets that description from Describe, so that they cannot disagree.
package state

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/model/dwr"
	"github.com/workspace-routing/workspace-routing/internal/model/status"
	"github.com/workspace-routing/workspace-routing/internal/policy"
)

// After these times, a wait is no longer described as one that passes by itself. routerPatience is above the 60 s that
// ingress-nginx can take to report an address.
const (
	controllerPatience = 15 * time.Second
	routerPatience     = 2 * time.Minute
	podPatience        = 5 * time.Minute
)

const maxDetail = 2400

// Facts are everything that a description depends on.
type Facts struct {
	Routing *v1alpha1.WorkspaceRouting
	// Target narrows the description to one endpoint or port, which can work although another does not. It may be nil.
	Target *Target
	// StartURL is the admin's page that starts the workspace, or empty.
	StartURL string
	// Pending is the last request to start or stop the workspace that the controller has not answered, or nil.
	Pending *v1alpha1.WorkspaceRequest
	// CannotRequest means that the login service lacks the CRD or the permissions for WorkspaceRequests.
	CannotRequest bool
	// ForGuest leaves out people's names and technical causes.
	ForGuest bool
	Now      time.Time
}

// Target is an endpoint or a port on demand.
type Target struct {
	Port   int32
	HasURL bool
	// IsOpen means that the router connects to the app itself, and not to a sidecar.
	IsOpen bool
	// Share is the share that opens a port on demand, and nil for an endpoint.
	Share *v1alpha1.WorkspaceShare
	// IsSilent means that a request has found no app on the port.
	IsSilent bool
}

// Describe returns the state of a workspace, or of one of its targets.
func Describe(f Facts) access.State {
	state, isStopOrStart := f.stopOrStart()
	target, missing := f.Target, status.LacksPermission(&f.Routing.Status)
	lacksURL := target != nil && !target.HasURL || target == nil && f.Routing.Status.Phase != v1alpha1.PhaseReady
	switch {
	case isStopOrStart:
	case missing != nil && lacksURL:
		state = noPermission.with(f.routingName() + ": " + missing.Message)
	case missing != nil && policy.SidecarPort(f.Routing.Status.PodAdditions) != 0 && (target == nil || !target.IsOpen):
		state = noLogins.with(f.routingName() + ": " + missing.Message)
	case f.failingPod() != nil:
		state = podFailing.with(f.routingName() + ": " + asSentence(f.failingPod().Message) + " " + f.doctorHint())
		state.Explanation += f.cause(f.failingPod().Message)
	case lacksURL && target != nil && target.Share != nil:
		state = f.portWithoutURL()
	case lacksURL:
		state = f.withoutURL()
	default:
		state = f.withURL()
	}
	state.Detail = status.Truncate(state.Detail, maxDetail)
	if f.ForGuest {
		state.Detail = ""
	}
	return state
}

func (f Facts) isPast(since metav1.Time, patience time.Duration) bool {
	return f.Now.Sub(since.Time) > patience
}

func (f Facts) routingName() string {
	return "WorkspaceRouting " + f.Routing.Namespace + "/" + f.Routing.Name
}

func (f Facts) devWorkspaceDetail() string {
	notes := f.Routing.Annotations
	detail := fmt.Sprintf("DevWorkspace %s/%s is %s: %s", f.Routing.Namespace, notes[dwr.AnnotationName], notes[dwr.AnnotationPhase], notes[dwr.AnnotationMessage])
	return strings.TrimSuffix(detail, ": ")
}

// withoutURL describes a routing whose addresses are not all there.
func (f Facts) withoutURL() access.State {
	routing := f.Routing
	ready := meta.FindStatusCondition(routing.Status.Conditions, v1alpha1.ConditionReady)
	if ready == nil {
		detail := fmt.Sprintf("%s has no status. No controller has answered for its class, %s.", f.routingName(), cmp.Or(routing.Spec.RoutingClass, "which is the default"))
		if f.isPast(routing.CreationTimestamp, controllerPatience) {
			return noController.with(detail)
		}
		return awaitingController.with(detail)
	} else if routing.Status.Phase == v1alpha1.PhaseStopped || routing.Status.Phase == v1alpha1.PhaseReady {
		return awaitingController.with(f.routingName() + " has a status that is older than its spec.")
	}
	found := causeOf(ready.Reason, ready.Message, routing.Status.Phase == v1alpha1.PhaseFailed || f.isPast(waitingSince(routing, ready), routerPatience))
	state := found.with(fmt.Sprintf("%s is %s (%s): %s", f.routingName(), routing.Status.Phase, ready.Reason, ready.Message))
	state.Phase = string(routing.Status.Phase)
	return state
}

// waitingSince returns when the current wait began. The condition's own time also covers any fault that came before the router's turn.
func waitingSince(routing *v1alpha1.WorkspaceRouting, ready *metav1.Condition) metav1.Time {
	var pending []time.Time
	for _, endpoints := range routing.Status.ExposedEndpoints {
		for _, e := range endpoints {
			for _, route := range e.Routes {
				if route.State == v1alpha1.RoutePending && route.Since != nil {
					pending = append(pending, route.Since.Time)
				}
			}
		}
	}
	if ready.Reason != v1alpha1.ReasonWaitingForRouter || len(pending) == 0 {
		return ready.LastTransitionTime
	}
	return metav1.NewTime(slices.MinFunc(pending, time.Time.Compare))
}

// causeOf explains a reason of the condition Ready. hasLasted means that it can no longer be expected to pass by itself.
func causeOf(reason, message string, hasLasted bool) description {
	switch {
	case isQuota(message):
		return overQuota
	case reason == v1alpha1.ReasonInvalid || reason == v1alpha1.ReasonStatusNotStored:
		return invalid
	case reason == v1alpha1.ReasonNameTaken:
		return nameTaken
	case reason == v1alpha1.ReasonNoCertificate:
		return noCertificate
	case reason == v1alpha1.ReasonBalancerPerRoute:
		return balancerPerRoute
	case reason == v1alpha1.ReasonContested:
		return contested
	case !hasLasted:
		return awaitingAddress
	case reason == v1alpha1.ReasonRejected:
		return rejected
	case reason == v1alpha1.ReasonWaitingForRouter:
		return silentRouter
	}
	return writesFail
}

// isQuota recognises the API server's message for a ResourceQuota, which has no reason of its own.
func isQuota(message string) bool { return strings.Contains(message, "exceeded quota") }

func (f Facts) portWithoutURL() access.State {
	s := f.Target.Share
	name := "WorkspaceShare " + s.Namespace + "/" + s.Name
	if s.Status.Phase == "" && f.isPast(s.CreationTimestamp, controllerPatience) {
		return portUnanswered.with(name + " has no status.")
	} else if s.Status.Phase == "" {
		return awaitingPort.with(name + " has no status yet.")
	}
	detail := fmt.Sprintf("%s is %s: %s", name, s.Status.Phase, s.Status.Message)
	switch {
	case isQuota(s.Status.Message):
		return overQuota.with(detail)
	case s.Status.Phase == v1alpha1.ShareFailed || f.isPast(s.CreationTimestamp, routerPatience):
		return portRefused.with(detail)
	}
	return awaitingPort.with(detail)
}

// withURL describes what is behind addresses that are there.
func (f Facts) withURL() access.State {
	pod := meta.FindStatusCondition(f.Routing.Status.Conditions, v1alpha1.ConditionPodReady)
	switch {
	case f.Routing.Annotations[dwr.AnnotationPhase] == dwr.PhaseStarting:
		return devWorkspaceStarting.with(f.devWorkspaceDetail())
	case pod != nil && pod.Status == metav1.ConditionFalse:
		detail := fmt.Sprintf("%s has had no ready pod since %s. %s", f.routingName(), pod.LastTransitionTime.UTC().Format(time.RFC3339), f.doctorHint())
		if f.isPast(pod.LastTransitionTime, podPatience) {
			return noPod.with(detail)
		}
		return awaitingPod.with(detail)
	case f.Target != nil && f.Target.IsSilent:
		state := silentApp.with("")
		state.Explanation = fmt.Sprintf(state.Explanation, f.Target.Port)
		if f.Target.IsOpen {
			state.NextStep += " It has to listen on all addresses, and not on localhost alone."
		}
		return state
	}
	return access.State{Phase: string(v1alpha1.PhaseReady)}
}
