package portal

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/workspace-routing/workspace-routing/internal/access"
	m "github.com/workspace-routing/workspace-routing/internal/model/modeltest"
)

func decode[T any](r response) (value T) {
	r.t.Helper()
	equal(r.t, "content type", r.Header().Get("Content-Type"), "application/json")
	if err := json.Unmarshal(r.Body.Bytes(), &value); err != nil {
		r.t.Fatal(err)
	}
	return value
}

func TestSearchAndPaging(t *testing.T) {
	t.Parallel()
	f, names := newFixture(t), []string{"shop"}
	for i := range 2 * pageSize {
		names = append(names, f.addRouting(fmt.Sprintf("api-%02d", i), "{owner: ana@example.com}", m.Secure).Name)
	}
	heading, hyperlink := regexp.MustCompile(`<div class="title"><h2>(.*?)</h2>`), regexp.MustCompile(`href="([^"]*)" rel="(?:prev|next)"`)
	matches := func(pattern *regexp.Regexp, r response) (all []string) {
		for _, match := range pattern.FindAllStringSubmatch(r.text(), -1) {
			all = append(all, match[1])
		}
		return all
	}
	for _, tc := range []struct {
		query       string
		page, pages int
		names       []string
		neighbours  []string
	}{
		{"", 1, 3, names[:20], []string{"/?page=2"}},
		{"page=2", 2, 3, names[20:40], []string{"/?page=1", "/?page=3"}},
		{"page=3", 3, 3, names[40:], []string{"/?page=2"}},
		{"page=4", 3, 3, names[40:], []string{"/?page=2"}},
		{"page=-1", 1, 3, names[:20], []string{"/?page=2"}},
		{"page=two", 1, 3, names[:20], []string{"/?page=2"}},
		{"q=api", 1, 2, names[1:21], []string{"/?page=2&q=api"}},
		{"q=api&page=2", 2, 2, names[21:], []string{"/?page=1&q=api"}},
		{"q=shop&page=2", 1, 1, names[:1], nil},
		{"q=" + strings.Repeat("x", maxSearch), 1, 1, nil, nil},
	} {
		page := f.get("owner", "/?"+tc.query).hasStatus(http.StatusOK)
		equal(t, tc.query+": the page's workspaces", matches(heading, page), tc.names)
		equal(t, tc.query+": previous and next", matches(hyperlink, page), tc.neighbours)

		listing := decode[access.Listing](f.get("owner", "/api/workspaces?"+tc.query))
		var listed []string
		for _, w := range listing.Workspaces {
			listed = append(listed, w.Name)
		}
		equal(t, tc.query+": the API's workspaces", listed, tc.names)
		equal(t, tc.query+": page and pages", []int{listing.Page, listing.Pages}, []int{tc.page, tc.pages})
	}
	f.get("owner", "/?q=none").shows("Nothing matches “none”", `value="none"`)
	f.get("owner", "/api/workspaces?q=none").shows(`"workspaces":[]`)
	for _, path := range []string{"/", "/api/workspaces"} {
		f.get("owner", path+"?q="+strings.Repeat("x", maxSearch+1)).hasStatus(http.StatusBadRequest).shows("200 characters")
	}
}

func TestTheAPIDescribesAWorkspace(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	for user, want := range map[string]string{
		"owner": "owner [ide ssh web] 1", "member": "member [ide ssh web] 1", "group member": "member [ide ssh web] 1",
		"guest": "guest [web] 0", "invited": "guest [web] 0",
	} {
		w := decode[access.ListedWorkspace](f.get(user, shopAPI).hasStatus(http.StatusOK))
		var endpoints []string
		for _, e := range w.Endpoints {
			endpoints = append(endpoints, e.Name)
			equal(t, user+": access to "+e.Name+" ends", !e.Until.IsZero(), user == "invited")
		}
		slices.Sort(endpoints)
		equal(t, user+": role, endpoints and shares", fmt.Sprintf("%s %v %d", w.Role, endpoints, len(w.Shares)), want)
		equal(t, user+": the listing", decode[access.Listing](f.get(user, "/api/workspaces")).Workspaces, []access.ListedWorkspace{w})
	}
	equal(t, "a stranger's error", decode[access.ErrorResponse](f.get("stranger", shopAPI)).Code, "not_found")
}

func TestTheListShowsAWorkspacesState(t *testing.T) {
	t.Parallel()
	run(t, "running", func(_ *testing.T, f *fixture) {
		f.get("owner", "/").shows(">Ready<", `href="`+f.origins["ide"]+`/editor/"`, "ssh shop.team.ssh.login.example", `href="vscode://vscode-remote/ssh-remote+shop.team.ssh.login.example/"`)
	})
	run(t, "stopped", func(_ *testing.T, f *fixture) {
		stop(f)
		f.get("owner", "/").shows(">Stopped<", "Start it").hides(f.origins["ide"])
	})
	run(t, "starting", func(_ *testing.T, f *fixture) {
		unserve(f)
		f.get("owner", "/").shows(">Preparing<", "no address yet")
	})
	run(t, "with ports", func(_ *testing.T, f *fixture) {
		f.addShare("new", "port: 3000")
		address := f.publish(f.addShare("served", "port: 5173"))
		f.get("member", "/").shows(`href="/open/team/shop/3000">Port 3000`, `href="`+address+`">Port 5173`)
		f.get("guest", "/").hides("3000", "5173")
	})
}
