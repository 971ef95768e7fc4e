// Package sidecars delivers policies to the sidecars of class oidc by calling each pod, which is much quicker than the kubelet's
// refresh of the Secret, and shows whether a policy has arrived. Its workers are separate from those that reconcile routings.
// The EndpointSlices by which it finds the pods also tell the controller whether a workspace has a ready pod.
// Each answer reports when the pod was last used.
package sidecars

import (
	"context"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/model/delivery"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
	"github.com/workspace-routing/workspace-routing/internal/model/render"
)

// SecretLoader returns a routing's Secret.
type SecretLoader func(context.Context, client.ObjectKey) (*corev1.Secret, error)

// Deliverer keeps the pods of each routing up to date with its Target. Its queue has one request for each pod, whose name
// consists of the routing's name, a slash and the pod's ID. So a pod that does not answer holds up no other.
type Deliverer struct {
	client        *kube.Client
	slices        *kube.OptionalStore[slice]
	loadSecret    SecretLoader
	changed, used func(routing client.ObjectKey)
	caller        caller
	queue         kube.Queue
	backoff       workqueue.TypedRateLimiter[reconcile.Request]

	mu         sync.Mutex
	workspaces map[client.ObjectKey]*workspace
	// routings has the routing of each Service, by serviceKey.
	routings map[string]client.ObjectKey
}

// Start adds a deliverer to the manager. It calls changed when the result for a routing has changed.
func Start(mgr manager.Manager, c *kube.Client, loadSecret SecretLoader, changed func(routing client.ObjectKey)) (*Deliverer, error) {
	// The Service's name is the only label that every writer of EndpointSlices has to set.
	store := kube.NewStore(kube.Source{Kind: kinds.EndpointSlice, Label: discoveryv1.LabelServiceName}, summarize, indexByService)
	d := &Deliverer{
		client: c, slices: kube.Optional(store, "a change of access waits for the kubelet, up to two minutes"), loadSecret: loadSecret, changed: changed,
		caller: newCaller(), backoff: workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](20*time.Millisecond, pollInterval),
		workspaces: map[client.ObjectKey]*workspace{}, routings: map[string]client.ObjectKey{},
	}
	store.OnChange(d.sliceChanged)
	// A call that hangs costs only a socket, so many may wait at once.
	limits := kube.Limits{MaxQuick: 32, SlowAfter: 100 * time.Millisecond, MaxTotal: 512, MaxLarge: 2, IsLarge: d.isLarge}
	return d, d.queue.Register(mgr, "sidecar", controller.Options{Reconciler: d}, limits, d.callAll)
}

// Watch starts to cache EndpointSlices if that is allowed, and waits until the cache is filled. It reports whether that has changed
// what Deliver returns.
func (d *Deliverer) Watch(ctx context.Context) (changed bool, _ error) {
	if d.slices.IsEnabled() {
		return false, nil
	}
	wasMissing := d.slices.IsMissing()
	if err := d.slices.Follow(ctx, d.client, true); err != nil {
		return false, err
	}
	return d.slices.IsEnabled() || !wasMissing, d.slices.Wait(ctx)
}

// Deliver sets the policy that a routing's pods should have, and returns how far it has got.
func (d *Deliverer) Deliver(routing client.ObjectKey, target Target) delivery.Result {
	if d.slices.IsMissing() {
		return delivery.NoEndpointSlices
	} else if !d.slices.IsFilled() {
		return delivery.Result{State: delivery.Pending}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.setTarget(routing, target).result()
}

func (d *Deliverer) setTarget(routing client.ObjectKey, target Target) *workspace {
	w := d.workspaces[routing]
	if w == nil {
		w = &workspace{pods: map[string]*pod{}}
		d.workspaces[routing] = w
	}
	if w.Target != target {
		d.unindex(routing, w)
		d.routings[serviceKey(routing.Namespace, target.Service)] = routing
		w.Target, w.closedAt = target, time.Time{}
		d.readSlices(routing, w, "")
		d.callPods(routing, w)
	}
	return w
}

// SecretOf returns the name of the Secret whose policy a routing's pods have, or "" if no pod is known that could need closing.
func (d *Deliverer) SecretOf(routing client.ObjectKey) string {
	d.mu.Lock()
	defer d.mu.Unlock()
	if w := d.workspaces[routing]; w != nil && w.closedAt.IsZero() && len(w.pods) > 0 {
		return w.Secret
	}
	return ""
}

// Close tells the pods of a routing to admit nobody. If last is nil, it uses the target that Deliver was last given.
func (d *Deliverer) Close(routing client.ObjectKey, last *Target) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if last != nil {
		d.setTarget(routing, *last)
	}
	if w := d.workspaces[routing]; w != nil && w.closedAt.IsZero() {
		w.closedAt, w.Digest = time.Now(), access.Digest(string(render.ClosedPolicy(w.Version)))
		d.callPods(routing, w)
		d.forgetIfDone(routing, w)
	}
}

// Forget stops calling a routing's pods, which keep the policy that they have.
func (d *Deliverer) Forget(routing client.ObjectKey) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if w := d.workspaces[routing]; w != nil && w.closedAt.IsZero() {
		d.unindex(routing, w)
		delete(d.workspaces, routing)
	}
}

func (d *Deliverer) forgetIfDone(routing client.ObjectKey, w *workspace) {
	if !w.closedAt.IsZero() && len(w.pods) == 0 {
		d.unindex(routing, w)
		delete(d.workspaces, routing)
	}
}

func (d *Deliverer) unindex(routing client.ObjectKey, w *workspace) {
	if key := serviceKey(routing.Namespace, w.Service); d.routings[key] == routing {
		delete(d.routings, key)
	}
}

func (d *Deliverer) sliceChanged(old, current *kube.Entry[slice]) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, e := range []*kube.Entry[slice]{old, current} {
		if e == nil || e == old && current != nil && current.Value.service == old.Value.service {
			continue
		}
		routing := d.routings[serviceKey(e.Key.Namespace, e.Value.service)]
		if w := d.workspaces[routing]; w != nil && w.closedAt.IsZero() {
			before, usage := w.result(), w.usage()
			d.readSlices(routing, w, w.Digest)
			d.announceUsage(routing, w, usage)
			// A pending result changes no status, and the call that follows reports its own.
			if after := w.result(); after != before && after.State != delivery.Pending {
				d.changed(routing)
			}
		}
	}
}

func (d *Deliverer) readSlices(routing client.ObjectKey, w *workspace, startsWith string) {
	withSidecars := slices.DeleteFunc(d.slices.Find(serviceKey(routing.Namespace, w.Service)), func(e *kube.Entry[slice]) bool { return len(e.Value.endpoints) == 0 })
	for _, id := range w.setPods(withSidecars, startsWith, time.Now()) {
		d.callNow(routing, id)
	}
}
