package sleep

import (
	"fmt"
	"slices"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/workload"
)

// causeGivenUp is for a stop whose reason has gone before all of the workloads were stopped.
const causeGivenUp = "GivenUp"

// wantedStart returns the cause for starting the workloads now, or "".
func (s *Step) wantedStart() string {
	switch stop := s.Status.Stop; {
	case s.bySpec || s.facts.Refusal != "":
	case s.isAsked(v1alpha1.ActionStart):
		return CauseStart
	case s.isAsked(v1alpha1.ActionWake):
		return CauseWake
	case stop == nil || s.isAsked(v1alpha1.ActionStop):
	case stop.Reason == v1alpha1.ReasonStopped:
		return CauseSpec
	case s.IsStopped():
	// In the last two cases some workloads run, and a workspace with only some of its workloads would not work.
	case !stop.Pending:
		return CauseOther
	case stop.Reason != v1alpha1.ReasonIdle || !s.facts.Idle.IsDue || s.isBackingOff():
		return causeGivenUp
	}
	return ""
}

func (s *Step) planStart() {
	entries := s.Status.Workloads
	isMarked := slices.ContainsFunc(entries, func(w v1alpha1.Workload) bool { return w.Stopped })
	for i, w := range s.facts.Workloads {
		if s.start == CauseOther && s.Status.Stop.Reason == v1alpha1.ReasonScaledToZero {
			// Whatever stops and starts the workloads by itself also decides which of them run.
			entries[i].Stopped = false
		} else if !isRunning(w) && (entries[i].Stopped || !isMarked && s.IsStopped()) {
			s.Changes = append(s.Changes, workload.Change{Workload: w, Replicas: entries[i].Replicas})
		}
	}
}

func (s *Step) finishStart(result Result) {
	if result.Failure == "" && result.Done < len(s.Changes) {
		return
	}
	stop := s.Status.Stop
	if !s.IsStopped() {
		s.Status.Stop = nil
		s.listWorkloads()
	}
	switch {
	case s.start == CauseOther && stop.Reason != v1alpha1.ReasonScaledToZero && s.facts.Now.Sub(stop.At.Time) <= undoWindow:
		s.recordUndone()
	case s.start == causeGivenUp || result.Failure != "" || stop == nil && result.Done == 0:
	default:
		s.Events = append(s.Events, startEvent(s.start, s.asker(), s.facts))
		s.Status.BackOff, s.Status.LastRequest = nil, nil
	}
	var failure string
	if result.Failure != "" {
		failure = fmt.Sprintf("the cluster refused to start %s: %s", s.Changes[result.Done].Workload, result.Failure)
		s.Events = append(s.Events, Event{Reason: EventStartFailed, Message: failure, IsWarning: true})
		if stop = s.Status.Stop; stop != nil && stop.Reason == v1alpha1.ReasonStopped {
			// With this reason, the next pass would try again.
			stop.Reason = v1alpha1.ReasonScaledToZero
		}
	}
	if s.isStartRequested() {
		s.answer(failure)
	} else if failure != "" {
		s.Status.LastRequest = &v1alpha1.RequestResult{Action: v1alpha1.ActionStart, At: s.now(), Error: failure}
	}
}

func (s *Step) isStartRequested() bool { return s.start == CauseStart || s.start == CauseWake }

func (s *Step) asker() string {
	if s.isStartRequested() {
		return s.facts.Request.Spec.User
	}
	return ""
}
