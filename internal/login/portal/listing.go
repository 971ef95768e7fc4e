package portal

import (
	"net/http"
	"strconv"
	"unicode/utf8"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

// listing returns the requested page of the user's workspaces, or the nearest page. It loads only that page's workspaces.
func (req request) listing() (access.Listing, error) {
	query := req.r.URL.Query()
	if utf8.RuneCountInString(query.Get(access.ParamSearch)) > maxSearch {
		return access.Listing{}, access.Refused(http.StatusBadRequest, "a search may have %d characters", maxSearch)
	}
	keys := req.Directory.Search(req.who, access.CleanName(query.Get(access.ParamSearch)))
	page, _ := strconv.Atoi(query.Get(access.ParamPage))
	listing := access.Listing{Workspaces: []access.ListedWorkspace{}, Pages: max(1, (len(keys)+pageSize-1)/pageSize)}
	listing.Page = min(max(page, 1), listing.Pages)
	large := 0
	for _, key := range keys[(listing.Page-1)*pageSize : min(listing.Page*pageSize, len(keys))] {
		if req.Directory.IsLarge(key) {
			if large++; large > maxLargePerPage {
				listing.TooLarge = append(listing.TooLarge, key.String())
				continue
			}
		}
		w, err := req.Directory.Get(req.r.Context(), key)
		if err != nil {
			return listing, err
		}
		if _, view, err := req.viewOf(w, nil); err == nil {
			listing.Workspaces = append(listing.Workspaces, abridged(view))
		}
	}
	return listing, nil
}

func (req request) showHome() error {
	listing, err := req.listing()
	if err != nil {
		return err
	}
	return req.render(http.StatusOK, "My workspaces", "home", templateData{Listing: listing, Search: req.r.URL.Query().Get(access.ParamSearch)})
}

func (req request) getListing() error {
	listing, err := req.listing()
	if err == nil {
		web.WriteJSON(req.w, http.StatusOK, listing)
	}
	return err
}

func (req request) getWorkspace() error {
	_, view, err := req.workspace()
	if err == nil {
		web.WriteJSON(req.w, http.StatusOK, view)
	}
	return err
}
