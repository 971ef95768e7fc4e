package portal

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/login/directory"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

// location is the target and path that a bookmark, or one of a workspace's own URLs, points to.
type location struct {
	// An empty target means the main endpoint, or else the first that is not a tunnel. path includes its own query. If path is
	// empty, query is appended to the URL of the endpoint.
	target, path, query string
	// origin is set instead of target if the user came from one of the workspace's own URLs.
	origin string
}

// parseBookmark parses /open/NAMESPACE/NAME[/TARGET[/PATH]], and the same under /wait.
func parseBookmark(address *url.URL) location {
	parts := append(strings.SplitN(address.EscapedPath(), "/", 6), "", "")
	target, _ := url.PathUnescape(parts[4])
	switch {
	case parts[5] == "":
		return location{target: target, query: address.RawQuery}
	case address.RawQuery == "":
		return location{target: target, path: "/" + parts[5]}
	}
	return location{target: target, path: "/" + parts[5] + "?" + address.RawQuery}
}

// targetFor returns a location's target, or nil if there is none that the user may open.
func (req request) targetFor(w *directory.Workspace, view access.ListedWorkspace, wanted location) *directory.Target {
	target := w.TargetNamed(wanted.target)
	switch {
	case wanted.origin != "":
		target = w.TargetAt(access.HostHashAt(wanted.origin))
	case wanted.target == "":
		target = w.TargetNamed(view.DefaultTarget())
	}
	if target == nil || !w.Admits(req.who, target.Hash) {
		return nil
	}
	return target
}

// destination returns a location's URL and origin, or nothing if the workspace is stopped or stopping, or the target has no URL yet.
// Both hosts that it can use come from the routing's status, so a request cannot redirect to a host of its own choice.
func destination(w *directory.Workspace, target *directory.Target, wanted location) (address, origin string) {
	u, err := url.Parse(target.URL)
	if err != nil || u.Host == "" || w.IsStopped() || w.IsStopping() {
		return "", ""
	}
	u.Scheme = strings.Replace(u.Scheme, "ws", "http", 1)
	origin = u.Scheme + "://" + u.Host
	if target.Serves(wanted.origin) {
		origin = wanted.origin
	}
	if wanted.path == "" {
		u.RawQuery = strings.Trim(u.RawQuery+"&"+wanted.query, "&")
		return u.String(), origin
	}
	return origin + access.SafePath(wanted.path), origin
}

func (req request) openBookmark() error {
	w, view, err := req.workspace()
	if err != nil {
		return err
	}
	wanted := parseBookmark(req.r.URL)
	target := req.targetFor(w, view, wanted)
	if target == nil {
		page, err := req.pageForMissingTarget(w, view, wanted)
		if err == nil {
			req.show(page)
		}
		return err
	}
	address, origin := destination(w, target, wanted)
	sidecar, _ := sidecarFor(view, target, origin)
	// A sidecar has a waiting page of its own for a protected endpoint's app. For an open one, the router would show its error, as it
	// would for a port whose route it has only just accepted.
	isSafe := req.shouldAnswer(w, target) && !target.OnDemand && (target.Protected || sidecar == "")
	if address == "" || target.Tunnel || web.RunsScripts(req.r) && !isSafe {
		return req.wait(w, view, target, wanted)
	}
	web.Redirect(req.w, address)
	return nil
}

// pageForMissingTarget handles a target that does not exist or that the user may not open. For a port it says that the workspace
// is stopped, or asks the user to confirm, because a GET request must never open a port.
func (req request) pageForMissingTarget(w *directory.Workspace, view access.ListedWorkspace, wanted location) (web.Page, error) {
	switch {
	case view.Role == access.RoleGuest:
		return web.Page{}, errNotShared
	case access.PortOf(wanted.target) == 0:
		return web.Page{}, access.Refused(http.StatusNotFound, "%v", view.NoSuchTarget(wanted.target))
	case w.IsStopped():
		page := req.pageWaiting(w, view.Label(), view.State, "")
		page.Detail = "Port " + wanted.target + " is closed. Once the workspace is running, this page offers to open it."
		return page, nil
	}
	draft, err := w.Draft(access.NewShare{Target: wanted.target}, "", req.Origin)
	if err != nil {
		return web.Page{}, access.Refused(http.StatusForbidden, "%v", err)
	}
	return pageConfirmPort(view, w.Listed(draft).Target, w.Limits().MaxDuration, req.r.URL.RequestURI()), nil
}

// exposePort handles that confirmation, by creating a share that names no guest.
func (req request) exposePort() error {
	name := parseBookmark(req.r.URL).target
	w, _, err := req.workspace()
	// A port that has been opened since the page was shown keeps its end.
	if err != nil || !w.People.Include(req.who) || w.TargetNamed(name) == nil {
		_, err = req.createShare(access.NewShare{Target: name}, "")
	}
	if err == nil {
		web.Redirect(req.w, access.WaitPath+"/"+strings.TrimPrefix(req.r.URL.RequestURI(), access.OpenPath))
	}
	return err
}
