// Package portal serves the login service's home page: the list of a user's workspaces, sharing, bookmarks, ports on demand,
// starting and stopping, and the waiting page for a workspace that is stopped or starting. The command line gets the same data
// from a JSON API.
package portal

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/login/control"
	"github.com/workspace-routing/workspace-routing/internal/login/directory"
	"github.com/workspace-routing/workspace-routing/internal/web"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

const (
	managePath = "/workspaces/"

	pageSize = 20
	// maxLargePerPage limits the routings that one page of the list reads from the API server.
	maxLargePerPage = 2

	maxSearch    = 200
	maxFormBytes = 64 << 10
)

// Directory is the part of directory.Directory that the portal uses.
type Directory interface {
	Search(who access.Identity, query string) []client.ObjectKey
	IsLarge(key client.ObjectKey) bool
	Get(ctx context.Context, key client.ObjectKey) (*directory.Workspace, error)
	ByOrigin(ctx context.Context, origin string) (*directory.Workspace, error)
	FindPort(who access.Identity, origin string) (client.ObjectKey, int32)
	HasLink(digest string) bool
	IsCurrent() bool
	Create(ctx context.Context, s *v1alpha1.WorkspaceShare) error
	Delete(ctx context.Context, s *v1alpha1.WorkspaceShare) error
}

// Portal holds the handlers' dependencies. Its caller provides authentication and the protection against cross-site requests.
type Portal struct {
	Origin    string
	Directory Directory
	Settings  func() *config.Config
	Log       logr.Logger
	// Changes counts changes to shares. Its only label takes the values in ChangeOutcomes.
	Changes    *prometheus.CounterVec
	Control    *control.Service
	HasSession func(*http.Request) bool
	// AuthenticateBrowser writes the response itself, and returns false, if the browser has no session.
	AuthenticateBrowser func(http.ResponseWriter, *http.Request) (access.Identity, bool)
	AuthenticateAPI     func(*http.Request) (access.Identity, *access.ErrorResponse)
	// OfferSwitch adds a link to a page, which logs in with another account and comes back to the request's URL.
	OfferSwitch  func(http.ResponseWriter, *http.Request, web.Page) web.Page
	SignAppCheck func(origin string, check access.AppCheck) (token string, _ error)

	// changing lets one request at a time change a workspace's shares.
	changing keyedLock
}

// request is an HTTP request of an authenticated user.
type request struct {
	*Portal
	w   http.ResponseWriter
	r   *http.Request
	who access.Identity
	// isVisit means that a person has opened a bookmark or a waiting page, which wakes a workspace that is asleep.
	isVisit bool
}

// Register adds the portal's pages, except for those of WithBookmarks, and its API to mux.
func (p *Portal) Register(mux *http.ServeMux) {
	const workspace = "{namespace}/{name}"
	mux.Handle("GET /{$}", p.page(request.showHome))
	mux.Handle("GET "+managePath+workspace, p.page(request.showWorkspace))
	mux.Handle("POST "+managePath+workspace, p.page(request.postForm))
	mux.Handle("GET "+access.WaitPath, p.atWaitingPage(request.waitForURL))
	mux.Handle("POST "+access.WaitPath, p.atWaitingPage(request.startForURL))
	api := map[string]func(request) error{
		"GET " + access.WorkspacesPath:                                          request.getListing,
		"GET " + access.WorkspacesPath + "/" + workspace:                        request.getWorkspace,
		"POST " + access.WorkspacesPath + "/" + workspace + "/shares":           request.postShare,
		"DELETE " + access.WorkspacesPath + "/" + workspace + "/shares/{share}": request.deleteShare,
	}
	for suffix, action := range actions {
		mux.Handle("GET "+managePath+workspace+suffix, p.page(func(req request) error { return req.showButton(action) }))
		mux.Handle("POST "+managePath+workspace+suffix, p.page(func(req request) error { return req.postButton(action) }))
		api["POST "+access.WorkspacesPath+"/"+workspace+suffix] = func(req request) error { return req.postAction(action) }
	}
	for pattern, serve := range api {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			r.Body = http.MaxBytesReader(w, r.Body, maxFormBytes)
			who, failure := p.AuthenticateAPI(r)
			if failure == nil {
				req := request{Portal: p, w: w, r: r, who: who}
				failure = req.errorResponse(serve(req))
			}
			if failure != nil {
				web.WriteError(w, failure)
			}
		})
	}
}

// WithBookmarks serves the paths under access.OpenPath and access.WaitPath, and passes all others to next. These end in a path of the
// app's, which a ServeMux would redirect to a cleaned form.
func (p *Portal) WithBookmarks(next http.Handler) http.Handler {
	handlers := map[string]http.Handler{
		"GET " + access.OpenPath: p.visit(request.openBookmark), "POST " + access.OpenPath: p.page(request.exposePort),
		"GET " + access.WaitPath + "/": p.visit(request.waitForTarget), "POST " + access.WaitPath + "/": p.page(request.startForTarget),
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		handler := next
		if parts := strings.SplitN(r.URL.Path, "/", 5); len(parts) >= 4 {
			r.SetPathValue("namespace", parts[2])
			r.SetPathValue("name", parts[3])
			handler = cmp.Or(handlers[strings.Replace(r.Method, http.MethodHead, http.MethodGet, 1)+" /"+parts[1]+"/"], next)
		}
		handler.ServeHTTP(w, r)
	})
}

func (p *Portal) page(serve func(request) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Body = http.MaxBytesReader(w, r.Body, maxFormBytes)
		if who, ok := p.AuthenticateBrowser(w, r); ok {
			req := request{Portal: p, w: w, r: r, who: who}
			req.showError(serve(req))
		}
	})
}

// errNotFound is the same for a missing workspace and for one that the user may not see, so that names cannot be probed.
var errNotFound = &access.ErrorResponse{Status: http.StatusNotFound, Code: "not_found", Description: "there is no such workspace, or it is not shared with you"}

// errNotShared is for a guest, and is the same for a missing target and for one that they may not open.
var errNotShared = &access.ErrorResponse{Status: http.StatusNotFound, Code: "not_found", Description: "this endpoint is not shared with you"}

// errorResponse converts an error to the user's response, or nil to nil. It logs an internal error, and hides its text.
func (req request) errorResponse(err error) *access.ErrorResponse {
	if failure, isPublic := err.(*access.ErrorResponse); isPublic || err == nil { //nolint:errorlint // A wrapped error is internal.
		return failure
	}
	req.Log.Error(err, "Cannot serve a request", "user", req.who.User, "path", fmt.Sprintf("%.300s", req.r.URL.Path))
	return access.Unavailable
}

// workspace returns the workspace that the request's path names and the user's view of it, or errNotFound.
func (req request) workspace() (*directory.Workspace, access.ListedWorkspace, error) {
	return req.viewOf(req.Directory.Get(req.r.Context(), client.ObjectKey{Namespace: req.r.PathValue("namespace"), Name: req.r.PathValue("name")}))
}

func keyOf(view access.ListedWorkspace) client.ObjectKey {
	return client.ObjectKey{Namespace: view.Namespace, Name: view.Name}
}

// nameInPath returns the workspace that the request's path names, for the log. It may not exist.
func (req request) nameInPath() string {
	return fmt.Sprintf("%.64s/%.253s", req.r.PathValue("namespace"), req.r.PathValue("name"))
}

func (req request) viewOf(w *directory.Workspace, err error) (*directory.Workspace, access.ListedWorkspace, error) {
	if err != nil {
		return nil, access.ListedWorkspace{}, err
	}
	if w != nil {
		if view, visible := w.View(req.who); visible {
			return w, view, nil
		}
	}
	return nil, access.ListedWorkspace{}, errNotFound
}
