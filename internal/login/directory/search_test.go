package directory

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/kube/shares"
	"github.com/workspace-routing/workspace-routing/internal/model/dwr"
	m "github.com/workspace-routing/workspace-routing/internal/model/modeltest"
)

func TestSearch(t *testing.T) {
	t.Parallel()
	n, shared := newNames(), []*kube.Entry[summary]{}
	for key, spec := range map[string]string{
		"team/shop":               "routingClass: oidc, access: {owner: ana@example.com}",
		"lab/shop":                "routingClass: oidc, access: {owner: ana@example.com}",
		"team/api":                "routingClass: oidc, access: {owner: Zoe@example.com, users: [ana@example.com]}",
		"team/blog":               "routingClass: oidc, access: {owner: Zoe@example.com, groups: [writers]}",
		"team/demo":               "routingClass: oidc, access: {owner: Zoe@example.com}",
		"team/other":              "routingClass: oidc, access: {owner: Zoe@example.com}",
		"team/banana":             "routingClass: oidc, access: {owner: Zoe@example.com, users: [dana@example.com]}",
		"team/a":                  "routingClass: oidc, access: {owner: dana@example.com}",
		"team/x-api":              "routingClass: oidc, access: {owner: dana@example.com}",
		"lab/api":                 "routingClass: oidc, access: {owner: Zoe@example.com, users: [dana@example.com]}",
		"team/routing-workspace1": "routingClass: oidc, access: {owner: dana@example.com}",
		"team/oauth":              "routingClass: openshift-oauth, access: {owner: ana@example.com}",
	} {
		routing := m.Routing(t, spec+", "+m.Endpoints(`{name: web, targetPort: 8080, secure: true, access: {users: [guest@example.com]}}`))
		routing.Namespace, routing.Name, _ = strings.Cut(key, "/")
		if routing.Name == "routing-workspace1" {
			routing.Annotations = map[string]string{dwr.AnnotationName: "notes"}
		}
		e := &kube.Entry[summary]{Value: new(Directory).summarize(routing, nil)}
		e.Key = client.ObjectKeyFromObject(routing)
		n.routings.update(nil, e)
		if key == "team/demo" || key == "team/api" {
			shared = append(shared, e)
		}
	}
	ana := access.Identity{User: "ana@example.com", Groups: []string{"writers"}}
	dana := access.Identity{User: "dana@example.com"}
	for _, tc := range []struct {
		who         access.Identity
		shared      []*kube.Entry[summary]
		query, want string
	}{
		{ana, shared, "", "[lab/shop team/shop team/api team/blog team/demo]"},
		{ana, shared, " SHOP ", "[lab/shop team/shop]"},
		{ana, shared, "shop team", "[team/shop]"},
		{ana, shared, "zoe", "[team/api team/blog team/demo]"},
		{ana, shared, "other", "[]"},
		// A name comes before the owner's address, and a whole name before part of one, whoever owns the workspace.
		{dana, nil, "ana", "[team/banana team/a team/routing-workspace1 team/x-api]"},
		{dana, nil, "api", "[lab/api team/x-api]"},
		{dana, nil, "/notes", "[team/routing-workspace1]"},
		{dana, nil, "team/routing-workspace1", "[team/routing-workspace1]"},
		{access.Identity{User: "guest@example.com"}, nil, "team/o", "[team/other]"},
		{access.Identity{User: "eve@example.com"}, nil, "", "[]"},
		{access.Identity{User: "zoe@EXAMPLE.com"}, nil, "demo", "[team/demo]"},
		{access.Identity{User: "zoe@example.com", ByName: true}, nil, "", "[]"},
		{access.Identity{User: "writers"}, nil, "", "[]"},
		{access.Identity{User: "cy", GroupSet: access.NewTaggedGroupSet([]string{"other", "writers"}, 64)}, nil, "", "[team/blog]"},
		{access.Identity{User: "cy", GroupSet: access.NewGroupSet([]string{"other", "writers"}, 64)}, nil, "", "[team/blog]"},
		{access.Identity{User: "ana@example.com", Link: "digest"}, nil, "", "[]"},
		{access.Identity{}, nil, "", "[]"},
	} {
		if got := fmt.Sprint(n.search(tc.shared, tc.who, tc.query)); got != tc.want {
			t.Errorf("%s searching for %q: got %s, want %s", tc.who.User, tc.query, got, tc.want)
		}
	}
}

func namingGroups(namespace, name string, groups ...string) *kube.Entry[summary] {
	return &kube.Entry[summary]{Meta: kube.Meta{Key: client.ObjectKey{Namespace: namespace, Name: name}}, Value: summary{people: access.People{Groups: groups}}}
}

func numbered(prefix string, count int) (groups []string) {
	for i := range count {
		groups = append(groups, fmt.Sprint(prefix, i))
	}
	return groups
}

// namesChecked counts the names that a search for a user has to check.
func (n names) namesChecked(who access.Identity) (count int) {
	for _, tag := range who.GroupTags() {
		n.routings.visit(bucketKey{tag, true}, func(string) bool { count++; return false }, nil)
	}
	return count
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// This test measures the heap, so it is not parallel.
func TestASearchDoesNotPayForAnotherTenant(t *testing.T) {
	n, mine := newNames(), numbered("mine-", 10)
	who := access.Identity{User: "ana@example.com", GroupSet: access.NewTaggedGroupSet(mine, 64)}
	n.routings.update(nil, namingGroups("team", "shop", mine[9]))
	search := func() { m.Matches(t, "the result", fmt.Sprint(n.search(nil, who, "")), `^\[team/shop\]$`) }
	allocations := func() float64 { return testing.AllocsPerRun(10, func() { n.search(nil, who, "") }) }
	alone, heap := allocations(), liveHeap()

	for i := range 500 {
		n.routings.update(nil, namingGroups("hostile", fmt.Sprint(i), numbered(fmt.Sprint("g", i, "-"), 1280)...))
	}
	if grown := (liveHeap() - heap) >> 20; grown > 48 {
		t.Errorf("640,000 names and their index take %d MiB", grown)
	}
	search()
	if got := allocations(); got > alone {
		t.Errorf("a search makes %.0f allocations, and made %.0f without the other tenant", got, alone)
	}
	// One name in 65,536 has the tag of any one group.
	if checked := n.namesChecked(who); checked > 200 {
		t.Errorf("a search checks %d names", checked)
	}
	who.GroupSet = access.NewGroupSet(mine, 64)
	search()
}

func TestNamesThatWereChosenToCollideAreNotAllIndexed(t *testing.T) {
	t.Parallel()
	var twins []string
	for i := 0; len(twins) < 2*maxSameTag; i++ {
		if name := fmt.Sprint(i); access.TagOf(name) == access.TagOf("team") {
			twins = append(twins, name)
		}
	}
	n, who := newNames(), access.Identity{User: "ana@example.com", GroupSet: access.NewTaggedGroupSet([]string{"team"}, 0)}
	n.routings.update(nil, namingGroups("hostile", "twins", twins...))
	// A name that is repeated, as on several endpoints, takes one place.
	n.routings.update(nil, namingGroups("team", "shop", append(slices.Repeat(twins[:1], 10), "team")...))
	m.Matches(t, "the result, and the names checked", fmt.Sprint(n.search(nil, who, ""), n.namesChecked(who)), `^\[team/shop\] 6$`)
}

func TestTheIndexFollowsChangesAndForgetsOldVersions(t *testing.T) {
	t.Parallel()
	n, entries := newNames(), make([]*kube.Entry[summary], 10)
	set := func(i int, groups ...string) {
		var next *kube.Entry[summary]
		if groups != nil {
			next = namingGroups("team", fmt.Sprint(i), groups...)
		}
		n.routings.update(entries[i], next)
		entries[i] = next
	}
	found := func(group string) int {
		return len(n.search(nil, access.Identity{User: "ana", Groups: []string{group}}, ""))
	}
	for i := range 1000 {
		set(i%10, "all", "all", fmt.Sprint("round-", i/10))
	}
	set(0, "other")
	set(1)
	if diff := cmp.Diff([]int{8, 8, 0, 1}, []int{found("all"), found("round-99"), found("round-98"), found("other")}); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if kept := len(n.routings.buckets[bucketKey{access.TagOf("all"), true}].mentions); kept > 2*len(entries) {
		t.Errorf("%d mentions are kept", kept)
	}
	for i := range entries {
		set(i)
	}
	if left := len(n.routings.buckets) + len(n.routings.current); left > 0 {
		t.Errorf("%d buckets and objects are left", left)
	}
}

func TestNamespacesTakeTurnsAtTheGroupsInUse(t *testing.T) {
	t.Parallel()
	n, groups := newNames(), numbered("g", 300)
	n.routings.update(nil, namingGroups("hostile", "a", groups[:125]...))
	n.routings.update(nil, namingGroups("hostile", "b", groups[125:280]...))
	n.routings.update(nil, namingGroups("team", "shop", "g270", "g290"))
	n.shares.update(nil, &shares.Entry{
		Meta: kube.Meta{Key: client.ObjectKey{Namespace: "lab", Name: "review"}}, Value: &v1alpha1.WorkspaceShare{Spec: v1alpha1.WorkspaceShareSpec{Groups: []string{"g299"}}},
	})
	inUse := n.groupsInUse(groups)
	m.Matches(t, "the first of them, and their number", fmt.Sprint(inUse[:6], len(inUse)), `^\[g0 g270 g299 g1 g290 g2\] 282$`)
}
