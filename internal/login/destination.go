package login

import (
	"net/http"
	"strings"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

// Every step of a login, a switch of account and a sign-out carries the person's destination as an origin and a short path, in an
// access.Request. A long path waits in a cookie of that origin, and the fragment in the tab's storage for that origin.
const (
	// loginPath starts a login that ends at a destination. Such a login has no challenge and issues no grant.
	loginPath = "/login"
	// maxCookiesWithPath limits a kept path and the other cookies, so that the largest session still fits beside them into
	// nginx's 8 kB for one header of a request.
	maxCookiesWithPath = 4500
)

// pathCookies hold the long paths to which logins return; see web.ResumePath.
var pathCookies = web.Jar{Prefix: access.CookiePrefix + "path-", Budget: web.MaxKeptPath + 100}

// destinationOf returns the destination in a request's query. If its origin is neither ours nor a workspace's, it is the home page.
func (s *server) destinationOf(r *http.Request) access.Request {
	switch asked, _ := access.ReadRequest(r.URL.Query()); {
	case asked.Origin == "" || asked.Origin == s.origin:
		return access.Request{Origin: s.origin, Return: asked.Return}
	case s.workspaces.HasOrigin(asked.Origin):
		return access.Request{Origin: asked.Origin, Return: asked.Return}
	}
	return access.Request{Origin: s.origin, Return: "/"}
}

// returnPathOf returns a short path that leads to the request's own URL. It sets a cookie only for a page that a person will see.
func returnPathOf(w http.ResponseWriter, r *http.Request) string {
	path := r.URL.RequestURI()
	if access.IsShortPath(path) || !web.IsNavigation(r) && !web.IsFormPost(r) {
		return access.ShortPath(path)
	}
	size := len(path)
	for _, cookie := range r.Cookies() {
		if cookie.Name != sessionCookie && !strings.HasPrefix(cookie.Name, pathCookies.Prefix) {
			size += len(cookie.Name) + len(cookie.Value)
		}
	}
	if size > maxCookiesWithPath {
		return web.ResumePath
	}
	return pathCookies.KeepPath(w, r, path)
}

func (s *server) resume(w http.ResponseWriter, r *http.Request) {
	if !pathCookies.Resume(w, r, s.origin) {
		s.writePage(w, r, web.PagePathNotKept(s.origin))
	}
}

func (s *server) serveLogin(w http.ResponseWriter, r *http.Request, c codec) {
	_, prompt := access.ReadRequest(r.URL.Query())
	f := &flow{server: s, codec: c, w: w, r: r, request: s.destinationOf(r)}
	f.handleError(f.redirectToProvider(prompt))
}

// pageLogin returns the flow of a login that returns to one of the login service's own paths.
func (s *server) pageLogin(w http.ResponseWriter, r *http.Request, c codec, path string) *flow {
	return &flow{server: s, codec: c, w: w, r: r, request: access.Request{Origin: s.origin, Return: access.SafePath(path)}}
}

// offerSwitch adds a link to a page, which logs in with another account and comes back to the same URL.
func offerSwitch(w http.ResponseWriter, r *http.Request, page web.Page) web.Page {
	page.ReturnTo = returnPathOf(w, r)
	page.Actions = append(page.Actions, switchAccount(access.Request{Return: page.ReturnTo}))
	return page
}
