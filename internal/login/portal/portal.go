// Package portal is the home of a person's workspaces at the login service: the list, sharing, bookmarks, ports on demand,
// and the page for a workspace that is not there. Browsers get pages, and the command line the same as JSON.
package portal

import (
	"context"
	"fmt"
	"net/http"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/login/directory"
	"github.com/workspace-routing/workspace-routing/internal/web"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

const (
	managePath = "/workspaces/"
	// waitPath takes the URL that a catch-all was asked for. With a path as for access.OpenPath, it waits for that.
	waitPath = "/wait"

	pageSize     = 20
	maxSearch    = 200
	maxFormBytes = 64 << 10
)

// Directory is what the portal needs of a directory.Directory.
type Directory interface {
	Naming(who access.Identity, search string) []client.ObjectKey
	Named(ctx context.Context, key client.ObjectKey) (*directory.Workspace, error)
	At(ctx context.Context, origin string) (*directory.Workspace, error)
	IsCurrent() bool
	Create(ctx context.Context, s *v1alpha1.WorkspaceShare) error
	Delete(ctx context.Context, s *v1alpha1.WorkspaceShare) error
}

// Portal leaves it to the login service to say who is asking, and to keep other sites from posting its forms.
type Portal struct {
	Origin    string
	Directory Directory
	Settings  func() *config.Config
	Log       logr.Logger
	// Changes has one label, whose values are the package's Changes.
	Changes *prometheus.CounterVec
	// Person answers the request itself if nobody is logged in.
	Person  func(http.ResponseWriter, *http.Request) (access.Identity, bool)
	Program func(*http.Request) (access.Identity, *access.ErrorResponse)
	// SwitchURL leads to a path by way of a login with another account.
	SwitchURL func(path string) string
}

// visit is a request by someone who is known.
type visit struct {
	*Portal
	w   http.ResponseWriter
	r   *http.Request
	who access.Identity
}

// Register adds the portal's paths.
func (p *Portal) Register(mux *http.ServeMux) {
	const workspace = "{namespace}/{name}"
	for pattern, serve := range map[string]func(visit) error{
		"GET /{$}":                                  visit.showHome,
		"GET " + managePath + workspace:             visit.showWorkspace,
		"POST " + managePath + workspace:            visit.postChange,
		"GET " + waitPath:                           visit.waitForURL,
		"GET " + waitPath + "/" + workspace:         visit.waitForPlace,
		"GET " + waitPath + "/" + workspace + "/":   visit.waitForPlace,
		"GET " + access.OpenPath + workspace:        visit.open,
		"GET " + access.OpenPath + workspace + "/":  visit.open,
		"POST " + access.OpenPath + workspace + "/": visit.openPort,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			r.Body = http.MaxBytesReader(w, r.Body, maxFormBytes)
			if who, known := p.Person(w, r); known {
				v := visit{p, w, r, who}
				v.showError(serve(v))
			}
		})
	}
	for pattern, serve := range map[string]func(visit) error{
		"GET " + access.WorkspacesPath:                                          visit.getListing,
		"GET " + access.WorkspacesPath + "/" + workspace:                        visit.getWorkspace,
		"POST " + access.WorkspacesPath + "/" + workspace + "/shares":           visit.postShare,
		"DELETE " + access.WorkspacesPath + "/" + workspace + "/shares/{share}": visit.deleteShare,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			r.Body = http.MaxBytesReader(w, r.Body, maxFormBytes)
			who, failure := p.Program(r)
			if failure == nil {
				v := visit{p, w, r, who}
				failure = v.failure(serve(v))
			}
			if failure != nil {
				web.WriteError(w, failure)
			}
		})
	}
}

// errUnknown is the one answer about a workspace that does not exist and one that is not shared with whoever asks.
var errUnknown = &access.ErrorResponse{Status: http.StatusNotFound, Code: "not_found", Description: "there is no such workspace, or it is not shared with you"}

func refused(status int, format string, args ...any) *access.ErrorResponse {
	return &access.ErrorResponse{Status: status, Code: "refused", Description: fmt.Sprintf(format, args...)}
}

// failure is what the visitor is told of an error, or nil. A cause that is not for them goes to the log.
func (v visit) failure(err error) *access.ErrorResponse {
	if failure, told := err.(*access.ErrorResponse); told || err == nil { //nolint:errorlint // A wrapped one is not meant for the visitor.
		return failure
	}
	v.Log.Error(err, "Cannot answer", "user", v.who.User, "path", fmt.Sprintf("%.300s", v.r.URL.Path))
	return access.Unavailable
}

// workspace returns the one in the request's path, if the visitor may know of it.
func (v visit) workspace() (*directory.Workspace, access.ListedWorkspace, error) {
	return v.viewOf(v.Directory.Named(v.r.Context(), client.ObjectKey{Namespace: v.r.PathValue("namespace"), Name: v.r.PathValue("name")}))
}

func (v visit) viewOf(w *directory.Workspace, err error) (*directory.Workspace, access.ListedWorkspace, error) {
	if err != nil {
		return nil, access.ListedWorkspace{}, err
	}
	if w != nil {
		if view, mayKnow := w.View(v.who); mayKnow {
			return w, view, nil
		}
	}
	return nil, access.ListedWorkspace{}, errUnknown
}
