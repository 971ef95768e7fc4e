package revocation

import (
	"slices"
	"strings"
	"time"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/model/times"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

const (
	// sessionMargin covers a token that was issued just before a block, and clocks that differ.
	sessionMargin = 15 * time.Minute
	// maxSignOuts keeps a policy within a Secret's size. If a workspace has more, those that expire last are kept.
	maxSignOuts = 4096
)

// Revocations are the blocks of the cluster, and the sign-outs at one workspace.
type Revocations struct {
	Blocks   Blocks
	SignOuts []v1alpha1.EndedLogin
}

// Effect describes how revocations concern one policy.
type Effect struct {
	// Named lists the users of the blocks, lifted or not, whom the policy named.
	Named []string
	// HasGroups means that the policy names a group. Only the identity provider knows its members, so every block applies.
	HasGroups bool
	// NextExpiry is when the next block or sign-out can be dropped from the policy, or zero.
	NextExpiry time.Time
	// OldestLogin is the earliest time at which a session that is still valid can have begun.
	OldestLogin time.Time
}

// Concerns reports whether the policy could admit the user of a block, were it not for that block.
func (e Effect) Concerns(b Block) bool { return e.HasGroups || slices.Contains(e.Named, b.User) }

// HasOutlasted reports whether every session from before a block has expired.
func (e Effect) HasOutlasted(b Block) bool {
	return !e.OldestLogin.IsZero() && !b.ChangedAt.After(e.OldestLogin)
}

func (e *Effect) expiresAt(at time.Time) { e.NextExpiry = times.Earliest(e.NextExpiry, at) }

// ApplyTo changes a policy so that it refuses blocked users and signed-out browsers. A blocked name is removed from the policy,
// which the sidecars of earlier releases obey too. Its digest is added for as long as one of the user's sessions could last.
// After that, the login service's refusal is enough.
func (r Revocations) ApplyTo(p *access.Policy, cfg *config.Config, now time.Time) (effect Effect) {
	if len(r.Blocks.newestFirst) > 0 {
		r.Blocks.removeNames(p, cfg, &effect)
	}
	longestSession := time.Duration(max(p.SessionSeconds, p.MaxSessionSeconds))*time.Second + sessionMargin
	effect.OldestLogin = now.Add(-longestSession)
	for _, block := range r.Blocks.newestFirst {
		if effect.HasOutlasted(block) {
			break
		} else if effect.Concerns(block) {
			p.AddBlock(block.User, block.lowestValidLogin())
			effect.expiresAt(block.ChangedAt.Add(longestSession))
		}
	}

	signOuts := slices.SortedFunc(slices.Values(r.SignOuts), func(a, b v1alpha1.EndedLogin) int {
		if order := b.ExpiresAt.Compare(a.ExpiresAt.Time); order != 0 {
			return order
		}
		return strings.Compare(a.ID, b.ID)
	})
	for _, login := range signOuts[:min(len(signOuts), maxSignOuts)] {
		if now.Before(login.ExpiresAt.Time) && login.ID != "" {
			p.SignedOut = append(p.SignedOut, login.ID)
			effect.expiresAt(login.ExpiresAt.Time)
		}
	}
	slices.Sort(p.SignedOut)
	p.SignedOut = slices.Compact(p.SignedOut)
	return effect
}

func (b Block) lowestValidLogin() int64 {
	if b.IsLifted {
		return b.ChangedAt.Unix()
	}
	return access.StillBlocked
}

// removeNames replaces the lists that it changes, because a policy shares them with the routing and the shares.
func (b Blocks) removeNames(p *access.Policy, cfg *config.Config, effect *Effect) {
	isBlocked := func(listed string) (blocked bool) {
		for _, block := range b.byName[access.LowerASCII(listed)] {
			if Named(listed, cfg).Is(block.User) {
				effect.Named, blocked = append(effect.Named, block.User), blocked || !block.IsLifted
			}
		}
		return blocked
	}
	filter := func(people *access.People) {
		effect.HasGroups = effect.HasGroups || len(people.Groups) > 0
		people.Users = slices.DeleteFunc(slices.Clone(people.Users), isBlocked)
	}
	filter(&p.People)
	for hostHash, e := range p.Endpoints {
		filter(&e.People)
		e.Shares = slices.Clone(e.Shares)
		for i := range e.Shares {
			filter(&e.Shares[i].People)
		}
		p.Endpoints[hostHash] = e
	}
	slices.Sort(effect.Named)
	effect.Named = slices.Compact(effect.Named)
}
