package delivery

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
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
	// StartedEarlier means that the workspace was started by an earlier release, so a pod that cannot be called may have its sidecar.
	StartedEarlier bool
}

// stateOf returns an empty state if the block does not concern the workspace.
func (w Workspace) stateOf(block revocation.Block) v1alpha1.BlockState {
	switch state := w.Result.State; {
	case !w.Blocks.Has(block):
		return v1alpha1.BlockPending
	case state == NotStored:
		// Effect describes the planned policy, and the stored one may admit anyone.
		return v1alpha1.BlockFailed
	case !w.Effect.Concerns(block):
		return ""
	case state == Pending:
		return v1alpha1.BlockPending
	case state == Confirmed || w.Effect.HasOutlasted(block):
		return v1alpha1.BlockConfirmed
	case (state == Outdated || w.StartedEarlier) && (w.Effect.HasGroups || block.IsLifted):
		// An earlier release's sidecar obeys the removal of a name, and ignores the digest that these cases need.
		return v1alpha1.BlockNeedsRestart
	}
	return v1alpha1.BlockDelayed
}

// ProblemsDigest identifies the generation and the unconfirmed workspaces of a status. Workspaces that confirm as they are created
// do not change it, so they cause no write.
func ProblemsDigest(status v1alpha1.WorkspaceBlockStatus) string {
	status.Confirmed = 0
	status.Workspaces = slices.DeleteFunc(slices.Clone(status.Workspaces), func(w v1alpha1.BlockedWorkspace) bool { return w.State == v1alpha1.BlockConfirmed })
	text, _ := json.Marshal(status) // Strings and numbers always encode.
	return access.Digest(string(text))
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
