// Package revoke maintains the objects that record revoked access: it reports in each WorkspaceBlock's status which workspaces
// have confirmed it, and deletes WorkspaceSignOuts that have expired. The routings' own passes put both into the policies.
package revoke

import (
	"context"
	"encoding/json"
	"slices"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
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
	reports     kube.PerObject[report]
}

// report is what the reporter remembers of a block's last status, whose list of workspaces the cache does not keep.
type report struct {
	digest       string
	pendingSince time.Time
}

// StartBlockReporter adds a reporter to the manager.
func StartBlockReporter(mgr manager.Manager, c *kube.Client, store *revocations.Store, workspaces func() map[string]delivery.Workspace) (*BlockReporter, error) {
	r := &BlockReporter{client: c, store: store, workspaces: workspaces, log: mgr.GetLogger()}
	store.BlockStore.OnChange(r.blockChanged)
	return r, r.queue.Register(mgr, "workspaceblock", controller.Options{Reconciler: r}, kube.Limits{MaxQuick: 1, SlowAfter: time.Hour, MaxTotal: 1}, r.enqueueUnconfirmed)
}

func (r *BlockReporter) blockChanged(old, current *revocations.BlockEntry) {
	switch {
	case current == nil:
		r.reports.Delete(old.Key)
		r.log.Info("Block deleted; the user's earlier logins are valid again", "user", old.Value.Spec.User)
	case revocations.SpecChanged(old, current) && current.Value.Status.ObservedGeneration != current.Value.Generation:
		r.reports.Delete(current.Key)
		if block := revocation.BlockOf(current.Value); block.IsLifted {
			r.log.Info("Block lifted", "user", block.User)
		} else {
			r.log.Info("Block", "user", block.User)
		}
		r.queue.Add(current.Key, kube.Urgent)
	}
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

func isFinal(b *v1alpha1.WorkspaceBlock) bool {
	return b.Status.ObservedGeneration == b.Generation && b.Status.Unconfirmed == 0
}

// Reconcile brings one block's status up to date.
func (r *BlockReporter) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	e := r.store.BlockStore.Get(request.NamespacedName)
	if e == nil || isFinal(e.Value) {
		return reconcile.Result{}, nil
	}
	next, last := delivery.BlockStatus(e.Value, r.workspaces()), r.reports.Get(e.Key)
	if slices.ContainsFunc(next.Workspaces, func(w v1alpha1.BlockedWorkspace) bool { return w.State == v1alpha1.BlockPending }) {
		if last.pendingSince.IsZero() {
			last.pendingSince = time.Now()
			r.reports.Set(e.Key, last)
		}
		if wait := progressInterval - time.Since(last.pendingSince); wait > 0 {
			return reconcile.Result{RequeueAfter: wait}, nil
		}
	}
	text, _ := json.Marshal(next) // Strings and numbers always encode.
	digest, stored := access.Digest(string(text)), e.Value.Status
	// After a restart only the counts can be compared.
	hasSameCounts := stored.ObservedGeneration == next.ObservedGeneration && stored.Confirmed == next.Confirmed && stored.Unconfirmed == next.Unconfirmed
	if digest != last.digest && (last.digest != "" || !hasSameCounts) {
		if err := kube.UpdateStatus(ctx, r.client, e.Value, next); kube.IgnoreBenign(err) != nil {
			return reconcile.Result{}, client.IgnoreNotFound(err)
		} else if err != nil {
			return reconcile.Result{RequeueAfter: gatherDelay}, nil //nolint:nilerr // The cache has yet to show the previous write.
		}
	}
	r.reports.Set(e.Key, report{digest: digest})
	return reconcile.Result{}, nil
}
