package login

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/login/directory"
	"github.com/workspace-routing/workspace-routing/internal/login/portal"
	"github.com/workspace-routing/workspace-routing/internal/naming"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

type reason string

const (
	reasonBadRequest reason = "bad_request"
	reasonStale      reason = "stale"
	reasonProvider   reason = "provider"
	reasonNoName     reason = "no_name"
	reasonUnverified reason = "unverified"
	reasonNotShared  reason = "not_shared"
	reasonBlocked    reason = "blocked"
	reasonFailed     reason = "failed"
)

var reasons = []reason{reasonBadRequest, reasonStale, reasonProvider, reasonNoName, reasonUnverified, reasonNotShared, reasonBlocked, reasonFailed}

// refusal is the error of a login that ends without a grant. The admin sees its cause in the log, and the user sees its page.
type refusal struct {
	reason reason
	cause  string
	page   web.Page
	// user is the name to log for a user who has no session.
	user    string
	actions []actionFunc
}

func (r *refusal) Error() string { return r.cause }

// actionFunc builds a hyperlink for a refusal's page. The request's origin must have been validated.
type actionFunc func(access.Request) web.Action

func startOver(request access.Request) web.Action {
	return web.Action{Label: "Try again", URL: request.Origin + request.Return}
}

// reauthenticate goes through the provider again, which refreshes the user's groups.
func reauthenticate(request access.Request) web.Action {
	return web.Action{Label: "Try again", URL: startURL(request, access.PromptFresh)}
}

func switchAccount(request access.Request) web.Action {
	return web.Action{Label: "Switch account", URL: startURL(request, access.PromptSwitch)}
}

// offerSignOut leads on to the provider's own sign-out, which some providers require before they accept another account.
func offerSignOut(request access.Request) web.Action {
	return web.Action{Label: "Sign out", URL: request.SignOutURL()}
}

func (r *refusal) pageFor(request access.Request) web.Page {
	page := r.page
	for _, action := range r.actions {
		page.Actions = append(page.Actions, action(request))
	}
	return page
}

var (
	refusalNoChallenge = &refusal{reason: reasonBadRequest, cause: "the request has no challenge", actions: []actionFunc{startOver}, page: web.Page{
		Status: http.StatusBadRequest, Title: "This link is incomplete", Text: "Open the workspace's own address to log in.",
	}}
	refusalStale = &refusal{reason: reasonStale, cause: "the login has expired, or the browser does not have its cookie", actions: []actionFunc{startOver}, page: web.Page{
		Status: http.StatusBadRequest, Title: "This login has expired", Text: "It took too long, was started in another browser, or this one does not keep cookies.",
	}}
	refusalNoLink = &refusal{reason: reasonNotShared, cause: "no share in force at that origin has the link", page: web.Page{
		Status: http.StatusForbidden, Title: "This link does not work", Text: "It has ended, has been taken back, or is incomplete. Ask for a new one.",
	}}
	refusalLegacySidecar = &refusal{reason: reasonNotShared, cause: "the workspace's sidecar is too old for shares", actions: []actionFunc{startOver}, page: web.Page{
		Status: http.StatusForbidden, Title: "This workspace needs a restart",
		Text: "It is shared with you, but has been running since before sharing was possible. Ask its owner to restart it.",
	}}
	refusalNoPermission = &refusal{
		reason: reasonFailed, cause: "the controller lacks the rights to manage the workspace; the routing's status has the remedy", actions: []actionFunc{startOver},
		page: web.Page{
			Status: http.StatusServiceUnavailable, Title: "This workspace takes no new logins",
			Text: "The controller has lost the rights that it needs to manage this workspace. An admin has to grant them again, as workspace-routing doctor shows.",
		},
	}
	refusalUnknownState = &refusal{reason: reasonStale, cause: "no current key decrypts the state parameter", page: web.Page{
		Status: http.StatusBadRequest, Title: "This login is not known here", Text: "Open the workspace's address again to start a new one.",
	}}
)

func refusalNoWorkspace(request access.Request) *refusal {
	page := web.Page{
		Status: http.StatusBadRequest, Title: "There is no such workspace",
		Text: "The address to return to is not that of a running workspace, or is that of a port that has closed.",
	}
	if naming.MayBeHost(strings.TrimPrefix(request.Origin, "https://")) {
		// The waiting page checks the origin itself, and never leads to one that is not a workspace's.
		page.Actions = []web.Action{{Label: "See its state", URL: portal.WaitingPage(request.Origin + request.Return)}}
	}
	return &refusal{reason: reasonBadRequest, cause: fmt.Sprintf("no routing has the origin %.300q", request.Origin), page: page}
}

func refusalByProvider(code, description string) *refusal {
	return &refusal{reason: reasonProvider, cause: fmt.Sprintf("the provider responded with %.100s: %.300s", code, description), actions: []actionFunc{reauthenticate, switchAccount}, page: web.Page{
		Status: http.StatusForbidden, Title: "The login was refused", Text: fmt.Sprintf("The identity provider refused the login: %.100s", code),
	}}
}

// refusalErrorWithoutState is for a provider that drops the state from an error, as OpenShift's does from one about the scope.
// Anyone can make a link to it, so the page repeats none of its text.
func refusalErrorWithoutState(code, description string) *refusal {
	return &refusal{reason: reasonProvider, cause: refusalByProvider(code, description).cause, page: web.Page{
		Status: http.StatusForbidden, Title: "The login was refused", Actions: []web.Action{portal.ActionHome},
		Text: "The identity provider refused the login service's request. If that happens again, your admin can find the cause in the login service's log.",
	}}
}

func refusalNoName(cause string) *refusal {
	return &refusal{reason: reasonNoName, cause: cause, actions: []actionFunc{reauthenticate, switchAccount}, page: web.Page{
		Status: http.StatusForbidden, Title: "We do not know who you are",
		Text: "The identity provider did not name you in the way that workspaces need. Your admin can find the cause in the login service's log.",
	}}
}

func refusalUnverified(email string) *refusal {
	return &refusal{
		reason: reasonUnverified, user: email, actions: []actionFunc{reauthenticate, switchAccount},
		cause: "the provider does not say email_verified or xms_edov; if people cannot choose their own address there, set --trust-email",
		page: web.Page{
			Status: http.StatusForbidden, Title: "Your email address is not verified",
			Text: "The identity provider does not vouch for " + email + ". Verify it there, or ask your admin: it may be a matter of settings.",
		},
	}
}

// refusalNotShared tells a guest, who may open another of the workspace's endpoints, from a stranger.
func (s *server) refusalNotShared(who access.Identity, w *directory.Workspace) *refusal {
	what := "workspace"
	if w.IsVisibleTo(who) {
		what = "endpoint"
	}
	cause := "the routing names neither the user nor any of their groups" + s.explainGroups(who, w)
	return &refusal{reason: reasonNotShared, cause: cause, actions: []actionFunc{switchAccount, reauthenticate, offerSignOut}, page: web.Page{
		Status: http.StatusForbidden, Title: "You have no access",
		Text: "You are logged in as " + who.User + ", and this " + what + " is not shared with you. Ask its owner for access, or use another account.",
	}}
}

// explainGroups returns clauses for the log line of a refusal, about groups that an admin may have expected to let the person in.
func (s *server) explainGroups(who access.Identity, w *directory.Workspace) (clauses string) {
	if access.IsReserved(who.User) {
		return ""
	}
	if len(who.GroupTags()) == 0 {
		clauses = s.provider.explainMissingGroups()
	}
	if group := w.NamedIgnoredGroup(); group != "" {
		clauses += "; the workspace names the group " + group + ", which counts only with --allow-virtual-groups (login.allowVirtualGroups)"
	}
	return clauses
}

func refusalBlocked(user string) *refusal {
	return &refusal{reason: reasonBlocked, cause: errBlocked.Error(), user: user, actions: []actionFunc{startOver, switchAccount}, page: web.Page{
		Status: http.StatusForbidden, Title: "Your access is blocked",
		Text: "An admin has blocked " + user + " from all workspaces. Only an admin can lift the block, so ask yours if this is a mistake.",
	}}
}

func refusalFailed(err error) *refusal {
	return &refusal{reason: reasonFailed, cause: err.Error(), actions: []actionFunc{startOver}, page: web.Page{
		Status: http.StatusBadGateway, Title: "The login did not work", Text: "It may help to try again. The login service's log has the cause.",
	}}
}
