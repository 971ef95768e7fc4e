package directory

import (
	"slices"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/attribute"
	"github.com/workspace-routing/workspace-routing/internal/model/share"
)

// RevocableByMember returns the part of SharesToRevoke that a member may delete, which is the shares that only open a port. It
// returns nothing while the owner shares that port, since it would stay open.
func (w *Workspace) RevocableByMember(shares []*v1alpha1.WorkspaceShare) (revocable []*v1alpha1.WorkspaceShare) {
	for _, s := range shares {
		if e, _ := w.shareNamed(s.Name); share.NamesNobody(&s.Spec) {
			revocable = append(revocable, s)
		} else if e.IsInForce() {
			return nil
		}
	}
	return revocable
}

// LimitToMember keeps a member's draft from changing a port that the owner shares: the draft then replaces no share. It reports false if
// the draft would give that port's app the public host.
func (w *Workspace) LimitToMember(draft *Draft) (isAllowed bool) {
	spec := &draft.Share.Spec
	if !slices.ContainsFunc(w.shares, func(e share.Evaluation) bool {
		return e.IsInForce() && e.Spec.Port == spec.Port && !share.NamesNobody(&e.Spec)
	}) {
		return true
	}
	draft.Replaces = nil
	return spec.AppHost != attribute.Public || w.TargetAt(share.HostHash(w.routing(), spec)).AppHost == attribute.Public
}
