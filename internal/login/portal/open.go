package portal

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/login/directory"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

// wish is what a bookmark or a workspace's own URL asks for.
type wish struct {
	// target is empty for the main endpoint, and path for the endpoint's own, to which query is then added.
	target, path, query string
	// origin is one that the visitor has come from.
	origin string
}

// wishIn reads what follows /open/namespace/name.
func wishIn(address *url.URL) wish {
	parts := append(strings.SplitN(address.EscapedPath(), "/", 6), "", "")
	target, _ := url.PathUnescape(parts[4])
	switch {
	case parts[5] == "":
		return wish{target: target, query: address.RawQuery}
	case address.RawQuery == "":
		return wish{target: target, path: "/" + parts[5]}
	}
	return wish{target: target, path: "/" + parts[5] + "?" + address.RawQuery}
}

// placeFor returns the place that a wish is for, if the visitor may open it.
func (v visit) placeFor(w *directory.Workspace, view access.ListedWorkspace, wanted wish) *directory.Target {
	place := w.TargetNamed(wanted.target)
	switch {
	case wanted.origin != "":
		place = w.TargetAt(access.HostHashAt(wanted.origin))
	case wanted.target == "" && len(view.Endpoints) > 0:
		at := slices.IndexFunc(view.Endpoints, func(e access.ListedEndpoint) bool { return e.Main })
		if at < 0 {
			at = max(0, slices.IndexFunc(view.Endpoints, func(e access.ListedEndpoint) bool { return !e.Tunnel }))
		}
		place = w.TargetNamed(view.Endpoints[at].Name)
	}
	if place == nil || !w.Admits(v.who, place.Hash) {
		return nil
	}
	return place
}

// destination takes the host from the workspace's status, never from the request. It is empty while there is none.
func destination(w *directory.Workspace, place *directory.Target, wanted wish) (address, origin string) {
	u, err := url.Parse(place.URL)
	if err != nil || u.Host == "" || w.IsStopped() {
		return "", ""
	}
	u.Scheme = strings.Replace(u.Scheme, "ws", "http", 1)
	if origin = u.Scheme + "://" + u.Host; place.Serves(wanted.origin) {
		origin = wanted.origin
	}
	if wanted.path == "" {
		u.RawQuery = strings.Trim(u.RawQuery+"&"+wanted.query, "&")
		return u.String(), origin
	}
	return origin + access.SafePath(wanted.path), origin
}

func (v visit) open() error {
	w, view, err := v.workspace()
	if err != nil {
		return err
	}
	wanted := wishIn(v.r.URL)
	place := v.placeFor(w, view, wanted)
	if place == nil {
		page, err := v.pageForNoPlace(w, view, wanted)
		if err == nil {
			v.show(page)
		}
		return err
	}
	if address, _ := destination(w, place, wanted); address != "" && !place.Tunnel {
		web.Redirect(v.w, address)
	} else {
		v.wait(w, view, place, wanted)
	}
	return nil
}

// pageForNoPlace offers the owner to open a port. Following a link never does that by itself.
func (v visit) pageForNoPlace(w *directory.Workspace, view access.ListedWorkspace, wanted wish) (web.Page, error) {
	switch {
	case view.Role == access.RoleGuest:
		return web.Page{}, errUnknown
	case directory.PortOf(wanted.target) == 0:
		return web.Page{}, refused(http.StatusNotFound, "workspace %s has no public endpoint %.100q", view.Name, wanted.target)
	case w.IsStopped():
		return pageStopped(view, w.StartURL(wanted.target)), nil
	case view.Role != access.RoleOwner:
		return web.Page{}, refused(http.StatusForbidden, "port %s is not open, and only the workspace's owner, %s, can open it", wanted.target, view.Owner)
	}
	draft, err := w.Draft(access.NewShare{Target: wanted.target}, v.Origin)
	if err != nil {
		return web.Page{}, refused(http.StatusForbidden, "%v", err)
	}
	return pageAskForPort(view, draft.Entry().Target, w.Caps().MaxDuration, v.r.URL.RequestURI()), nil
}

func (v visit) openPort() error {
	target := wishIn(v.r.URL).target
	err := v.change(func(w *directory.Workspace) error {
		// A second click, or a second tab.
		if w.TargetNamed(target) != nil {
			return nil
		}
		_, err := v.create(w, access.NewShare{Target: target})
		return err
	})
	if err == nil {
		web.Redirect(v.w, waitPath+"/"+strings.TrimPrefix(v.r.URL.RequestURI(), access.OpenPath))
	}
	return err
}
