package inventory

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/login/directory"
	"github.com/workspace-routing/workspace-routing/internal/model/dwr"
	m "github.com/workspace-routing/workspace-routing/internal/model/modeltest"
	"github.com/workspace-routing/workspace-routing/internal/model/revocation"
	"github.com/workspace-routing/workspace-routing/internal/naming"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

const (
	ana   = "ana@example.com"
	bo    = "bo@example.com"
	agent = "system:serviceaccount:team:agent"
	// forBo ends an hour after it was made.
	forBo = `endpoint: web, users: [bo@example.com], expiresAt: "2030-01-01T13:00:00Z"`
)

// spec is that of a routing of Ana's. With no endpoints given, it has a secure one.
func spec(class, people string, endpoints ...string) string {
	if len(endpoints) == 0 {
		endpoints = []string{m.Secure}
	}
	return fmt.Sprintf("routingClass: %s, access: {owner: %s, %s}, %s", class, ana, people, m.Endpoints(endpoints...))
}

// scene is a query about one served routing. The name is Bo's by default.
type scene struct {
	query    Query
	identity config.Identity
	spec     string
	shares   []string
	keys     []string
	blocked  string
	later    time.Duration
	change   func(*v1alpha1.WorkspaceRouting)
}

func (c scene) run(t *testing.T) (*search, *directory.Workspace) {
	t.Helper()
	routing, cfg, now := m.Routing(t, cmp.Or(c.spec, spec("oidc", ""))), m.Config(t, c.keys...), m.SharedAt.Add(c.later)
	m.Serve(routing, cfg)
	if c.change != nil {
		c.change(routing)
	}
	var shares []*v1alpha1.WorkspaceShare
	for i, text := range c.shares {
		shares = append(shares, m.Share(t, fmt.Sprintf("s%02d", i), text))
	}
	c.query.Name, c.query.Solvers = cmp.Or(c.query.Name, bo), m.Solvers
	s, err := newSearch(c.query, cmp.Or(c.identity, config.IdentityEmail), cfg, now)
	if err != nil {
		t.Fatal(err)
	}
	s.blocks = revocation.NewBlocks(revocation.Block{User: c.blocked})
	s.add(routing, shares)
	return s, directory.WorkspaceOf(routing, shares, cfg, now)
}

// lines returns the table's rows without their first fields, and with single spaces.
func lines(t *testing.T, rows []row, skip int) (found []string) {
	t.Helper()
	var text strings.Builder
	if err := writeTable(&text, rows); err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(text.String()) {
		if fields := strings.Fields(line); len(fields) != 10 {
			t.Errorf("%q has %d fields", line, len(fields))
		} else if fields[0] != "NAMESPACE" {
			found = append(found, strings.Join(fields[skip:], " "))
		}
	}
	return found
}

func TestWaysIn(t *testing.T) {
	const (
		owner, member = "owner - - - *", "member - - - *"
		boIsMember    = "users: [bo@example.com]"
		openForBo     = "{name: docs, targetPort: 81, access: {users: [bo@example.com]}}"
		apiForBo      = "{name: api, targetPort: 82, secure: true, access: {users: [bo@example.com], groups: [qa, qa]}}"
		sshForBo      = "{name: ssh, targetPort: 22, protocol: tcp, secure: true, access: {users: [bo@example.com]}}"
	)
	inGroups := Query{Groups: []string{"dev", "qa"}}
	for name, tc := range map[string]struct {
		scene
		want []string
	}{
		"a stranger":                   {scene{}, nil},
		"the owner, pasted":            {scene{query: Query{Name: " Ana <ANA@example.com>\n"}}, []string{owner}},
		"the owner, also a member":     {scene{query: Query{Name: ana}, spec: spec("oidc", "users: [ana@example.com]")}, []string{owner}},
		"the owner, with no login":     {scene{query: Query{Name: ana}, spec: spec("basic", "")}, []string{"owner - - - -"}},
		"a name in another case":       {scene{query: Query{Name: "ANA@example.com"}, identity: config.IdentityName}, nil},
		"a member":                     {scene{spec: spec("oidc", boIsMember)}, []string{member}},
		"a member, with --owned":       {scene{query: Query{OwnedOnly: true}, spec: spec("oidc", boIsMember)}, nil},
		"the owner, with --owned":      {scene{query: Query{Name: ana, OwnedOnly: true}}, []string{owner}},
		"a member in class basic":      {scene{spec: spec("basic", boIsMember)}, nil},
		"a member in class cluster":    {scene{spec: spec("cluster", boIsMember)}, nil},
		"a member of nothing secure":   {scene{spec: spec("oidc", boIsMember, m.Web)}, nil},
		"a member of a stopped one":    {scene{spec: "stopped: true, " + spec("oidc", boIsMember, sshForBo)}, []string{member, "endpoint - - - ssh"}},
		"a ServiceAccount":             {scene{query: Query{Name: agent}, spec: spec("oidc", `users: ["`+agent+`"]`)}, []string{member}},
		"by name and by two groups":    {scene{query: inGroups, spec: spec("oidc", boIsMember+", groups: [qa, ops, dev]")}, []string{member, "member dev - - *", "member qa - - *"}},
		"a group in another case":      {scene{query: inGroups, spec: spec("oidc", "groups: [Dev]")}, nil},
		"single endpoints":             {scene{query: inGroups, spec: spec("oidc", "", m.Secure, apiForBo, openForBo, sshForBo)}, []string{"endpoint - - - api,ssh", "endpoint qa - - api"}},
		"an endpoint with protect_all": {scene{spec: spec("oidc", "", openForBo), keys: []string{"protect_all=true"}}, []string{"endpoint - - - docs"}},
		"an internal endpoint":         {scene{spec: spec("oidc", "", m.Secure, strings.Replace(apiForBo, "secure", "exposure: internal, secure", 1))}, nil},

		"a share":                     {scene{shares: []string{forBo}}, []string{"share - s00 2030-01-01T13:00:00Z web"}},
		"a port, for a group":         {scene{query: inGroups, shares: []string{`port: 3000, groups: [qa], expiresAt: "2030-01-01T13:00:00Z"`}}, []string{"share qa s00 2030-01-01T13:00:00Z 3000"}},
		"a share that has ended":      {scene{shares: []string{forBo}, later: time.Hour}, nil},
		"a share of no endpoint":      {scene{shares: []string{"endpoint: gone, users: [bo@example.com]"}}, nil},
		"a share over the limit":      {scene{shares: append(slices.Repeat([]string{"endpoint: web, users: [cy@example.com]"}, 32), forBo)}, nil},
		"a share of a blocked owner":  {scene{shares: []string{forBo}, blocked: ana}, nil},
		"a link":                      {scene{shares: []string{"endpoint: web, linkDigest: " + strings.Repeat("a", 64)}}, nil},
		"a blocked member":            {scene{spec: spec("oidc", boIsMember), blocked: bo}, []string{member}},
		"an OpenShift user":           {scene{query: Query{Name: "bo"}, spec: spec(naming.OpenShiftOAuthClass, "users: [bo]")}, []string{member}},
		"OpenShift, single endpoints": {scene{spec: spec(naming.OpenShiftOAuthClass, "", apiForBo, openForBo)}, []string{"endpoint - - - api"}},
		"OpenShift has no shares":     {scene{spec: spec(naming.OpenShiftOAuthClass, ""), shares: []string{forBo}}, nil},
		"no address in class oidc":    {scene{query: Query{Name: "bo", Groups: []string{"qa"}}, spec: spec("oidc", "users: [bo], groups: [qa]")}, nil},
		"a user name in class oidc":   {scene{query: Query{Name: "bo"}, identity: config.IdentityName, spec: spec("oidc", "users: [bo]")}, []string{member}},
	} {
		t.Run(name, func(t *testing.T) {
			s, w := tc.run(t)
			if diff := gocmp.Diff(tc.want, lines(t, s.rows, 5)); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
			if s.OwnedOnly || s.isOpenShiftName || tc.blocked != "" {
				return
			}
			for _, target := range w.Targets {
				_, admitted := w.AdmitsUntil(s.who, target.Hash, s.now)
				listed := slices.ContainsFunc(s.rows, func(r row) bool { return r.opensAll || slices.Contains(r.endpoints, target.Name) })
				if target.Protected && listed != admitted {
					t.Errorf("%s is listed: %t, and the policy admits: %t", target.Name, listed, admitted)
				}
			}
		})
	}
}

func TestWhatARowSaysOfItsWorkspace(t *testing.T) {
	for want, change := range map[string]func(*v1alpha1.WorkspaceRouting){
		"team shop - Ready oidc":       func(r *v1alpha1.WorkspaceRouting) { r.Spec.RoutingClass = "" },
		"team shop dev Ready oidc":     func(r *v1alpha1.WorkspaceRouting) { r.Annotations = map[string]string{dwr.AnnotationName: "dev"} },
		"team shop - Terminating oidc": func(r *v1alpha1.WorkspaceRouting) { r.DeletionTimestamp = &metav1.Time{} },
		"team shop - - oidc":           func(r *v1alpha1.WorkspaceRouting) { r.Status = v1alpha1.WorkspaceRoutingStatus{} },
		"team shop - Ready a%20[2Jb":   func(r *v1alpha1.WorkspaceRouting) { r.Spec.RoutingClass = "a\x1b[2Jb" },
	} {
		s, _ := scene{spec: spec("oidc", "users: [bo@example.com]"), change: change}.run(t)
		if diff := gocmp.Diff([]string{want + " member - - - *"}, lines(t, s.rows, 0)); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
	}
}

func TestTheTableIsSortedAndHasOneWordForEachField(t *testing.T) {
	got := lines(t, []row{
		{namespace: "b", name: "a", grant: grant{basis: asOwner}},
		{namespace: "a", name: "z", group: "cn=Équipe A,dc=x", grant: grant{basis: byEndpoint, endpoints: []string{"my\u00a0app", "a,b", "100%", "*", "-"}}},
		{namespace: "a", name: "z", grant: grant{basis: asMember, opensAll: true}},
		{namespace: "a", name: "y", grant: grant{basis: asOwner}},
	}, 0)
	want := []string{
		"a y - - - owner - - - -",
		"a z - - - member - - - *",
		"a z - - - endpoint cn=Équipe%20A%2Cdc=x - - my%C2%A0app,a%2Cb,100%25,%2A,%2D",
		"b a - - - owner - - - -",
	}
	if diff := gocmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestNotes(t *testing.T) {
	const none, open = "^found no workspace that ", "anyone can open an endpoint with no login.*link"
	withGroup := spec("oidc", "groups: [dev]")
	for name, tc := range map[string]struct {
		scene
		// want has a pattern for each note.
		want []string
	}{
		"the owner":              {scene{query: Query{Name: ana}, spec: withGroup}, []string{open}},
		"a typo":                 {scene{query: Query{Name: "anna@example.com"}}, []string{none + `.*Did you mean "ana@example.com"\?$`, open}},
		"a typo of a guest":      {scene{query: Query{Name: "bob@example.com"}, shares: []string{forBo}}, []string{`Did you mean "bo@example.com"`, open}},
		"no typo, with --owned":  {scene{query: Query{OwnedOnly: true}, spec: spec("oidc", "users: [bo@example.com], groups: [dev]")}, []string{`owns no workspace\.$`}},
		"a group of members":     {scene{spec: withGroup}, []string{none, "^1 further workspace names groups.*--group", open}},
		"a group in a share":     {scene{shares: []string{"endpoint: web, groups: [dev]"}}, []string{none, "^1 further", open}},
		"a group with no effect": {scene{spec: spec("basic", "groups: [dev]")}, []string{none, open}},
		"only by group":          {scene{query: Query{Groups: []string{"dev", "Dev"}}, spec: withGroup}, []string{`lists "bo@example.com" by name`, `open no workspace.*: \["Dev"\]$`, open}},
		"a ServiceAccount":       {scene{query: Query{Name: agent}, spec: withGroup}, []string{none, open}},
		"blocked":                {scene{query: Query{Name: ana}, blocked: "ANA@example.com"}, []string{"is blocked, and so cannot open any workspace in class oidc", open}},
		"no address":             {scene{query: Query{Name: "bo"}}, []string{none, "OpenShift user name", open}},
	} {
		s, _ := tc.run(t)
		notes := s.notes()
		if len(notes) != len(tc.want) {
			t.Errorf("%s: got %q, want %q", name, notes, tc.want)
			continue
		}
		for i, pattern := range tc.want {
			m.Matches(t, name, notes[i], pattern)
		}
	}
}

func TestRefusedQueries(t *testing.T) {
	for want, query := range map[string]Query{
		"not one email address":     {Name: ana + "," + bo},
		"a link names nobody":       {Name: "system:link:secret"},
		"needs a group's name":      {Name: ana, Groups: []string{""}},
		"a group owns no workspace": {Name: ana, Groups: []string{"dev"}, OwnedOnly: true},
		"is in no group":            {Name: agent, Groups: []string{"dev"}},
	} {
		_, err := newSearch(query, config.IdentityEmail, m.Config(t), m.SharedAt)
		m.Matches(t, "the error", fmt.Sprint(err), want)
	}
}
