package routing

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/model/child"
	"github.com/workspace-routing/workspace-routing/internal/model/times"
)

// Outcome says what follows a pass.
type Outcome struct {
	// Retry means that the pass left work undone, and is repeated after a back-off.
	Retry bool
	// Wake is when a timer makes the next pass due, or zero if no timer runs.
	Wake time.Time
	// Err is the error to log. A pass can need a retry without one, such as after a conflict.
	Err error
}

// results collects what the phases of one pass have returned.
type results struct {
	// aborted means that the pass ended early: the routing has changed or cannot be read, its namespace is being deleted, or the
	// controller's rights there have changed. It is also set if a workload's change has to be tried again.
	aborted bool
	// routingErr is from reading the routing, or from resolving or recording its class.
	routingErr error
	children   child.Seen
	status     statusResult
	shares     sharesResult
	// These are when a route's next step is due, when a stop's grace period ends, and when a child's back-off ends.
	routesWake, stopWake, childrenWake time.Time
	// policyWake is when a block or a sign-out can be dropped from the policy.
	policyWake time.Time
	// sleepWake is when the workspace may be idle, and podsWake is when to look again why it has no ready pod.
	sleepWake, podsWake time.Time
	// hasPlannedStop means that the workloads are to be stopped by the next pass.
	hasPlannedStop bool
	// requestsErr is from deleting the WorkspaceRequests that have been answered.
	requestsErr error
}

// outcome folds the results of a pass. wasRetrying is the Retry of the pass before.
func (r results) outcome(wasRetrying bool, now time.Time) Outcome {
	o := Outcome{
		Retry: r.aborted || len(r.children.Faulty()) > 0 || cmp.Or(r.routingErr, r.status.err, r.shares.err, r.requestsErr) != nil,
		Err:   cmp.Or(kube.IgnoreBenign(r.status.err), kube.IgnoreBenign(r.routingErr), faultsToLog(r.children), r.shares.err, r.requestsErr),
	}
	for _, wake := range []time.Time{r.status.heldUntil, r.status.usageDue, r.policyWake, r.shares.wake, r.childrenWake, r.sleepWake, r.podsWake} {
		o.Wake = times.Earliest(o.Wake, wake)
	}
	// A route's next step starts from the stored status, so its timer counts only once the status is stored.
	if r.status.stored {
		o.Wake = times.Earliest(o.Wake, r.routesWake)
	}
	if r.children.HasServicesOrRoutes() {
		o.Wake = times.Earliest(o.Wake, r.stopWake)
	}
	// Status events are ignored during retries, so the first pass that succeeds schedules its own follow-up, and so does a planned stop.
	if wasRetrying && !o.Retry || r.hasPlannedStop && r.status.stored {
		o.Wake = now
	}
	return o
}

// faultsToLog joins the faults that an admin may have to fix. The others are the user's to fix, and are only in the status.
func faultsToLog(seen child.Seen) error {
	var messages []string
	for _, id := range seen.Faulty() {
		if fault := seen[id].Fault; fault.IsTransient() && !fault.Benign {
			messages = append(messages, fault.Message)
		}
	}
	if messages == nil {
		return nil
	}
	return errors.New(strings.Join(slices.Compact(messages), "\n"))
}
