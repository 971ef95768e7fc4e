package share

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
)

// A stop closes a workspace's ports, but after a quick start or an outage the controller may never see spec.stopped. The only trace
// is then in the routing's generation: a stop and a start advance it by two, and no single edit can be both. Comparing the specs
// would prove nothing, since a stop or a start may also change any other field.

// AnnotationGeneration is on the share of a port. It has the routing's UID and the last generation up to which the workspace is
// known not to have restarted, as UID/GENERATION. The UID voids it after a restore, which resets generations.
const AnnotationGeneration = "workspacerouting.io/routing-generation"

// AnnotationRestartedBy is on a routing whose workspace may have restarted without a change of spec.stopped, as a DevWorkspace's
// can. It has the time at which that was noticed, and closes the ports that were opened until then.
const AnnotationRestartedBy = "workspacerouting.io/may-have-restarted-by"

func predatesRestart(s *v1alpha1.WorkspaceShare, routing *v1alpha1.WorkspaceRouting) bool {
	noticed, err := time.Parse(time.RFC3339, routing.Annotations[AnnotationRestartedBy])
	return s.Spec.Port != 0 && err == nil && !s.CreationTimestamp.After(noticed)
}

const closedByRestart = "the port has been closed, since the workspace may have been stopped and started: " +
	"it has changed more than once without the controller seeing each change; remove this share, and open the port again"

// checkedGeneration returns the generation in a share's annotation. A share without one has been checked as far as the
// routing's status goes. The result is 0 if the routing has no status yet.
func checkedGeneration(s *v1alpha1.WorkspaceShare, routing *v1alpha1.WorkspaceRouting) (_ int64, isRecorded bool) {
	uid, number, _ := strings.Cut(s.Annotations[AnnotationGeneration], "/")
	if generation, err := strconv.ParseInt(number, 10, 64); err == nil && uid == string(routing.UID) {
		return generation, true
	}
	return routing.Status.ObservedGeneration, false
}

func setCheckedGeneration(s *v1alpha1.WorkspaceShare, routing *v1alpha1.WorkspaceRouting, generation int64) {
	metav1.SetMetaDataAnnotation(&s.ObjectMeta, AnnotationGeneration, fmt.Sprint(routing.UID, "/", generation))
}

func mayHaveRestarted(s *v1alpha1.WorkspaceShare, routing *v1alpha1.WorkspaceRouting) bool {
	checked, _ := checkedGeneration(s, routing)
	return s.Spec.Port != 0 && checked > 0 && checked < routing.Generation-1
}

// recordGeneration brings a port's annotation up to date, and reports whether it has changed the share.
func recordGeneration(s *v1alpha1.WorkspaceShare, routing *v1alpha1.WorkspaceRouting) (changed bool) {
	checked, isRecorded := checkedGeneration(s, routing)
	next := routing.Generation
	switch {
	case s.Spec.Port == 0:
		return false
	case s.CreationTimestamp.IsZero():
		// The share is about to be created, so no earlier stop concerns it.
	case mayHaveRestarted(s, routing):
		// The old generation keeps the port closed after the routing's status has moved on.
		next = checked
	case !isRecorded && checked == next && s.Status.Phase != "":
		// A share from the second release gets the annotation at its routing's next change, so that an upgrade writes nothing.
		return false
	}
	// The annotation can be ahead of a cached routing.
	if isRecorded && checked >= next {
		return false
	}
	setCheckedGeneration(s, routing, next)
	return true
}

// Uninterrupted is a range of a routing's generations that a watch has delivered one by one, none of them with spec.stopped.
// It tells several quick edits from a stop and a start. The zero value is empty.
type Uninterrupted struct{ from, to int64 }

// Next returns the range after the watch has delivered another version of the same routing.
func (u Uninterrupted) Next(routing *v1alpha1.WorkspaceRouting) Uninterrupted {
	switch generation := routing.Generation; {
	case routing.Spec.Stopped:
		return Uninterrupted{}
	case u.from != 0 && (generation == u.to || generation == u.to+1):
		return Uninterrupted{u.from, generation}
	default:
		return Uninterrupted{generation, generation}
	}
}

// Apply returns the shares, with copies of those whose checked generation the range advances. A copy stays one generation
// behind the routing, so that Bind still has a change to write.
func (u Uninterrupted) Apply(shares []*v1alpha1.WorkspaceShare, routing *v1alpha1.WorkspaceRouting) []*v1alpha1.WorkspaceShare {
	shares = slices.Clone(shares)
	for i, s := range shares {
		if checked, _ := checkedGeneration(s, routing); mayHaveRestarted(s, routing) && u.from <= checked+1 && checked < u.to {
			shares[i] = s.DeepCopy()
			setCheckedGeneration(shares[i], routing, min(u.to, routing.Generation-1))
		}
	}
	return shares
}
