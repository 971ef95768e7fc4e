package login

import (
	"net/http"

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
		Actions: []web.Action{{Label: "Log in", URL: startURL(access.Request{Return: path}, "")}},
	}
}

func pageNoKey(r *http.Request) web.Page {
	return web.Page{
		Status: http.StatusServiceUnavailable, Title: "Nobody can log in for now", Text: "The login service has no signing key. Its log has the cause.",
		Actions: []web.Action{{Label: "Try again", URL: r.URL.RequestURI()}},
	}
}

func pageConfirmSignOut(who *session) web.Page {
	text := "This signs you out of the workspaces that you have opened in this browser."
	if who != nil {
		text = "You are logged in as " + who.User + ". " + text
	}
	return web.Page{Status: http.StatusOK, Title: "Sign out?", Text: text, Actions: []web.Action{{Label: "Sign out", URL: access.LogoutPath, Post: true}}}
}

func pageSignedOut(calls []web.Call, providerSignOutURL string) web.Page {
	page := web.Page{
		Status: http.StatusOK, Title: "You are signed out of the login service", Task: &web.Task{Name: web.TaskSignOut, Calls: calls},
		Text: "Your identity provider may still know you, and would then log you in again without asking.",
	}
	if providerSignOutURL != "" {
		page.Actions = []web.Action{{Label: "Sign out at the identity provider", URL: providerSignOutURL}}
	}
	page.Actions = append(page.Actions, web.Action{Label: "Log in again", URL: portal.ActionHome.URL})
	return page
}
