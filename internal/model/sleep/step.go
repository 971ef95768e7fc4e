package sleep

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/workload"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

// Facts are the inputs for one step.
type Facts struct {
	// Routing is as stored.
	Routing *v1alpha1.WorkspaceRouting
	// Earlier stands in for status.sleep if the workloads have been missing for a moment, as when one is created again.
	Earlier *v1alpha1.SleepStatus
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
	// HasPlannedStop means that this is the first of a stop's two passes.
	HasPlannedStop bool

	facts Facts
	// bySpec means that spec.stopped requires the workloads to be stopped.
	bySpec bool
	// start is the cause of the start that the step makes, or empty.
	start string
}

// Next decides on a step.
func Next(f Facts) *Step {
	f.Workloads = slices.Clone(f.Workloads)
	s := &Step{facts: f, Status: cmp.Or(f.Routing.Status.Sleep, f.Earlier, &v1alpha1.SleepStatus{}).DeepCopy()}
	s.bySpec = f.Routing.Spec.Stopped && !slices.ContainsFunc(f.Workloads, func(w workload.Workload) bool { return w.Kind == workload.DevWorkspace })
	if s.Status.After = nil; f.Rule.After > 0 {
		s.Status.After = &metav1.Duration{Duration: f.Rule.After}
	}
	s.listWorkloads()
	s.checkRequest()
	if s.start = s.wantedStart(); s.start != "" {
		s.planStart()
	} else {
		s.observe()
		s.planStop()
	}
	return s
}

func (s *Step) now() metav1.Time { return metav1.NewTime(s.facts.Now).Rfc3339Copy() }

func isRunning(w workload.Workload) bool { return w.Replicas > 0 }

// IsStopped reports whether all of the workloads are stopped.
func (s *Step) IsStopped() bool { return !slices.ContainsFunc(s.facts.Workloads, isRunning) }

// listWorkloads puts the workloads into the status, in the same order. One that is at zero keeps the replicas that it had, or gets one.
func (s *Step) listWorkloads() {
	stored := s.Status.Workloads
	s.Status.Workloads = nil
	for _, w := range s.facts.Workloads {
		entry := v1alpha1.Workload{Kind: w.Kind.Kind.Kind, Name: w.Name, Replicas: 1, Stopped: s.Status.Stop != nil}
		if at := slices.IndexFunc(stored, func(was v1alpha1.Workload) bool { return was.Kind == entry.Kind && was.Name == entry.Name }); at >= 0 {
			entry = stored[at]
		}
		if isRunning(w) {
			entry.Replicas, entry.Stopped = w.Replicas, s.Status.Stop != nil
		}
		s.Status.Workloads = append(s.Status.Workloads, entry)
	}
}

// Result says what has become of a step's Changes, which are made in order until one fails.
type Result struct {
	Done int
	// Failure is why the next change was refused. It is empty if that change is left to the next pass.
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
