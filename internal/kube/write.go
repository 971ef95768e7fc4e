package kube

import (
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
)

// CacheLagLimit is how long to wait for a store to show a write. Going ahead is safe,
// since every write has a precondition; it only wastes requests.
const CacheLagLimit = 5 * time.Second

// Write is a change of ours that a store has yet to show.
type Write struct {
	Kind *kinds.Kind
	Key  client.ObjectKey

	uid     types.UID
	version string
	effect  effect
}

type effect int

const (
	wrote effect = iota
	replaced
	deleted
)

// Wrote takes an object as the API server has answered it.
func Wrote(object client.Object) Write { return newWrite(object, wrote) }

// Replaced takes an object as it was before, for a write whose answer we do not decode.
func Replaced(object client.Object) Write { return newWrite(object, replaced) }

// Deleted takes an object as it was before.
func Deleted(object client.Object) Write { return newWrite(object, deleted) }

func newWrite(object client.Object, e effect) Write {
	return Write{kinds.Of(object), client.ObjectKeyFromObject(object), object.GetUID(), object.GetResourceVersion(), e}
}

// IsDeletion reports whether the write came from Deleted.
func (w Write) IsDeletion() bool { return w.effect == deleted }

// shownBy takes nil for an object that is not cached.
func (w Write) shownBy(cached client.Object) bool {
	if cached == nil {
		return w.effect != wrote
	}
	if w.effect == deleted {
		return cached.GetUID() != w.uid || cached.GetDeletionTimestamp() != nil
	}
	order, err := resourceversion.CompareResourceVersion(cached.GetResourceVersion(), w.version)
	return err != nil || order > 0 || (order == 0 && w.effect == wrote)
}
