package portal

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/model/dwr"
	m "github.com/workspace-routing/workspace-routing/internal/model/modeltest"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

func TestEveryPageGivesTheSameState(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		change       func(*fixture)
		phase, cause string
	}{
		"no ready pod":     {func(f *fixture) { f.setPod(false, time.Hour) }, "Preparing", "no ready pod since"},
		"a mistyped class": {func(f *fixture) { f.shop.Spec.RoutingClass, f.shop.Status = "oicd", v1alpha1.WorkspaceRoutingStatus{} }, "Preparing", "oicd"},
		"no start_url": {func(f *fixture) {
			f.config = m.Config(f.t)
			stop(f)
		}, "Stopped", "spec.stopped"},
		"a quota": {func(f *fixture) {
			unserve(f)
			meta.FindStatusCondition(f.shop.Status.Conditions, v1alpha1.ConditionReady).Message = "exceeded quota: " + markupText
		}, "Preparing", "exceeded quota"},
	} {
		run(t, name, func(t *testing.T, f *fixture) {
			tc.change(f)
			state := decode[access.ListedWorkspace](f.get("owner", shopAPI)).State
			equal(t, "the phase, and whether waiting helps", []any{state.Phase, state.WaitingHelps}, []any{tc.phase, false})
			for _, address := range []string{"/", shopPage, "/open/team/shop/web"} {
				page := f.navigate("group member", address).shows(state.Explanation, state.Advice(), "<summary>Technical details", tc.cause).hides(">Ready<", "is starting")
				equal(t, "markup at "+address, strings.Contains(page.Body.String(), "<blink>"), false)
				f.navigate("guest", address).shows(state.Explanation, state.Advice()).hides("Technical details", tc.cause)
			}
		})
	}
}

func TestAStoppedWorkspacesCardLeadsToTheWaitingPage(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	stop(f)
	f.get("owner", "/").shows(`href="https://start.example/shop/ide" target="_blank" rel="noopener" data-then="/open/team/shop/ide"`, `<a href="/open/team/shop/web">web</a>`)
}

func TestABookmarkRedirectsABrowserOnlyWhenTheRouterHasAPod(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		isReady bool
		age     time.Duration
		want    int
	}{"no pod": {false, time.Minute, 503}, "a new pod": {true, 0, 503}, "a pod that has been ready": {true, time.Minute, 302}} {
		run(t, name, func(_ *testing.T, f *fixture) {
			f.setPod(tc.isReady, tc.age)
			f.navigate("owner", "/open/team/shop/web").hasStatus(tc.want)
			// Other clients cannot wait, and the condition may be out of date.
			f.get("owner", "/open/team/shop/web").hasStatus(http.StatusFound)
		})
	}
}

func TestWaitingForAnOpenEndpoint(t *testing.T) {
	t.Parallel()
	const open = "{name: site, targetPort: 3000, access: {users: [gus@example.com]}}"
	f := newFixture(t)
	f.shop = f.addRouting("mixed", "{owner: ana@example.com}", m.Secure, open)
	protected, origin := f.shop.Status.ExposedEndpoints["tools"][0].Routes[0].Origin, f.shop.Status.ExposedEndpoints["tools"][1].URL
	poll := func(user, address string) []string {
		got := decode[web.Progress](f.poll(user, address))
		return []string{got.Next, got.Probe, got.CatchAll}
	}
	const waiting = "/wait/team/mixed/site/page"
	f.setPod(false, time.Minute)
	equal(t, "the owner's page asks the sidecar", poll("owner", waiting), []string{origin + "/page", protected + access.PresencePath + "?token=open-port-3000", ""})
	equal(t, "a guest, who may not learn its host, waits for the pod", poll("guest", waiting), []string{"", "", ""})
	needsSidecar := func() bool { return decode[web.Progress](f.poll("owner", waiting)).Proxied }
	equal(t, "it waits for the sidecar's response", needsSidecar(), true)
	f.setPod(true, 0)
	equal(t, "and for the router", poll("guest", waiting), []string{"", "", ""})
	f.setPod(true, time.Minute)
	equal(t, "and then goes on", poll("guest", waiting), []string{origin + "/page", "", ""})
	equal(t, "with a ready pod, a sidecar that does not respond holds the owner up", needsSidecar(), false)
	f.navigate("owner", "/open/team/mixed/site").hasStatus(http.StatusServiceUnavailable)

	// OpenShift's router sends a browser here when no pod takes its connection.
	fromRouter := "/wait?url=" + url.QueryEscape(origin+"/page")
	f.get("guest", fromRouter).shows("site of mixed does not answer", "nothing listens on port 3000").hides("is starting")
	equal(t, "it leaves once the router's page is gone", poll("guest", fromRouter), []string{origin + "/page", "", origin + access.PresencePath})

	for _, change := range []func(*fixture){func(*fixture) {}, stop} {
		change(f)
		f.get("owner", "/workspaces/team/mixed").shows("open to everyone", "<dt>site</dt><dd>anyone, with no login")
	}
}

func TestABookmarkKeepsItsPathAsItIs(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	for _, path := range []string{"//a", "/proxy/https://other.example//b/../c?d=//e", "/a%2F%2Fb/"} {
		equal(t, "the redirect", f.get("owner", "/open/team/shop/web"+path).text(), f.origins["web"]+path)
		equal(t, "the end of the wait", decode[web.Progress](f.poll("owner", "/wait/team/shop/web"+path)).Next, f.origins["web"]+path)
	}
	stop(f)
	long := f.origins["web"] + "/?" + strings.Repeat("a=1&", 450)
	waiting := f.get("anonymous", long).hasStatus(http.StatusFound).text()
	f.shop.Spec.Stopped = false
	equal(t, "a URL with many parameters", decode[web.Progress](f.poll("owner", waiting)).Next, long)
}

func TestAGuestIsToldThatAnEndpointIsNotSharedWithThem(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	for _, address := range []string{"/open/team/shop/ide", WaitingPage(f.origins["ide"])} {
		f.get("invited", address).shows("This endpoint is not shared with you", "Switch account")
		f.get("stranger", address).shows("There is no workspace at this address", "Switch account")
	}
}

func TestADevWorkspaceIsShownByItsOwnName(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.shop.Annotations = map[string]string{dwr.AnnotationName: "notes"}
	stop(f)
	f.get("owner", "/").shows("<h2>notes</h2>", "https://start.example/notes/ide", "/workspaces/team/notes", "/open/team/notes/ide").hides("shop")
	f.get("owner", shopAPI).shows(`"name":"shop","alias":"notes"`)
}

func TestASearchIsLimitedInCharacters(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.get("owner", "/?q="+url.QueryEscape(strings.Repeat("界", maxSearch))).hasStatus(http.StatusOK)
	f.get("owner", "/?q="+url.QueryEscape(strings.Repeat("界", maxSearch+1))).hasStatus(http.StatusBadRequest)
}
