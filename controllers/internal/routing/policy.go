package routing

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/controllers/internal/children"
	"github.com/workspace-routing/workspace-routing/controllers/internal/sidecars"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/kube/revocations"
	"github.com/workspace-routing/workspace-routing/internal/model/child"
	"github.com/workspace-routing/workspace-routing/internal/model/delivery"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
	"github.com/workspace-routing/workspace-routing/internal/model/render"
	"github.com/workspace-routing/workspace-routing/internal/model/revocation"
	"github.com/workspace-routing/workspace-routing/internal/naming"
	"github.com/workspace-routing/workspace-routing/internal/policy"
)

// deliverPolicy has the stored policy sent to the routing's pods, and returns how far it has got. It returns nil for a routing
// with no policy. If the routing had one before, its pods are told to close.
func (r *Controller) deliverPolicy(rendering *render.Rendering, seen child.Seen) *delivery.Result {
	key, planned := client.ObjectKeyFromObject(rendering.Routing), rendering.PolicySecret()
	switch {
	case planned == nil && rendering.Problem == "":
		r.sidecars.Close(key, nil)
		return nil
	case policy.SidecarPort(rendering.PodAdditions) == 0:
		r.sidecars.Forget(key)
		return nil
	case planned == nil:
		return &delivery.Result{State: delivery.NotStored, Cause: rendering.Problem}
	}
	c := seen[child.IDOf(planned)]
	stored := render.AsPolicySecret(c.Object)
	if stored == nil || !render.HasSamePolicy(stored, planned) {
		if c.Fault != nil && c.Fault.Benign {
			return &delivery.Result{State: delivery.Pending}
		} else if c.Fault != nil {
			return &delivery.Result{State: delivery.NotStored, Cause: c.Fault.Message}
		}
		return &delivery.Result{State: delivery.NotStored, Cause: cmp.Or(c.Contention, rendering.Problem, "the routing's Secret cannot be written")}
	}
	target := targetOf(stored, rendering.WorkspaceID)
	target.MaySleep = rendering.MaySleep()
	return new(r.sidecars.Deliver(key, target))
}

// secretOverhead allows for all that a Secret has besides the policy.
const secretOverhead = 2 << 10

func targetOf(secret *corev1.Secret, workspaceID string) sidecars.Target {
	return sidecars.Target{
		Service: naming.Object(workspaceID), Secret: secret.Name, Key: string(secret.Data[access.SessionKeyFile]),
		Digest: access.Digest(string(secret.Data[access.PolicyFile])), Version: render.PolicyVersion(secret), IsLarge: len(secret.Data[access.PolicyFile]) > kube.MaxPacked-secretOverhead,
	}
}

// closeWhileDeleting shuts everybody out of a routing whose deletion a finalizer holds up, since its routes and its pod remain.
// A deletion with --cascade=orphan is meant to leave the workspace running.
func (r *Controller) closeWhileDeleting(ctx context.Context, routing *v1alpha1.WorkspaceRouting) results {
	key := client.ObjectKeyFromObject(routing)
	if slices.Contains(routing.Finalizers, metav1.FinalizerOrphanDependents) {
		r.sidecars.Forget(key)
		return results{}
	}
	rendering := &render.Rendering{Routing: routing, WorkspaceID: naming.WorkspaceID(routing.Spec.WorkspaceID, routing.Name)}
	set := r.newSet(ctx, r.children.Snapshot(routing), rendering, &children.History{})
	var last *sidecars.Target
	for _, id := range set.Seen.IDs() {
		if id.Kind == kinds.Secret {
			set.Lookup(ctx, id)
		}
		if secret := render.AsPolicySecret(set.Seen[id].Object); secret != nil && metav1.IsControlledBy(secret, routing) {
			set.Apply(ctx, render.WantClosed(secret))
			last = new(targetOf(secret, rendering.WorkspaceID))
		}
	}
	r.sidecars.Close(key, last)
	r.expectations.Expect(key, set.Writes)
	return results{aborted: set.Stale, children: set.Seen}
}

// closeDeleted tells the pods of a routing that no longer exists to close, unless its Secret has been orphaned on purpose.
func (r *Controller) closeDeleted(ctx context.Context, key client.ObjectKey) error {
	if name := r.sidecars.SecretOf(key); name != "" {
		// The cache of Secrets may not show yet that the garbage collector has removed the owner reference.
		secret, err := r.client.Metadata(ctx, kinds.Secret, client.ObjectKey{Namespace: key.Namespace, Name: name})
		if client.IgnoreNotFound(err) != nil && !apierrors.IsForbidden(err) {
			return fmt.Errorf("read the Secret of a deleted routing: %w", err)
		} else if err != nil || len(secret.OwnerReferences) > 0 {
			r.sidecars.Close(key, nil)
		}
	}
	r.sidecars.Forget(key)
	return nil
}

func (r *Controller) revocationsAt(key client.ObjectKey) revocation.Revocations {
	return revocation.Revocations{Blocks: r.revocations.Blocks(), SignOuts: r.revocations.SignOutsAt(key.String())}
}

// blockChanged schedules a pass over every routing that has a sidecar, because any of them may name the user or one of their groups.
func (r *Controller) blockChanged(old, current *revocations.BlockEntry) {
	if revocations.SpecChanged(old, current) {
		for _, e := range r.routings.List() {
			if e.Value.HasSidecar || r.states.Get(e.Key).workspace != nil {
				r.queue.Add(e.Key, kube.FollowUp)
			}
		}
	}
}

// signOutChanged schedules a pass over each workspace whose entries have changed.
func (r *Controller) signOutChanged(old, current *revocations.SignOutEntry) {
	for _, workspace := range revocations.ChangedWorkspaces(old, current) {
		namespace, name, _ := strings.Cut(workspace, "/")
		if e := r.routings.Get(client.ObjectKey{Namespace: namespace, Name: name}); e != nil {
			r.queue.Add(e.Key, kube.Urgent)
		}
	}
}

// workspacesWithSidecar returns what the last pass over each routing with a sidecar did about blocks.
func (r *Controller) workspacesWithSidecar() map[string]delivery.Workspace {
	all := map[string]delivery.Workspace{}
	for _, e := range r.routings.List() {
		if s := r.states.Get(e.Key); s.workspace != nil {
			all[e.Key.String()] = *s.workspace
		} else if e.Value.HasSidecar && !e.Deleting && r.solvers.Find(e.Value.Class) != nil {
			all[e.Key.String()] = delivery.Workspace{}
		}
	}
	return all
}
