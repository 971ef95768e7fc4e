// Package routing reconciles WorkspaceRoutings.
package routing

import (
	"context"
	"hash/maphash"
	"slices"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/controllers/internal/settings"
	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/model/render"
)

const (
	workers = 16

	indexDegraded = "degraded"
	// indexFailedIn is followed by a namespace.
	indexFailedIn = "failed/"
)

// Controller reconciles the routings of the classes that it has solvers for.
type Controller struct {
	client   *kube.Client
	settings *settings.Settings
	solvers  render.Solvers
	recorder events.EventRecorder

	routings *kube.Store[*v1alpha1.WorkspaceRouting]
	// children has a store for each kind, indexed by the owner's UID. One that was never started is empty.
	children map[*kube.Kind]*kube.Store[client.Object]
	mu       sync.Mutex
	watched  []*kube.Kind

	queue   kube.Queue
	backoff workqueue.TypedRateLimiter[reconcile.Request]
	memos   memos
	pulse   pulse
	metrics *metrics
}

// ChildKinds are the kinds of object that routings can have on a cluster.
func ChildKinds(apis kube.APIs) []*kube.Kind {
	kinds := []*kube.Kind{kube.Service, kube.Ingress, kube.Secret, kube.NetworkPolicy}
	if apis.Routes {
		kinds = append(kinds, kube.Route, kube.Role, kube.RoleBinding)
	}
	if apis.HTTPRoutes {
		kinds = append(kinds, kube.HTTPRoute)
	}
	return kinds
}

// Start begins to cache routings, and adds the controller to the manager.
func Start(ctx context.Context, mgr manager.Manager, c *kube.Client, s *settings.Settings, solvers render.Solvers, recorder events.EventRecorder) (*Controller, error) {
	share := &sharer{seed: maphash.MakeSeed()}
	r := &Controller{
		client: c, settings: s, solvers: solvers, recorder: recorder,
		routings: kube.NewStore(kube.StoreOptions[*v1alpha1.WorkspaceRouting]{Kind: kube.WorkspaceRouting, Index: indexRouting, Shrink: share.routing}),
		children: map[*kube.Kind]*kube.Store[client.Object]{},
		backoff:  kube.Backoff(),
	}
	r.metrics = newMetrics(r)
	for _, kind := range ChildKinds(kube.APIs{Routes: true, HTTPRoutes: true}) {
		r.children[kind] = kube.NewStore(kube.StoreOptions[client.Object]{Kind: kind, Label: v1alpha1.LabelWorkspaceID, Index: indexChild, Shrink: share.child})
		r.children[kind].OnChange(r.childChanged)
	}
	r.routings.OnChange(r.routingChanged)
	r.routings.Start(ctx, c)
	return r, r.queue.Register(mgr, "workspacerouting", controller.Options{Reconciler: r, MaxConcurrentReconciles: workers}, func() {
		// Time as a standby does not count towards a grace period.
		c.Contact.Restart()
		r.Sweep()
	})
}

// Watch begins to cache the kinds of children that it does not cache yet.
func (r *Controller) Watch(ctx context.Context, apis kube.APIs) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, kind := range ChildKinds(apis) {
		if !slices.Contains(r.watched, kind) {
			r.watched = append(r.watched, kind)
			r.children[kind].Start(ctx, r.client)
		}
	}
}

func (r *Controller) watchedKinds() []*kube.Kind {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.watched
}

// Wait blocks until the caches are filled.
func (r *Controller) Wait(ctx context.Context) error {
	for _, kind := range r.watchedKinds() {
		if err := r.children[kind].Wait(ctx); err != nil {
			return err
		}
	}
	return r.routings.Wait(ctx)
}

// Store is the cache of routings.
func (r *Controller) Store() *kube.Store[*v1alpha1.WorkspaceRouting] { return r.routings }

// Metrics collects the controller's metrics.
func (r *Controller) Metrics() prometheus.Collector { return r.metrics }

// Sweep looks at every routing, those with an unanswered spec first.
func (r *Controller) Sweep() {
	for _, routing := range r.routings.List() {
		priority := kube.Background
		if routing.Status.ObservedGeneration != routing.Generation {
			priority = kube.Urgent
		}
		r.queue.Add(client.ObjectKeyFromObject(routing), priority)
	}
}

func indexRouting(routing *v1alpha1.WorkspaceRouting) []string {
	var keys []string
	if meta.IsStatusConditionTrue(routing.Status.Conditions, v1alpha1.ConditionDegraded) {
		keys = append(keys, indexDegraded)
	}
	if routing.Status.Phase == v1alpha1.PhaseFailed {
		keys = append(keys, indexFailedIn+routing.Namespace)
	}
	return keys
}

func indexChild(child client.Object) []string {
	if owner := routingOwner(child); owner != nil {
		return []string{string(owner.UID)}
	}
	return nil
}

// routingOwner returns the reference to the routing that controls an object, or nil.
func routingOwner(object client.Object) *metav1.OwnerReference {
	if object == nil {
		return nil
	}
	owner := metav1.GetControllerOfNoCopy(object)
	if owner == nil || owner.Kind != kube.WorkspaceRouting.Kind {
		return nil
	}
	return owner
}
