package portal

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/login/directory"
	"github.com/workspace-routing/workspace-routing/internal/naming"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

const paramURL = "url"

// CatchAll handles a request to a workspace's host for which the router has no route, and returns false for any other host.
// It does no lookup and reads no cookie, so its response reveals nothing. No other page of ours is served at such a host.
func (p *Portal) CatchAll(w http.ResponseWriter, r *http.Request) bool {
	if !p.isWorkspaceHost(r.Host) {
		return false
	}
	page := web.Page{Status: http.StatusServiceUnavailable, Title: "No workspace answers at this address", Text: "It may be stopped or starting, or may not exist."}
	if web.IsPageLoad(r) && r.URL.Path != access.LinkPath {
		// The waiting page finds the workspace by the host's name, and takes the port from the routing's status.
		waitingPage := func(path string) string {
			return waitPath + "?" + url.Values{paramURL: {"https://" + r.Host + path}}.Encode()
		}
		if next := waitingPage(r.URL.RequestURI()); len(next) <= web.MaxKeptPath {
			web.Redirect(w, p.Origin+next)
			return true
		}
		page.Text += " This address is too long to be kept while you wait, so reload this page once the workspace is running."
		page.Actions = []web.Action{{Label: "See the workspace's state", URL: p.Origin + waitingPage("/"), NewTab: true}}
	}
	// The waiting page reads the status from another origin. It is 503, as the DevWorkspace Operator treats 404 as healthy.
	w.Header().Set("Access-Control-Allow-Origin", "*")
	w.Header().Set("Retry-After", "5")
	// The holder of a share link gets this page instead of a redirect, since they may have no account to log in with.
	web.Site{}.Write(w, r, page)
	return true
}

// isWorkspaceHost reports whether a host can be a workspace's. The login service's own names, such as its Service's, cannot.
func (p *Portal) isWorkspaceHost(hostPort string) bool {
	host, _ := web.SplitHost(hostPort)
	own, _ := web.SplitHost(strings.TrimPrefix(p.Origin, "https://"))
	settings := p.Settings()
	isUnder := func(suffix string) bool { return suffix != "" && strings.HasSuffix(host, "."+suffix) }
	return host != own && (naming.MayBeHost(host) || isUnder(settings.Suffix) || slices.ContainsFunc(settings.AllowedSuffixes, isUnder))
}

func (req request) waitForURL() error {
	address := req.r.URL.Query().Get(paramURL)
	u, err := url.Parse(address)
	if err != nil {
		return errNotFound
	}
	// OpenShift's error page passes on the URL as it was requested, which may be with http.
	u.Scheme = "https"
	origin, err := access.OriginOf(u.String())
	if err != nil {
		return errNotFound
	}
	w, view, err := req.viewOf(req.Directory.ByOrigin(req.r.Context(), origin))
	if err != nil {
		return err
	}
	wanted := location{origin: origin, path: u.RequestURI()}
	if u.Fragment != "" {
		wanted.path += "#" + u.EscapedFragment()
	}
	target := req.targetFor(w, view, wanted)
	if target == nil {
		return errNotFound
	}
	req.wait(w, view, target, wanted)
	return nil
}

// waitForTarget shows the waiting page even if the target has a URL, since a router reports a route just before serving it.
func (req request) waitForTarget() error {
	w, view, err := req.workspace()
	if err != nil {
		return err
	}
	wanted := parseBookmark(req.r.URL)
	if target := req.targetFor(w, view, wanted); target != nil {
		req.wait(w, view, target, wanted)
	} else {
		web.Redirect(req.w, access.OpenPath+strings.TrimPrefix(req.r.URL.RequestURI(), waitPath+"/"))
	}
	return nil
}

// wait responds with a target's waiting page, or with its progress in JSON when that page polls.
func (req request) wait(w *directory.Workspace, view access.ListedWorkspace, target *directory.Target, wanted location) {
	address, origin := destination(w, target, wanted)
	page := pageStarting(view, target, address)
	if w.IsStopped() {
		page = pageStopped(view, w.StartURL(target.Name))
	} else if target.Tunnel && address != "" {
		page, address = pageTunnel(view, target), ""
	}
	if req.isPoll() {
		web.WriteJSON(req.w, http.StatusOK, web.Progress{Title: page.Title, Next: address, Probe: origin + access.PresencePath, Proxied: target.Protected})
		return
	}
	req.show(page)
}

// pollURL returns the URL that a waiting page polls. A bookmark's own URL would redirect to an origin that the page cannot read.
func pollURL(address *url.URL) string {
	if rest, isBookmark := strings.CutPrefix(address.RequestURI(), access.OpenPath); isBookmark {
		return waitPath + "/" + rest
	}
	return address.RequestURI()
}

func (req request) isPoll() bool { return req.r.Header.Get("Accept") == "application/json" }
