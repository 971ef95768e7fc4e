package kube

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
)

const indexName = "index"

// Jitter included, no wait passes 5 s.
var watchBackoff = wait.Backoff{Duration: 200 * time.Millisecond, Factor: 2, Jitter: 0.25, Steps: 10, Cap: 4 * time.Second}

// Store is a cache of one kind. It stands in for a shared informer, which cannot cap its
// back-off, tell when it has lost contact, or shrink a list page by page.
// Its objects are shared: copy one before changing it.
type Store[T client.Object] struct {
	options StoreOptions[T]
	indexer cache.Indexer
	synced  chan struct{}

	mu        sync.RWMutex
	listeners []func(old, current T)
	// following is when the present contact began, and nil without one.
	following atomic.Pointer[time.Time]
}

// StoreOptions say what a Store holds. All but Kind are optional.
type StoreOptions[T client.Object] struct {
	Kind      *kinds.Kind
	Namespace string
	// Name and Label narrow the store to one object, or to those that have a label.
	Name, Label string
	// Index gives the keys under which Find finds an object.
	Index func(T) []string
	// Shrink drops what we never read.
	Shrink func(T)
}

// NewStore returns a store that is empty until it is started.
func NewStore[T client.Object](options StoreOptions[T]) *Store[T] {
	indexers := cache.Indexers{}
	if options.Index != nil {
		indexers[indexName] = func(object any) ([]string, error) { return options.Index(object.(T)), nil }
	}
	return &Store[T]{options: options, indexer: cache.NewIndexer(cache.MetaNamespaceKeyFunc, indexers), synced: make(chan struct{})}
}

// OnChange calls listener after each change. Old is nil for a new object, and current for one that has gone.
func (s *Store[T]) OnChange(listener func(old, current T)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.listeners = append(s.listeners, listener)
}

// Get returns an object, or nil.
func (s *Store[T]) Get(key client.ObjectKey) T {
	object, _, _ := s.indexer.GetByKey(cache.NamespacedNameAsObjectName(key).String())
	typed, _ := object.(T)
	return typed
}

// Find returns the objects with an index key, in no order.
func (s *Store[T]) Find(key string) []T {
	objects, _ := s.indexer.ByIndex(indexName, key)
	return typed[T](objects)
}

// List returns all objects, in no order.
func (s *Store[T]) List() []T { return typed[T](s.indexer.List()) }

func typed[T client.Object](objects []any) []T {
	list := make([]T, len(objects))
	for i, object := range objects {
		list[i] = object.(T)
	}
	return list
}

// Shows reports whether the store has caught up with a write.
func (s *Store[T]) Shows(write Write) bool {
	object, _, _ := s.indexer.GetByKey(cache.NamespacedNameAsObjectName(write.Key).String())
	cached, _ := object.(client.Object)
	return write.shownBy(cached)
}

// Contact tells whether the store is following the API server.
func (s *Store[T]) Contact() Contact {
	if since := s.following.Load(); since != nil {
		return Contact{true, *since}
	}
	return Contact{}
}

// Wait blocks until the store is filled and watching.
func (s *Store[T]) Wait(ctx context.Context) error {
	select {
	case <-s.synced:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Start fills the store and keeps it current until ctx ends.
func (s *Store[T]) Start(ctx context.Context, c *Client) {
	source := &listWatch[T]{store: s, client: c, log: logr.FromContextOrDiscard(ctx), watching: sync.OnceFunc(func() { close(s.synced) })}
	reflector := cache.NewReflectorWithOptions(source, s.options.Kind.New(), sink[T]{s}, cache.ReflectorOptions{Backoff: new(watchBackoff)})
	// Health logs each cause once, where the reflector would log every attempt.
	go reflector.RunWithContext(logr.NewContext(ctx, logr.Discard()))
}

func (s *Store[T]) shrink(object T) {
	object.SetManagedFields(nil)
	if s.options.Shrink != nil {
		s.options.Shrink(object)
	}
}
