package kube

import (
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
)

// cacheLagLimit is how long to wait for a store to show a write. Going ahead is safe,
// since every write has a precondition; it only wastes requests.
const cacheLagLimit = 5 * time.Second

// Write is a change of ours that a store has yet to show.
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

// Wrote takes an object as the API server has answered it.
func Wrote(object client.Object) Write { return newWrite(object, wrote) }

// WroteOver takes an object as it was before, for a write whose answer we do not decode.
func WroteOver(object client.Object) Write { return newWrite(object, replaced) }

// Deleted takes an object as it was before.
func Deleted(object client.Object) Write { return newWrite(object, deleted) }

func newWrite(object client.Object, e effect) Write {
	return Write{kinds.Of(object), metaOf(object), e}
}

// IsDeletion reports whether the write came from Deleted.
func (w Write) IsDeletion() bool { return w.effect == deleted }

// shownBy takes nil for an object that is not cached.
func (w Write) shownBy(cached *Meta) bool {
	if cached == nil {
		return w.effect != wrote
	}
	if w.effect == deleted {
		return cached.UID != w.UID || cached.Deleting
	}
	order, err := resourceversion.CompareResourceVersion(cached.Version, w.Version)
	return err != nil || order > 0 || (order == 0 && w.effect == wrote)
}

// Expectations remembers each object's last writes until the stores show them. The zero value is ready for use.
type Expectations struct {
	mu    sync.Mutex
	byKey map[client.ObjectKey]echo
}

type echo struct {
	writes []Write
	until  time.Time
}

// Expect notes the writes of a pass.
func (e *Expectations) Expect(key client.ObjectKey, writes []Write) {
	if len(writes) == 0 {
		return
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.byKey == nil {
		e.byKey = map[client.ObjectKey]echo{}
	}
	e.byKey[key] = echo{writes, time.Now().Add(cacheLagLimit)}
}

// Delay returns how long to hold back a pass that would repeat the last one's writes, or zero.
// Each write's own event asks for the pass again.
func (e *Expectations) Delay(key client.ObjectKey, shows func(Write) bool) time.Duration {
	e.mu.Lock()
	defer e.mu.Unlock()
	pending := e.byKey[key]
	pending.writes = slices.DeleteFunc(pending.writes, shows)
	if left := time.Until(pending.until); left > 0 && len(pending.writes) > 0 {
		e.byKey[key] = pending
		return min(left, time.Second)
	}
	delete(e.byKey, key)
	return 0
}
