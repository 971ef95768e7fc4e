package portal

import (
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/login/directory"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

// needlessEscapes undoes the escapes that a query's value can do without.
var needlessEscapes = strings.NewReplacer("%3A", ":", "%2F", "/", "%3F", "?", "%3D", "=", "%2C", ",")

// WaitingPage returns the path of the waiting page for one of a workspace's own URLs.
func WaitingPage(address string) string {
	path := access.WaitPath + "?" + url.Values{access.ParamURL: {address}}.Encode()
	if len(path) > web.MaxKeptPath {
		// A URL with many parameters would otherwise be too long for a login.
		return needlessEscapes.Replace(path)
	}
	return path
}

// locationInQuery returns the location that the waiting page's access.ParamURL names.
func (req request) locationInQuery() (location, error) {
	u, err := url.Parse(req.r.URL.Query().Get(access.ParamURL))
	if err != nil {
		return location{}, errNotFound
	}
	// OpenShift's error page passes on the URL as it was requested, which may be with http.
	u.Scheme = "https"
	origin, err := access.OriginOf(u.String())
	if err != nil {
		return location{}, errNotFound
	}
	wanted := location{origin: origin, path: u.RequestURI()}
	if u.Fragment != "" {
		wanted.path += "#" + u.EscapedFragment()
	}
	return wanted, nil
}

func (req request) waitForURL() error {
	wanted, err := req.locationInQuery()
	if err != nil {
		return err
	}
	w, view, err := req.viewOf(req.Directory.ByOrigin(req.r.Context(), wanted.origin))
	if err == nil {
		if target := req.targetFor(w, view, wanted); target != nil {
			return req.wait(w, view, target, wanted)
		}
		err = errNotShared
	}
	if key, port := req.Directory.FindPort(req.who, wanted.origin); port != 0 {
		// The port's bookmark says that it is closed, and offers to open it.
		web.Redirect(req.w, access.OpenPath+key.String()+"/"+strconv.Itoa(int(port))+wanted.path)
		return nil
	}
	return err
}

// waitForTarget shows the waiting page even if the target has a URL, since a router reports a route just before serving it.
func (req request) waitForTarget() error {
	w, view, err := req.workspace()
	if err != nil {
		return err
	}
	wanted := parseBookmark(req.r.URL)
	if target := req.targetFor(w, view, wanted); target != nil {
		return req.wait(w, view, target, wanted)
	}
	web.Redirect(req.w, access.OpenPath+strings.TrimPrefix(req.r.URL.RequestURI(), access.WaitPath+"/"))
	return nil
}

// wait responds with a target's waiting page, or with its progress when that page polls.
func (req request) wait(w *directory.Workspace, view access.ListedWorkspace, target *directory.Target, wanted location) error {
	w, view, err := req.wake(w, view)
	if err != nil {
		return err
	} else if target = w.TargetAt(target.Hash); target == nil {
		return errNotShared
	}
	address, origin := destination(w, target, wanted)
	current := w.StateOf(req.who, target, false)
	if target.Tunnel && address != "" && (current.IsWell() || !w.HasWorkloads()) {
		req.show(pageTunnel(view, target))
		return nil
	} else if target.Tunnel {
		// The page shows the progress of a start, and then the command.
		address = ""
	}
	isOpenAtCatchAll := wanted.origin != "" && !target.Protected
	pageIf := func(isSilent bool) web.Page {
		state := w.StateOf(req.who, target, isSilent)
		return req.pageWaiting(w, subjectOf(view, target, state), state, address)
	}
	// Each poll for a large routing is a request to the API server.
	progress := web.Progress{Quick: (current.WaitingHelps || current.IsWell()) && !req.Directory.IsLarge(keyOf(view))}
	if address != "" && req.isPoll() {
		silent := pageIf(true)
		progress.IfSilent = &web.Texts{Title: silent.Title, Text: silent.Text, Advice: silent.Advice}
		if isOpenAtCatchAll {
			progress.CatchAll = origin + access.PresencePath
		}
		if sidecar, check := sidecarFor(view, target, origin); sidecar != "" {
			token, err := req.SignAppCheck(sidecar, check)
			if err != nil {
				return err
			}
			// The first release's sidecar cannot be asked. That must not hold up an open endpoint whose pod is ready.
			progress.Next, progress.Proxied = address, target.Protected || !req.shouldAnswer(w, target)
			progress.Probe = sidecar + access.PresencePath + "?" + url.Values{access.ParamToken: {token}}.Encode()
		} else if req.shouldAnswer(w, target) {
			// With no sidecar to ask, a ready pod is the only sign that the app answers.
			progress.Next = address
		}
	}
	// If the router has sent the person here although it has had the time to learn of the pod, it has found no app there.
	req.showWaiting(pageIf(isOpenAtCatchAll && w.IsServed()), progress)
	return nil
}

// shouldAnswer reports whether the statuses give no reason to expect the router's error page at a target's URL.
func (req request) shouldAnswer(w *directory.Workspace, target *directory.Target) bool {
	return w.IsServed() && w.StateOf(req.who, target, false).IsWell()
}

// subjectOf names the workspace, or the target if the state is about that alone.
func subjectOf(view access.ListedWorkspace, target *directory.Target, state access.State) string {
	if target.OnDemand && target.URL == "" || state.Phase == string(v1alpha1.PhaseReady) {
		return target.Label() + " of " + view.Label()
	}
	return view.Label()
}

// sidecarFor returns the origin at which the page can ask the workspace's sidecar about a target's app, or "". An open endpoint's own
// origin does not lead there, so it takes another one that the user may see.
func sidecarFor(view access.ListedWorkspace, target *directory.Target, origin string) (string, access.AppCheck) {
	if target.Protected {
		return origin, access.AppCheck{}
	}
	if at := slices.IndexFunc(view.Endpoints, func(e access.ListedEndpoint) bool { return e.Protected && e.URL != "" }); at >= 0 {
		other, _ := access.OriginOf(view.Endpoints[at].URL)
		return other, access.AppCheck{OpenPort: target.Port}
	}
	return "", access.AppCheck{}
}

// pollURL returns the URL that a waiting page polls. A bookmark's own URL would redirect to an origin that the page cannot read.
func pollURL(address *url.URL) string {
	if rest, isBookmark := strings.CutPrefix(address.RequestURI(), access.OpenPath); isBookmark {
		return access.WaitPath + "/" + rest
	}
	return address.RequestURI()
}

func (req request) isPoll() bool { return req.r.Header.Get("Accept") == "application/json" }
