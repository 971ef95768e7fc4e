package access

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestAdmits(t *testing.T) {
	policy := Policy{
		People: People{Users: []string{"Kim@example.com", ""}, Groups: []string{"team"}},
		Endpoints: map[string]Endpoint{
			"ide":     {},
			"preview": {People: People{Users: []string{"guest@example.com"}, Groups: []string{"reviewers"}}},
		},
	}
	for _, tc := range []struct {
		name, email, group, endpoint string
		want                         bool
	}{
		{"owner, in another case", "kim@EXAMPLE.com", "", "ide", true},
		{"owner, at an endpoint with guests", "kim@example.com", "", "preview", true},
		{"owner, at no endpoint", "kim@example.com", "", "gone", false},
		{"group", "cy@example.com", "team", "ide", true},
		{"group in another case", "cy@example.com", "Team", "ide", false},
		{"guest", "guest@example.com", "", "preview", true},
		{"guest elsewhere", "guest@example.com", "", "ide", false},
		{"guest group", "cy@example.com", "reviewers", "preview", true},
		{"guest group elsewhere", "cy@example.com", "reviewers", "ide", false},
		{"stranger", "eve@example.com", "other", "preview", false},
		{"Kelvin sign", "\u212aim@example.com", "", "ide", false},
		{"no address", "", "team", "ide", false},
		{"an address that is a group's name", "team", "", "ide", false},
	} {
		if got := policy.Admits(Identity{User: tc.email, Groups: []string{tc.group}}, tc.endpoint); got != tc.want {
			t.Errorf("%s: got %t", tc.name, got)
		}
		if got := policy.Admits(Identity{User: tc.email, GroupSet: NewGroupSet([]string{"first", tc.group}, 2)}, tc.endpoint); got != tc.want {
			t.Errorf("%s, with a set of groups: got %t", tc.name, got)
		}
	}
}

func TestCaseCountsInAName(t *testing.T) {
	policy := Policy{People: People{Users: []string{"kim"}}, Endpoints: map[string]Endpoint{"ide": {}}}
	for name, want := range map[string]bool{"kim": true, "Kim": false, "other": false} {
		if got := policy.Admits(Identity{User: name, ByName: true, Address: "kim"}, "ide"); got != want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestAGroupSetHasOneSize(t *testing.T) {
	var groups []string
	for i := range 40 {
		groups = append(groups, fmt.Sprint(i, strings.Repeat("g", 120)))
	}
	set := NewGroupSet(groups, 32)
	if empty := NewGroupSet(nil, 32); len(set) != len(empty) || empty.has("") || GroupSet("short").has("") {
		t.Errorf("got %d bytes, and with no group %v", len(set), empty)
	}
	for i, group := range groups {
		if set.has(group) != (i < 32) || set.has(group[:100]) {
			t.Errorf("group %d is wrong", i)
		}
	}
}

func TestADecisionAmendsOnlyItsOwnWorkspace(t *testing.T) {
	const ide, docs = "https://a-ide.example", "https://a-docs.example"
	stored := func() Policy {
		return Policy{Workspace: "team/shop", Origins: []string{ide}, Endpoints: map[string]Endpoint{"ide": {App: App{Port: 1}, People: People{Users: []string{"guest"}}}}}
	}
	for _, tc := range []struct {
		name, workspace, origin string
		port                    int32
		// opens says who may then open which port.
		opens string
	}{
		{"a new person", "team/shop", ide, 1, "bo ide:1, guest ide:1"},
		{"a new endpoint", "team/shop", docs, 2, "bo docs:2, guest ide:1"},
		{"a new port", "team/shop", ide, 2, "bo ide:2"},
		{"another workspace", "other/shop", docs, 22, "guest ide:1"},
		{"no workspace", "", docs, 22, "guest ide:1"},
	} {
		before, d := stored(), &Decision{Workspace: tc.workspace, Apps: map[string]AllowedApp{tc.origin: {App: App{Port: tc.port}}}}
		after := before.With(Identity{User: "bo"}, d)
		var opens []string
		for _, user := range []string{"bo", "guest"} {
			for _, origin := range after.Origins {
				if hash := HostHashAt(origin); after.Admits(Identity{User: user}, hash) {
					opens = append(opens, fmt.Sprintf("%s %s:%d", user, hash, after.Endpoints[hash].Port))
				}
			}
		}
		if got := strings.Join(opens, ", "); got != tc.opens || !before.IsExtendedBy(Identity{User: "bo"}, d) || after.IsExtendedBy(Identity{User: "bo"}, d) == (tc.workspace == "team/shop") {
			t.Errorf("%s: got %s", tc.name, got)
		}
		if diff := cmp.Diff(stored(), before); diff != "" {
			t.Errorf("%s has changed the stored policy:\n%s", tc.name, diff)
		}
	}
}

func TestAPathCannotChangeItsHost(t *testing.T) {
	for text, want := range map[string]string{
		"/a?b=c": "/a?b=c", "//other.example": "//other.example", "": "/", ".other.example": "/", "@other.example": "/", "https://other.example": "/",
		"/a\r\nSet-Cookie: b": "/", "/" + strings.Repeat("x", maxReturn): "/",
	} {
		if got := ShortPath(text); got != want {
			t.Errorf("%q: got %q", text, got)
		}
	}
}
