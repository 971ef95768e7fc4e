package kube

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metainternalversion "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const pageSize = 500

// feed is both ends of a store's reflector: where it reads, and where its changes go.
type feed[V any] struct {
	cache.ListerWatcher // only the methods with a context are called
	store               *Store[V]
	client              *Client
	log                 logr.Logger
	watching            func()
	// resuming means that the next watch continues an earlier one, not a list.
	resuming atomic.Bool
}

// listed carries an entry through the reflector's list.
type listed[V any] struct {
	runtime.Object
	entry *Entry[V]
}

// IsWatchListSemanticsUnSupported keeps to paged lists, which work on every server.
func (*feed[V]) IsWatchListSemanticsUnSupported() bool { return true }

func (f *feed[V]) ListWithContext(ctx context.Context, options metav1.ListOptions) (_ runtime.Object, err error) {
	f.resuming.Store(false)
	page := &metainternalversion.List{}
	// No resourceVersion: the list is never older than what we wrote before a restart.
	page.ListMeta, err = f.client.list(ctx, f.store.source, metav1.ListOptions{Limit: pageSize, Continue: options.Continue}, func(object client.Object, err error) {
		page.Items = append(page.Items, &listed[V]{entry: f.store.entryOf(object, err)})
	})
	if f.report(ctx, "list", err); err == nil {
		// The store is behind until it has all pages.
		f.store.following.Store(nil)
	}
	return page, err
}

func (f *feed[V]) WatchWithContext(ctx context.Context, options metav1.ListOptions) (w watch.Interface, err error) {
	if f.resuming.Swap(true) {
		err = f.checkVersion(ctx, options.ResourceVersion)
	}
	if err == nil {
		w, err = f.client.watch(ctx, f.store.source, options)
	}
	if f.report(ctx, "watch", err); err == nil {
		f.watching()
	}
	return w, err
}

// checkVersion notices a restored etcd. The API server takes a watch from a version in its future, and sends nothing.
func (f *feed[V]) checkVersion(ctx context.Context, ours string) error {
	// Any list has the version of the whole cluster, so ask for a cheap one.
	source := f.store.source
	if source.Kind.Scope == meta.RESTScopeNamespace {
		source.Namespace = cmp.Or(source.Namespace, metav1.NamespaceDefault)
	}
	list, err := f.client.list(ctx, source, metav1.ListOptions{Limit: 1}, func(client.Object, error) {})
	if err != nil {
		return err
	}
	if order, err := resourceversion.CompareResourceVersion(list.ResourceVersion, ours); err == nil && order < 0 {
		f.log.Info("The cluster has gone back in time, so listing again", "kind", source.Kind.Kind)
		return apierrors.NewResourceExpired("resource versions have gone back")
	}
	return nil
}

func (f *feed[V]) report(ctx context.Context, verb string, err error) {
	// An uninstalled CRD or an expired resourceVersion is an answer, not an outage.
	if apierrors.IsNotFound(err) || apierrors.IsResourceExpired(err) || apierrors.IsGone(err) {
		err = nil
	}
	if err != nil {
		f.store.following.Store(nil)
	} else {
		f.store.following.CompareAndSwap(nil, new(time.Now()))
	}
	if ctx.Err() == nil {
		f.client.Health.Report(f.log, verb+" "+f.store.source.Kind.String(), err)
	}
}

func (f *feed[V]) Add(object any) error { return f.Update(object) }

func (f *feed[V]) Update(object any) error {
	var entry *Entry[V]
	if broken, ok := object.(*undecodable); ok {
		entry = f.store.entryOf(broken.Object, broken.err)
	} else {
		entry = f.store.entryOf(object.(client.Object), nil)
	}
	f.store.set(entry.Key, entry)
	return nil
}

func (f *feed[V]) Delete(object any) error {
	f.store.set(client.ObjectKeyFromObject(object.(client.Object)), nil)
	return nil
}

func (f *feed[V]) Replace(objects []any, _ string) error {
	// We may have missed something.
	f.store.following.Store(new(time.Now()))
	gone := map[client.ObjectKey]bool{}
	for _, entry := range f.store.List() {
		gone[entry.Key] = true
	}
	for _, object := range objects {
		entry := object.(*listed[V]).entry
		delete(gone, entry.Key)
		f.store.set(entry.Key, entry)
	}
	for key := range gone {
		f.store.set(key, nil)
	}
	return nil
}

func (*feed[V]) Resync() error { return nil }
