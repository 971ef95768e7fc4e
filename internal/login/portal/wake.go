package portal

import (
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/login/directory"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

// Only a person's own navigation wakes a workspace. Browsers mark one with Sec-Fetch-User, which survives redirects, but not a step
// that a script takes. A login has such steps, and so has OpenShift's error page.

// paramVisit is added by OpenShift's error page if it was not loaded by a reload, by a prerender or from the workspace's own page.
const paramVisit = "visit"

// visitCookies mark the URLs that a person has opened, until the browser arrives there with a session. Each counts once.
var visitCookies = web.Jar{Prefix: access.CookiePrefix + "visit-", Budget: 150}

func visitID(path string) string { return access.Digest(path)[:8] }

func rememberVisit(w http.ResponseWriter, r *http.Request, path string) {
	visitCookies.Set(w, r, visitID(path), "1", access.AttemptLifetime)
}

// visit is page for the bookmarks and the waiting pages, which may wake a workspace.
func (p *Portal) visit(serve func(request) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if web.IsUserNavigation(r) && !p.HasSession(r) {
			rememberVisit(w, r, r.URL.RequestURI())
		}
		p.page(func(req request) error {
			req.isVisit = req.takeVisit()
			err := serve(req)
			if req.isVisit && (errors.Is(err, errNotFound) || errors.Is(err, errNotShared)) {
				// The page offers to come back with another account.
				rememberVisit(w, r, r.URL.RequestURI())
			}
			return err
		}).ServeHTTP(w, r)
	})
}

// takeVisit reports whether a request is a person's own navigation, or the end of one.
func (req request) takeVisit() bool {
	id := visitID(req.r.URL.RequestURI())
	if !web.IsPageLoad(req.r) || web.IsPrefetch(req.r) || visitCookies.Get(req.r, id) == "" {
		return web.IsUserNavigation(req.r)
	}
	visitCookies.Delete(req.w, id)
	return true
}

// atWaitingPage serves access.WaitPath, whose parameter is one of a workspace's own URLs. That may be a share link, which needs no session.
func (p *Portal) atWaitingPage(serve func(request) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		switch u, err := url.Parse(query.Get(access.ParamURL)); {
		case err == nil && strings.HasPrefix(u.Path, access.PathLinkPrefix):
			// OpenShift's error page leads here from any URL.
			request{Portal: p, w: w, r: r}.show(pageNoWorkspace)
		case err == nil && query.Has(paramVisit) && r.Method == http.MethodGet:
			// The parameter must not stay in the address bar, or the waiting page would wake the workspace whenever it reloads itself.
			next := WaitingPage(query.Get(access.ParamURL))
			if p.comesFrom(r, u) && web.IsPageLoad(r) && !web.IsPrefetch(r) {
				rememberVisit(w, r, next)
			}
			web.Redirect(w, next)
		case err == nil && u.Path == access.LinkPath:
			req := request{Portal: p, w: w, r: r}
			req.showError(req.asLinkHolder(u, serve))
		default:
			p.visit(serve).ServeHTTP(w, r)
		}
	})
}

// comesFrom reports whether a request comes from a page at one of a workspace's own URLs. A workspace is found by its host's hash,
// which any site can put into a host of its own, so the suffix is checked too. Only the controller knows the one that OpenShift provides.
func (p *Portal) comesFrom(r *http.Request, address *url.URL) bool {
	from, err := url.Parse(r.Referer())
	return err == nil && from.Host != "" && from.Host == address.Host && (p.Settings().Suffix == "" || p.hasSuffix(from.Hostname()))
}

// asLinkHolder calls serve for the holder of a valid link. Anyone else gets the same page, whether or not the workspace exists.
func (req request) asLinkHolder(link *url.URL, serve func(request) error) error {
	secret := link.Query().Get(access.ParamToken)
	// The cache comes first: a large workspace is loaded from the API server, which an anonymous client must not be able to cause.
	if origin, err := access.OriginOf("https://" + link.Host); err == nil && req.Directory.HasLink(access.LinkDigest(secret)) {
		w, err := req.Directory.ByOrigin(req.r.Context(), origin)
		if err != nil {
			return err
		} else if w != nil {
			if holder, isValid := w.HolderOf(secret, origin); isValid {
				req.who, req.isVisit = holder, req.takeVisit()
				return serve(req)
			}
		}
	}
	req.show(req.pageForLink(link.Host))
	return nil
}

// wake wakes a workspace that is asleep if the request is a person's visit, and returns the workspace as it is then.
func (req request) wake(w *directory.Workspace, view access.ListedWorkspace) (*directory.Workspace, access.ListedWorkspace, error) {
	if !req.isVisit || !w.Allows(req.who, v1alpha1.ActionWake) {
		return w, view, nil
	} else if _, err := req.Control.Ask(req.r.Context(), req.who, w, directory.Wish{Action: v1alpha1.ActionWake}); err != nil {
		return w, view, err
	}
	return req.viewOf(req.Directory.Get(req.r.Context(), keyOf(view)))
}

// startButton returns the waiting page's button, or nothing if the user cannot start the workspace.
func (req request) startButton(w *directory.Workspace) []web.Action {
	button := web.Action{Label: "Wake it", URL: pollURL(req.r.URL), Post: true}
	if w.Allows(req.who, v1alpha1.ActionWake) {
		return []web.Action{button}
	} else if button.Label = "Start it"; w.Allows(req.who, v1alpha1.ActionStart) {
		return []web.Action{button}
	}
	return nil
}

// pressStart handles that button. A guest can only wake the workspace, and the waiting page tells them if that is no longer possible.
func (req request) pressStart(w *directory.Workspace, view access.ListedWorkspace, err error) error {
	if err != nil {
		return err
	}
	action := v1alpha1.ActionStart
	if view.Role == access.RoleGuest || w.Allows(req.who, v1alpha1.ActionWake) {
		action = v1alpha1.ActionWake
	}
	if _, err = req.Control.Ask(req.r.Context(), req.who, w, directory.Wish{Action: action}); err == nil {
		web.Redirect(req.w, req.r.URL.RequestURI())
	}
	return err
}

func (req request) startForTarget() error { return req.pressStart(req.workspace()) }

func (req request) startForURL() error {
	wanted, err := req.locationInQuery()
	if err != nil {
		return err
	}
	return req.pressStart(req.viewOf(req.Directory.ByOrigin(req.r.Context(), wanted.origin)))
}
