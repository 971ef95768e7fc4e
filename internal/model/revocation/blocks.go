// Package revocation decides what blocks and sign-outs take away. The controller and the login service both use it.
package revocation

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

// Block is the spec of a WorkspaceBlock.
type Block struct {
	User string
	// ChangedAt is when the block began or, if it is lifted, when that happened.
	ChangedAt time.Time
	IsLifted  bool
}

// BlockOf reads a WorkspaceBlock.
func BlockOf(b *v1alpha1.WorkspaceBlock) Block {
	block := Block{User: strings.TrimSpace(b.Spec.User), ChangedAt: b.CreationTimestamp.Time}
	if at := b.Spec.UnblockedAt; at != nil {
		block.ChangedAt, block.IsLifted = at.Time, true
	} else if at := b.Spec.BlockedAt; at != nil && at.After(block.ChangedAt) {
		block.ChangedAt = at.Time
	}
	return block
}

// Blocks is an immutable set of blocks, including lifted ones. The zero value is empty.
type Blocks struct {
	newestFirst []Block
	// byName is keyed by the user's name in lower case.
	byName map[string][]Block
}

// NewBlocks indexes some blocks.
func NewBlocks(blocks ...Block) Blocks {
	b := Blocks{byName: map[string][]Block{}, newestFirst: slices.SortedFunc(slices.Values(blocks), func(x, y Block) int {
		return cmp.Or(y.ChangedAt.Compare(x.ChangedAt), strings.Compare(x.User, y.User))
	})}
	for _, block := range b.newestFirst {
		name := access.LowerASCII(block.User)
		b.byName[name] = append(b.byName[name], block)
	}
	return b
}

// Of reports whether a caller is blocked now. If not, unblockedAt is the value for Identity.UnblockedAt in a new login of theirs.
func (b Blocks) Of(who access.Identity) (isBlocked bool, unblockedAt int64) {
	for _, block := range b.byName[access.LowerASCII(who.User)] {
		if !who.Is(block.User) {
			continue
		} else if !block.IsLifted {
			return true, 0
		}
		unblockedAt = max(unblockedAt, block.ChangedAt.Unix())
	}
	return false, unblockedAt
}

// EndsLogin reports whether a caller is blocked, or presents a login from before a block that has been lifted.
func (b Blocks) EndsLogin(who access.Identity) bool {
	isBlocked, unblockedAt := b.Of(who)
	return isBlocked || who.UnblockedAt < unblockedAt
}

// EndsShare reports whether a workspace's owner is blocked, or was still blocked when a share was created or after that.
func (b Blocks) EndsShare(owner access.Identity, createdAt time.Time) bool {
	isBlocked, unblockedAt := b.Of(owner)
	return isBlocked || unblockedAt != 0 && createdAt.Unix() <= unblockedAt
}

// Named returns the identity that a name in an access list refers to. Only email addresses are case-insensitive.
func Named(name string, cfg *config.Config) access.Identity {
	return access.Identity{User: name, ByName: cfg.OIDC.Identity == config.IdentityName || !strings.Contains(name, "@")}
}

// Has reports whether the set has this version of a block.
func (b Blocks) Has(block Block) bool {
	return slices.ContainsFunc(b.byName[access.LowerASCII(block.User)], block.Equal)
}

// Equal reports whether two blocks have the same effect.
func (b Block) Equal(other Block) bool {
	return b.User == other.User && b.IsLifted == other.IsLifted && b.ChangedAt.Equal(other.ChangedAt)
}
