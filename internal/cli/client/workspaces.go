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
	last := callAPIForReply[T](ctx, c, method, path, body)
	return last.result, last.err
}

func callAPIForReply[T any](ctx context.Context, c *Client, method, path, body string) (last reply[T]) {
	err := c.withSubject(func(subject string) error {
		last = callForReply[T](ctx, c, method, access.WorkspacesPath+path, http.Header{"Authorization": {"Bearer " + subject}, "Content-Type": {"application/json"}}, body)
		return last.err
	})
	last.err = err
	return last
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
		return access.ListedWorkspace{}, fmt.Errorf("you have no workspace %q at %s; list them with: workspace-routing open", typed, c.LoginURL)
	default:
		return found[0], nil
	}
}

// WholeWorkspace is like Workspace, but asks again if a listing has left out part of the workspace.
func (c *Client) WholeWorkspace(ctx context.Context, typed string) (access.ListedWorkspace, error) {
	w, err := c.Workspace(ctx, typed)
	if err != nil || w.Omitted == (access.Omitted{}) {
		return w, err
	}
	return c.Workspace(ctx, w.Namespace+"/"+w.Name)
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
	made, err := callAPI[access.ListedShare](ctx, c, http.MethodPost, pathOf(w)+"/shares", string(body))
	// Earlier releases' login services refuse a field that they do not know, with this text from Go's decoder.
	if err != nil && strings.Contains(err.Error(), `unknown field "path"`) {
		err = fmt.Errorf("the login service at %s is too old for a link to a path; ask your admin to upgrade it", c.LoginURL)
	}
	return made, err
}

// Revoke deletes the share with the given name, or all shares of an endpoint or a port.
func (c *Client) Revoke(ctx context.Context, w access.ListedWorkspace, name string) error {
	_, err := callAPI[struct{}](ctx, c, http.MethodDelete, pathOf(w)+"/shares/"+url.PathEscape(name), "")
	return err
}
