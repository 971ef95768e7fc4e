package login

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/login/directory"
	m "github.com/workspace-routing/workspace-routing/internal/model/modeltest"
	"github.com/workspace-routing/workspace-routing/internal/naming"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

func originOf(endpoint string) string {
	return "https://shop-" + naming.HostHash("team", "shop", endpoint) + ".example.com"
}

var asked = access.Request{Origin: originOf("ide"), Challenge: access.Digest("secret"), Return: "/deep?a=b", MaxAge: time.Hour}

// served returns a routing of class oidc with the status of one that is Ready.
func served(t *testing.T, people string, endpoints ...string) *v1alpha1.WorkspaceRouting {
	routing := m.Routing(t, "routingClass: oidc, access: "+people+", "+m.Endpoints(endpoints...))
	r := m.Render(routing, m.Config(t))
	routing.Status.PodAdditions, routing.Status.ExposedEndpoints = r.PodAdditions, map[string][]v1alpha1.ExposedEndpoint{}
	for _, e := range r.Endpoints {
		routing.Status.ExposedEndpoints["tools"] = append(routing.Status.ExposedEndpoints["tools"], v1alpha1.ExposedEndpoint{
			Name: e.Name, Service: new(e.Service(true)), Routes: []v1alpha1.RouteStatus{{Origin: originOf(e.Name), State: v1alpha1.RoutePublished}},
		})
	}
	return routing
}

func workspaceOf(routing *v1alpha1.WorkspaceRouting) *directory.Workspace {
	return directory.WorkspaceOf(routing, nil, &config.Config{}, time.Now())
}

func shop(t *testing.T) *v1alpha1.WorkspaceRouting {
	return served(t, "{owner: ana@example.com, groups: [team]}", "{name: ide, targetPort: 1, secure: true}",
		"{name: preview, targetPort: 2, secure: true, attributes: {appHost: localhost}, access: {users: [guest@example.com], groups: [reviewers]}}", "{name: open, targetPort: 3}")
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestNextStep(t *testing.T) {
	now := time.Unix(1e9, 0)
	aged := func(age time.Duration) *session { return &session{AuthTime: now.Add(-age).Unix()} }
	recent, old, partial := aged(10*time.Minute), aged(time.Hour), &session{AuthTime: now.Unix(), MoreGroups: true}
	for _, tc := range []struct {
		name     string
		maxAge   time.Duration
		prompt   access.Prompt
		who      *session
		admitted bool
		want     step
	}{
		{"nobody", time.Hour, "", nil, false, stepProvider},
		{"known", time.Hour, "", recent, true, stepGrant},
		{"an unknown prompt", time.Hour, "other", recent, true, stepGrant},
		{"known too long ago", time.Hour, "", old, true, stepProvider},
		{"a stranger", time.Hour, "", recent, false, stepRefuse},
		{"a stranger with more groups than we kept", time.Hour, "", partial, false, stepProvider},
		{"the same, back from the provider", time.Hour, access.PromptDone, partial, false, stepRefuse},
		{"trying again", time.Hour, access.PromptFresh, recent, false, stepProvider},
		{"switching", time.Hour, access.PromptSwitch, recent, true, stepProvider},
		{"a frame", time.Hour, access.PromptNone, recent, true, stepGrant},
		{"nobody in a frame", time.Hour, access.PromptNone, nil, false, stepReturnEmpty},
		{"a stranger in a frame", time.Hour, access.PromptNone, recent, false, stepReturnEmpty},
		{"back with no cookie", time.Hour, access.PromptDone, nil, false, stepStopLoop},
		{"a released sidecar", 0, "", aged(0), true, stepProvider},
		{"the same, back from the provider", 0, access.PromptDone, aged(time.Second), true, stepGrant},
		{"the same, long after", 0, access.PromptDone, recent, true, stepStopLoop},
	} {
		equal(t, tc.name, nextStep(access.Request{MaxAge: tc.maxAge}, tc.prompt, tc.who, tc.admitted, now), tc.want)
	}
}

func TestAWorkspaceLearnsOnlyOfTheGroupsThatItNames(t *testing.T) {
	w, groups := workspaceOf(shop(t)), []string{"board", "Team"}
	for i := range 2 * maxSessionGroups {
		groups = append(groups, fmt.Sprint("other-", i))
	}
	cy := access.Identity{User: "cy@example.com", Groups: append(groups, "reviewers", "team")}
	who := sessionFor(cy, w.GroupsOf(cy, asked.Origin), maxSessionGroups, time.Now())
	equal(t, "the session has", []bool{who.IsIn("team"), who.IsIn("board"), who.IsIn(groups[len(groups)-1]), who.MoreGroups}, []bool{true, true, false, true})
	g := grantFor(&who, w, asked, "id")
	equal(t, "the list", g.Groups, []string{"team", "reviewers"})
	g.Groups = nil
	equal(t, "the set has", []bool{g.IsIn("team"), g.IsIn("reviewers"), g.IsIn("board")}, []bool{true, true, false})
}

func TestADecisionHasWhatThePersonMayOpenBehindTheSidecar(t *testing.T) {
	w, ide, preview := workspaceOf(shop(t)), originOf("ide"), originOf("preview")
	equal(t, "the owner's", decisionFor(access.Identity{User: "ana@example.com"}, w, ide, time.Time{}),
		&access.Decision{Workspace: "team/shop", Apps: map[string]access.AllowedApp{ide: {App: access.App{Port: 1}}, preview: {App: access.App{Port: 2, Localhost: true}}}})
	equal(t, "a guest's", slices.Collect(maps.Keys(decisionFor(access.Identity{User: "guest@example.com"}, w, preview, time.Time{}).Apps)), []string{preview})
}

func TestTheLargestGrantFitsARoutersBuffer(t *testing.T) {
	var endpoints, groups []string
	for i := range 128 {
		endpoints, groups = append(endpoints, fmt.Sprintf("{name: e%d, targetPort: %d, secure: true, attributes: {appHost: localhost}}", i, 60000+i)), append(groups, fmt.Sprintf("g%0319d", i))
	}
	w, request := workspaceOf(served(t, "{owner: ana@example.com, groups: ["+strings.Join(groups, ", ")+"]}", endpoints...)), asked
	request.Origin, request.Return = originOf("e127"), "/"+strings.Repeat("x", 500)
	who := sessionFor(access.Identity{User: strings.Repeat("c", 60), Groups: groups}, nil, maxSessionGroups, time.Now())
	g := grantFor(&who, w, request, strings.Repeat("i", cookieIDLength))
	g.Decision = decisionFor(who.Identity, w, request.Origin, time.Now())
	token, err := access.Sign(newKeyring(t).signer(), access.LegacyGrantType, request.Origin, time.Now(), g)
	check(t, err)
	// nginx takes 4 KiB for all of a response's headers.
	if size := len(request.Callback(access.ParamGrant, token)); size > 3600 || g.Decision.Apps[request.Origin].Port != 60127 || len(g.Groups) != 1 {
		t.Errorf("got %d bytes: %+v", size, g)
	}
}

func TestOnlyARoutingsOwnOriginsCount(t *testing.T) {
	host := func(namespace, endpoint string) string {
		return "shop-" + naming.HostHash(namespace, "shop", endpoint) + ".example.com"
	}
	for origin, want := range map[string]bool{
		"https://" + host("team", "ide"):           true,
		"https://" + host("team", "ide") + ":8443": true,
		"http://" + host("team", "ide"):            false,
		"https://" + host("other", "ide"):          false,
		"https://" + host("team", "preview"):       false,
		"https://other.example":                    false,
	} {
		routing := served(t, "{owner: ana@example.com}", "{name: ide, targetPort: 1, secure: true}")
		routing.Status.ExposedEndpoints["tools"][0].Routes[0].Origin = origin
		equal(t, origin, len(workspaceOf(routing).Origins) == 1, want)
		routing.Status.PodAdditions.Containers[0].Name = "another-proxy"
		equal(t, origin+" with another sidecar", workspaceOf(routing).Origins, nil)
	}
}
