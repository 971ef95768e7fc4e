package login

import (
	"fmt"
	"net/http"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

// reason sorts refusals in the log and the metrics.
type reason string

const (
	reasonBadRequest reason = "bad_request"
	reasonStale      reason = "stale"
	reasonProvider   reason = "provider"
	reasonNoName     reason = "no_name"
	reasonUnverified reason = "unverified"
	reasonNotShared  reason = "not_shared"
	reasonFailed     reason = "failed"
)

var reasons = []reason{reasonBadRequest, reasonStale, reasonProvider, reasonNoName, reasonUnverified, reasonNotShared, reasonFailed}

// refusal is why a login ends without a grant.
type refusal struct {
	reason reason
	// cause is for the admin, and the page for the person.
	cause string
	page  web.Page
	// user is set for someone who has no session to name them.
	user string
	ways []way
}

func (r *refusal) Error() string { return r.cause }

// way makes a link on from a request that has been checked.
type way func(access.Request) web.Action

func startOver(asked access.Request) web.Action {
	return web.Action{Label: "Try again", URL: asked.Origin + asked.Return}
}

// askAgain brings the person's groups up to date.
func askAgain(asked access.Request) web.Action {
	return web.Action{Label: "Try again", URL: startURL(asked, access.PromptFresh)}
}

func switchAccount(asked access.Request) web.Action {
	return web.Action{Label: "Switch account", URL: startURL(asked, access.PromptSwitch)}
}

// leave leads on to the provider's own sign-out. Some providers take no other account before that.
func leave(access.Request) web.Action { return actionSignOut }

func (r *refusal) pageFor(asked access.Request) web.Page {
	page := r.page
	for _, way := range r.ways {
		page.Actions = append(page.Actions, way(asked))
	}
	return page
}

var (
	refusalNoChallenge = &refusal{reason: reasonBadRequest, cause: "the request has no challenge", ways: []way{startOver}, page: web.Page{
		Status: http.StatusBadRequest, Title: "This link is incomplete", Text: "Open the workspace's own address to log in.",
	}}
	refusalStale = &refusal{reason: reasonStale, cause: "the login has expired, or the browser does not have its cookie", ways: []way{startOver}, page: web.Page{
		Status: http.StatusBadRequest, Title: "This login has expired", Text: "It took too long, was started in another browser, or this one does not keep cookies.",
	}}
	refusalNoLink = &refusal{reason: reasonNotShared, cause: "no share in force at that origin has the link", page: web.Page{
		Status: http.StatusForbidden, Title: "This link does not work", Text: "It has expired, has been taken back, or is incomplete. Ask for a new one.",
	}}
	refusalOldSidecar = &refusal{reason: reasonNotShared, cause: "the workspace's sidecar is too old for shares", ways: []way{startOver}, page: web.Page{
		Status: http.StatusForbidden, Title: "This workspace needs a restart",
		Text: "It is shared with you, but has been running since before sharing was possible. Ask its owner to restart it.",
	}}
	refusalUnknownState = &refusal{reason: reasonStale, cause: "the state is not from any current key", page: web.Page{
		Status: http.StatusBadRequest, Title: "This login is not known here", Text: "Open the workspace's address again to start a new one.",
	}}
)

func refusalNoWorkspace(origin string) *refusal {
	return &refusal{reason: reasonBadRequest, cause: fmt.Sprintf("no routing has the origin %.300q", origin), page: web.Page{
		Status: http.StatusBadRequest, Title: "There is no such workspace",
		Text: "The address to return to is not that of a running workspace. If it is yours, start it and open its address again.",
	}}
}

func refusalByProvider(code, description string) *refusal {
	return &refusal{reason: reasonProvider, cause: fmt.Sprintf("the provider answered %.100s: %.300s", code, description), ways: []way{askAgain, switchAccount}, page: web.Page{
		Status: http.StatusForbidden, Title: "The login was refused", Text: fmt.Sprintf("The identity provider refused the login: %.100s", code),
	}}
}

func refusalNoName(cause string) *refusal {
	return &refusal{reason: reasonNoName, cause: cause, ways: []way{askAgain, switchAccount}, page: web.Page{
		Status: http.StatusForbidden, Title: "We do not know who you are",
		Text: "The identity provider did not name you in the way that workspaces need. Your admin can find the cause in the login service's log.",
	}}
}

func refusalUnverified(email string) *refusal {
	return &refusal{
		reason: reasonUnverified, user: email, ways: []way{askAgain, switchAccount},
		cause: "the provider does not say email_verified or xms_edov; if people cannot choose their own address there, set --trust-email",
		page: web.Page{
			Status: http.StatusForbidden, Title: "Your email address is not verified",
			Text: "The identity provider does not vouch for " + email + ". Verify it there, or ask your admin: it may be a matter of settings.",
		},
	}
}

func refusalNotShared(user string) *refusal {
	return &refusal{reason: reasonNotShared, cause: "the routing names neither them nor one of their groups", ways: []way{switchAccount, askAgain, leave}, page: web.Page{
		Status: http.StatusForbidden, Title: "You have no access",
		Text: "You are logged in as " + user + ", and this workspace is not shared with you. Ask its owner for access, or use another account.",
	}}
}

func refusalFailed(err error) *refusal {
	return &refusal{reason: reasonFailed, cause: err.Error(), ways: []way{startOver}, page: web.Page{
		Status: http.StatusBadGateway, Title: "The login did not work", Text: "It may help to try again. The login service's log has the cause.",
	}}
}
