package routing

import (
	"context"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
	"github.com/workspace-routing/workspace-routing/internal/model/lifecycle"
	"github.com/workspace-routing/workspace-routing/internal/model/share"
	"github.com/workspace-routing/workspace-routing/internal/model/status"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

// maxShareWrites ends a pass over a flood of shares. The writes' events ask for the next one.
const maxShareWrites = 2 * share.MaxPerRouting

// settled is what became of a routing's shares.
type settled struct {
	wake   time.Time
	writes []kube.Write
	err    error
}

// settleShares ties, reports on and deletes shares. The routing is nil if there is none.
func (r *Controller) settleShares(ctx context.Context, routing *v1alpha1.WorkspaceRouting, verdicts []share.Evaluation, served status.Served, now time.Time) (result settled) {
	tried := 0
	for _, v := range verdicts {
		if now.Before(v.Until) {
			result.wake = lifecycle.Earliest(result.wake, v.Until)
		}
		if now.Before(v.DeleteAt) {
			result.wake = lifecycle.Earliest(result.wake, v.DeleteAt)
		}
		// One that the API server refuses must not keep the others waiting, but one that hangs must not be repeated.
		if tried == maxShareWrites || kube.IsTimeout(result.err) {
			continue
		}
		writes, err := r.settleShare(ctx, routing, v, served, now)
		if len(writes) > 0 || err != nil {
			tried++
		}
		if result.writes = append(result.writes, writes...); kube.IgnoreBenign(err) != nil {
			result.err = fmt.Errorf("write WorkspaceShare %s: %w", v.Name, err)
		}
	}
	return result
}

func (r *Controller) settleShare(ctx context.Context, routing *v1alpha1.WorkspaceRouting, v share.Evaluation, served status.Served, now time.Time) (writes []kube.Write, _ error) {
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
		if writes = append(writes, kube.WroteOver(s)); next.Phase != s.Status.Phase || next.ObservedGeneration != s.Status.ObservedGeneration {
			r.logShare("Share", s, "phase", next.Phase, "until", v.Until.UTC())
		}
	}
	return writes, nil
}

// settleStrays deals with the shares of a routing that is not in the cache.
func (r *Controller) settleStrays(ctx context.Context, key client.ObjectKey, cfg *config.Config) settled {
	shares, now := r.shares.Of(key), time.Now()
	if len(shares) == 0 {
		return settled{}
	}
	// Only the API server can say that it is gone. If it is there, its event is on the way.
	if _, err := r.client.Metadata(ctx, kinds.WorkspaceRouting, key); !apierrors.IsNotFound(err) {
		return settled{err: err}
	}
	result := r.settleShares(ctx, nil, share.Evaluator{Config: cfg}.Evaluate(shares, now), status.Served{}, now)
	r.echoes.Expect(key, result.writes)
	return result
}

// settleForeign only cleans up after a routing of another controller's class, which may have its own view of shares.
func (r *Controller) settleForeign(ctx context.Context, key client.ObjectKey, cfg *config.Config) settled {
	var due []share.Evaluation
	var wake time.Time
	now := time.Now()
	for _, s := range r.shares.Of(key) {
		if discard := share.End(s, cfg).Add(cfg.GracePeriod); now.Before(discard) {
			wake = lifecycle.Earliest(wake, discard)
		} else {
			due = append(due, share.Evaluation{WorkspaceShare: s})
		}
	}
	result := r.settleShares(ctx, nil, due, status.Served{}, now)
	result.wake = wake
	return result
}

// fingerprint changes with whatever shares add to a rendering.
func fingerprint(verdicts []share.Evaluation) string {
	var text strings.Builder
	for _, v := range verdicts {
		if v.IsInForce() {
			fmt.Fprint(&text, v.UID, v.Generation, " ")
		}
	}
	return text.String()
}

// logShare also covers what is done with kubectl, which the login service's log does not have.
func (r *Controller) logShare(message string, s *v1alpha1.WorkspaceShare, more ...any) {
	r.log.WithValues(
		"workspace", s.Namespace+"/"+s.Spec.Routing, "share", s.Name, "target", share.Target(&s.Spec),
		"users", s.Spec.Users, "groups", s.Spec.Groups, "link", s.Spec.LinkDigest != "",
	).Info(message, more...)
}
