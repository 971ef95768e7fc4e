package sleep

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
)

// maxStopAge keeps a request that has waited through an outage from stopping a workspace in which someone is working again.
const maxStopAge = 2 * time.Minute

func (s *Step) isAsked(action v1alpha1.RequestAction) bool {
	return s.facts.Request != nil && s.facts.Request.Spec.Action == action
}

// answer records the result of the request.
func (s *Step) answer(failure string) {
	request := s.facts.Request
	s.Status.LastRequest = &v1alpha1.RequestResult{UID: request.UID, Action: request.Spec.Action, User: request.Spec.User, At: s.now(), Error: failure}
	s.facts.Request = nil
}

// checkRequest answers a request that changes no workload, because it is for a hold or has to be refused.
func (s *Step) checkRequest() {
	request := s.facts.Request
	if request == nil {
		return
	}
	action, hold := request.Spec.Action, time.Duration(request.Spec.HoldSeconds)*time.Second
	isAsleep := s.Status.Stop != nil && s.Status.Stop.Reason == v1alpha1.ReasonIdle
	switch {
	case s.facts.Refusal != "":
		s.answer(s.facts.Refusal)
	case action == v1alpha1.ActionStop:
		if s.facts.Now.Sub(request.CreationTimestamp.Time) > maxStopAge {
			s.answer("the request to stop it is more than 2 minutes old by the controller's clock, and someone may be working in it again; ask again")
		} else {
			// A person's request is worth a new attempt.
			s.Status.BackOff = nil
		}
	case s.bySpec:
		s.answer("its WorkspaceRouting has spec.stopped: true; whoever manages that object has to set it to false")
	case action == v1alpha1.ActionWake && !isAsleep && s.IsStopped():
		s.answer("it was not stopped for being idle, so only its owner or a member can start it")
	case action == v1alpha1.ActionWake && !isAsleep:
		s.answer("")
	case action != v1alpha1.ActionKeepAwake:
	case s.IsStopped():
		s.answer("it is not running; start it first")
	case hold > s.facts.Config.Sleep.MaxHold:
		s.answer(fmt.Sprintf("a hold may last %s, which is the admin's sleep.max_hold", s.facts.Config.Sleep.MaxHold))
	default:
		s.Status.Holds = slices.DeleteFunc(s.Status.Holds, func(h v1alpha1.Hold) bool { return !isPods(h) })
		if hold > 0 {
			s.Status.Holds = slices.Insert(s.Status.Holds, 0, v1alpha1.Hold{Until: metav1.NewTime(s.now().Add(hold)), User: request.Spec.User})
		}
		s.facts.Idle = Idleness{}
		s.answer("")
	}
}

func isPods(hold v1alpha1.Hold) bool { return hold.User == "" }

// limitHolds applies a cap that the admin has lowered since a hold was set.
func (s *Step) limitHolds() {
	limit := s.now().Add(s.facts.Config.Sleep.MaxHold)
	for i, hold := range s.Status.Holds {
		if hold.Until.After(limit) {
			s.Status.Holds[i].Until = metav1.NewTime(limit)
		}
	}
}
