package login

import (
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/login/portal"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

var (
	pageNotFound = web.Page{
		Status: http.StatusNotFound, Title: "There is no page here", Text: "This is the home of your workspaces.",
		Actions: []web.Action{portal.ActionHome},
	}
	pageCrossOrigin = web.Page{
		Status: http.StatusForbidden, Title: "This request was blocked", Text: "Another site asked your browser to make it.",
		Actions: []web.Action{portal.ActionHome},
	}
)

func pageNotLoggedIn(path string) web.Page {
	return web.Page{
		Status: http.StatusUnauthorized, Title: "You are not logged in", Text: "This page needs a browser and a login. Nothing has been changed.",
		Actions: []web.Action{{Label: "Log in", URL: startURL(access.Request{Return: path}, access.PromptFresh)}}, ReturnTo: path,
	}
}

// pageFormNotSaved returns to the form's own page, and has the script fill the form in again there.
func pageFormNotSaved(r *http.Request, path string) web.Page {
	page := pageNotLoggedIn(path)
	page.Text = "Your session had ended, so nothing was saved or changed."
	page.Advice = "Log in, and you are back where you were."
	if fields := portal.EnteredFields(r); len(fields) > 0 {
		page.Task = &web.Task{Name: web.TaskKeepForm, Page: r.URL.EscapedPath(), Fields: fields}
		// Without scripts, this is the only copy of what was typed.
		page.Detail = "This is what you sent:"
		for _, field := range fields {
			page.Copy += field.Name + ": " + field.Value + "\n"
		}
	}
	return page
}

func pageNoKey(r *http.Request) web.Page {
	return web.Page{
		Status: http.StatusServiceUnavailable, Title: "Nobody can log in for now", Text: "The login service has no signing key. Its log has the cause.",
		Actions: []web.Action{{Label: "Try again", URL: r.URL.RequestURI()}},
	}
}

func pageConfirmSignOut(who *session, from access.Request) web.Page {
	text, back := "This signs you out of the workspaces that you have opened in this browser. Nothing has changed yet.", "Go back"
	if who != nil {
		text, back = "You are logged in as "+who.User+". "+text, "Stay logged in"
	}
	return web.Page{
		Status: http.StatusOK, Title: "Sign out?", Text: text,
		Actions: []web.Action{{Label: "Sign out", URL: from.SignOutURL(), Post: true}, {Label: back, URL: from.Origin + from.Return}},
	}
}

func pageSignedOut(result signOutResult, providerSignOutURL string, from access.Request) web.Page {
	page := web.Page{
		Status: http.StatusOK, Title: "You are signed out of the login service", Task: &web.Task{Name: web.TaskSignOut, Calls: result.calls},
		Text: describeSignOut(result) + " Your identity provider may still know you.",
	}
	page.Actions = append(signOutAtProvider(providerSignOutURL), web.Action{Label: "Log in again", URL: startURL(from, access.PromptFresh)})
	return page
}

func signOutAtProvider(address string) []web.Action {
	if address == "" {
		return nil
	}
	return []web.Action{{Label: "Sign out at the identity provider", URL: address}}
}

func describeSignOut(result signOutResult) string {
	if result.mayMissSome {
		return describeRecord(result) + " This browser has opened more workspaces than it can remember, so it may still be logged in to " +
			"some of them. Clearing its cookies ends that."
	}
	return describeRecord(result)
}

func describeRecord(result signOutResult) string {
	const (
		recorded = "The sign-out is recorded, so it also reaches workspaces that are stopped or that restart."
		limited  = "a workspace that is stopped, or that restarts, may accept this browser again until its session expires."
	)
	switch {
	case result.err == nil && len(result.skipped) == 0:
		return recorded
	case result.err == nil:
		return recorded + " It is not recorded for " + strings.Join(result.skipped, ", ") + ", where a restart may undo it."
	case errors.Is(result.err, errNobodyToSignOut):
		return "This browser was not logged in to an account, so nothing new is recorded. Unless you have signed out before, " + limited
	case errors.Is(result.err, errRecordIsFull):
		return "You have signed out too often for all of this sign-out to be recorded, so " + limited + " An admin can end all of your sessions."
	}
	return "The sign-out could not be recorded, so " + limited + " An admin can end all of your sessions."
}

// pageStillSignedOut has no task, so that it waits for a click. Some providers accept another person only after their own sign-out.
func pageStillSignedOut(request access.Request, providerSignOutURL string) web.Page {
	return web.Page{
		Status: http.StatusUnauthorized, Icon: web.IconIdle, Title: "You are signed out", Text: "This browser stays signed out until you log in again.",
		Actions: append([]web.Action{{Label: "Log in", URL: startURL(request, access.PromptFresh)}}, signOutAtProvider(providerSignOutURL)...),
	}
}

// pageSameAccount waits for a click, so that a person who wanted another account can read why they may not have got one.
func pageSameAccount(user, advice, next string) web.Page {
	return web.Page{
		Status: http.StatusOK, Title: "Your account has not changed", Text: "You are logged in as " + user + " again.", Advice: advice,
		Actions: []web.Action{{Label: "Continue", URL: next}},
	}
}

// pageLoggedIn makes the calls that sign a previous account out, and then goes on to next. If that sign-out has not been recorded,
// it says so and waits for a click.
func pageLoggedIn(user string, previous signOutResult, next, returnTo string) web.Page {
	page := web.Page{
		Status: http.StatusOK, Title: "You are logged in", Text: "You are now logged in as " + user + ".",
		Actions: []web.Action{{Label: "Continue", URL: next}}, Task: &web.Task{Name: web.TaskFinishLogin, Next: next, Page: returnTo},
	}
	switch {
	case len(previous.calls) == 0:
	case previous.err != nil:
		page.Title, page.Text = "The previous account may not be signed out everywhere", page.Text+" "+describeSignOut(previous)
		page.Task = &web.Task{Name: web.TaskSignOut, Calls: previous.calls}
	default:
		page.Title, page.Text = "Switching account", page.Text+" The previous account is being signed out of its workspaces."
		for _, call := range previous.calls {
			page.Task.Calls = append(page.Task.Calls, web.Call{URL: call.URL + "?" + url.Values{access.ParamToken: {call.Token}}.Encode()})
		}
	}
	return page
}
