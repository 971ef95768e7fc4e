package login

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/login/directory"
	m "github.com/workspace-routing/workspace-routing/internal/model/modeltest"
)

func (d *oneWorkspace) Search(access.Identity, string) []client.ObjectKey {
	return []client.ObjectKey{{Namespace: "team", Name: "shop"}}
}

func (d *oneWorkspace) IsLarge(client.ObjectKey) bool { return false }

func (d *oneWorkspace) Get(_ context.Context, key client.ObjectKey) (*directory.Workspace, error) {
	if key.Name != "" && key.String() != d.Policy.Workspace {
		return nil, nil
	}
	return d.Workspace, nil
}

func (d *oneWorkspace) Create(context.Context, *v1alpha1.WorkspaceShare) error {
	d.writes++
	return nil
}

func (d *oneWorkspace) Submit(context.Context, access.Identity, v1alpha1.WorkspaceRequestSpec) (*v1alpha1.WorkspaceRequest, bool, error) {
	d.writes++
	return &v1alpha1.WorkspaceRequest{}, true, nil
}

func (d *oneWorkspace) Delete(context.Context, *v1alpha1.WorkspaceShare) error {
	d.writes++
	return nil
}

// newPortalRig has a browser in which the owner of a workspace with the share "review" is logged in.
func newPortalRig(t *testing.T) *rig {
	g, routing, cfg := newRig(t), shop(t), m.Config(t)
	review := m.Share(t, "review", "endpoint: ide, users: [bo@example.com]")
	review.CreationTimestamp = metav1.Now()
	for i, e := range routing.Status.ExposedEndpoints["tools"] {
		routing.Status.ExposedEndpoints["tools"][i].URL = originOf(e.Name)
	}
	g.shop.Workspace = directory.WorkspaceOf(routing, []*v1alpha1.WorkspaceShare{review}, cfg, time.Now())
	g.logIn(person("ana"))
	return g
}

func (g *rig) sendWithCookies(method, path, body string, header http.Header) *httptest.ResponseRecorder {
	r, w := httptest.NewRequest(method, loginOrigin+path, strings.NewReader(body)), httptest.NewRecorder()
	r.Header = header.Clone()
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for _, cookie := range g.jar.Cookies(r.URL) {
		r.AddCookie(cookie)
	}
	g.handler().ServeHTTP(w, r)
	return w
}

func TestOtherSitesCannotPostTheHomePagesForms(t *testing.T) {
	t.Parallel()
	g := newPortalRig(t)
	for _, form := range []struct{ path, body string }{
		{"/workspaces/team/shop", "do=share&target=ide&users=eve@example.com"},
		{"/workspaces/team/shop", "do=open&target=5173"},
		{"/workspaces/team/shop", "do=take-back&target=review"},
		{"/open/team/shop/5173", ""},
	} {
		for _, tc := range []struct {
			header         http.Header
			status, writes int
		}{
			{http.Header{"Sec-Fetch-Site": {"same-origin"}, "Origin": {loginOrigin}}, http.StatusFound, 1},
			{http.Header{"Origin": {loginOrigin}}, http.StatusFound, 1},
			{http.Header{"Sec-Fetch-Site": {"cross-site"}}, http.StatusForbidden, 0},
			{http.Header{"Sec-Fetch-Site": {"same-site"}}, http.StatusForbidden, 0},
			{http.Header{"Origin": {asked.Origin}}, http.StatusForbidden, 0},
			{http.Header{"Origin": {"null"}}, http.StatusForbidden, 0},
		} {
			g.shop.writes = 0
			w := g.sendWithCookies(http.MethodPost, form.path, form.body, tc.header)
			equal(t, fmt.Sprint(form, tc.header, ": status and writes"), []int{w.Code, g.shop.writes}, []int{tc.status, tc.writes})
		}
	}
}

func TestPagesTakeOnlyASessionAndTheAPIOnlyACredential(t *testing.T) {
	t.Parallel()
	g := newPortalRig(t)
	keys, err := readKeys(g.keysDirectory)
	check(t, err)
	ana := session{Identity: access.Identity{User: "ana@example.com"}, AuthTime: time.Now().Unix()}
	bearer := func(tokenType string) http.Header {
		return http.Header{"Authorization": {"Bearer " + signed(t, keys, tokenType, loginOrigin, time.Hour, ana)}}
	}
	statuses := func(header http.Header) []int {
		return []int{g.sendWithCookies(http.MethodGet, "/", "", header).Code, g.sendWithCookies(http.MethodGet, access.WorkspacesPath, "", header).Code}
	}
	equal(t, "a session", statuses(http.Header{}), []int{200, 401})
	g.forget()
	equal(t, "a credential", statuses(bearer(credentialType)), []int{401, 200})
	equal(t, "a session as a bearer token", statuses(bearer(sessionType)), []int{401, 401})
	equal(t, "nothing", statuses(http.Header{}), []int{401, 401})
}
