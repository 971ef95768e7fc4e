package sidecar

import (
	"fmt"
	"log/slog"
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
	if hasToken(r) || r.Header.Get(access.ProbeHeader) != "" {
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
	// Git and other programs send a password only when asked for one. A browser would ask the person, who has none.
	if !web.IsFromBrowser(r) {
		w.Header().Add("WWW-Authenticate", `Basic realm="workspace"`)
	}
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

func pageFormNotSent(origin string) web.Page {
	return web.Page{
		Status: http.StatusUnauthorized, Title: "Nothing was saved", Text: "Your session had ended, so the form did not reach the app.",
		Advice:  "Log in in a new tab. Then reload this page, which sends the form again with what you typed.",
		Actions: []web.Action{{Label: "Log in", URL: origin + "/", NewTab: true}},
	}
}

func pageCrossSite(r *http.Request, origin string) web.Page {
	page := web.Page{
		Status: http.StatusForbidden, Title: "This request was blocked", Actions: []web.Action{{Label: "Open the workspace", URL: origin + "/"}},
		Text: "Only this workspace's own pages may frame it or call it. The request came from another site, or did not say where from.",
	}
	if web.IsFormPost(r) {
		page.Detail = "If this form completes the app's own login, the workspace's owner has to list the app as an endpoint, with this path in the attribute loginCallbackPath."
	}
	return page
}

func (p *policy) tokenHelp(origin string) string {
	return fmt.Sprintf("A program sends a token in the header %s, or in Authorization as a bearer token or a Basic password. Get one with: workspace-routing token %s (after: workspace-routing auth login %s), or from POST %s%s.",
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

func (p *policy) pageNotShared(who access.Identity, origin, returnTo string) web.Page {
	if endsLogin, inForce := p.BlockOf(who); inForce {
		return web.Page{
			Status: http.StatusForbidden, Title: "Your access is blocked",
			Text: "An admin has blocked " + who.User + " from all workspaces. Only an admin can lift the block.",
		}
	} else if endsLogin {
		return web.Page{
			Status: http.StatusUnauthorized, Title: "This login has ended", Actions: []web.Action{{Label: "Log in", URL: origin + returnTo}},
			Text: "It is from before a block that an admin has lifted. Log in again.",
		}
	}
	if who.Link != "" {
		return pageLinkEnded
	}
	signOut := web.Action{Label: "Sign out to switch account", URL: p.LoginURL + access.Request{Origin: origin, Return: returnTo}.SignOutURL()}
	return web.Page{
		Status: http.StatusForbidden, Title: "You have no access", Actions: append(tryAgain(origin+returnTo), signOut),
		Text: "You are logged in as " + who.User + ", and this endpoint is not shared with you. Ask the workspace's owner for access.",
	}
}

var pageLinkEnded = web.Page{Status: http.StatusForbidden, Title: "This link no longer works", Text: "It has ended, or has been taken back. Ask for a new one."}

// pageLinkEndedWithLogin offers a login that returns to the request's URL. That URL itself would start none, because the browser
// still has the link's session.
func pageLinkEndedWithLogin(w http.ResponseWriter, r *http.Request, origin string) web.Page {
	page := pageLinkEnded
	page.ReturnTo = attempts.KeepPath(w, r, access.SafePath(r.URL.RequestURI()))
	page.Actions = []web.Action{{Label: "Log in with an account", URL: origin + loginPathFor(page.ReturnTo, "")}}
	return page
}

func pageFrameNotShared(address string) web.Page {
	return web.Page{
		Status: http.StatusForbidden, Title: "You have no access", Actions: []web.Action{{Label: "Open it in a tab", URL: address, NewTab: true}},
		Text: "This endpoint is not shared with you, although the one around it is. Ask the workspace's owner for access.",
	}
}

func pageConfirmSignOut(back string) web.Page {
	return web.Page{
		Status: http.StatusOK, Title: "Sign out?", Text: "The login service does not answer, so this signs you out of this workspace alone.",
		Actions: []web.Action{{Label: "Sign out", URL: access.SignOutPath, Post: true}, {Label: "Stay logged in", URL: back}},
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
		Status: http.StatusForbidden, Title: "This sign-out is not accepted", Text: "Its link is incomplete or too old, so nothing has been changed.",
		Actions: []web.Action{{Label: "Sign out again", URL: p.LoginURL + access.LogoutPath}},
	}
}
