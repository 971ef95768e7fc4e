package status

import (
	"fmt"
	"strings"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/child"
)

const (
	maxMessage  = 2048
	maxFindings = 3
)

// severity orders findings. The worst one sets the phase.
type severity int

const (
	// info only adds to the message of a routing that is otherwise Ready.
	info severity = iota + 1
	// tolerated sets the condition Degraded, waiting the phase Preparing, and failed the phase Failed.
	tolerated
	waiting
	failed
)

// finding is something to report in the status: a problem, a fault, or a step that has not finished.
type finding struct {
	severity        severity
	reason, message string
}

func problemFinding(problem string) finding { return finding{failed, v1alpha1.ReasonInvalid, problem} }

// faultFinding reports a child's fault. A transient fault is tolerated if the child exists, or if we only failed to read it.
func faultFinding(c child.Child) finding {
	found := finding{tolerated, c.Fault.Reason, c.Fault.Message}
	if !c.Fault.IsTransient() {
		found.severity = failed
	} else if c.IsMissing() {
		found.severity = waiting
	}
	return found
}

// blockingFaultFinding is faultFinding for a child that an endpoint or a share cannot work without, so it is never tolerated.
func blockingFaultFinding(c child.Child) finding {
	found := faultFinding(c)
	found.severity = max(found.severity, waiting)
	return found
}

func contentionFinding(c child.Child) finding {
	return finding{tolerated, v1alpha1.ReasonContested, c.Contention}
}

type findings []finding

// worst returns the phase that the most severe findings lead to, and the summary of those findings.
func (f findings) worst() (v1alpha1.Phase, finding) {
	if summary := f.summary(failed); summary.reason != "" {
		return v1alpha1.PhaseFailed, summary
	}
	if summary := f.summary(waiting); summary.reason != "" {
		return v1alpha1.PhasePreparing, summary
	}
	return v1alpha1.PhaseReady, finding{reason: v1alpha1.ReasonReady, message: f.summary(info).message}
}

// summary joins the findings of one severity into one. Its reason is empty if there are none.
func (f findings) summary(s severity) finding {
	summary, messages, seen := finding{severity: s}, []string(nil), map[string]bool{}
	for _, found := range f {
		if found.severity != s {
			continue
		}
		if summary.reason == "" || isProgress(summary.reason) {
			summary.reason = found.reason
		}
		if !seen[found.message] {
			seen[found.message] = true
			messages = append(messages, found.message)
		}
	}
	if len(messages) > maxFindings {
		messages = append(messages[:maxFindings], fmt.Sprintf("and %d more", len(messages)-maxFindings))
	}
	summary.message = Truncate(strings.Join(messages, "; "), maxMessage)
	return summary
}

// Truncate shortens a message to at most limit bytes, without splitting a character.
func Truncate(message string, limit int) string {
	if len(message) <= limit {
		return message
	}
	return strings.ToValidUTF8(message[:limit-len("...")], "") + "..."
}
