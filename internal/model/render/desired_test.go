package render_test

import (
	"strings"
	"testing"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	m "github.com/workspace-routing/workspace-routing/internal/model/modeltest"
	"github.com/workspace-routing/workspace-routing/internal/model/render"
)

var actions = map[render.Action]string{render.Keep: "keep", render.Ensure: "ensure", render.UpdateOnly: "update", render.Delete: "delete"}

func TestDesired(t *testing.T) {
	webAndDB := m.Endpoints(m.Web, m.DB)
	forbidden := []string{"default_class=cluster", "allowed_classes=cluster"}
	for _, tc := range []struct {
		name string
		// before is the spec whose children exist.
		before, spec string
		keys         []string
		mode         render.Mode
		records      m.Records
		want         string
	}{
		{name: "new", spec: webAndDB, want: "ensure Service shop, ensure Service db, ensure Route shop-web"},
		{name: "access-control objects come first", spec: m.Login + m.Endpoints(m.Secure),
			want: "ensure NetworkPolicy shop-login, ensure Secret shop-login, ensure Service shop, ensure Route shop-web"},
		{name: "routes close first and Services last", before: webAndDB, spec: m.Endpoints(m.API),
			want: "delete Route shop-web, ensure Service shop, keep Route shop-api, delete Service db", records: m.Records{"Service shop": m.Unread}},
		{name: "made internal", before: webAndDB, spec: m.Endpoints(`{name: web, targetPort: 8080, exposure: internal}`, m.DB),
			want: "delete Route shop-web, ensure Service shop, ensure Service db"},
		{name: "made secure", before: m.Login + m.Endpoints(m.Web), spec: m.Login + m.Endpoints(m.Secure),
			want: "delete Route shop-web, ensure NetworkPolicy shop-login, ensure Secret shop-login, ensure Service shop, ensure Route shop-web"},
		{name: "a move keeps the old route", before: m.Endpoints(m.Web), spec: m.Endpoints(m.Web), keys: []string{"suffix=new.example"},
			want: "ensure Service shop, update Route shop-web, ensure Route shop-web"},
		{name: "an endpoint with a problem keeps its route", before: m.Endpoints(m.Web), spec: "routingSuffix: other.example, " + m.Endpoints(m.Web),
			want: "ensure Service shop, update Route shop-web"},

		{name: "stopping", before: webAndDB, spec: webAndDB, mode: render.Stopping, want: "update Service shop, update Route shop-web, delete Service db"},
		{name: "stopped", before: m.Login + m.Endpoints(m.Secure), spec: m.Login + m.Endpoints(m.Secure), mode: render.Stopped,
			want: "delete Route shop-web, ensure NetworkPolicy shop-login, ensure Secret shop-login, delete Service shop"},

		{name: "no plan makes nothing", spec: m.Login + m.Endpoints(m.Secure), keys: forbidden, want: "update NetworkPolicy shop-login, update Secret shop-login"},
		{name: "no plan keeps what the spec asks for", before: webAndDB, spec: "routingClass: basic, " + webAndDB, keys: forbidden,
			want: "keep Route shop-web, update Service db, update Service shop"},
		{name: "no plan closes the rest", before: webAndDB, spec: "routingClass: basic, " + m.Endpoints(m.API), keys: forbidden,
			want: "delete Route shop-web, delete Service db, delete Service shop"},
		{name: "no plan keeps the access-control objects", before: m.Login + m.Endpoints(m.Secure), spec: m.Login + m.Endpoints(), keys: forbidden, mode: render.Stopped,
			want: "delete Route shop-web, keep NetworkPolicy shop-login, keep Secret shop-login, delete Service shop"},

		{name: "a route is not pointed at a missing port", before: m.Endpoints(m.Web), spec: m.Endpoints(`{name: web, targetPort: 1}`),
			want: "ensure Service shop, keep Route shop-web"},
		{name: "no route leads to a Service that we do not own", before: webAndDB, spec: webAndDB, records: m.Records{"Service shop": m.Taken},
			want: "ensure Service shop, ensure Service db, delete Route shop-web"},
		{name: "an open route may go ahead of its Service", before: m.Endpoints(m.DB), spec: webAndDB, records: m.Records{"Service shop": m.Uncreated},
			want: "ensure Service shop, ensure Service db, ensure Route shop-web"},
		{name: "a protected route waits for its access-control objects", before: m.Login + m.Endpoints(m.Secure), spec: m.Login + m.Endpoints(m.Secure),
			records: m.Records{"Secret shop-login": m.Uncreated, "Route shop-web": {}},
			want:    "ensure NetworkPolicy shop-login, ensure Secret shop-login, ensure Service shop, keep Route shop-web"},
		{name: "and closes if a stranger has one's name", before: m.Login + m.Endpoints(m.Secure), spec: m.Login + m.Endpoints(m.Secure),
			records: m.Records{"Secret shop-login": m.Taken},
			want:    "ensure NetworkPolicy shop-login, ensure Secret shop-login, ensure Service shop, delete Route shop-web"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			seen := m.Healthy(m.Render(m.Routing(t, tc.before), m.Config(t)))
			m.Overlay(seen, tc.records)
			r := m.Render(m.Routing(t, tc.spec), m.Config(t, tc.keys...))
			wants := r.Desired(tc.mode, seen)
			all := wants.First
			for _, route := range wants.Routes {
				route.Action = r.Dependencies(seen).SafeAction(route)
				all = append(all, route.Want)
			}
			var got []string
			for _, want := range append(all, wants.Last...) {
				got = append(got, actions[want.Action]+" "+m.ShortName(want.ID))
			}
			if got := strings.Join(got, ", "); got != tc.want {
				t.Errorf("\n got: %s\nwant: %s", got, tc.want)
			}
		})
	}
}

func TestOnlyWhatHasBeenMadeIsLookedFor(t *testing.T) {
	routing := m.Routing(t, m.Login+m.Endpoints(m.Secure))
	expect := func(want string) {
		t.Helper()
		var got []string
		for _, id := range m.Render(routing, m.Config(t)).Expected() {
			got = append(got, m.ShortName(id))
		}
		if got := strings.Join(got, ", "); got != want {
			t.Errorf("\n got: %s\nwant: %s", got, want)
		}
	}
	expect("")
	routing.Status.ObservedGeneration = 1
	expect("NetworkPolicy shop-login, Secret shop-login, Service shop")
	routing.Spec.Stopped = true
	expect("NetworkPolicy shop-login, Secret shop-login")
	routing.Generation = 2
	routing.Status.ExposedEndpoints = map[string][]v1alpha1.ExposedEndpoint{"tools": {{
		Name: "gone", Service: &v1alpha1.ServicePort{Name: "old"}, Routes: []v1alpha1.RouteStatus{{Kind: "Ingress", Name: "old"}, {Kind: "Future"}},
	}}}
	expect("Service old, Ingress old")
}
