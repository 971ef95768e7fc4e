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

// feed connects a Store to client-go's reflector. It is the reflector's ListerWatcher, and also receives its changes.
type feed[V any] struct {
	cache.ListerWatcher // nil: the reflector calls only the methods that take a context
	store               *Store[V]
	client              *Client
	log                 logr.Logger
	onResult            func(verb string, err error)
	markSynced          func()
	// resuming is true when the next watch follows an earlier watch, and false when it follows a list.
	resuming atomic.Bool
}

// listItem wraps an entry as a runtime.Object, so that a list in progress holds summaries and not whole objects.
type listItem[V any] struct {
	runtime.Object
	entry *Entry[V]
}

// IsWatchListSemanticsUnSupported makes the reflector use paged lists, which every API server supports, and not streaming lists.
func (*feed[V]) IsWatchListSemanticsUnSupported() bool { return true }

func (f *feed[V]) ListWithContext(ctx context.Context, options metav1.ListOptions) (_ runtime.Object, err error) {
	f.resuming.Store(false)
	page := &metainternalversion.List{}
	// With no resourceVersion the list is a consistent read, so it includes whatever we wrote before a restart.
	options = metav1.ListOptions{Limit: pageSize, Continue: options.Continue}
	page.ListMeta, err = f.client.list(ctx, f.store.source, options, func(object client.Object, err error) {
		page.Items = append(page.Items, &listItem[V]{entry: f.store.entryOf(object, err)})
	})
	f.report(ctx, "list", err)
	if err == nil {
		// The store is out of date until Replace has received all pages.
		f.store.connectedSince.Store(nil)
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
	f.report(ctx, "watch", err)
	if err == nil {
		f.markSynced()
	}
	return w, err
}

// checkVersion detects that etcd has been restored from a backup, and then returns an error that makes the reflector
// relist. The API server itself accepts a watch from a resourceVersion that it has not reached yet, and sends no events.
func (f *feed[V]) checkVersion(ctx context.Context, watchVersion string) error {
	// Every list returns the resourceVersion of the whole cluster, so a list of one object in one namespace is enough.
	source := f.store.source
	if source.Kind.Scope == meta.RESTScopeNamespace {
		source.Namespace = cmp.Or(source.Namespace, metav1.NamespaceDefault)
	}
	list, err := f.client.list(ctx, source, metav1.ListOptions{Limit: 1}, func(client.Object, error) {})
	if err != nil {
		return err
	}
	if order, err := resourceversion.CompareResourceVersion(list.ResourceVersion, watchVersion); err == nil && order < 0 {
		f.log.Info("The cluster has gone back in time, so listing again", "kind", source.Kind.Kind)
		return apierrors.NewResourceExpired("resource versions have gone back")
	}
	return nil
}

// report records the result of a request in the store's connection state, and passes it to onResult.
func (f *feed[V]) report(ctx context.Context, verb string, err error) {
	// A missing CRD or an expired resourceVersion is a valid response from a working API server, not an outage.
	if apierrors.IsNotFound(err) || apierrors.IsResourceExpired(err) || apierrors.IsGone(err) {
		err = nil
	}
	if err != nil {
		f.store.connectedSince.Store(nil)
	} else {
		f.store.connectedSince.CompareAndSwap(nil, new(time.Now()))
	}
	if ctx.Err() == nil {
		f.onResult(verb, err)
	}
}

func (f *feed[V]) Add(object any) error { return f.Update(object) }

func (f *feed[V]) Update(object any) error {
	var decodeErr error
	if broken, ok := object.(*undecodable); ok {
		object, decodeErr = broken.Object, broken.err
	}
	entry := f.store.entryOf(object.(client.Object), decodeErr)
	f.store.set(entry.Key, entry)
	return nil
}

func (f *feed[V]) Delete(object any) error {
	f.store.set(client.ObjectKeyFromObject(object.(client.Object)), nil)
	return nil
}

func (f *feed[V]) Replace(objects []any, _ string) error {
	// Events may have been missed before this list, so the connection counts as new.
	f.store.connectedSince.Store(new(time.Now()))
	listed := make(map[client.ObjectKey]bool, len(objects))
	for _, object := range objects {
		entry := object.(*listItem[V]).entry
		listed[entry.Key] = true
		f.store.set(entry.Key, entry)
	}
	for _, entry := range f.store.List() {
		if !listed[entry.Key] {
			f.store.set(entry.Key, nil)
		}
	}
	return nil
}

func (*feed[V]) Resync() error { return nil }
