package status

import (
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/sleep"
)

// sleepFindings returns what the message and the condition Degraded say about a routing's workloads.
func sleepFindings(report sleep.Report, isStopped bool) (all findings) {
	if report.BackOff != "" && isStopped {
		// The spec says that the workspace is stopped, and its pods still run.
		return findings{{tolerated, v1alpha1.ReasonBackOff, report.BackOff}}
	}
	for _, note := range []string{report.BackOff, report.Warning} {
		if note != "" {
			all = append(all, finding{info, v1alpha1.ReasonReady, note})
		}
	}
	return all
}

// setSleep has to follow setPhaseAndConditions.
func setSleep(status *v1alpha1.WorkspaceRoutingStatus, report sleep.Report, now time.Time) {
	status.Sleep = report.Status
	if status.Phase == v1alpha1.PhaseStopped && report.StopReason != "" {
		status.Message = report.StopMessage
		setCondition(status, v1alpha1.ConditionReady, false, finding{reason: report.StopReason, message: report.StopMessage}, now)
	}
	if status.Phase == v1alpha1.PhasePreparing && report.MaySleep.Status == metav1.ConditionTrue {
		report.MaySleep = metav1.Condition{Reason: v1alpha1.ReasonNotReady, Message: "it stays awake until all of its addresses are there"}
	}
	if c := report.MaySleep; c.Reason == "" || status.Phase == v1alpha1.PhaseStopped {
		meta.RemoveStatusCondition(&status.Conditions, v1alpha1.ConditionMaySleep)
	} else {
		setCondition(status, v1alpha1.ConditionMaySleep, c.Status == metav1.ConditionTrue, finding{reason: c.Reason, message: Truncate(c.Message, maxMessage)}, now)
	}
}
