package access

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func named(users ...string) People { return People{Users: users} }

func sharedPolicy() Policy {
	return Policy{
		Workspace: "team/shop", People: named("ana"), Origins: []string{"https://s-web.example", "https://s-port.example"},
		Endpoints: map[string]Endpoint{
			"ide": {App: App{Port: 1}},
			"web": {App: App{Port: 2}, People: named("guest"), Shares: []Share{
				{People: named("bo", "guest"), Until: 100}, {People: People{Groups: []string{"reviewers"}}, Until: 200}, {Link: "digest", Until: 150},
			}},
			"port": {App: App{Port: 3, Localhost: true}, ClosesAt: 300, Shares: []Share{{People: named("bo"), Until: 100}}},
			"ssh":  {App: App{Port: 4, Protocol: ProtocolTCP}},
		},
	}
}

// refusedAtAll stands for the end of someone who is not admitted.
const refusedAtAll = -1

func endFor(p Policy, who Identity, hostHash string, now time.Time) int64 {
	if until, admitted := p.AdmitsUntil(who, hostHash, now); admitted {
		return until
	}
	return refusedAtAll
}

func TestAdmitsUntil(t *testing.T) {
	ana, bo, holder := Identity{User: "ana"}, Identity{User: "bo"}, Identity{User: LinkPrefix + "a", Link: "digest"}
	for _, tc := range []struct {
		name      string
		who       Identity
		at        string
		now, want int64
	}{
		{"the owner", ana, "web", 999, 0},
		{"an endpoint's guest, whom a share names too", Identity{User: "guest"}, "web", 0, 0},
		{"in the last second", bo, "web", 99, 100},
		{"at the end", bo, "web", 100, refusedAtAll},
		{"elsewhere", bo, "ide", 0, refusedAtAll},
		{"by the longer of two", Identity{User: "bo", Groups: []string{"reviewers"}}, "web", 0, 200},
		{"a stranger", Identity{User: "eve"}, "web", 0, refusedAtAll},
		{"nobody", Identity{}, "web", 0, refusedAtAll},
		{"a link", holder, "web", 149, 150},
		{"a link at its end", holder, "web", 150, refusedAtAll},
		{"a link elsewhere", holder, "port", 0, refusedAtAll},
		{"another link, under the owner's name", Identity{User: "ana", Link: "other"}, "web", 0, refusedAtAll},
		{"the owner at a port", ana, "port", 299, 300},
		{"the owner when it closes", ana, "port", 300, refusedAtAll},
		{"a port's guest", bo, "port", 0, 100},
		{"an endpoint's guest at a port", Identity{User: "guest"}, "port", 0, refusedAtAll},
	} {
		if got := endFor(sharedPolicy(), tc.who, tc.at, time.Unix(tc.now, 999e6)); got != tc.want {
			t.Errorf("%s: got %d", tc.name, got)
		}
	}
}

func TestCoversWithShares(t *testing.T) {
	for _, tc := range []struct {
		name, at string
		change   func(*Endpoint)
		now      int64
		want     bool
	}{
		{"the same", "web", func(*Endpoint) {}, 0, true},
		{"one more", "ide", func(e *Endpoint) { e.Shares = []Share{{People: named("cy"), Until: 1}} }, 0, true},
		{"longer", "web", func(e *Endpoint) { e.Shares[0].Until++ }, 0, true},
		{"shorter", "web", func(e *Endpoint) { e.Shares[0].Until-- }, 0, false},
		{"revoked", "web", func(e *Endpoint) { e.Shares = e.Shares[1:] }, 99, false},
		{"gone after its end", "web", func(e *Endpoint) { e.Shares = e.Shares[1:] }, 100, true},
		{"fewer people", "web", func(e *Endpoint) { e.Shares[0].People = named("guest") }, 0, false},
		{"another link", "web", func(e *Endpoint) { e.Shares[2].Link = "other" }, 0, false},
		{"a port that closes sooner", "port", func(e *Endpoint) { e.ClosesAt-- }, 0, false},
	} {
		earlier, p := sharedPolicy(), sharedPolicy()
		e := p.Endpoints[tc.at]
		tc.change(&e)
		if p.Endpoints[tc.at] = e; p.Covers(&earlier, time.Unix(tc.now, 0)) != tc.want {
			t.Errorf("%s: want %t", tc.name, tc.want)
		}
	}
}

func TestADecisionLastsAsLongAsItsShare(t *testing.T) {
	ana, bo, cy, holder := Identity{User: "ana"}, Identity{User: "bo"}, Identity{User: "cy"}, Identity{User: LinkPrefix + "a", Link: "new"}
	web, port := sharedPolicy().Endpoints["web"].App, sharedPolicy().Endpoints["port"].App
	for _, tc := range []struct {
		name    string
		who     Identity
		at      string
		opening AllowedApp
		lacks   bool
		// want are the ends for ana, bo, cy and the holder.
		want []int64
	}{
		{"known already", bo, "web", AllowedApp{web, 100}, false, []int64{0, 100, -1, -1}},
		{"shorter", bo, "web", AllowedApp{web, 50}, false, []int64{0, 100, -1, -1}},
		{"longer", bo, "web", AllowedApp{web, 500}, true, []int64{0, 500, -1, -1}},
		{"for good", bo, "web", AllowedApp{web, 0}, true, []int64{0, 0, -1, -1}},
		{"a new guest", cy, "web", AllowedApp{web, 500}, true, []int64{0, 100, 500, -1}},
		{"a new link", holder, "web", AllowedApp{web, 500}, true, []int64{0, 100, -1, 500}},
		{"a link with no end", holder, "web", AllowedApp{web, 0}, true, []int64{0, 100, -1, -1}},
		{"another port", cy, "web", AllowedApp{App{Port: 9}, 500}, true, []int64{0, -1, 500, -1}},
		{"a port that stays open longer", ana, "port", AllowedApp{port, 500}, true, []int64{500, 100, -1, -1}},
		{"a new port", cy, "new", AllowedApp{port, 500}, true, []int64{500, -1, 500, -1}},
	} {
		p, origin := sharedPolicy(), "https://s-"+tc.at+".example"
		d := &Decision{Workspace: p.Workspace, At: time.Unix(0, 0), Apps: map[string]AllowedApp{origin: tc.opening}}
		amended := p.With(tc.who, d)
		var got []int64
		for _, who := range []Identity{ana, bo, cy, holder} {
			got = append(got, endFor(amended, who, tc.at, d.At))
		}
		if !slices.Equal(got, tc.want) || p.IsExtendedBy(tc.who, d) != tc.lacks || !slices.Contains(amended.Origins, origin) {
			t.Errorf("%s: got %v at %v, lacking %t", tc.name, got, amended.Origins, p.IsExtendedBy(tc.who, d))
		}
		if diff := cmp.Diff(sharedPolicy(), p); diff != "" {
			t.Errorf("%s has changed the stored policy:\n%s", tc.name, diff)
		}
	}
}

func TestTheFirstSidecarsReadNothingThatEnds(t *testing.T) {
	text, err := json.Marshal(sharedPolicy())
	if err != nil {
		t.Fatal(err)
	}
	type endpoint struct {
		Port   int32
		People People
	}
	type firstPolicy struct {
		People    People
		Endpoints map[string]endpoint
	}
	var first firstPolicy
	var present Policy
	if json.Unmarshal(text, &first) != nil || json.Unmarshal(text, &present) != nil || strings.Contains(string(text), "null") {
		t.Fatalf("cannot read %s", text)
	}
	want := firstPolicy{named("ana"), map[string]endpoint{"ide": {Port: 1}, "web": {2, named("guest")}}}
	if diff := cmp.Diff(want, first) + cmp.Diff(sharedPolicy(), present); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
