package sleep

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/workload"
)

const (
	// undoWindow is how soon after our stop a start by something else counts as undoing it. Tools that apply Git usually take less.
	undoWindow = 15 * time.Minute
	// The first back-off is twice the idle time, or twice minBackOff if that is longer.
	minBackOff, maxBackOff = 30 * time.Second, 24 * time.Hour
)

// observe brings the record of the stop into line with the workloads.
func (s *Step) observe() {
	switch stop := s.Status.Stop; {
	case s.IsStopped() && stop == nil:
		s.Status.Stop = &v1alpha1.Stop{Reason: v1alpha1.ReasonScaledToZero, At: s.now()}
		if s.bySpec {
			s.Status.Stop.Reason = v1alpha1.ReasonStopped
		}
		// They may have been stopped one after another, so none counts as having been at zero before.
		for i := range s.Status.Workloads {
			s.Status.Workloads[i].Stopped = true
		}
		s.recordStopped()
	case s.IsStopped() && stop.Pending:
		s.recordStopped()
	case !s.IsStopped() && s.facts.Refusal != "":
		s.Status.Stop = nil
	case !s.IsStopped() && stop != nil && !stop.Pending:
		if stop.Pending = true; s.bySpec && stop.Reason == v1alpha1.ReasonStopped {
			s.recordUndone()
		}
	}
}

func (s *Step) recordStopped() {
	s.Status.Stop.Pending, s.Status.Holds = false, nil
	// A workload that was stopped when it got its label has not been stopped just now.
	if s.facts.Routing.Status.Sleep != nil {
		s.Events = append(s.Events, stopEvent(*s.Status.Stop, s.facts))
	}
}

func (s *Step) recordUndone() {
	// The step's own changes have started the others.
	at := slices.IndexFunc(s.facts.Workloads, func(w workload.Workload) bool {
		return isRunning(w) && !slices.ContainsFunc(s.Changes, func(c workload.Change) bool { return c.Workload.String() == w.String() })
	})
	s.backOff(EventStopUndone, fmt.Sprintf("something else started %s after the controller had stopped it", s.facts.Workloads[at]),
		"if Git or an autoscaler did that, the workload's owner has to make it leave the field alone")
}

func (s *Step) backOff(event, cause, remedy string) {
	count := int32(1)
	if s.Status.BackOff != nil {
		count += s.Status.BackOff.Count
	}
	delay := minBackOff
	if !s.bySpec {
		delay = max(delay, s.facts.Rule.After)
	}
	until := s.now().Add(min(min(delay, maxBackOff)<<min(count, 12), maxBackOff))
	message := fmt.Sprintf("%s, so the controller does not stop it by itself before %s; %s", cause, until.UTC().Format(time.RFC3339), remedy)
	s.Status.BackOff = &v1alpha1.BackOff{Count: count, Until: metav1.NewTime(until), Message: message}
	s.Events = append(s.Events, Event{Reason: event, Message: message, IsWarning: true})
}

// isBackingOff reports whether the controller has to wait before it stops the workloads by itself.
func (s *Step) isBackingOff() bool {
	return s.Status.BackOff != nil && s.facts.Now.Before(s.Status.BackOff.Until.Time)
}

// wantedStop returns why the workloads should be stopped, or nil.
func (s *Step) wantedStop() *v1alpha1.Stop {
	stop := &v1alpha1.Stop{At: s.now(), Pending: !s.IsStopped()}
	switch {
	case s.facts.Refusal != "":
		return nil
	case s.bySpec:
		stop.Reason = v1alpha1.ReasonStopped
	case s.isAsked(v1alpha1.ActionStop):
		stop.Reason, stop.User = v1alpha1.ReasonStoppedByUser, s.facts.Request.Spec.User
	case s.facts.Idle.IsIdle && !s.IsStopped() && !s.isBackingOff():
		stop.Reason = v1alpha1.ReasonIdle
	default:
		return nil
	}
	return stop
}

func (s *Step) planStop() {
	switch current, wanted := s.Status.Stop, s.wantedStop(); {
	case wanted == nil:
	case current == nil || current.Reason != wanted.Reason:
		if s.Status.Stop = wanted; wanted.Reason != v1alpha1.ReasonIdle {
			s.Status.BackOff = nil
		}
		s.listWorkloads()
		s.HasPlannedStop = wanted.Pending
	case s.hasStoredPlan() && !s.isBackingOff():
		for _, w := range s.facts.Workloads {
			if isRunning(w) {
				s.Changes = append(s.Changes, workload.Change{Workload: w, IsForIdleness: wanted.Reason == v1alpha1.ReasonIdle})
			}
		}
	}
}

func (s *Step) hasStoredPlan() bool {
	stored := s.facts.Routing.Status.Sleep
	return stored != nil && stored.Stop != nil && stored.Stop.Pending && slices.Equal(stored.Workloads, s.Status.Workloads)
}

// finishStop leaves a refused stop pending. Unless spec.stopped requires it, the next pass gives it up.
func (s *Step) finishStop(result Result) {
	var failure string
	if result.Failure != "" {
		failure = fmt.Sprintf("the cluster refused to stop %s: %s", s.Changes[result.Done].Workload, result.Failure)
		s.backOff(EventStopFailed, failure, "an admin has to remove the cause")
	} else if result.Done > 0 && s.IsStopped() {
		s.recordStopped()
	}
	if s.isAsked(v1alpha1.ActionStop) && (failure != "" || s.IsStopped()) {
		s.answer(failure)
	}
}
