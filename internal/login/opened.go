package login

import (
	"crypto/rand"
	"encoding/base32"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

// maxOpenedWorkspaces bounds the work of a sign-out: a client can forge workspaceCookies, and each one costs a signature.
const maxOpenedWorkspaces = 64

// maxListedAtSignOut bounds the workspaces that a sign-out adds to those in the cookies.
const maxListedAtSignOut = 32

// workspaceCookies list the workspaces that a browser has opened. Each has its own cookie, so that tabs cannot overwrite them.
var workspaceCookies = web.Jar{Prefix: access.CookiePrefix + "at-", Budget: 3000}

// openedWorkspace is one of the workspaceCookies. The cookie's name ends in browserID, and its value is namespace/name.
type openedWorkspace struct{ name, browserID string }

func openedWorkspaces(r *http.Request) (all []openedWorkspace) {
	for _, cookie := range workspaceCookies.All(r) {
		if id := strings.TrimPrefix(cookie.Name, workspaceCookies.Prefix); len(id) == cookieIDLength {
			all = append(all, openedWorkspace{cookie.Value, id})
		}
	}
	return all[:min(len(all), maxOpenedWorkspaces)]
}

// maxWorkspaceCookie is the size of one of the workspaceCookies for the longest namespace and name.
const maxWorkspaceCookie = 400

// mayHaveDroppedWorkspaces reports whether the workspaceCookies are so full that older ones may have been deleted. Another tenant can
// cause that, with a page that frames many workspaces to which they have added the person.
func mayHaveDroppedWorkspaces(r *http.Request) bool {
	size := 0
	for _, cookie := range workspaceCookies.All(r) {
		size += len(cookie.Name) + len(cookie.Value)
	}
	return size > workspaceCookies.Budget-maxWorkspaceCookie
}

// withListedWorkspaces adds the workspaces at the top of a person's home page, where their own come first. It derives the IDs
// that the login would have there.
func (s *server) withListedWorkspaces(opened []openedWorkspace, who *session, keys keyring) []openedWorkspace {
	listed := s.workspaces.Search(who.Identity, "")
	for _, key := range listed[:min(len(listed), maxListedAtSignOut)] {
		id, err := browserIDAt(keys[0], who, key.String())
		if workspace := (openedWorkspace{key.String(), id}); err == nil && !slices.Contains(opened, workspace) {
			opened = append(opened, workspace)
		}
	}
	return opened
}

func (o openedWorkspace) endedLogin() v1alpha1.EndedLogin {
	return v1alpha1.EndedLogin{ID: o.browserID, Workspace: o.name}
}

// browserIDAt derives the ID that a login has at all endpoints of one workspace. So a new login has new IDs, a copy of the
// session cookie has the same ones, and only the login service can make one.
func browserIDAt(key jose.JSONWebKey, who *session, workspace string) (string, error) {
	secret, err := deriveSecret(key, "browser ID of "+who.ID+" at "+workspace)
	if err != nil {
		return "", err
	}
	return base32.StdEncoding.EncodeToString(secret)[:cookieIDLength], nil
}

// wasGrantedTo reports whether the cookie proves that a login has had a grant for the workspace.
func (o openedWorkspace) wasGrantedTo(who *session, keys keyring) bool {
	return slices.ContainsFunc(keys, func(key jose.JSONWebKey) bool {
		id, err := browserIDAt(key, who, o.name)
		return err == nil && id == o.browserID
	})
}

// rememberWorkspace sets a workspace's cookie, and returns the browser's ID there. who is nil for the holder of a link who is not
// logged in, whose ID is random. The ID is never one whose sign-out has been recorded, since the sidecar would refuse it, and the
// cookies of such IDs are deleted.
func (f *flow) rememberWorkspace(who *session, workspace string, lifetime time.Duration) (string, error) {
	id, ended := rand.Text()[:cookieIDLength], f.gate.SignOutsAt(workspace)
	for _, opened := range openedWorkspaces(f.r) {
		if hasLogin(ended, opened.endedLogin()) {
			workspaceCookies.Delete(f.w, opened.browserID)
		} else if opened.name == workspace {
			id = opened.browserID
		}
	}
	if who != nil {
		derived, err := browserIDAt(f.keys[0], who, workspace)
		if err != nil {
			return "", err
		}
		// Someone else at the workspace who has learned this ID can end it with a forged cookie, which must not lock the person out.
		if !hasLogin(ended, openedWorkspace{workspace, derived}.endedLogin()) {
			id = derived
		}
	}
	workspaceCookies.Set(f.w, f.r, id, workspace, lifetime)
	return id, nil
}
