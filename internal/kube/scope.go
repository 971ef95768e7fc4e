package kube

import (
	"context"
	"fmt"
	"sync"

	"github.com/go-logr/logr"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Watchable is a Scope, whatever its stores keep. For each method, the namespace metav1.NamespaceAll stands for the whole cluster.
type Watchable interface {
	Source() Source
	// MayWatch asks the API server whether the source may be read in a namespace.
	MayWatch(ctx context.Context, namespace string) (bool, error)
	// Start caches the objects of a namespace until ctx ends or Stop is called. It does nothing if they are cached already.
	Start(ctx context.Context, namespace string)
	// Wait blocks until the store that Start has begun to fill is full, or has been stopped.
	Wait(ctx context.Context, namespace string) error
	Stop(namespace string)
}

// Scope caches one kind wherever it may be read: in one store for the whole cluster, or in one store for each of some namespaces.
type Scope[V any] struct {
	client   *Client
	source   Source
	newStore func(Source) *Store[V]
	// Refused, if set before Start, is called whenever the API server forbids the list or the watch of a namespace.
	Refused func(namespace string)

	mu     sync.RWMutex
	stores map[string]runningStore[V]
}

type runningStore[V any] struct {
	*Store[V]
	stop    context.CancelFunc
	stopped <-chan struct{}
}

// NewScope returns a scope that caches nothing yet. The source has no namespace, and newStore gets it with each one filled in.
func NewScope[V any](c *Client, source Source, newStore func(Source) *Store[V]) *Scope[V] {
	return &Scope[V]{client: c, source: source, newStore: newStore, stores: map[string]runningStore[V]{}}
}

// In returns the filled store that has a namespace's objects, or nil if there is none.
func (s *Scope[V]) In(namespace string) *Store[V] {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, candidate := range []string{metav1.NamespaceAll, namespace} {
		if store := s.stores[candidate].Store; store != nil && store.IsFilled() {
			return store
		}
	}
	return nil
}

// Source implements Watchable.
func (s *Scope[V]) Source() Source { return s.source }

// MayWatch implements Watchable.
func (s *Scope[V]) MayWatch(ctx context.Context, namespace string) (bool, error) {
	kind := s.source.Kind
	return s.client.Can(ctx, authorizationv1.ResourceAttributes{Namespace: namespace, Verb: "watch", Group: kind.Group, Resource: kind.Resource, Name: s.source.Name})
}

// Start implements Watchable. When a store stops, its listeners are told that each of its objects is gone.
func (s *Scope[V]) Start(ctx context.Context, namespace string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stores[namespace].Store != nil {
		return
	}
	source := s.source
	source.Namespace = namespace
	running, stop := context.WithCancel(ctx)
	store := s.newStore(source)
	s.stores[namespace] = runningStore[V]{store, stop, running.Done()}
	report := func(verb string, err error) {
		if apierrors.IsForbidden(err) && s.Refused != nil {
			s.Refused(namespace)
		}
		// A fault in one namespace must not make the whole program unready.
		if namespace == metav1.NamespaceAll {
			s.client.Health.Report(logr.FromContextOrDiscard(ctx), source.activity(verb), err)
		}
	}
	go func() {
		if store.run(running, s.client, report); ctx.Err() == nil {
			report("list", nil)
			report("watch", nil)
			store.announceEnd()
		}
	}()
}

// Wait implements Watchable.
func (s *Scope[V]) Wait(ctx context.Context, namespace string) error {
	s.mu.RLock()
	store, running := s.stores[namespace]
	s.mu.RUnlock()
	if running {
		select {
		case <-store.synced:
		case <-store.stopped:
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

// Stop implements Watchable.
func (s *Scope[V]) Stop(namespace string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if store, running := s.stores[namespace]; running {
		store.stop()
		delete(s.stores, namespace)
	}
}

// Follow caches the objects of the whole cluster if that is allowed now, and otherwise stops doing so. It does not wait for them.
func (s *Scope[V]) Follow(ctx context.Context) error {
	allowed, err := s.MayWatch(ctx, metav1.NamespaceAll)
	if err != nil {
		return fmt.Errorf("check permissions: %w", err)
	}
	if allowed {
		s.Start(ctx, metav1.NamespaceAll)
	} else {
		s.Stop(metav1.NamespaceAll)
	}
	return nil
}
