package routing

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/controllers/internal/children"
	"github.com/workspace-routing/workspace-routing/controllers/internal/permissions"
	"github.com/workspace-routing/workspace-routing/internal/model/child"
	"github.com/workspace-routing/workspace-routing/internal/model/delivery"
	"github.com/workspace-routing/workspace-routing/internal/model/render"
	"github.com/workspace-routing/workspace-routing/internal/model/revocation"
	"github.com/workspace-routing/workspace-routing/internal/model/status"
	"github.com/workspace-routing/workspace-routing/internal/policy"
)

// HasRoutings implements permissions.Routings.
func (r *Controller) HasRoutings(namespace string) bool { return r.routings.HasAnyIn(namespace) }

// Namespaces implements permissions.Routings.
func (r *Controller) Namespaces() []string {
	names := sets.New[string]()
	for _, routing := range r.routings.List() {
		names.Insert(routing.Key.Namespace)
	}
	return names.UnsortedList()
}

// GrantsChanged implements permissions.Routings.
func (r *Controller) GrantsChanged(namespace string) {
	if namespace == metav1.NamespaceAll {
		r.EnqueueAll()
		return
	}
	for _, routing := range r.routings.In(namespace) {
		r.queue.Add(routing.Key, resyncPriority(routing))
	}
}

// MayWrite reports whether the controller is known to have its rights in a namespace.
func (r *Controller) MayWrite(namespace string) bool {
	grants := r.permissions.In(namespace)
	return grants != nil && grants.Writes
}

// missingPermission returns the right without which a pass must leave the routing's children alone, or nil.
func (r *Controller) missingPermission(rendering *render.Rendering, grants *permissions.Grants) *status.MissingPermission {
	if !grants.Writes {
		return status.Unbound(rendering.Routing.Namespace, r.settings.Namespace())
	}
	return status.MissingKind(rendering, grants.Lacks)
}

// passWithoutPermission only reports. Whatever the routing has goes on working as it is, and its shares still expire.
func (r *Controller) passWithoutPermission(ctx context.Context, rendering *render.Rendering, missing status.MissingPermission, snapshot child.Seen, blocks revocation.Blocks, s *state) (result results) {
	routing, now := rendering.Routing, time.Now()
	key := client.ObjectKeyFromObject(routing)
	r.permissions.Await(key.Namespace)
	r.sidecars.Forget(key)
	if s.workspace = nil; policy.SidecarPort(routing.Status.PodAdditions) != 0 {
		s.workspace = &delivery.Workspace{Blocks: blocks, Result: missing.Delivery()}
	}
	// The writes that follow the return of the rights catch up with the spec, and must not count as repairs.
	s.inputs = inputs{uid: routing.UID}

	next := status.WithoutPermission(rendering, missing, r.hasReadyPod(rendering), now)
	if secret := rendering.PolicySecret(); secret != nil {
		snapshot[child.IDOf(secret)] = child.Child{Fault: &child.Fault{Reason: v1alpha1.ReasonPermissionMissing, Message: missing.Message()}}
	}
	result.status = r.reportStatus(ctx, routing, next, nil, s.lastError)
	result.shares = r.syncShares(ctx, routing, rendering.Shares, status.Served{Rendering: rendering, Children: snapshot, Status: &next}, now)
	r.expectations.Expect(key, append(result.status.writes, result.shares.writes...))
	return result
}

// newSet returns a Set that stops at a refusal if the namespace's binding has just gone. It would otherwise take a policy that it
// cannot write for a reason to close the routes.
func (r *Controller) newSet(ctx context.Context, snapshot child.Seen, rendering *render.Rendering, history *children.History) *children.Set {
	return r.children.NewSet(snapshot, rendering, history, func() bool {
		allowed, err := permissions.MayWrite(ctx, r.client, rendering.Routing.Namespace)
		if err != nil || allowed {
			return false
		}
		r.permissions.Recheck(rendering.Routing.Namespace)
		return true
	})
}
