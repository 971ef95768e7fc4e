package kube

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
)

// Jitter included, no wait passes 5 s.
var watchBackoff = wait.Backoff{Duration: 200 * time.Millisecond, Factor: 2, Jitter: 0.25, Steps: 10, Cap: 4 * time.Second}

// Meta is what a store keeps of every object.
type Meta struct {
	Key      client.ObjectKey
	UID      types.UID
	Version  string
	Deleting bool
}

// Entry is what a store keeps of one object. It is shared: never change it.
type Entry[V any] struct {
	Meta
	Value V
}

// Source says which objects a store follows. All but Kind are optional.
type Source struct {
	Kind      *kinds.Kind
	Namespace string
	// Name and Label narrow it to one object, or to those that have a label.
	Name, Label string
}

// Store is a cache of one kind. It stands in for a shared informer, which cannot cap its back-off,
// tell when it has lost contact, pass over an object that does not decode, or read a list one object at a time.
type Store[V any] struct {
	source Source
	keep   func(client.Object, error) V
	index  func(*Entry[V]) []string
	synced chan struct{}
	// following is when the present contact began, and nil without one.
	following atomic.Pointer[time.Time]

	mu        sync.RWMutex
	entries   map[client.ObjectKey]*Entry[V]
	indexed   map[string][]*Entry[V]
	listeners []func(old, current *Entry[V])
}

// NewStore returns a store that is empty until it is started.
//
// It holds only what keep makes of each object. With an error, the object has its metadata and whatever else could be decoded.
// Index, which may be nil, gives the keys under which Find finds an entry. Each key should be shared by few.
func NewStore[O client.Object, V any](source Source, keep func(O, error) V, index func(*Entry[V]) []string) *Store[V] {
	if index == nil {
		index = func(*Entry[V]) []string { return nil }
	}
	return &Store[V]{
		source: source, index: index, synced: make(chan struct{}),
		keep:    func(object client.Object, err error) V { return keep(object.(O), err) },
		entries: map[client.ObjectKey]*Entry[V]{}, indexed: map[string][]*Entry[V]{},
	}
}

// NewNotifier returns a store that only tells when something changes.
func NewNotifier(source Source, changed func()) *Store[struct{}] {
	store := NewStore(source, func(client.Object, error) struct{} { return struct{}{} }, nil)
	store.OnChange(func(_, _ *Entry[struct{}]) { changed() })
	return store
}

// OnChange calls listener after each change. Old is nil for a new object, and current for one that has gone.
func (s *Store[V]) OnChange(listener func(old, current *Entry[V])) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.listeners = append(s.listeners, listener)
}

// Get returns an entry, or nil.
func (s *Store[V]) Get(key client.ObjectKey) *Entry[V] {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.entries[key]
}

// Find returns the entries with an index key, in no order.
func (s *Store[V]) Find(key string) []*Entry[V] {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.Clone(s.indexed[key])
}

// List returns all entries, in no order.
func (s *Store[V]) List() []*Entry[V] {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.AppendSeq(make([]*Entry[V], 0, len(s.entries)), maps.Values(s.entries))
}

// Reflects reports whether the store has caught up with a write.
func (s *Store[V]) Reflects(write Write) bool {
	if entry := s.Get(write.Key); entry != nil {
		return write.shownBy(&entry.Meta)
	}
	return write.shownBy(nil)
}

// Connection tells whether the store is following the API server.
func (s *Store[V]) Connection() Connection {
	if since := s.following.Load(); since != nil {
		return Connection{true, *since}
	}
	return Connection{}
}

// Wait blocks until the store is filled and watching.
func (s *Store[V]) Wait(ctx context.Context) error {
	select {
	case <-s.synced:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Start fills the store and keeps it current until ctx ends.
func (s *Store[V]) Start(ctx context.Context, c *Client) {
	f := &feed[V]{store: s, client: c, log: logr.FromContextOrDiscard(ctx), watching: sync.OnceFunc(func() { close(s.synced) })}
	reflector := cache.NewReflectorWithOptions(f, nil, f, cache.ReflectorOptions{Backoff: new(watchBackoff)})
	// Health logs each cause once, where the reflector would log every attempt.
	go reflector.RunWithContext(logr.NewContext(ctx, logr.Discard()))
}

// entryOf shares the entry of an object that has not changed, so that listing again takes little memory.
func (s *Store[V]) entryOf(object client.Object, err error) *Entry[V] {
	meta := metaOf(object)
	if known := s.Get(meta.Key); known != nil && known.Meta == meta {
		return known
	}
	object.SetManagedFields(nil)
	return &Entry[V]{meta, s.keep(object, err)}
}

func metaOf(object client.Object) Meta {
	return Meta{client.ObjectKeyFromObject(object), object.GetUID(), object.GetResourceVersion(), object.GetDeletionTimestamp() != nil}
}

// set takes nil for an object that has gone.
func (s *Store[V]) set(key client.ObjectKey, current *Entry[V]) {
	s.mu.Lock()
	old, listeners := s.entries[key], s.listeners
	if old != nil {
		delete(s.entries, key)
		for _, index := range s.index(old) {
			if s.indexed[index] = slices.DeleteFunc(s.indexed[index], func(e *Entry[V]) bool { return e == old }); len(s.indexed[index]) == 0 {
				delete(s.indexed, index)
			}
		}
	}
	if current != nil {
		s.entries[key] = current
		for _, index := range s.index(current) {
			s.indexed[index] = append(s.indexed[index], current)
		}
	}
	s.mu.Unlock()
	if old == current {
		return
	}
	for _, listener := range listeners {
		listener(old, current)
	}
}
