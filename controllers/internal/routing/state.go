package routing

import (
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/workspace-routing/workspace-routing/controllers/internal/children"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/model/delivery"
	"github.com/workspace-routing/workspace-routing/internal/model/lifecycle"
	"github.com/workspace-routing/workspace-routing/internal/model/render"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

// state is what the controller remembers about a routing from one pass to the next. A restart loses it, which only makes back-offs
// and timers start again.
type state struct {
	inputs  inputs
	history children.History
	// retrying and lastError come from the outcome of the last pass.
	retrying  bool
	lastError string
	// stoppedAt replaces status.stoppedAt while the status cannot be stored, so that the routes still close in time.
	stoppedAt *metav1.MicroTime
	// workspace is for the statuses of blocks. It is nil if the routing has no policy.
	workspace *delivery.Workspace
	sleep     sleepState
	pods      podCheck
	// usageReportedAt is when a status with a later use was last written, and usageDue is when the next may be.
	usageReportedAt, usageDue time.Time
}

// inputs identifies the spec, config and shares that a rendering was made from.
type inputs struct {
	uid        types.UID
	generation int64
	config     *config.Config
	// isStopped also changes with the workloads.
	isStopped bool
	// shares lists the UID and generation of each share that is in force.
	shares string
	// policy is the digest of the sidecar's policy, which also depends on blocks and sign-outs.
	policy string
}

func inputsOf(r *render.Rendering) inputs {
	var shares strings.Builder
	for _, share := range r.Shares {
		if share.IsInForce() {
			fmt.Fprint(&shares, share.UID, share.Generation, " ")
		}
	}
	current := inputs{uid: r.Routing.UID, generation: r.Routing.Generation, config: r.Config, isStopped: r.Routing.Spec.Stopped, shares: shares.String()}
	if secret := r.PolicySecret(); secret != nil {
		current.policy = access.Digest(string(secret.Data[access.PolicyFile]))
	}
	return current
}

// belongTo forgets what is about an earlier routing of the same name.
func (s *state) belongTo(uid types.UID) {
	if s.inputs.uid != uid {
		*s = state{inputs: inputs{uid: uid}, retrying: s.retrying}
	}
}

// begin starts the work on the children. It reports whether the last pass finished with the same inputs, in which case every write
// of this pass repairs a change that someone else has made.
func (s *state) begin(current inputs, now time.Time) (repairing bool) {
	unchanged := s.inputs == current
	s.inputs = current
	s.history.Begin(unchanged, now)
	return unchanged && !s.retrying
}

// end finishes a pass, and returns when a child's back-off ends, or zero.
func (s *state) end(result results, stop lifecycle.Stop, now time.Time) (wake time.Time) {
	s.stoppedAt = nil
	if result.status.err != nil {
		s.stoppedAt = stop.At
	}
	return s.history.End(result.children, now)
}
