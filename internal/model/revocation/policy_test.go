package revocation

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

var now = time.Unix(1e9, 0)

const longestSession = 2*time.Hour + sessionMargin

func policyOf(people, endpointPeople, guests access.People) *access.Policy {
	return &access.Policy{Workspace: "team/shop", SessionSeconds: 3600, MaxSessionSeconds: 7200, People: people, Endpoints: map[string]access.Endpoint{
		"ide": {People: endpointPeople, Shares: []access.Share{{People: guests, Until: now.Unix() + 60}}},
	}}
}

func TestBlocksInAPolicy(t *testing.T) {
	bo := access.Identity{User: "bo@example.com", Groups: []string{"team"}}
	named, team, nobody := access.People{Users: []string{"Bo@example.com"}}, access.People{Groups: []string{"team"}}, access.People{}
	active, lifted := Block{User: "BO@example.com", ChangedAt: now}, Block{User: bo.User, ChangedAt: now, IsLifted: true}
	old := Block{User: bo.User, ChangedAt: now.Add(-longestSession)}
	renewed := bo
	renewed.UnblockedAt = now.Unix()
	type outcome struct{ Admitted, HasName, HasDigest, Concerned bool }
	for _, tc := range []struct {
		name   string
		policy *access.Policy
		block  Block
		byName bool
		who    access.Identity
		want   outcome
	}{
		{"a member", policyOf(named, nobody, nobody), active, false, bo, outcome{HasDigest: true, Concerned: true}},
		{"an endpoint's user", policyOf(nobody, named, nobody), active, false, bo, outcome{HasDigest: true, Concerned: true}},
		{"a guest", policyOf(nobody, nobody, named), active, false, bo, outcome{HasDigest: true, Concerned: true}},
		{"through a group", policyOf(team, nobody, nobody), active, false, bo, outcome{HasDigest: true, Concerned: true}},
		{"through a share's group", policyOf(nobody, nobody, team), active, false, bo, outcome{HasDigest: true, Concerned: true}},
		{"another member of the group", policyOf(team, nobody, nobody), active, false, access.Identity{User: "cy@example.com", Groups: bo.Groups}, outcome{true, false, true, true}},
		{"a workspace that cannot admit them", policyOf(access.People{Users: []string{"ana@example.com"}}, nobody, nobody), active, false, bo, outcome{}},
		{"older than any session", policyOf(named, nobody, nobody), old, false, bo, outcome{Concerned: true}},
		{"lifted, and an old login", policyOf(named, nobody, nobody), lifted, false, bo, outcome{false, true, true, true}},
		{"lifted, and a new login", policyOf(named, nobody, nobody), lifted, false, renewed, outcome{true, true, true, true}},
		{"user names differ in case", policyOf(named, nobody, team), active, true, access.Identity{User: "Bo@example.com", ByName: true}, outcome{true, true, true, true}},
	} {
		cfg := &config.Config{}
		if tc.byName {
			cfg.OIDC.Identity = config.IdentityName
		}
		effect := Revocations{Blocks: NewBlocks(tc.block)}.ApplyTo(tc.policy, cfg, now)
		text, _ := json.Marshal(tc.policy)
		_, admitted := tc.policy.AdmitsUntil(tc.who, "ide", now)
		got := outcome{admitted, strings.Contains(strings.ToLower(string(text)), bo.User), len(tc.policy.Blocks) > 0, effect.Concerns(tc.block)}
		if got != tc.want {
			t.Errorf("%s: got %+v, want %+v", tc.name, got, tc.want)
		}
		if got.HasDigest != effect.NextExpiry.Equal(now.Add(longestSession)) {
			t.Errorf("%s: the next expiry is %v", tc.name, effect.NextExpiry)
		}
		if named.Users[0] != "Bo@example.com" {
			t.Fatalf("%s: the spec's list has been changed", tc.name)
		}
	}
}

func TestSignOutsInAPolicy(t *testing.T) {
	ended := func(id string, after time.Duration) v1alpha1.EndedLogin {
		return v1alpha1.EndedLogin{ID: id, ExpiresAt: metav1.NewTime(now.Add(after))}
	}
	p := &access.Policy{}
	effect := Revocations{SignOuts: []v1alpha1.EndedLogin{ended("b", time.Hour), ended("gone", 0), ended("a", time.Minute), ended("b", 2*time.Hour), ended("", time.Hour)}}.ApplyTo(p, &config.Config{}, now)
	if diff := cmp.Diff([]string{"a", "b"}, p.SignedOut); diff != "" || !effect.NextExpiry.Equal(now.Add(time.Minute)) {
		t.Errorf("the next expiry is %v; the IDs (-want +got):\n%s", effect.NextExpiry, diff)
	}

	many := []v1alpha1.EndedLogin{ended("!oldest", time.Minute)}
	for i := range maxSignOuts {
		many = append(many, ended(fmt.Sprint(i), time.Hour))
	}
	p = &access.Policy{}
	Revocations{SignOuts: many}.ApplyTo(p, &config.Config{}, now)
	if len(p.SignedOut) != maxSignOuts || p.SignedOut[0] != "0" {
		t.Errorf("%d IDs, the first of which is %s", len(p.SignedOut), p.SignedOut[0])
	}
}
