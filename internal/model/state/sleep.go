package state

import (
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/model/sleep"
	"github.com/workspace-routing/workspace-routing/internal/model/status"
)

// DescribeSleep says when a workspace sleeps or why it does not, and what has kept it awake. For a stopped workspace it has only the
// last use, because Describe says why that has stopped. The texts name people, so guests must not see them.
func DescribeSleep(routing *v1alpha1.WorkspaceRouting, now time.Time) (s access.ListedSleep) {
	if at := routing.Status.LastUsedAt; at != nil {
		s.LastUsedAt, s.LastUse = at.UTC(), "It was last used at "+formatTime(at.Time)+describeUse(routing.Status.LastUsedBy)+"."
		if !sleep.IsStopped(routing) && now.Sub(at.Time) < reportDelay {
			s.LastUse += fmt.Sprintf(" A later use can take %s to show here.", access.FormatDuration(reportDelay))
		}
	}
	condition := meta.FindStatusCondition(routing.Status.Conditions, v1alpha1.ConditionMaySleep)
	if condition == nil || sleep.IsStopped(routing) {
		return s
	}
	message := asSentence(status.Truncate(condition.Message, maxDetail))
	if s.DueAt = sleep.DueAt(routing).UTC(); s.DueAt.IsZero() {
		s.Summary = whyAwake(message)
	} else if s.Summary = "It sleeps after " + access.FormatDuration(routing.Status.Sleep.After.Duration) + " without use"; s.DueAt.After(now) {
		s.Summary += ", at " + formatTime(s.DueAt) + " at the earliest."
	} else {
		s.Summary += ", which can be at any moment unless it is in use."
	}
	if condition.Reason == v1alpha1.ReasonSleepErasesData && message != "" {
		s.Warning = strings.ToUpper(message[:1]) + message[1:]
	}
	if routing.Status.Sleep == nil {
		return s
	}
	// The controller can give up on a stop after the page or the command that asked for it has stopped waiting for the answer.
	if last := routing.Status.Sleep.LastRequest; last != nil && last.Action == v1alpha1.ActionStop && last.Error != "" && now.Sub(last.At.Time) < failedStopShown {
		s.Warning = strings.TrimSpace("The stop at " + formatTime(last.At.Time) + " did not work." + Facts{}.cause(last.Error) + " " + s.Warning)
	}
	for _, hold := range routing.Status.Sleep.Holds {
		switch {
		case !hold.Until.After(now):
		case hold.User == "":
			s.Holds = append(s.Holds, "A program in the workspace keeps it awake until "+formatTime(hold.Until.Time)+".")
		default:
			s.HeldUntil = hold.Until.UTC()
			s.Holds = append(s.Holds, "It is kept awake until "+formatTime(hold.Until.Time)+", as "+hold.User+" has asked.")
		}
	}
	return s
}

// failedStopShown is how long the description has a stop that has failed.
const failedStopShown = 15 * time.Minute

// whyAwake makes a sentence of the message of the condition MaySleep. Most of those begin by saying that the workspace stays awake.
func whyAwake(message string) string {
	for _, start := range []string{"it does not sleep", "it stays awake"} {
		if cause, found := strings.CutPrefix(message, start); found {
			return "It does not go to sleep" + cause
		}
	}
	if message == "" {
		return "It does not go to sleep at present."
	}
	return "It does not go to sleep at present: " + message
}

// reportDelay is how late the status can report a use: sleep.ReportInterval, and the minute between two polls of the sidecar.
const reportDelay = 16 * time.Minute

// describeUse returns the clause that follows the time of a use.
func describeUse(use *v1alpha1.Use) (clause string) {
	if use == nil {
		return ""
	} else if link, isLink := strings.CutPrefix(use.User, access.LinkPrefix); isLink {
		clause = " by the holder of link " + link
	} else if use.User != "" {
		clause = " by " + use.User
	}
	return clause + map[access.UseKind]string{
		access.UseInput: ", with input in a page", access.UseBrowser: ", with a browser's requests", access.UseProgram: ", with a program's request",
		access.UseTunnel: ", through a tunnel", access.UseHold: ", with a call of keep-awake from inside the workspace",
	}[access.UseKind(use.Kind)]
}

// formatTime returns a time in the form that the pages' script finds, and replaces with the reader's local time.
func formatTime(t time.Time) string { return t.UTC().Format("2006-01-02 15:04 MST") }

// asSentence ends one of the controller's messages with a full stop. Its first word stays as it is, since it may be a field's name.
func asSentence(message string) string {
	if message == "" {
		return ""
	}
	return strings.TrimSuffix(message, ".") + "."
}
