package sleep

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/workload"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

const (
	// undoWindow is how soon after our stop a start by something else counts as undoing it. Tools that apply Git usually take less.
	undoWindow = 15 * time.Minute
	// The first back-off is twice the idle time, or twice minBackOff if that is longer.
	minBackOff, maxBackOff = 30 * time.Second, 24 * time.Hour
	// maxStopAge keeps a request that has waited through an outage from stopping a workspace in which someone is working again.
	maxStopAge = 2 * time.Minute
)

// Facts are the inputs for one step.
type Facts struct {
	// Routing is as stored.
	Routing *v1alpha1.WorkspaceRouting
	// Workloads has at least one entry.
	Workloads []workload.Workload
	// Request is the oldest request that the stored status does not answer, or nil.
	Request *v1alpha1.WorkspaceRequest
	Config  *config.Config
	Rule    Rule
	Idle    Idleness
	// Refusal is set while the controller lacks its rights in the namespace. It then changes no workload.
	Refusal string
	Now     time.Time
}

// Step is the decision about a routing's workloads in one pass. The caller carries out its Changes, and then calls Finish.
//
// A stop takes two passes. The first stores the reason and the replicas in the status, and only the second changes the workloads,
// so that neither is lost if the controller ends in between.
type Step struct {
	Changes []workload.Change
	// Status is the next status.sleep.
	Status *v1alpha1.SleepStatus
	Events []Event

	facts Facts
	// bySpec means that spec.stopped requires the workloads to be stopped.
	bySpec bool
	// start is the cause of the start that the step makes, or empty.
	start string
}

// Next decides on a step.
func Next(f Facts) *Step {
	f.Workloads = slices.Clone(f.Workloads)
	s := &Step{facts: f, Status: &v1alpha1.SleepStatus{}}
	if stored := f.Routing.Status.Sleep; stored != nil {
		s.Status = stored.DeepCopy()
	}
	s.bySpec = f.Routing.Spec.Stopped && !slices.ContainsFunc(f.Workloads, func(w workload.Workload) bool { return w.Kind == workload.DevWorkspace })
	if s.Status.After = nil; f.Rule.After > 0 {
		s.Status.After = &metav1.Duration{Duration: f.Rule.After}
	}
	s.rememberReplicas()
	s.checkRequest()
	if s.start = s.wantedStart(); s.start != "" {
		s.planStart()
		return s
	}
	s.observe()
	s.planStop()
	return s
}

func (s *Step) now() metav1.Time { return metav1.NewTime(s.facts.Now).Rfc3339Copy() }

func (s *Step) isRunning() bool {
	return slices.ContainsFunc(s.facts.Workloads, func(w workload.Workload) bool { return w.Replicas > 0 })
}

// IsStopped reports whether all of the workloads are stopped.
func (s *Step) IsStopped() bool { return !s.isRunning() }

// rememberReplicas lists the workloads in the status. One that is stopped keeps the replicas that it had, or gets one if those are unknown.
func (s *Step) rememberReplicas() {
	stored := s.Status.Workloads
	s.Status.Workloads = nil
	for _, w := range s.facts.Workloads {
		entry := v1alpha1.Workload{Kind: w.Kind.Kind.Kind, Name: w.Name, Replicas: max(w.Replicas, 1)}
		if at := slices.IndexFunc(stored, func(was v1alpha1.Workload) bool { return was.Kind == entry.Kind && was.Name == entry.Name }); at >= 0 && w.Replicas == 0 {
			entry.Replicas = stored[at].Replicas
		}
		s.Status.Workloads = append(s.Status.Workloads, entry)
	}
}

// observe brings the record of the stop into line with the workloads.
func (s *Step) observe() {
	switch stop := s.Status.Stop; {
	case s.IsStopped() && stop == nil:
		s.Status.Stop = &v1alpha1.Stop{Reason: v1alpha1.ReasonScaledToZero, At: s.now()}
		if s.bySpec {
			s.Status.Stop.Reason = v1alpha1.ReasonStopped
		}
		s.recordStopped()
	case s.IsStopped() && stop.Pending:
		s.recordStopped()
	case s.isRunning() && stop != nil && !stop.Pending:
		s.recordStartedByOthers(*stop)
	}
}

func (s *Step) recordStopped() {
	s.Status.Stop.Pending, s.Status.Holds = false, nil
	// A workload that was stopped when it got its label has not been stopped just now.
	if s.facts.Routing.Status.Sleep != nil {
		s.Events = append(s.Events, stopEvent(*s.Status.Stop, s.facts))
	}
}

func (s *Step) recordStartedByOthers(stop v1alpha1.Stop) {
	s.Status.Stop = nil
	if s.bySpec {
		s.Status.Stop = &v1alpha1.Stop{Reason: v1alpha1.ReasonStopped, At: s.now(), Pending: true}
	} else if stop.Reason == v1alpha1.ReasonScaledToZero || s.facts.Now.Sub(stop.At.Time) > undoWindow {
		s.Status.BackOff = nil
		s.Events = append(s.Events, startEvent(CauseOther, "", s.facts))
		return
	}
	started := s.facts.Workloads[slices.IndexFunc(s.facts.Workloads, func(w workload.Workload) bool { return w.Replicas > 0 })]
	s.backOff(EventStopUndone, fmt.Sprintf("something else started %s after the controller had stopped it", started),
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

// wantedStart returns the cause for starting the workloads now, or "".
func (s *Step) wantedStart() string {
	switch stop := s.Status.Stop; {
	case s.bySpec || s.facts.Refusal != "":
	case s.isAsked(v1alpha1.ActionStart):
		return CauseStart
	case s.isAsked(v1alpha1.ActionWake):
		return CauseWake
	case stop != nil && stop.Reason == v1alpha1.ReasonStopped:
		return CauseSpec
	}
	return ""
}

func (s *Step) planStart() {
	// The only workloads left may be those that were at zero before the stop.
	hasReplicas := s.isRunning() || slices.ContainsFunc(s.Status.Workloads, func(w v1alpha1.Workload) bool { return w.Replicas > 0 })
	for i, w := range s.facts.Workloads {
		if !hasReplicas {
			s.Status.Workloads[i].Replicas = 1
		}
		if replicas := s.Status.Workloads[i].Replicas; w.Replicas == 0 && replicas > 0 {
			s.Changes = append(s.Changes, workload.Change{Workload: w, Replicas: replicas})
		}
	}
}

// wantedStop returns why the workloads should be stopped, or nil.
func (s *Step) wantedStop() *v1alpha1.Stop {
	stop := &v1alpha1.Stop{At: s.now(), Pending: s.isRunning()}
	switch {
	case s.bySpec:
		stop.Reason = v1alpha1.ReasonStopped
	case s.isAsked(v1alpha1.ActionStop):
		stop.Reason, stop.User = v1alpha1.ReasonStoppedByUser, s.facts.Request.Spec.User
	case s.isPartlyStopped():
		return s.Status.Stop
	case s.facts.Idle.IsIdle && s.isRunning() && s.facts.Request == nil && !s.isBackingOff():
		stop.Reason = v1alpha1.ReasonIdle
	default:
		return nil
	}
	return stop
}

// isPartlyStopped reports whether a stop has changed some of the workloads. It is then completed, whatever has become of its reason.
func (s *Step) isPartlyStopped() bool {
	for i, w := range s.facts.Workloads {
		if s.Status.Stop != nil && s.Status.Stop.Pending && w.Replicas == 0 && s.Status.Workloads[i].Replicas > 0 {
			return true
		}
	}
	return false
}

func (s *Step) planStop() {
	current, wanted := s.Status.Stop, s.wantedStop()
	switch {
	case s.facts.Refusal != "":
	case wanted == nil:
		// The plan for a sleep stays while the sidecars are asked once more.
		if awaitsAnswers := current != nil && current.Reason == v1alpha1.ReasonIdle && s.facts.Idle.IsDue; s.isRunning() && !awaitsAnswers {
			s.Status.Stop = nil
		}
	case current == nil || current.Reason != wanted.Reason:
		if current == nil {
			// A workload that is at zero while others run stays at zero after the next start.
			for i, w := range s.facts.Workloads {
				s.Status.Workloads[i].Replicas = w.Replicas
			}
		}
		if s.Status.Stop = wanted; wanted.Reason != v1alpha1.ReasonIdle {
			s.Status.BackOff = nil
		}
	case s.hasStoredPlan() && !s.isBackingOff():
		for _, w := range s.facts.Workloads {
			if w.Replicas > 0 {
				s.Changes = append(s.Changes, workload.Change{Workload: w, IsForIdleness: wanted.Reason == v1alpha1.ReasonIdle})
			}
		}
	}
}

func (s *Step) hasStoredPlan() bool {
	stored := s.facts.Routing.Status.Sleep
	return stored != nil && stored.Stop != nil && stored.Stop.Pending && slices.Equal(stored.Workloads, s.Status.Workloads)
}

// Result says what has become of a step's Changes, which are made in order until one fails.
type Result struct {
	Done int
	// Failure is why the next change was refused. It is empty if that change has only lost a race, and is left to the next pass.
	Failure string
}

// Finish completes the status.
func (s *Step) Finish(result Result) {
	for _, change := range s.Changes[:result.Done] {
		s.facts.Workloads[slices.Index(s.facts.Workloads, change.Workload)].Replicas = change.Replicas
	}
	if s.start != "" {
		s.finishStart(result)
	} else {
		s.finishStop(result)
	}
	s.limitHolds()
}

func (s *Step) finishStart(result Result) {
	switch {
	case result.Failure != "":
		message := fmt.Sprintf("the cluster refused to start %s: %s", s.Changes[result.Done].Workload, result.Failure)
		s.Events = append(s.Events, Event{Reason: EventStartFailed, Message: message, IsWarning: true})
		s.answer(v1alpha1.ActionStart, message)
		if stop := s.Status.Stop; stop != nil {
			// The workloads that did start are stopped again, so that the next start finds all of them as they were.
			stop.Pending = s.isRunning()
			if stop.Reason == v1alpha1.ReasonStopped {
				// With this reason, the next pass would try again.
				stop.Reason = v1alpha1.ReasonScaledToZero
			}
		}
	case result.Done == len(s.Changes):
		if s.Status.Stop != nil || result.Done > 0 {
			s.Events = append(s.Events, startEvent(s.start, s.asker(), s.facts))
			s.Status.Stop, s.Status.BackOff, s.Status.LastRequest = nil, nil, nil
		}
		if s.start != CauseSpec {
			s.answer(v1alpha1.ActionStart, "")
		}
	}
}

func (s *Step) finishStop(result Result) {
	var failure string
	if result.Failure != "" {
		failure = fmt.Sprintf("the cluster refused to stop %s: %s", s.Changes[result.Done].Workload, result.Failure)
		s.backOff(EventStopFailed, failure, "an admin has to remove the cause")
		if !s.bySpec && !s.isPartlyStopped() {
			s.Status.Stop = nil
		}
	} else if result.Done > 0 && s.IsStopped() {
		s.recordStopped()
	}
	if s.isAsked(v1alpha1.ActionStop) && (failure != "" || s.IsStopped()) {
		s.answer(v1alpha1.ActionStop, failure)
	}
}
