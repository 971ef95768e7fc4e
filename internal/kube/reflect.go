package kube

import (
	"context"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const pageSize = 500

// listWatch is where a store's reflector reads.
type listWatch[T client.Object] struct {
	cache.ListerWatcher // only the methods with a context are called
	store               *Store[T]
	client              *Client
	log                 logr.Logger
	watching            func()
}

// IsWatchListSemanticsUnSupported keeps to paged lists, which work on every server.
func (*listWatch[T]) IsWatchListSemanticsUnSupported() bool { return true }

func (l *listWatch[T]) options(raw metav1.ListOptions) *client.ListOptions {
	raw.LabelSelector = l.store.options.Label
	if name := l.store.options.Name; name != "" {
		raw.FieldSelector = "metadata.name=" + name
	}
	return &client.ListOptions{Namespace: l.store.options.Namespace, Raw: &raw, Limit: raw.Limit, Continue: raw.Continue}
}

func (l *listWatch[T]) ListWithContext(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
	list := l.store.options.Kind.NewList()
	// No resourceVersion: the list is never older than what we wrote before a restart.
	err := l.client.watcher.List(ctx, list, l.options(metav1.ListOptions{Limit: pageSize, Continue: options.Continue}))
	l.report(ctx, "list", err)
	if err != nil {
		return nil, err
	}
	return list, meta.EachListItem(list, func(object runtime.Object) error {
		l.store.shrink(object.(T))
		return nil
	})
}

func (l *listWatch[T]) WatchWithContext(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	w, err := l.client.watch(ctx, l.store.options.Kind, l.options(options))
	l.report(ctx, "watch", err)
	if err == nil {
		l.watching()
	}
	return w, err
}

func (l *listWatch[T]) report(ctx context.Context, verb string, err error) {
	// An uninstalled CRD or an expired resourceVersion is an answer, not an outage.
	if apierrors.IsNotFound(err) || apierrors.IsResourceExpired(err) || apierrors.IsGone(err) {
		err = nil
	}
	if err != nil {
		l.store.following.Store(nil)
	} else {
		l.store.following.CompareAndSwap(nil, new(time.Now()))
	}
	if ctx.Err() == nil {
		l.client.Health.Report(l.log, verb+" "+l.store.options.Kind.String(), err)
	}
}

// sink receives the reflector's changes.
type sink[T client.Object] struct{ *Store[T] }

func (s sink[T]) Add(object any) error { return s.Update(object) }

func (s sink[T]) Update(object any) error {
	s.shrink(object.(T))
	return s.put(object.(T))
}

func (s sink[T]) put(current T) error {
	old := s.Get(client.ObjectKeyFromObject(current))
	defer s.notify(old, current)
	return s.indexer.Update(current)
}

func (s sink[T]) Delete(object any) error {
	cached, exists, err := s.indexer.Get(object)
	if !exists {
		return err
	}
	var gone T
	defer s.notify(cached.(T), gone)
	return s.indexer.Delete(object)
}

func (s sink[T]) Replace(objects []any, _ string) error {
	// We may have missed something.
	s.following.Store(new(time.Now()))
	listed := make(map[client.ObjectKey]bool, len(objects))
	for _, current := range typed[T](objects) {
		listed[client.ObjectKeyFromObject(current)] = true
		if old, exists, _ := s.indexer.Get(current); exists && old.(T).GetResourceVersion() == current.GetResourceVersion() {
			continue
		}
		if err := s.put(current); err != nil {
			return err
		}
	}
	for _, old := range s.List() {
		if listed[client.ObjectKeyFromObject(old)] {
			continue
		}
		if err := s.Delete(old); err != nil {
			return err
		}
	}
	return nil
}

func (sink[T]) Resync() error { return nil }

func (s sink[T]) notify(old, current T) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, listener := range s.listeners {
		listener(old, current)
	}
}
