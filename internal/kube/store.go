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
	"github.com/workspace-routing/workspace-routing/internal/model/lifecycle"
)

// watchBackoff spaces the attempts to list and watch. Even with its jitter, no delay exceeds 5 s.
var watchBackoff = wait.Backoff{Duration: 200 * time.Millisecond, Factor: 2, Jitter: 0.25, Steps: 10, Cap: 4 * time.Second}

// Meta is the metadata that a store keeps for every object.
type Meta struct {
	Key             client.ObjectKey
	UID             types.UID
	ResourceVersion string
	Deleting        bool
}

// Entry is an object's metadata and summary. All readers of a store get the same Entry, so they must not modify it.
type Entry[V any] struct {
	Meta
	Value V
}

// Source selects the objects that a store caches. Only Kind is required.
type Source struct {
	Kind      *kinds.Kind
	Namespace string
	// Name selects a single object. Label selects the objects that have a label with that key.
	Name, Label string
}

// activity names a request for the source, for Health.
func (s Source) activity(verb string) string { return verb + " " + s.Kind.String() }

// Store caches a summary, of type V, of each object of one kind. It replaces a shared informer, which cannot cap its
// back-off, report a lost connection, skip an object that does not decode, or decode a list one object at a time.
type Store[V any] struct {
	source    Source
	summarize func(client.Object, error) V
	index     func(*Entry[V]) []string
	synced    chan struct{}
	// connectedSince is when the current connection to the API server began. It is nil while there is none.
	connectedSince atomic.Pointer[time.Time]

	mu        sync.RWMutex
	entries   map[client.ObjectKey]*Entry[V]
	indexed   map[string][]*Entry[V]
	listeners []func(old, current *Entry[V])
}

// NewStore returns a store that is empty until it is started.
//
// The store keeps only the value that summarize returns for each object. If an object does not decode, summarize gets the
// error and an object with the metadata and whatever else could be decoded.
// The index function, which may be nil, returns the strings by which Find finds an entry. Updating an entry scans all entries that
// share one of those strings, so each string should match few.
func NewStore[O client.Object, V any](source Source, summarize func(O, error) V, index func(*Entry[V]) []string) *Store[V] {
	if index == nil {
		index = func(*Entry[V]) []string { return nil }
	}
	return &Store[V]{
		source: source, index: index, synced: make(chan struct{}),
		summarize: func(object client.Object, err error) V { return summarize(object.(O), err) },
		entries:   map[client.ObjectKey]*Entry[V]{}, indexed: map[string][]*Entry[V]{},
	}
}

// NewNotifier returns a store that keeps only metadata, and calls changed after each change.
func NewNotifier(source Source, changed func()) *Store[struct{}] {
	store := NewStore(source, func(client.Object, error) struct{} { return struct{}{} }, nil)
	store.OnChange(func(_, _ *Entry[struct{}]) { changed() })
	return store
}

// OnChange registers a listener for every change. For a new object old is nil, and for a deleted object current is nil.
func (s *Store[V]) OnChange(listener func(old, current *Entry[V])) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.listeners = append(s.listeners, listener)
}

// Get returns an object's entry, or nil if the object is not in the store.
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

// Has reports whether any entry has an index key.
func (s *Store[V]) Has(key string) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return len(s.indexed[key]) > 0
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
		return write.isReflectedBy(&entry.Meta)
	}
	return write.isReflectedBy(nil)
}

// Connection returns the state of the store's connection to the API server.
func (s *Store[V]) Connection() lifecycle.Uptime {
	if since := s.connectedSince.Load(); since != nil {
		return lifecycle.Uptime{Up: true, Since: *since}
	}
	return lifecycle.Uptime{}
}

// Wait blocks until the store has been filled and its first watch is open.
func (s *Store[V]) Wait(ctx context.Context) error {
	select {
	case <-s.synced:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// IsFilled reports whether Wait would return at once.
func (s *Store[V]) IsFilled() bool {
	select {
	case <-s.synced:
		return true
	default:
		return false
	}
}

// Start returns at once. In the background it fills the store and keeps it current until ctx ends; see Wait.
func (s *Store[V]) Start(ctx context.Context, c *Client) {
	go s.run(ctx, c, func(verb string, err error) {
		c.Health.Report(logr.FromContextOrDiscard(ctx), s.source.activity(verb), err)
	})
}

// run keeps the store current until ctx ends, and passes the result of each list and watch to onResult.
func (s *Store[V]) run(ctx context.Context, c *Client, onResult func(verb string, err error)) {
	f := &feed[V]{store: s, client: c, onResult: onResult, markSynced: sync.OnceFunc(func() { close(s.synced) }), log: logr.FromContextOrDiscard(ctx)}
	reflector := cache.NewReflectorWithOptions(f, nil, f, cache.ReflectorOptions{Backoff: new(watchBackoff)})
	// The reflector would log every failed attempt, so its log is discarded. The feed reports errors instead.
	reflector.RunWithContext(logr.NewContext(ctx, logr.Discard()))
}

// announceEnd tells the listeners of a stopped store that every object is gone. The entries stay, for readers that still have the store.
func (s *Store[V]) announceEnd() {
	s.mu.RLock()
	listeners := s.listeners
	s.mu.RUnlock()
	for _, entry := range s.List() {
		for _, listener := range listeners {
			listener(entry, nil)
		}
	}
}

// entryOf builds an object's entry. It reuses the cached entry of an unchanged object, so that a relist takes little memory.
func (s *Store[V]) entryOf(object client.Object, err error) *Entry[V] {
	meta := metaOf(object)
	if known := s.Get(meta.Key); known != nil && known.Meta == meta {
		return known
	}
	object.SetManagedFields(nil)
	return &Entry[V]{meta, s.summarize(object, err)}
}

func metaOf(object client.Object) Meta {
	return Meta{client.ObjectKeyFromObject(object), object.GetUID(), object.GetResourceVersion(), object.GetDeletionTimestamp() != nil}
}

// set replaces an entry, or deletes it if current is nil. It then notifies the listeners of the change, without holding the lock.
func (s *Store[V]) set(key client.ObjectKey, current *Entry[V]) {
	s.mu.Lock()
	old, listeners := s.entries[key], s.listeners
	if old != nil {
		delete(s.entries, key)
		for _, term := range s.index(old) {
			s.indexed[term] = slices.DeleteFunc(s.indexed[term], func(e *Entry[V]) bool { return e == old })
			if len(s.indexed[term]) == 0 {
				delete(s.indexed, term)
			}
		}
	}
	if current != nil {
		s.entries[key] = current
		for _, term := range s.index(current) {
			s.indexed[term] = append(s.indexed[term], current)
		}
	}
	s.mu.Unlock()
	if old != current {
		for _, listener := range listeners {
			listener(old, current)
		}
	}
}
