package login

import (
	"net/url"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/login/directory"
)

// resource is the address that a token is asked for: an endpoint's URL, or its bookmark.
type resource struct{ address, origin string }

// find returns the workspace and the origin of a resource's endpoint. The workspace is nil if none has that URL.
func (x *exchange) find(who access.Identity, wanted resource) (w *directory.Workspace, origin string, err error) {
	if origin = wanted.origin; origin == x.codec.origin {
		w, origin, err = x.findBookmark(who, wanted.address)
	} else {
		w, err = x.workspaces.ByOrigin(x.r.Context(), origin)
	}
	if w != nil {
		x.fields.workspace = w.Workspace
	}
	return w, origin, err
}

// findBookmark treats an endpoint that the caller may not open like one that does not exist. An endpoint has no origin while its
// workspace is stopped. The result then has only the host's hash, which identifies the endpoint and never gets a token.
func (x *exchange) findBookmark(who access.Identity, bookmark string) (w *directory.Workspace, origin string, _ error) {
	u, err := url.Parse(strings.TrimSpace(bookmark))
	if err != nil {
		return nil, "", err
	}
	namespace, name, target, found := access.ParseBookmark(u.Path)
	if !found {
		return nil, "", invalidTarget("resource: that is the login service's own address; give an endpoint's URL, or its bookmark %s%sNAMESPACE/NAME/ENDPOINT", x.codec.origin, access.OpenPath)
	}
	var view access.ListedWorkspace
	if w, err = x.workspaces.Get(x.r.Context(), client.ObjectKey{Namespace: namespace, Name: name}); err != nil {
		return nil, "", err
	} else if w != nil {
		view, _ = w.View(who)
	}
	listed, found := view.Endpoint(target)
	if !found {
		return w, "", noAccessTo(who, x.codec.origin+u.EscapedPath())
	} else if origin, err := access.OriginOf(listed.URL); err == nil {
		return w, origin, nil
	}
	return w, "https://" + w.TargetNamed(listed.Name).Hash, nil
}
