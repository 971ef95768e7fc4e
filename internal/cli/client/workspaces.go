package client

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/workspace-routing/workspace-routing/internal/access"
)

func callAPI[T any](ctx context.Context, c *Client, method, path, body string) (T, error) {
	result, _, err := callAPIForStatus[T](ctx, c, method, path, body)
	return result, err
}

func callAPIForStatus[T any](ctx context.Context, c *Client, method, path, body string) (result T, status int, _ error) {
	subject, err := c.subject()
	if err != nil {
		return result, 0, err
	}
	return callForStatus[T](ctx, c, method, access.WorkspacesPath+path, http.Header{"Authorization": {"Bearer " + subject}, "Content-Type": {"application/json"}}, body)
}

// Workspaces returns one page of the user's workspaces that match a search.
func (c *Client) Workspaces(ctx context.Context, search string, page int) (access.Listing, error) {
	return callAPI[access.Listing](ctx, c, http.MethodGet, "?"+url.Values{access.ParamSearch: {search}, access.ParamPage: {strconv.Itoa(page)}}.Encode(), "")
}

// Workspace finds a workspace by namespace/name, or by its name alone if that is unambiguous.
func (c *Client) Workspace(ctx context.Context, typed string) (access.ListedWorkspace, error) {
	if namespace, name, qualified := strings.Cut(typed, "/"); qualified {
		if namespace == "" || name == "" || strings.Contains(name, "/") {
			return access.ListedWorkspace{}, fmt.Errorf("%q is not NAME or NAMESPACE/NAME; an endpoint goes after a space", typed)
		}
		return callAPI[access.ListedWorkspace](ctx, c, http.MethodGet, pathOf(access.ListedWorkspace{Namespace: namespace, Name: name}), "")
	}
	listing, err := c.Workspaces(ctx, "/"+typed, 1)
	if err != nil {
		return access.ListedWorkspace{}, err
	}
	// The login service lists exact matches first. One from an earlier release may have them on another page.
	found := slices.DeleteFunc(listing.Workspaces, func(w access.ListedWorkspace) bool { return w.Name != typed && w.Alias != typed })
	large := slices.DeleteFunc(listing.TooLarge, func(name string) bool { return !strings.HasSuffix(name, "/"+typed) })
	switch count := len(found) + len(large); {
	case count == 1 && len(large) == 1:
		return c.Workspace(ctx, large[0])
	case count > 1 || count == 0 && listing.Pages > 1:
		return access.ListedWorkspace{}, fmt.Errorf("%q may be one of several workspaces; give it as NAMESPACE/NAME, as listed by: workspace-routing open", typed)
	case count == 0:
		return access.ListedWorkspace{}, fmt.Errorf("you have no workspace %q; list them with: workspace-routing open", typed)
	default:
		return found[0], nil
	}
}

func pathOf(w access.ListedWorkspace) string {
	return "/" + url.PathEscape(w.Namespace) + "/" + url.PathEscape(w.Name)
}

// Bookmark returns the stable URL of an endpoint or a port. An empty target means the main endpoint.
func (c *Client) Bookmark(w access.ListedWorkspace, target string) string {
	w.Name = w.Label()
	return strings.TrimSuffix(c.LoginURL+strings.TrimSuffix(access.OpenPath, "/")+pathOf(w)+"/"+url.PathEscape(target), "/")
}

// Share creates a share of a workspace.
func (c *Client) Share(ctx context.Context, w access.ListedWorkspace, wanted access.NewShare) (access.ListedShare, error) {
	body, err := json.Marshal(wanted)
	if err != nil {
		return access.ListedShare{}, err
	}
	return callAPI[access.ListedShare](ctx, c, http.MethodPost, pathOf(w)+"/shares", string(body))
}

// Revoke deletes the share with the given name, or all shares of an endpoint or a port.
func (c *Client) Revoke(ctx context.Context, w access.ListedWorkspace, name string) error {
	_, err := callAPI[struct{}](ctx, c, http.MethodDelete, pathOf(w)+"/shares/"+url.PathEscape(name), "")
	return err
}
