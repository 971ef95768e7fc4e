// Package revocations caches the WorkspaceBlocks and WorkspaceSignOuts in the controller's namespace, for the controller and the
// login service. An install from an earlier release lacks their CRDs and permissions, and the caches then stay empty.
package revocations

import (
	"cmp"
	"context"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/model/delivery"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
	"github.com/workspace-routing/workspace-routing/internal/model/revocation"
)

// BlockEntry is a block in the store.
type BlockEntry = kube.Entry[Block]

// SignOutEntry is a person's record of sign-outs in the store.
type SignOutEntry = kube.Entry[v1alpha1.WorkspaceSignOutSpec]

// Block is a WorkspaceBlock without the workspaces in its status, of which there can be thousands.
type Block struct {
	*v1alpha1.WorkspaceBlock
	ProblemsDigest string
}

// Verbs are the permissions that a program needs besides list and watch.
type Verbs struct{ blocks, signOuts []string }

// The verbs of the two programs.
var (
	ControllerVerbs = Verbs{blocks: []string{"update status"}, signOuts: []string{"delete"}}
	LoginVerbs      = Verbs{signOuts: []string{"get", "create", "update"}}
)

// Store caches blocks and sign-outs.
type Store struct {
	BlockStore *kube.OptionalStore[Block]
	// SignOutStore finds its entries by the Workspace of their logins.
	SignOutStore *kube.OptionalStore[v1alpha1.WorkspaceSignOutSpec]
	client       *kube.Client

	mu sync.Mutex
	// blocks is nil after a change, until it is next needed.
	blocks *revocation.Blocks
}

// New returns a store that is empty until Follow has found the CRDs and the permissions.
func New(c *kube.Client, namespace string, verbs Verbs) *Store {
	blocks := kube.NewStore(kube.Source{Kind: kinds.WorkspaceBlock, Namespace: namespace}, summarizeBlock, nil)
	signOuts := kube.NewStore(kube.Source{Kind: kinds.WorkspaceSignOut, Namespace: namespace}, summarizeSignOut, workspacesOf)
	s := &Store{
		client:       c,
		BlockStore:   kube.Optional(blocks, "nobody can be blocked", verbs.blocks...),
		SignOutStore: kube.Optional(signOuts, "a sign-out reaches only running workspaces, and does not outlast their restart", verbs.signOuts...),
	}
	blocks.OnChange(func(_, _ *BlockEntry) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.blocks = nil
	})
	return s
}

func summarizeBlock(b *v1alpha1.WorkspaceBlock, err error) Block {
	if err != nil {
		// The field that did not decode may be a time, so the block counts as being in force.
		b.Spec.UnblockedAt = nil
	}
	summary := Block{b, delivery.ProblemsDigest(b.Status)}
	b.Annotations, b.Labels, b.Status.Workspaces = nil, nil, nil
	return summary
}

func summarizeSignOut(s *v1alpha1.WorkspaceSignOut, _ error) v1alpha1.WorkspaceSignOutSpec {
	return s.Spec
}

func workspacesOf(e *SignOutEntry) (workspaces []string) {
	seen := map[string]bool{"": true}
	for _, login := range e.Value.Logins {
		if !seen[login.Workspace] {
			seen[login.Workspace], workspaces = true, append(workspaces, login.Workspace)
		}
	}
	return workspaces
}

// SpecChanged reports whether a block was created, deleted or changed, other than in its status.
func SpecChanged(old, current *BlockEntry) bool {
	return old == nil || current == nil || old.UID != current.UID || old.Value.Generation != current.Value.Generation
}

// ChangedWorkspaces returns the workspaces whose entries differ between two versions of a sign-out, either of which may be nil.
func ChangedWorkspaces(old, current *SignOutEntry) []string {
	loginsOf := func(e *SignOutEntry) sets.Set[v1alpha1.EndedLogin] {
		if e == nil {
			return nil
		}
		return sets.New(e.Value.Logins...)
	}
	changed := sets.New[string]()
	for login := range loginsOf(old).SymmetricDifference(loginsOf(current)) {
		changed.Insert(login.Workspace)
	}
	return sets.List(changed.Delete(""))
}

// Follow starts each cache whose CRD and permissions are there. An error means that it could not check the permissions.
func (s *Store) Follow(ctx context.Context, apis kube.APIs) error {
	return cmp.Or(s.BlockStore.Follow(ctx, s.client, apis.Blocks), s.SignOutStore.Follow(ctx, s.client, apis.SignOuts))
}

// IsEnabled reports whether both caches have been started.
func (s *Store) IsEnabled() bool { return s.BlockStore.IsEnabled() && s.SignOutStore.IsEnabled() }

// Wait blocks until the caches that are enabled have been filled.
func (s *Store) Wait(ctx context.Context) error {
	return cmp.Or(s.BlockStore.Wait(ctx), s.SignOutStore.Wait(ctx))
}

// Blocks returns all blocks, including lifted ones.
func (s *Store) Blocks() revocation.Blocks {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.blocks == nil {
		var all []revocation.Block
		for _, e := range s.BlockStore.List() {
			all = append(all, revocation.BlockOf(e.Value.WorkspaceBlock))
		}
		s.blocks = new(revocation.NewBlocks(all...))
	}
	return *s.blocks
}

// SignOutsAt returns the ended logins of the workspace called "namespace/name", in no order.
func (s *Store) SignOutsAt(workspace string) (logins []v1alpha1.EndedLogin) {
	for _, e := range s.SignOutStore.Find(workspace) {
		for _, login := range e.Value.Logins {
			if login.Workspace == workspace {
				logins = append(logins, login)
			}
		}
	}
	return logins
}
