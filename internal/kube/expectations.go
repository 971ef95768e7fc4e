package kube

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
)

// cacheLagLimit is the longest that a pass waits for a store to reflect a write. Going ahead with a stale store only
// wastes requests, because every write has a precondition.
const cacheLagLimit = 5 * time.Second

// Write describes a change that we have made, so that a store can tell whether it reflects the change yet.
type Write struct {
	Kind *kinds.Kind
	Meta
	effect effect
}

type effect int

const (
	wrote effect = iota
	replaced
	deleted
)

// Wrote describes a create or an update, given the object that the API server returned.
func Wrote(object client.Object) Write { return newWrite(object, wrote) }

// WroteOver describes an update whose response was not decoded, given the object as it was before the update.
func WroteOver(object client.Object) Write { return newWrite(object, replaced) }

// Deleted describes a deletion, given the object as it was before.
func Deleted(object client.Object) Write { return newWrite(object, deleted) }

func newWrite(object client.Object, e effect) Write {
	return Write{kinds.Of(object), metaOf(object), e}
}

// IsDeletion reports whether the write deleted its object.
func (w Write) IsDeletion() bool { return w.effect == deleted }

// isReflectedBy reports whether the cached metadata is at least as new as the write. Cached is nil if the store lacks the object.
func (w Write) isReflectedBy(cached *Meta) bool {
	if cached == nil {
		return w.effect != wrote
	}
	if w.effect == deleted {
		return cached.UID != w.UID || cached.Deleting
	}
	order, err := resourceversion.CompareResourceVersion(cached.ResourceVersion, w.ResourceVersion)
	return err != nil || order > 0 || (order == 0 && w.effect == wrote)
}

// Expectations remembers the writes of each object's last pass until the stores reflect them. The zero value is ready for use.
type Expectations struct{ pending PerObject[expectation] }

type expectation struct {
	writes []Write
	until  time.Time
}

// Expect records the writes of a pass over the object with the given key.
func (e *Expectations) Expect(key client.ObjectKey, writes []Write) {
	if len(writes) > 0 {
		e.pending.Set(key, expectation{writes, time.Now().Add(cacheLagLimit)})
	}
}

// Delay returns how long to postpone an object's next pass, which would otherwise repeat writes that the stores do not reflect yet.
// Zero means no delay. The watch event of each write enqueues the object too, so the wait is usually shorter.
func (e *Expectations) Delay(key client.ObjectKey, isReflected func(Write) bool) time.Duration {
	pending := e.pending.Get(key)
	pending.writes = slices.DeleteFunc(pending.writes, isReflected)
	if left := time.Until(pending.until); left > 0 && len(pending.writes) > 0 {
		e.pending.Set(key, pending)
		return min(left, time.Second)
	}
	e.pending.Delete(key)
	return 0
}

// WaitForCache waits briefly until a cache reflects a write, so that the next response shows it. A time-out is not an error.
func WaitForCache(ctx context.Context, reflects func() bool) {
	_ = wait.PollUntilContextTimeout(ctx, 5*time.Millisecond, 2*time.Second, true, func(context.Context) (bool, error) { return reflects(), nil })
}
