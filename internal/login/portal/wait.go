package portal

import (
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/login/directory"
	"github.com/workspace-routing/workspace-routing/internal/naming"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

const (
	paramURL = "url"
	// maxPath is what still fits a trip to the provider, escaped.
	maxPath = 512
)

// CatchAll answers a request for a workspace's host that the router had no route for, and reports whether it was one.
// It looks nothing up and reads no cookie, so its answer tells nothing. None of our pages is served at such a host.
func (p *Portal) CatchAll(w http.ResponseWriter, r *http.Request) bool {
	if !p.isWorkspaceHost(r.Host) {
		return false
	}
	if web.IsPageLoad(r) && r.URL.Path != access.LinkPath {
		path := r.URL.RequestURI()
		if len(url.QueryEscape(path)) > maxPath {
			path = "/"
		}
		web.Redirect(w, p.Origin+waitPath+"?"+url.Values{paramURL: {"https://" + r.Host + path}}.Encode())
		return true
	}
	// Not 404: the DevWorkspace Operator takes that for an editor that is up. The page that waits has to read the status.
	w.Header().Set("Access-Control-Allow-Origin", "*")
	w.Header().Set("Retry-After", "5")
	// The holder of a link gets this too, since they have no account to log in with.
	web.Site{}.Write(w, r, web.Page{
		Status: http.StatusServiceUnavailable, Title: "No workspace answers at this address", Text: "It may be stopped or starting, or may not exist.",
	})
	return true
}

// isWorkspaceHost leaves to the login service the other names that it may be called by, such as its Service's.
func (p *Portal) isWorkspaceHost(hostPort string) bool {
	host, settings := hostOf(hostPort), p.Settings()
	isUnder := func(suffix string) bool { return suffix != "" && strings.HasSuffix(host, "."+suffix) }
	return host != hostOf(strings.TrimPrefix(p.Origin, "https://")) &&
		(naming.MayBeHost(host) || isUnder(settings.Suffix) || slices.ContainsFunc(settings.AllowedSuffixes, isUnder))
}

func hostOf(hostPort string) string {
	if host, _, err := net.SplitHostPort(hostPort); err == nil {
		hostPort = host
	}
	return strings.TrimSuffix(strings.ToLower(hostPort), ".")
}

func (v visit) waitForURL() error {
	address := v.r.URL.Query().Get(paramURL)
	u, err := url.Parse(address)
	if err != nil {
		return errUnknown
	}
	// OpenShift's error page passes on a URL as it was asked for.
	u.Scheme = "https"
	origin, err := access.OriginOf(u.String())
	if err != nil {
		return errUnknown
	}
	w, view, err := v.viewOf(v.Directory.At(v.r.Context(), origin))
	if err != nil {
		return err
	}
	wanted := wish{origin: origin, path: u.RequestURI()}
	if u.Fragment != "" {
		wanted.path += "#" + u.EscapedFragment()
	}
	place := v.placeFor(w, view, wanted)
	if place == nil {
		return errUnknown
	}
	v.wait(w, view, place, wanted)
	return nil
}

// waitForPlace never redirects to a new route, since a router reports one a moment before it serves it.
func (v visit) waitForPlace() error {
	w, view, err := v.workspace()
	if err != nil {
		return err
	}
	wanted := wishIn(v.r.URL)
	if place := v.placeFor(w, view, wanted); place != nil {
		v.wait(w, view, place, wanted)
	} else {
		web.Redirect(v.w, access.OpenPath+strings.TrimPrefix(v.r.URL.RequestURI(), waitPath+"/"))
	}
	return nil
}

// wait shows what a place is waiting for. The page asks again, and is then told in JSON.
func (v visit) wait(w *directory.Workspace, view access.ListedWorkspace, place *directory.Target, wanted wish) {
	address, origin := destination(w, place, wanted)
	page := pageStarting(view, place, address)
	if w.IsStopped() {
		page = pageStopped(view, w.StartURL(place.Name))
	} else if place.Tunnel && address != "" {
		page, address = pageTunnel(view, place), ""
	}
	if v.isPoll() {
		web.WriteJSON(v.w, http.StatusOK, web.Progress{Title: page.Title, Next: address, Probe: origin + access.PresencePath, Proxied: place.Protected})
		return
	}
	v.show(page)
}

// waitingAt is where a page asks for news. A bookmark would answer with a redirect that the page cannot follow.
func waitingAt(address *url.URL) string {
	if rest, isBookmark := strings.CutPrefix(address.RequestURI(), access.OpenPath); isBookmark {
		return waitPath + "/" + rest
	}
	return address.RequestURI()
}

func (v visit) isPoll() bool { return v.r.Header.Get("Accept") == "application/json" }
