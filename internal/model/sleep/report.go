package sleep

import (
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/times"
)

// The reasons of Events.
const (
	EventSlept       = "Slept"
	EventStopped     = "Stopped"
	EventWoken       = "Woken"
	EventStarted     = "Started"
	EventStartFailed = "StartFailed"
	EventStopFailed  = "StopFailed"
	EventStopUndone  = "StopUndone"
)

// The causes of a start: a visit, a person's request, the end of spec.stopped, or something other than the controller.
const (
	CauseWake  = "Wake"
	CauseStart = "Start"
	CauseSpec  = "Spec"
	CauseOther = "Other"
)

// Event is a change that goes into an Event, the log and a metric.
type Event struct {
	Reason, Message string
	IsWarning       bool
	// Cause is the reason of a stop or the cause of a start. User is who has asked for it.
	Cause, User string
}

func stopEvent(stop v1alpha1.Stop, f Facts) Event {
	event := Event{Reason: EventStopped, Message: describeStop(stop) + ": " + names(f), Cause: stop.Reason, User: stop.User}
	if stop.Reason == v1alpha1.ReasonIdle {
		event.Reason = EventSlept
	}
	return event
}

func startEvent(cause, user string, f Facts) Event {
	event := Event{Reason: EventStarted, Cause: cause, User: user}
	switch cause {
	case CauseWake:
		event.Reason, event.Message = EventWoken, "woken by "+user
	case CauseStart:
		event.Message = "started by " + user
	case CauseSpec:
		event.Message = "started, because spec.stopped is no longer true"
	default:
		event.Message = "started by something other than the controller"
	}
	event.Message += ": " + names(f)
	return event
}

func names(f Facts) string {
	all := make([]string, len(f.Workloads))
	for i, w := range f.Workloads {
		all[i] = w.String()
	}
	return strings.Join(all, ", ")
}

func describeStop(stop v1alpha1.Stop) string {
	switch stop.Reason {
	case v1alpha1.ReasonIdle:
		return "asleep, because nobody has used it"
	case v1alpha1.ReasonStoppedByUser:
		return "stopped by " + stop.User
	case v1alpha1.ReasonStopped:
		return "stopped by spec.stopped"
	}
	return "stopped by something other than the controller"
}

// Report is what a routing's status says about sleep. The zero value fits a routing that has nothing to do with sleep.
type Report struct {
	Status *v1alpha1.SleepStatus
	// StopReason and StopMessage are for the condition Ready. They are set while the workloads are stopped.
	StopReason, StopMessage string
	// MaySleep has the condition's status, reason and message. It has no reason if the condition is to be absent.
	MaySleep metav1.Condition
	// Warning is for the routing's message. BackOff is set while the controller waits to stop the workloads again.
	Warning, BackOff string
	// Wake is when the report changes by itself, or zero.
	Wake time.Time
}

// Report describes the finished step.
func (s *Step) Report() Report {
	r, idle := Report{Status: s.Status}, s.facts.Idle
	if stop := s.Status.Stop; stop != nil && s.IsStopped() {
		if r.StopReason = stop.Reason; stop.Reason != v1alpha1.ReasonStopped {
			r.StopMessage = describeStop(*stop)
		}
		return r
	}
	if s.isBackingOff() {
		r.BackOff, r.Wake = s.Status.BackOff.Message, s.Status.BackOff.Until.Time
	}
	r.Wake = times.Earliest(r.Wake, idle.Wake)
	switch rule := s.facts.Rule; {
	case rule.After == 0:
		r.MaySleep = doesNotSleep(rule.Reason, rule.Message)
	case r.BackOff != "":
		r.MaySleep = doesNotSleep(v1alpha1.ReasonBackOff, r.BackOff)
	case idle.Reason != "":
		r.MaySleep = doesNotSleep(idle.Reason, idle.Message)
	default:
		r.MaySleep = metav1.Condition{Status: metav1.ConditionTrue, Reason: v1alpha1.ReasonSleepsWhenIdle}
		for _, w := range s.facts.Workloads {
			if w.Erased != "" && r.Warning == "" {
				r.Warning = fmt.Sprintf("a sleep erases %s of %s; its owner has to put files that are to be kept on a PersistentVolumeClaim that stays", w.Erased, w)
				r.MaySleep.Reason, r.MaySleep.Message = v1alpha1.ReasonSleepErasesData, r.Warning
			}
		}
	}
	return r
}

func doesNotSleep(reason, message string) metav1.Condition {
	return metav1.Condition{Status: metav1.ConditionFalse, Reason: reason, Message: message}
}

// MaxWorkloads limits the workloads of one routing, and with them the size of its status.
const MaxWorkloads = 16

// WithoutWorkloads is the report for a routing that has nothing to stop. count is the number of workloads that have consented.
func WithoutWorkloads(routing *v1alpha1.WorkspaceRouting, isSupported bool, count int) Report {
	var cause string
	switch {
	case count > MaxWorkloads:
		cause = fmt.Sprintf("more than %d workloads have the label %s; their owner has to remove it from some", MaxWorkloads, v1alpha1.LabelSleepsWith)
	case routing.Spec.SleepAfter == "" || strings.EqualFold(routing.Spec.SleepAfter, Never):
		return Report{}
	case !isSupported:
		cause = "only class oidc can see whether a workspace is in use"
	default:
		cause = fmt.Sprintf("the controller sees no workload that it may stop; its owner has to give the workload itself the label %s: %s, "+
			"and an admin has to install the rights for its kind (the Helm values sleep.enabled and sleep.kinds)", v1alpha1.LabelSleepsWith, routing.Name)
	}
	return Report{MaySleep: doesNotSleep(v1alpha1.ReasonNoWorkload, "it does not sleep, because "+cause)}
}
