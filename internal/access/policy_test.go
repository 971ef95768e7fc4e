package access

import "testing"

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
		if got := policy.Admits(Identity{Email: tc.email, Groups: []string{tc.group}}, tc.endpoint); got != tc.want {
			t.Errorf("%s: got %t", tc.name, got)
		}
	}
}
