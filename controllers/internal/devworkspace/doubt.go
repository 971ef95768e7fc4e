package devworkspace

import (
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/dwr"
)

// failedDelay is how long a Failed that may pass is kept from the operator, which stops the workspace for it.
const failedDelay = 30 * time.Second

// holdBack turns a Failed that may pass into Preparing until it has lasted. It takes and returns
// when that Failed was first seen, which is zero while none is held back.
func holdBack(was, next dwr.Status, certain bool, since, now time.Time) (dwr.Status, time.Time) {
	if next.Phase != v1alpha1.PhaseFailed || was.Phase == v1alpha1.PhaseFailed || certain && since.IsZero() {
		return next, time.Time{}
	}
	if since.IsZero() {
		since = now
	}
	if now.Sub(since) >= failedDelay {
		return next, since
	}
	return withPhase(was, v1alpha1.PhasePreparing, next.Message), since
}

// isCertain reports whether a routing is Failed for its own spec, at a start. A workspace
// that is running has more to lose, and may only have met an edit of the config that is about to be undone.
func isCertain(was dwr.Status, routing *v1alpha1.WorkspaceRouting) bool {
	ready := meta.FindStatusCondition(routing.Status.Conditions, v1alpha1.ConditionReady)
	return ready != nil && ready.Reason == v1alpha1.ReasonInvalid && was.Phase != v1alpha1.PhaseReady && len(was.ExposedEndpoints) == 0
}

// doubts has, for each source, when the Failed that is being held back was first seen. A restart begins the wait again.
type doubts struct {
	mu    sync.Mutex
	since map[client.ObjectKey]time.Time
}

func (d *doubts) get(key client.ObjectKey) time.Time {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.since[key]
}

func (d *doubts) set(key client.ObjectKey, since time.Time) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if delete(d.since, key); !since.IsZero() {
		d.since[key] = since
	}
}
