package portal

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	m "github.com/workspace-routing/workspace-routing/internal/model/modeltest"
)

func TestAbridged(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("x", 320)
	endpoint := access.ListedEndpoint{Name: "web", URL: "https://" + long}
	main, withPeople := access.ListedEndpoint{Name: "ide", Main: true}, access.ListedEndpoint{People: access.People{Users: slices.Repeat([]string{long}, 256)}}
	for name, tc := range map[string]struct {
		whole access.ListedWorkspace
		want  string
	}{
		"nothing":             {access.ListedWorkspace{}, ""},
		"a few endpoints":     {access.ListedWorkspace{Endpoints: []access.ListedEndpoint{endpoint, main, endpoint}}, ""},
		"many endpoints":      {access.ListedWorkspace{Endpoints: append(slices.Repeat([]access.ListedEndpoint{endpoint}, 2559), main)}, "2549 more endpoints"},
		"many with no URL":    {access.ListedWorkspace{Endpoints: make([]access.ListedEndpoint, 40)}, "8 more endpoints"},
		"one name too many":   {access.ListedWorkspace{People: access.People{Users: slices.Repeat([]string{long}, 7)}}, "1 more user or group"},
		"an endpoint's names": {access.ListedWorkspace{Endpoints: []access.ListedEndpoint{withPeople, main}}, "250 more users or groups"},
		"names and shares": {
			access.ListedWorkspace{People: withPeople.People, Shares: slices.Repeat([]access.ListedShare{{Name: long}}, 1000)}, "250 more users or groups, 984 more shares",
		},
	} {
		got := abridged(tc.whole)
		equal(t, name, got.Omitted.String(), tc.want)
		if tc.want == "" {
			equal(t, name, got, tc.whole)
		}
		isMain := func(e access.ListedEndpoint) bool { return e.Main }
		equal(t, name+": it has the main endpoint", slices.ContainsFunc(got.Endpoints, isMain), slices.ContainsFunc(tc.whole.Endpoints, isMain))
		if size := jsonSize(got); size > 13<<10 {
			t.Errorf("%s: it takes %d bytes", name, size)
		}
	}
}

func TestTheListIsBoundedWhateverNamesMyGroup(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.routings = nil
	huge := m.Routing(t, "routingClass: oidc, access: {owner: mallory@example.com, groups: [others]}")
	huge.Spec.Endpoints = map[string]v1alpha1.EndpointList{}
	for i := range 2560 {
		component := fmt.Sprintf("c%02d", i/128)
		huge.Spec.Endpoints[component] = append(huge.Spec.Endpoints[component], v1alpha1.Endpoint{Name: fmt.Sprint("endpoint-", i), TargetPort: int32(1000 + i)})
	}
	for i := range pageSize {
		routing := *huge
		routing.Name = fmt.Sprintf("huge-%02d", i)
		f.routings = append(f.routings, &routing)
	}

	page := f.get("stranger", "/").hasStatus(http.StatusOK)
	page.shows("endpoint-0<", "more endpoints", `href="/workspaces/team/huge-00" aria-label="Show all`, "Too large to show here", `href="/workspaces/team/huge-19"`)
	page.hides("endpoint-2559", "You have no workspaces")
	equal(t, "routings read for the page", f.reads, maxLargePerPage)
	api := f.get("stranger", "/api/workspaces")
	if page.Body.Len() > 40_000 || api.Body.Len() > 10_000 {
		t.Errorf("the page has %d bytes, and the listing %d", page.Body.Len(), api.Body.Len())
	}
	listing := decode[access.Listing](api)
	first := listing.Workspaces[0]
	equal(t, "workspaces and endpoints, shown or counted",
		[]int{len(listing.Workspaces) + len(listing.TooLarge), len(first.Endpoints) + first.Omitted.Endpoints}, []int{pageSize, 2560})

	f.get("stranger", "/workspaces/team/huge-19").shows("endpoint-2559")
	equal(t, "endpoints of one workspace", len(decode[access.ListedWorkspace](f.get("stranger", "/api/workspaces/team/huge-19")).Endpoints), 2560)
}
