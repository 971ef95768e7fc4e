package status

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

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
	// noted changes nothing but the message of a routing that is otherwise well.
	noted severity = iota + 1
	tolerated
	waiting
	failed
)

// finding is a problem, a fault or a wait, with its weight in the status.
type finding struct {
	severity        severity
	reason, message string
}

func ofProblem(problem string) finding { return finding{failed, v1alpha1.ReasonInvalid, problem} }

// ofFault tolerates a passing fault on a child that is there, or that we only failed to read.
func ofFault(c child.Child) finding {
	found := finding{tolerated, c.Fault.Reason, c.Fault.Message}
	if !c.Fault.IsTransient() {
		found.severity = failed
	} else if c.IsMissing() {
		found.severity = waiting
	}
	return found
}

// holdingUp is ofFault for a child that something is waiting for.
func holdingUp(c child.Child) finding {
	found := ofFault(c)
	found.severity = max(found.severity, waiting)
	return found
}

func ofContest(c child.Child) finding {
	return finding{tolerated, v1alpha1.ReasonContested, c.Contention}
}

type findings []finding

// worst returns the phase that the findings add up to.
func (f findings) worst() (v1alpha1.Phase, finding) {
	if summary := f.summary(failed); summary.reason != "" {
		return v1alpha1.PhaseFailed, summary
	}
	if summary := f.summary(waiting); summary.reason != "" {
		return v1alpha1.PhasePreparing, summary
	}
	return v1alpha1.PhaseReady, finding{reason: v1alpha1.ReasonReady, message: f.summary(noted).message}
}

// summary joins the findings of one severity. It has no reason if there are none.
func (f findings) summary(s severity) finding {
	summary, messages, said := finding{severity: s}, []string(nil), sets.New[string]()
	for _, found := range f {
		if found.severity != s {
			continue
		}
		if summary.reason == "" || isProgress(summary.reason) {
			summary.reason = found.reason
		}
		if !said.Has(found.message) {
			said.Insert(found.message)
			messages = append(messages, found.message)
		}
	}
	if len(messages) > maxFindings {
		messages = append(messages[:maxFindings], fmt.Sprintf("and %d more", len(messages)-maxFindings))
	}
	summary.message = Truncate(strings.Join(messages, "; "), maxMessage)
	return summary
}

// Truncate cuts a message to at most limit bytes, between characters.
func Truncate(message string, limit int) string {
	if len(message) <= limit {
		return message
	}
	return strings.ToValidUTF8(message[:limit-len("...")], "") + "..."
}
