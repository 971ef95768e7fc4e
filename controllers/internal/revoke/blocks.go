// Package revoke maintains the objects that record revoked access: it reports in each WorkspaceBlock's status which workspaces
// have confirmed it, and deletes WorkspaceSignOuts that have expired. The routings' own passes put both into the policies.
package revoke

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/kube/revocations"
	"github.com/workspace-routing/workspace-routing/internal/model/delivery"
	"github.com/workspace-routing/workspace-routing/internal/model/revocation"
)

const (
	// gatherDelay lets the results of many workspaces share one computation of a status.
	gatherDelay = 100 * time.Millisecond
	// progressInterval spaces the writes of a status that still has pending workspaces.
	progressInterval = 2 * time.Second
)

// BlockReporter writes the statuses of blocks. A status is final once every workspace has confirmed it.
type BlockReporter struct {
	client *kube.Client
	store  *revocations.Store
	// workspaces returns the state of every workspace of class oidc, by "namespace/name".
	workspaces func() map[string]delivery.Workspace
	log        logr.Logger

	queue       kube.Queue
	isScheduled atomic.Bool
	// pendingSince is when a status with pending workspaces was first held back.
	pendingSince kube.PerObject[time.Time]
}

// StartBlockReporter adds a reporter to the manager.
func StartBlockReporter(mgr manager.Manager, c *kube.Client, store *revocations.Store, workspaces func() map[string]delivery.Workspace) (*BlockReporter, error) {
	r := &BlockReporter{client: c, store: store, workspaces: workspaces, log: mgr.GetLogger()}
	store.BlockStore.OnChange(r.blockChanged)
	return r, r.queue.Register(mgr, "workspaceblock", controller.Options{Reconciler: r}, kube.OneAtATime, r.enqueueUnconfirmed)
}

func (r *BlockReporter) blockChanged(old, current *revocations.BlockEntry) {
	switch {
	case current == nil:
		r.pendingSince.Delete(old.Key)
		r.log.Info("Block deleted; the user's earlier logins are valid again", "user", old.Value.Spec.User)
		return
	case revocations.SpecChanged(old, current) && current.Value.Status.ObservedGeneration != current.Value.Generation:
		r.pendingSince.Delete(current.Key)
		if block := revocation.BlockOf(current.Value.WorkspaceBlock); block.IsLifted {
			r.log.Info("Block lifted", "user", block.User)
		} else {
			r.log.Info("Block", "user", block.User)
		}
	}
	r.queue.Add(current.Key, kube.Urgent)
}

// WorkspaceChanged tells the reporter that the state of a workspace may have changed.
func (r *BlockReporter) WorkspaceChanged() {
	if !r.isScheduled.Swap(true) {
		time.AfterFunc(gatherDelay, func() {
			r.isScheduled.Store(false)
			r.enqueueUnconfirmed()
		})
	}
}

func (r *BlockReporter) enqueueUnconfirmed() {
	for _, e := range r.store.BlockStore.List() {
		if !isFinal(e.Value) {
			r.queue.Add(e.Key, kube.Background)
		}
	}
}

func isFinal(b revocations.Block) bool {
	return b.Status.ObservedGeneration == b.Generation && b.Status.Unconfirmed == 0
}

// Reconcile brings one block's status up to date.
func (r *BlockReporter) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	e := r.store.BlockStore.Get(request.NamespacedName)
	if e == nil || isFinal(e.Value) {
		return reconcile.Result{}, nil
	}
	next := delivery.BlockStatus(e.Value.WorkspaceBlock, r.workspaces())
	if slices.ContainsFunc(next.Workspaces, func(w v1alpha1.BlockedWorkspace) bool { return w.State == v1alpha1.BlockPending }) {
		since := cmp.Or(r.pendingSince.Get(e.Key), time.Now())
		if wait := progressInterval - time.Since(since); wait > 0 {
			r.pendingSince.Set(e.Key, since)
			return reconcile.Result{RequeueAfter: wait}, nil
		}
	}
	r.pendingSince.Delete(e.Key)
	if delivery.ProblemsDigest(next) == e.Value.ProblemsDigest {
		return reconcile.Result{}, nil
	}
	// After a conflict, the event of the other write brings another pass.
	return reconcile.Result{}, kube.IgnoreBenign(kube.UpdateStatus(ctx, r.client, e.Value.WorkspaceBlock, next))
}
