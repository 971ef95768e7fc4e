package routing

import (
	"context"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/controllers/internal/children"
	"github.com/workspace-routing/workspace-routing/controllers/internal/permissions"
	"github.com/workspace-routing/workspace-routing/internal/model/child"
	"github.com/workspace-routing/workspace-routing/internal/model/delivery"
	"github.com/workspace-routing/workspace-routing/internal/model/render"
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
func (r *Controller) MayWrite(namespace string) bool { return r.permissions.MayWrite(namespace) }

// missingPermission returns the right without which a routing cannot get an ordinary pass, or nil.
func (r *Controller) missingPermission(rendering *render.Rendering, grants *permissions.Grants) *status.MissingPermission {
	if !grants.Writes {
		return status.Unbound(rendering.Routing.Namespace, r.settings.Namespace())
	}
	return status.MissingKind(rendering, grants.CannotManage)
}

// passWithoutPermission opens nothing. What the routing has goes on working as it is, except that the routes and Services which the
// spec has closed are deleted if the controller may do that. Its shares still expire.
func (r *Controller) passWithoutPermission(ctx context.Context, rendering *render.Rendering, snapshot child.Seen, grants *permissions.Grants, missing status.MissingPermission, driven workloadsResult, s *state) results {
	routing, timers := rendering.Routing, r.timers(rendering.Config)
	key, stop := client.ObjectKeyFromObject(routing), timers.StopState(routing.Spec.Stopped, routing.Status.StoppedAt)
	r.permissions.RoutingWaits(key.Namespace)
	r.sidecars.Forget(key)
	if s.workspace = nil; policy.SidecarPort(routing.Status.PodAdditions) != 0 {
		s.workspace = &delivery.Workspace{Blocks: r.revocations.Blocks(), Result: missing.Delivery()}
	}
	// The writes that follow the return of the rights catch up with the spec, and must not count as repairs.
	s.inputs = inputs{uid: routing.UID}

	set, result := r.newSet(ctx, snapshot, rendering, &children.History{}), results{}
	if grants.Writes {
		for _, want := range rendering.Closing(stop.Mode, set.Seen) {
			set.Lookup(ctx, want.ID)
			set.Apply(ctx, want)
		}
		result = results{aborted: set.Stale || driven.needsRetry, children: set.Seen, stopWake: stop.Wake, sleepWake: driven.Wake, hasPlannedStop: driven.hasPlannedStop}
	}
	if !set.Stale {
		// The cache has nothing of a kind that may not be read, so those routes are presumed to be there.
		seen := maps.Clone(set.Seen)
		for id := range rendering.RecordedRoutes {
			if grants.CannotManage(id.Kind) {
				seen[id] = child.Child{}
			}
		}
		next := status.WithoutPermission(rendering, missing, status.Observed{Children: seen, StoppedAt: stop.At, HasReadyPod: r.hasReadyPod(rendering), Sleep: driven.Report}, timers.Now)
		if secret := rendering.PolicySecret(); secret != nil {
			seen[child.IDOf(secret)] = child.Child{Fault: &child.Fault{Reason: v1alpha1.ReasonPermissionMissing, Message: missing.Message()}}
		}
		result.status = r.reportStatus(ctx, routing, next, nil, s.lastError)
		result.requestsErr = r.finishWorkloads(ctx, routing, driven, result.status.stored)
		result.shares = r.syncShares(ctx, routing, rendering.Shares, status.Served{Rendering: rendering, Children: seen, Status: &next}, timers.Now)
	}
	r.expectations.Expect(key, slices.Concat(set.Writes, result.status.writes, result.shares.writes))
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
