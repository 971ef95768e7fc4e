package delivery

import (
	"cmp"
	"slices"
	"strings"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/revocation"
)

// These limits keep a block's status well within the size of one object.
const (
	maxListedWorkspaces = 2000
	maxCauseLength      = 250
)

// Workspace is what the last pass over a routing of class oidc did about blocks. The zero value stands for no pass yet.
type Workspace struct {
	// Blocks are those that the pass knew.
	Blocks revocation.Blocks
	Effect revocation.Effect
	Result Result
}

// stateOf returns an empty state if the block does not concern the workspace.
func (w Workspace) stateOf(block revocation.Block) v1alpha1.BlockState {
	switch {
	case !w.Blocks.Has(block):
		return v1alpha1.BlockPending
	case !w.Effect.Concerns(block):
		return ""
	}
	switch w.Result.State {
	case Confirmed:
		return v1alpha1.BlockConfirmed
	case Pending:
		return v1alpha1.BlockPending
	case NotStored:
		return v1alpha1.BlockFailed
	}
	// An earlier release's sidecar obeys the removal of a name, and ignores the digest that the other cases need.
	if w.Result.State == Outdated && (w.Effect.HasGroups || block.IsLifted) {
		return v1alpha1.BlockNeedsRestart
	}
	return v1alpha1.BlockDelayed
}

// listOrder puts pending workspaces first, so that a reader of a truncated list still learns that it has to wait.
var listOrder = []v1alpha1.BlockState{v1alpha1.BlockPending, v1alpha1.BlockFailed, v1alpha1.BlockNeedsRestart, v1alpha1.BlockDelayed, v1alpha1.BlockConfirmed}

// BlockStatus returns a block's status, given all workspaces of class oidc by "namespace/name".
func BlockStatus(b *v1alpha1.WorkspaceBlock, workspaces map[string]Workspace) v1alpha1.WorkspaceBlockStatus {
	block, status := revocation.BlockOf(b), v1alpha1.WorkspaceBlockStatus{ObservedGeneration: b.Generation}
	for name, w := range workspaces {
		entry := v1alpha1.BlockedWorkspace{Name: name, State: w.stateOf(block)}
		switch entry.State {
		case "":
			continue
		case v1alpha1.BlockConfirmed:
			status.Confirmed++
		case v1alpha1.BlockPending:
			status.Unconfirmed++
		default:
			status.Unconfirmed++
			entry.Message = strings.ToValidUTF8(w.Result.Cause[:min(len(w.Result.Cause), maxCauseLength)], "")
		}
		status.Workspaces = append(status.Workspaces, entry)
	}
	slices.SortFunc(status.Workspaces, func(x, y v1alpha1.BlockedWorkspace) int {
		return cmp.Or(cmp.Compare(slices.Index(listOrder, x.State), slices.Index(listOrder, y.State)), strings.Compare(x.Name, y.Name))
	})
	status.Workspaces = status.Workspaces[:min(len(status.Workspaces), maxListedWorkspaces)]
	return status
}
