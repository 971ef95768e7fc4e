package portal

import (
	"net/http"
	"strconv"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

// listing unpacks only the workspaces on the page that is asked for, or else on the nearest.
func (v visit) listing() (access.Listing, error) {
	query := v.r.URL.Query()
	if len(query.Get(access.ParamSearch)) > maxSearch {
		return access.Listing{}, refused(http.StatusBadRequest, "a search may have %d characters", maxSearch)
	}
	keys := v.Directory.Naming(v.who, query.Get(access.ParamSearch))
	page, _ := strconv.Atoi(query.Get(access.ParamPage))
	listing := access.Listing{Workspaces: []access.ListedWorkspace{}, Pages: max(1, (len(keys)+pageSize-1)/pageSize)}
	listing.Page = min(max(page, 1), listing.Pages)
	for _, key := range keys[(listing.Page-1)*pageSize : min(listing.Page*pageSize, len(keys))] {
		w, err := v.Directory.Named(v.r.Context(), key)
		if err != nil {
			return listing, err
		}
		if _, view, err := v.viewOf(w, nil); err == nil {
			listing.Workspaces = append(listing.Workspaces, view)
		}
	}
	return listing, nil
}

func (v visit) showHome() error {
	listing, err := v.listing()
	if err != nil {
		return err
	}
	return v.render(http.StatusOK, "My workspaces", "home", content{Listing: listing, Search: v.r.URL.Query().Get(access.ParamSearch)})
}

func (v visit) getListing() error {
	listing, err := v.listing()
	if err == nil {
		web.WriteJSON(v.w, http.StatusOK, listing)
	}
	return err
}

func (v visit) getWorkspace() error {
	_, view, err := v.workspace()
	if err == nil {
		web.WriteJSON(v.w, http.StatusOK, view)
	}
	return err
}
