package routing

import (
	"context"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
	"github.com/workspace-routing/workspace-routing/internal/model/share"
	"github.com/workspace-routing/workspace-routing/internal/model/status"
	"github.com/workspace-routing/workspace-routing/internal/model/times"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

// maxShareWrites limits how many shares one pass writes. The events of those writes trigger a pass for the rest.
const maxShareWrites = 2 * share.MaxPerRouting

type sharesResult struct {
	wake   time.Time
	writes []kube.Write
	err    error
}

// nextShareChange returns when the next of some shares ends or is due for deletion, or zero.
func nextShareChange(shares []share.Evaluation, now time.Time) (wake time.Time) {
	for _, v := range shares {
		for _, at := range []time.Time{v.Until, v.DeleteAt} {
			if at.After(now) {
				wake = times.Earliest(wake, at)
			}
		}
	}
	return wake
}

// syncShares deletes the shares that are due, binds the others to the routing, which may be nil, and writes their statuses.
func (r *Controller) syncShares(ctx context.Context, routing *v1alpha1.WorkspaceRouting, shares []share.Evaluation, served status.Served, now time.Time) sharesResult {
	result, tried := sharesResult{wake: nextShareChange(shares, now)}, 0
	for _, v := range shares {
		// A refused write must not hold up the other shares. After a time-out, though, the next write would hang as well.
		if tried == maxShareWrites || kube.IsTimeout(result.err) {
			break
		}
		writes, err := r.syncShare(ctx, routing, v, served, now)
		if len(writes) > 0 || err != nil {
			tried++
		}
		result.writes = append(result.writes, writes...)
		if kube.IgnoreBenign(err) != nil {
			result.err = fmt.Errorf("write WorkspaceShare %s: %w", v.Name, err)
		}
	}
	return result
}

func (r *Controller) syncShare(ctx context.Context, routing *v1alpha1.WorkspaceRouting, v share.Evaluation, served status.Served, now time.Time) (writes []kube.Write, _ error) {
	s := v.DeepCopy()
	if !now.Before(v.DeleteAt) {
		if err := r.client.Delete(ctx, s, client.Preconditions{UID: &s.UID, ResourceVersion: &s.ResourceVersion}); err != nil {
			return nil, err
		}
		return []kube.Write{kube.Deleted(s)}, nil
	}
	if routing != nil && share.Bind(s, routing) {
		if err := r.client.Patch(ctx, s, client.MergeFromWithOptions(v.WorkspaceShare, client.MergeFromWithOptimisticLock{})); err != nil {
			return nil, err
		}
		writes = append(writes, kube.Wrote(s))
	}
	if next := served.OfShare(v); !equality.Semantic.DeepEqual(next, s.Status) {
		if err := kube.UpdateStatus(ctx, r.client, s, next); err != nil {
			return writes, err
		}
		writes = append(writes, kube.WroteOver(s))
		if next.Phase != s.Status.Phase || next.ObservedGeneration != s.Status.ObservedGeneration {
			r.shareLogger(s).Info("Share", "phase", next.Phase, "until", v.Until.UTC())
		}
	}
	return writes, nil
}

// syncUnservedShares handles the shares of a routing that gets no pass: it is missing, being deleted or another controller's.
func (r *Controller) syncUnservedShares(ctx context.Context, key client.ObjectKey, isCached bool, cfg *config.Config) sharesResult {
	shares, now := r.shares.Of(key), time.Now()
	if isCached || len(shares) == 0 {
		// Another controller may have its own use for shares, so they get no status and are only deleted once they have ended.
		due, wake := endedShares(shares, cfg, now)
		result := r.syncShares(ctx, nil, due, status.Served{}, now)
		result.wake = wake
		return result
	}
	// The cache may lag. If the API server has the routing, its event will trigger a pass.
	if _, err := r.client.Metadata(ctx, kinds.WorkspaceRouting, key); !apierrors.IsNotFound(err) {
		return sharesResult{err: err}
	}
	result := r.syncShares(ctx, nil, share.Evaluator{Config: cfg}.Evaluate(shares, now), status.Served{}, now)
	r.expectations.Expect(key, result.writes)
	return result
}

// endedShares returns the shares that ended at least a grace period ago, marked for deletion, and when the next one will have.
func endedShares(shares []*v1alpha1.WorkspaceShare, cfg *config.Config, now time.Time) (due []share.Evaluation, wake time.Time) {
	for _, s := range shares {
		if deleteAt := share.End(s, cfg).Add(cfg.GracePeriod); now.Before(deleteAt) {
			wake = times.Earliest(wake, deleteAt)
		} else {
			due = append(due, share.Evaluation{WorkspaceShare: s, DeleteAt: deleteAt})
		}
	}
	return due, wake
}

// shareLogger logs what happens to a share. Unlike the login service's log, this one includes shares made with kubectl.
func (r *Controller) shareLogger(s *v1alpha1.WorkspaceShare) logr.Logger {
	return r.log.WithValues(
		"workspace", s.Namespace+"/"+s.Spec.Routing, "share", s.Name, "target", share.Target(&s.Spec),
		"users", s.Spec.Users, "groups", s.Spec.Groups, "link", share.HasLink(&s.Spec), "path", s.Spec.Path,
	)
}
