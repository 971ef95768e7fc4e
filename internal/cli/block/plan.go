package block

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/model/revocation"
	"github.com/workspace-routing/workspace-routing/internal/model/times"
	"github.com/workspace-routing/workspace-routing/internal/naming"
)

// plan lists the objects that a command has to write. An object with no resourceVersion is new.
type plan struct {
	writes []*v1alpha1.WorkspaceBlock
	// awaited is the object whose status the command reports. It is nil if there is no block to lift.
	awaited *v1alpha1.WorkspaceBlock
}

// blocksOf returns copies of the objects that name a caller, whatever the objects are called, with the last changed one last.
func blocksOf(who access.Identity, all []*v1alpha1.WorkspaceBlock) (own []*v1alpha1.WorkspaceBlock) {
	for _, b := range all {
		if who.Is(revocation.BlockOf(b).User) {
			own = append(own, b.DeepCopy())
		}
	}
	slices.SortStableFunc(own, func(a, b *v1alpha1.WorkspaceBlock) int { return changedAt(a).Compare(changedAt(b)) })
	return own
}

func changedAt(b *v1alpha1.WorkspaceBlock) time.Time { return revocation.BlockOf(b).ChangedAt }

func isLifted(b *v1alpha1.WorkspaceBlock) bool { return b.Spec.UnblockedAt != nil }

// latestTime returns the latest time in the specs, or the zero time.
func latestTime(blocks []*v1alpha1.WorkspaceBlock) (latest time.Time) {
	for _, b := range blocks {
		for _, at := range []*metav1.Time{b.Spec.BlockedAt, b.Spec.UnblockedAt} {
			if at != nil {
				latest = times.Latest(latest, at.Time)
			}
		}
	}
	return latest
}

// planBlock blocks a caller at the API server's time now.
func planBlock(who access.Identity, all []*v1alpha1.WorkspaceBlock, now time.Time) plan {
	// An object that is being deleted would take the block with it.
	own := slices.DeleteFunc(blocksOf(who, all), func(b *v1alpha1.WorkspaceBlock) bool { return b.DeletionTimestamp != nil })
	for _, b := range slices.Backward(own) {
		if !isLifted(b) {
			return plan{awaited: b}
		}
	}
	if len(own) > 0 {
		// The old unblockedAt is about to be cleared. Keeping blockedAt at or after it lets the next unblock choose a later one.
		b := own[len(own)-1]
		b.Spec.BlockedAt, b.Spec.UnblockedAt = &metav1.Time{Time: times.Latest(now, latestTime(own))}, nil
		return plan{[]*v1alpha1.WorkspaceBlock{b}, b}
	}
	// With a fixed name, two admins who block at once make one object, and so does a restore.
	b := &v1alpha1.WorkspaceBlock{ObjectMeta: metav1.ObjectMeta{Name: naming.Object(who.User)}, Spec: v1alpha1.WorkspaceBlockSpec{User: who.User}}
	if slices.ContainsFunc(all, func(other *v1alpha1.WorkspaceBlock) bool { return other.Name == b.Name }) {
		b.Name, b.GenerateName = "", b.Name+"-"
	}
	return plan{[]*v1alpha1.WorkspaceBlock{b}, b}
}

// planUnblock lifts every block of a caller at the API server's time now.
func planUnblock(who access.Identity, all []*v1alpha1.WorkspaceBlock, now time.Time) (p plan) {
	own := blocksOf(who, all)
	// A login carries the value that was current when it began, so only a higher one ends it, even if a clock has gone back.
	at := times.Latest(now, latestTime(own).Add(time.Second))
	for _, b := range own {
		if !isLifted(b) {
			b.Spec.UnblockedAt = &metav1.Time{Time: at}
			p.writes = append(p.writes, b)
		}
	}
	// The controller sees the writes in order, so its status for the last one covers them all.
	if len(p.writes) > 0 {
		p.awaited = p.writes[len(p.writes)-1]
	} else if len(own) > 0 {
		p.awaited = own[len(own)-1]
	}
	return p
}
