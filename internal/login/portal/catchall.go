package portal

import (
	"net/http"
	"slices"
	"strings"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/naming"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

// CatchAll handles a request to a workspace's host for which the router has no route, and returns false for any other host.
// It looks up no host and verifies no cookie, so its response reveals nothing. No other page of ours is served at such a host.
func (p *Portal) CatchAll(w http.ResponseWriter, r *http.Request) bool {
	if !p.isWorkspaceHost(r.Host) {
		return false
	}
	page, isLink := pageNoWorkspace, r.URL.Path == access.LinkPath
	// The waiting page finds the workspace by the host's name, and takes the port from the routing's status.
	next, shortNext := WaitingPage("https://"+r.Host+r.URL.RequestURI()), WaitingPage("https://"+r.Host+"/")
	switch {
	// A path link wakes nothing, and its secret stays out of the waiting page's URL.
	case !web.IsPageLoad(r) || strings.HasPrefix(r.URL.Path, access.PathLinkPrefix):
	case isLink && !p.Directory.HasLink(access.LinkDigest(r.URL.Query().Get(access.ParamToken))), !isLink && access.IsLinkSession(web.Cookie(r, access.SessionCookie)):
		page = p.pageForLink(r.Host)
	case len(next) <= web.MaxKeptPath:
		web.Redirect(w, p.Origin+next)
		return true
	default:
		page.Text += " This address is too long to be kept while you wait, so reload this page once the workspace is running."
		page.Actions = []web.Action{{Label: "See the workspace's state", URL: p.Origin + shortNext, NewTab: true}}
	}
	// The waiting page reads the status from another origin. It is 503, as the DevWorkspace Operator treats 404 as healthy.
	w.Header().Set("Access-Control-Allow-Origin", "*")
	w.Header().Set("Retry-After", "5")
	web.Site{}.Write(w, r, page)
	return true
}

var pageNoWorkspace = web.Page{Status: http.StatusServiceUnavailable, Title: "No workspace answers at this address", Text: "It may be stopped or starting, or may not exist."}

// pageForLink is for someone who has come by a link, but has not presented a valid one. They may have no account, so they are not sent to a login.
func (p *Portal) pageForLink(host string) web.Page {
	page := pageNoWorkspace
	page.Text = "Your link has ended, or its workspace is not running. Open the link that you were sent again, or ask for a new one."
	page.Actions = []web.Action{{Label: "Log in with an account", URL: p.Origin + WaitingPage("https://"+host+"/")}}
	return page
}

// isWorkspaceHost reports whether a host can be a workspace's. The login service's own names, such as its Service's, cannot.
func (p *Portal) isWorkspaceHost(hostPort string) bool {
	host, _ := web.SplitHost(hostPort)
	own, _ := web.SplitHost(strings.TrimPrefix(p.Origin, "https://"))
	return host != own && (naming.MayBeHost(host) || p.hasSuffix(host))
}

// hasSuffix reports whether a host is under one of the suffixes in the admin's settings.
func (p *Portal) hasSuffix(host string) bool {
	settings := p.Settings()
	isUnder := func(suffix string) bool { return suffix != "" && strings.HasSuffix(host, "."+suffix) }
	return isUnder(settings.Suffix) || slices.ContainsFunc(settings.AllowedSuffixes, isUnder)
}
