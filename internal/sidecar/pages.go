package sidecar

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"strings"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

// redirect refuses a location that does not fit into a header. web.Redirect would respond with a page instead, which an app's
// script could read, and whose next request would look like the app's own even if another site had started it.
func redirect(w http.ResponseWriter, location string) {
	if web.CanRedirect(w, location) {
		web.Redirect(w, location)
	} else {
		web.WriteStatus(w, http.StatusRequestURITooLong)
	}
}

// show responds with a page. In a frame, the page's links open a new tab, because a login cannot happen in a frame.
func (p *policy) show(w http.ResponseWriter, r *http.Request, page web.Page) {
	if r.Header.Get(access.TokenHeader) != "" || r.Header.Get(access.ProbeHeader) != "" {
		w.Header().Set(access.RefusalHeader, page.Title)
	}
	if web.IsFrame(r) {
		page.Actions = slices.Clone(page.Actions)
		for i := range page.Actions {
			page.Actions[i].NewTab = true
		}
	}
	web.Site{SupportURL: p.SupportURL, FramedBy: p.frameAncestors(r)}.Write(w, r, page)
}

// refuse is show with CORS headers for the workspace's own pages. The sidecar's own paths, which handle vouchers, never use it.
func (p *policy) refuse(w http.ResponseWriter, r *http.Request, page web.Page) {
	p.allowSiblingCORS(w, r)
	p.show(w, r, page)
}

func (p *policy) challenge(w http.ResponseWriter, r *http.Request, page web.Page) {
	w.Header().Set("WWW-Authenticate", `Cookie realm="workspace"`)
	p.refuse(w, r, page)
}

// logFailure logs an error, and returns a page that does not reveal it.
func logFailure(log *slog.Logger, action, address string, err error) web.Page {
	log.Error("Cannot "+action, "err", err)
	return web.Page{
		Status: http.StatusBadGateway, Title: "The login did not work", Actions: tryAgain(address),
		Text: "The workspace cannot " + action + ". The log of its container " + access.Container + " has the cause.",
	}
}

func tryAgain(address string) []web.Action { return []web.Action{{Label: "Try again", URL: address}} }

var pageNotPublic = web.Page{
	Status: http.StatusForbidden, Title: "No login at this address",
	Text: "This port leads to a workspace's login, which works only at a protected endpoint's public URL. " +
		"An internalUrl or a Service's name cannot be used. From inside the pod, use localhost and the app's own port.",
}

// pageNoPolicy links to the empty URL, which is the page's own. Without a policy, the public origin is not known.
var pageNoPolicy = web.Page{
	Status: http.StatusServiceUnavailable, Title: "This workspace is closed for now", Actions: tryAgain(""),
	Text: "The list of people who may open it cannot be read. The log of its container " + access.Container + " has the cause.",
}

var pageClosed = web.Page{
	Status: http.StatusGone, Title: "This workspace is closed", Text: "It is being deleted, or no longer has an endpoint behind the login.",
}

var pageOnlyDoctor = web.Page{
	Status: http.StatusForbidden, Title: "This is not a web page", Text: "The command workspace-routing doctor uses this address to test the router.",
}

func pageWrongClock(address string, offset clockOffset) web.Page {
	return web.Page{
		Status: http.StatusServiceUnavailable, Title: "This workspace's clock is wrong", Actions: tryAgain(address),
		Text: "Nobody can log in, because " + offset.Error() + ". Ask your admin to correct the clock.",
	}
}

func pageStartLogin(returnTo, login, inFrame string) web.Page {
	return web.Page{
		Status: http.StatusUnauthorized, Title: "Logging you in", Text: "This workspace needs to know who you are.",
		Actions: []web.Action{{Label: "Continue", URL: login}}, Task: &web.Task{Name: web.TaskStartLogin, Next: login, InFrame: inFrame, Page: returnTo},
	}
}

func pageFinishLogin(origin, returnTo string, others []string) web.Page {
	task := &web.Task{Name: web.TaskFinishLogin, Next: origin + returnTo, Page: returnTo}
	for _, other := range others {
		task.Calls = append(task.Calls, web.Call{URL: joinURL(other, origin)})
	}
	return web.Page{Status: http.StatusOK, Title: "Opening the workspace", Text: "You are logged in.", Actions: []web.Action{{Label: "Continue", URL: task.Next}}, Task: task}
}

// pageNotLoggedIn spells the address out, since the frame of an editor's preview may not let a link open a tab.
func pageNotLoggedIn(address string) web.Page {
	return web.Page{
		Status: http.StatusUnauthorized, Title: "You are not logged in", Actions: []web.Action{{Label: "Log in", URL: address}},
		Text: "To log in, open " + address + " in a browser tab of its own.",
	}
}

func pageStaleLogin(address string) web.Page {
	return web.Page{
		Status: http.StatusForbidden, Title: "This login has expired", Actions: tryAgain(address),
		Text: "It took too long, was started in another browser, or this one does not keep cookies.",
	}
}

func pageCrossSite(address string) web.Page {
	return web.Page{
		Status: http.StatusForbidden, Title: "This request was blocked", Actions: []web.Action{{Label: "Open the workspace", URL: address}},
		Text: "Only this workspace's own pages may frame it or call it. The request came from another site, or did not say where from.",
	}
}

func (p *policy) tokenHelp(origin string) string {
	return fmt.Sprintf("A program sends a token in the header %s. Get one with: workspace-routing token %s (after: workspace-routing auth login %s), or from POST %s%s.",
		access.TokenHeader, origin, p.LoginURL, p.LoginURL, access.TokenPath)
}

func (p *policy) pageNeedsToken(origin, cause string) web.Page {
	return web.Page{Status: http.StatusUnauthorized, Title: "This needs a valid token", Text: cause + " " + p.tokenHelp(origin)}
}

func pageOnlyTunnels(status int, origin string) web.Page {
	return web.Page{
		Status: status, Title: "This is not a web address",
		Text: "It leads to a TCP port, such as SSH or a database. Reach it with: workspace-routing connect wss" + strings.TrimPrefix(origin, "https"),
	}
}

func (p *policy) pageNotShared(who access.Identity, address string) web.Page {
	if endsLogin, inForce := p.BlockOf(who); inForce {
		return web.Page{
			Status: http.StatusForbidden, Title: "Your access is blocked",
			Text: "An admin has blocked " + who.User + " from all workspaces. Only an admin can lift the block.",
		}
	} else if endsLogin {
		return web.Page{
			Status: http.StatusUnauthorized, Title: "This login has ended", Actions: []web.Action{{Label: "Log in", URL: address}},
			Text: "It is from before a block that an admin has lifted. Log in again.",
		}
	}
	if who.Link != "" {
		return web.Page{
			Status: http.StatusForbidden, Title: "This link no longer works", Text: "It has expired, or has been taken back. Ask for a new one.",
			Actions: []web.Action{{Label: "Log in with an account", URL: address}},
		}
	}
	return web.Page{
		Status: http.StatusForbidden, Title: "You have no access",
		Text:    "You are logged in as " + who.User + ", and this workspace is not shared with you. Ask its owner for access.",
		Actions: append(tryAgain(address), web.Action{Label: "Sign out to switch account", URL: p.LoginURL + access.LogoutPath}),
	}
}

func (p *policy) pageSignedOut() web.Page {
	return web.Page{
		Status: http.StatusOK, Title: "You are signed out of this workspace", Text: "The login service and other workspaces have sessions of their own.",
		Actions: []web.Action{{Label: "Sign out of those too", URL: p.LoginURL + access.LogoutPath}},
	}
}

func (p *policy) pageStaleSignOut() web.Page {
	return web.Page{
		Status: http.StatusForbidden, Title: "This sign-out is not accepted", Text: "Its link may have expired. You may still be logged in to this workspace.",
		Actions: tryAgain(p.LoginURL + access.LogoutPath),
	}
}

// pageAppError reloads itself once the app is up, unless reloading would submit a form again.
func pageAppError(r *http.Request, t target, cause error) web.Page {
	page := web.Page{
		Status: http.StatusBadGateway, Title: "The app does not answer", Actions: tryAgain(t.origin + access.SafePath(r.URL.RequestURI())),
		Text: fmt.Sprintf("Something listens on port %d, but gave no answer. If it speaks TLS or gRPC, set the endpoint's attribute appProtocol.", t.app.Port),
	}
	if failed, ok := errors.AsType[*net.OpError](cause); ok && failed.Op == "dial" {
		page.Text = fmt.Sprintf("Nothing listens on port %d. The app may still be starting.", t.app.Port)
	}
	if web.IsNavigation(r) {
		page.Text, page.Task = page.Text+" This page goes on by itself when the app is up.", &web.Task{Name: web.TaskWaitForApp}
	}
	return page
}
