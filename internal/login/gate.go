package login

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/model/revocation"
)

// revocationStore holds the blocks and the sign-outs that all replicas share. Only Record sends a request to the API server.
type revocationStore interface {
	Blocks() revocation.Blocks
	// SignOutsOf returns the ended logins of one person, and SignOutsAt those of all people at one workspace.
	SignOutsOf(who access.Identity) []v1alpha1.EndedLogin
	SignOutsAt(workspace string) []v1alpha1.EndedLogin
	// Record stores all of the logins, or returns an error.
	Record(ctx context.Context, who access.Identity, logins []v1alpha1.EndedLogin) error
}

var (
	errBlocked = errors.New("a WorkspaceBlock names the user")
	errEnded   = errors.New("the login was signed out, or is from before a block")
)

// gate decides whether an authenticated caller counts as logged in. Every session, code, credential and token has to pass it.
type gate struct{ revocationStore }

// check returns errBlocked, errEnded or nil for a login that the caller presents.
func (g gate) check(who session) error {
	blocks := g.Blocks()
	if isBlocked, _ := blocks.Of(who.Identity); isBlocked {
		return errBlocked
	}
	if blocks.EndsLogin(who.Identity) || g.isSignedOut(who) {
		return errEnded
	}
	return nil
}

// checkNew is check for a caller whom the provider or the API server has just authenticated. The identity that it returns is
// newer than every block that has been lifted.
func (g gate) checkNew(who access.Identity) (access.Identity, error) {
	_, who.UnblockedAt = g.Blocks().Of(who)
	return who, g.check(session{Identity: who})
}

func (g gate) isSignedOut(who session) bool {
	return hasLogin(g.SignOutsOf(who.Identity), v1alpha1.EndedLogin{ID: who.ID})
}

func hasLogin(logins []v1alpha1.EndedLogin, wanted v1alpha1.EndedLogin) bool {
	return slices.ContainsFunc(logins, func(login v1alpha1.EndedLogin) bool {
		return login.ID == wanted.ID && login.Workspace == wanted.Workspace
	})
}

// withLegacyID gives an ID to a session or credential from a release that issued none. The ID is a digest of signed claims. The
// token's text would not do, because anyone can turn an ECDSA signature into a second valid one.
func (s session) withLegacyID(tokenType string) session {
	if s.ID == "" {
		s.ID = access.Digest(fmt.Sprintf("%s %q %d %x", tokenType, s.User, s.AuthTime, s.GroupSet))
	}
	return s
}
