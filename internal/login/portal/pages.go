package portal

import (
	"net/http"
	"strings"
	"time"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/login/directory"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

// ActionHome is the hyperlink to the list of the user's workspaces.
var ActionHome = web.Action{Label: "My workspaces", URL: "/"}

func (req request) show(page web.Page) { req.showWaiting(page, web.Progress{}) }

// showWaiting responds with a page or, if a waiting page is polling, with what that page has to know. Another digest makes it reload.
func (req request) showWaiting(page web.Page, progress web.Progress) {
	progress.Title, progress.Digest = page.Title, page.Digest()
	if req.isPoll() {
		web.WriteJSON(req.w, http.StatusOK, progress)
		return
	}
	if page.Task != nil {
		page.Task.Page, page.Task.Digest = pollURL(req.r.URL), progress.Digest
	}
	web.Site{SupportURL: req.Settings().OIDC.SupportURL}.Write(req.w, req.r, page)
}

func (req request) showError(err error) {
	failure := req.errorResponse(err)
	if failure == nil {
		return
	}
	page, account := web.Page{Status: failure.Status, Actions: []web.Action{ActionHome}}, " You are logged in as "+req.who.User+"."
	switch {
	case req.isPoll() && failure.Status >= http.StatusInternalServerError:
		// An error status makes the waiting page keep polling until the login service has recovered.
		web.WriteError(req.w, failure)
	case failure == errNotFound:
		page.Title, page.Text = "There is nothing here for you", "There is no workspace at this address, or it is not shared with you."+account
		req.show(req.OfferSwitch(req.w, req.r, page))
	case failure == errNotShared:
		page.Title, page.Text = "You have no access", "This endpoint is not shared with you. Ask the workspace's owner for access."+account
		req.show(req.OfferSwitch(req.w, req.r, page))
	default:
		page.Title, page.Text = "That did not work", sentence(failure.Description)
		req.show(page)
	}
}

func sentence(text string) string {
	if text == "" {
		return ""
	}
	return strings.ToUpper(text[:1]) + strings.TrimSuffix(text[1:], ".") + "."
}

// pageWaiting shows the state of a workspace or a target, which is its subject. address is empty until the target has a URL.
func (req request) pageWaiting(w *directory.Workspace, subject string, state access.State, address string) web.Page {
	page := web.Page{
		Status: http.StatusServiceUnavailable, Title: subject + " " + state.Headline, Text: state.Explanation, Advice: state.Advice(), Cause: state.Detail,
		Detail: "This page goes on by itself as soon as the app answers.", Task: &web.Task{Name: web.TaskWaitForWorkspace}, Actions: req.startButton(w),
	}
	switch {
	case state.IsWell():
		page.Title, page.Text = subject+" is opening", "The workspace is running."
	case state.Phase == string(v1alpha1.PhaseStopped) && state.Reason != access.StateStartFailed:
		page.Icon = web.IconIdle
	case !state.WaitingHelps:
		page.Icon = web.IconError
	}
	if state.StartURL != "" {
		page.Actions = []web.Action{{Label: "Start it", URL: state.StartURL, NewTab: true}}
	} else if address != "" {
		page.Actions = append(page.Actions, web.Action{Label: "Try it now", URL: address})
	}
	if req.who.Link == "" {
		page.Actions = append(page.Actions, ActionHome)
	}
	return page
}

func pageTunnel(view access.ListedWorkspace, target *directory.Target) web.Page {
	return web.Page{
		Status: http.StatusOK, Title: target.Name + " of " + view.Label() + " is not a web page", Actions: []web.Action{ActionHome},
		Text: "It is a TCP port. Log in with workspace-routing auth login, and then run:", Copy: access.ConnectCommand(target.ListedEndpoint),
	}
}

func pageConfirmPort(view access.ListedWorkspace, port string, lifetime time.Duration, address string) web.Page {
	return web.Page{
		Status: http.StatusOK, Title: "Open port " + port + " of " + view.Label() + "?",
		Text: "The port is closed. If you open it, it gets an address of its own, for you and the workspace's other people. " +
			"It closes when you say so, when the workspace stops, or after " + access.FormatDuration(lifetime) + ".",
		Actions: []web.Action{{Label: "Open the port", URL: address, Post: true}, ActionHome},
	}
}
