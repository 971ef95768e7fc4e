package access

import (
	"math"
	"strings"
)

// StillBlocked is the value in Policy.Blocks for a block that has not been lifted.
const StillBlocked = math.MaxInt64

// blockKeyLength is 96 bits in base64, which keeps a policy with thousands of blocks small.
const blockKeyLength = 16

// blockKey is the key of a caller in Policy.Blocks. It includes the workspace's name, so that keys differ between policies.
func (p *Policy) blockKey(who Identity) string {
	name := "name " + who.User
	if !who.ByName {
		name = "email " + LowerASCII(who.User)
	}
	return Digest(p.Workspace + " " + name)[:blockKeyLength]
}

// AddBlock refuses a user's logins whose UnblockedAt is lower than the given value. It matches the name as Identity.Is does.
func (p *Policy) AddBlock(user string, unblockedAt int64) {
	if p.Blocks == nil {
		p.Blocks = map[string]int64{}
	}
	for _, byName := range []bool{true, false} {
		if key := p.blockKey(Identity{User: user, ByName: byName}); byName || strings.Contains(user, "@") {
			p.Blocks[key] = max(p.Blocks[key], unblockedAt)
		}
	}
}

// BlockOf reports whether a block has ended a caller's login, and whether that block is still in force.
func (p *Policy) BlockOf(who Identity) (endsLogin, inForce bool) {
	if len(p.Blocks) == 0 {
		return false, false
	}
	unblockedAt := p.Blocks[p.blockKey(who)]
	return who.UnblockedAt < unblockedAt, unblockedAt == StillBlocked
}
