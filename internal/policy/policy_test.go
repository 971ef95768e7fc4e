package policy_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/workspace-routing/workspace-routing/internal/access"
	m "github.com/workspace-routing/workspace-routing/internal/model/modeltest"
	"github.com/workspace-routing/workspace-routing/internal/naming"
	"github.com/workspace-routing/workspace-routing/internal/policy"
)

func TestBuild(t *testing.T) {
	routing := m.Routing(t, "access: {owner: ana, users: [bo], groups: [team]}, "+m.Endpoints(
		`{name: web, targetPort: 8080, path: "/ide/?x=1", access: {users: [cy]}, attributes: {appProtocol: h2c, appHost: localhost}}`,
		`{name: ssh, targetPort: 22, protocol: tcp}`,
	))
	builder := policy.Builder{Routing: routing, Settings: access.Policy{LoginURL: "https://login.example"}}
	for _, e := range slices.Collect(policy.Endpoints(routing)) {
		builder.Endpoints = append(builder.Endpoints, policy.Endpoint{Endpoint: e, Origins: []string{"https://" + e.Name}})
	}
	web, ssh := naming.HostHash("team", "shop", "web"), naming.HostHash("team", "shop", "ssh")
	guest, link := access.Share{People: access.People{Users: []string{"di"}}, Until: 100}, access.Share{Link: "digest", Until: 200}
	port := access.App{Port: 5173, Localhost: true}

	// All rows use one builder, so they also show that a build leaves nothing behind.
	for _, tc := range []struct {
		name   string
		shares []policy.Share
		change func(*access.Policy)
	}{
		{"shares of an endpoint", []policy.Share{{Share: guest, HostHash: web}, {Share: link, HostHash: web}}, func(p *access.Policy) {
			e := p.Endpoints[web]
			e.Shares = []access.Share{guest, link}
			p.Endpoints[web] = e
		}},
		{"a port with no route and no guest", []policy.Share{{Share: access.Share{Until: 300}, HostHash: "port", Port: 5173}}, func(p *access.Policy) {
			p.Endpoints["port"] = access.Endpoint{App: port, ClosesAt: 300}
		}},
		{"a port with two shares", []policy.Share{
			{Share: link, HostHash: "port", Port: 5173, Origin: "https://port"}, {Share: guest, HostHash: "port", Port: 5173, Origin: "https://port"},
		}, func(p *access.Policy) {
			p.Endpoints["port"] = access.Endpoint{App: port, ClosesAt: 200, Shares: []access.Share{link, guest}}
			p.Origins = append(p.Origins, "https://port")
		}},
		{"a port that one share gives the public host", []policy.Share{
			{Share: access.Share{Until: 300}, HostHash: "port", Port: 5173, WantsPublicHost: true}, {Share: guest, HostHash: "port", Port: 5173},
		}, func(p *access.Policy) {
			p.Endpoints["port"] = access.Endpoint{App: access.App{Port: 5173}, ClosesAt: 300, Shares: []access.Share{guest}}
		}},
		{"a share of an endpoint that is not covered", []policy.Share{{Share: guest, HostHash: "other"}}, func(*access.Policy) {}},
		{"no shares", nil, func(*access.Policy) {}},
	} {
		want := &access.Policy{
			Workspace: "team/shop", LoginURL: "https://login.example", Origins: []string{"https://web"},
			People: access.People{Users: []string{"ana", "bo"}, Groups: []string{"team"}},
			Endpoints: map[string]access.Endpoint{
				web: {App: access.App{Port: 8080, Protocol: "h2c", Localhost: true}, HealthPath: "/ide/healthz", People: access.People{Users: []string{"cy"}}},
				ssh: {App: access.App{Port: 22, Protocol: access.ProtocolTCP}},
			},
		}
		tc.change(want)
		if diff := cmp.Diff(want, builder.Build(tc.shares)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", tc.name, diff)
		}
	}
}

func TestThePortIsWrittenOnlyIfTheOriginsDoNotImplyIt(t *testing.T) {
	routing := m.Routing(t, m.Endpoints(m.Web))
	web := slices.Collect(policy.Endpoints(routing))[0]
	for _, tc := range []struct {
		origins             []string
		configured, written int
	}{
		{nil, 443, 0},
		{nil, 8443, 8443},
		{[]string{"https://web"}, 443, 0},
		{[]string{"https://web:8443"}, 8443, 0},
		{[]string{"https://old", "https://web:8443"}, 8443, 8443},
		{[]string{"https://old:8443", "https://web"}, 443, 443},
	} {
		builder := policy.Builder{Routing: routing, Endpoints: []policy.Endpoint{{Endpoint: web, Origins: tc.origins}}, Settings: access.Policy{HTTPSPort: tc.configured}}
		if p := builder.Build(nil); p.HTTPSPort != tc.written || p.URLPort() != tc.configured {
			t.Errorf("port %d with the origins %q: %d is written, and %d is read", tc.configured, tc.origins, p.HTTPSPort, p.URLPort())
		}
	}
}

func TestOpenEndpointsAreListedOnlyForAnAppAtLocalhost(t *testing.T) {
	routing := m.Routing(t, m.Endpoints(m.Web))
	web := slices.Collect(policy.Endpoints(routing))[0]
	builder := policy.Builder{Routing: routing, Open: []policy.Endpoint{{Endpoint: web, Origins: []string{"https://web"}}}}
	got := []map[int32]string{builder.Build(nil).OpenOrigins, builder.Build([]policy.Share{{HostHash: "port", Port: 5173}}).OpenOrigins}
	if diff := cmp.Diff([]map[int32]string{nil, {web.TargetPort: "https://web"}}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestTheLoginCallbackPathAsPeopleWriteIt(t *testing.T) {
	for written, want := range map[string]string{
		`/saml/acs`: "/saml/acs", `" /saml/acs\n"`: "/saml/acs", `"/é b"`: "/%C3%A9%20b", `""`: "",
		`saml/acs`: "ignored", `"https://shop.example/acs"`: "ignored", `//shop.example/acs`: "ignored", `"/acs?a=b"`: "ignored", `"/auth/*"`: "ignored",
		`[/a, /b]`: "ignored", `true`: "ignored", "/" + strings.Repeat("a", 256): "ignored",
	} {
		routing := m.Routing(t, m.Login+m.Endpoints("{name: web, targetPort: 8080, secure: true, attributes: {loginCallbackPath: "+written+"}}"))
		builder := policy.Builder{Routing: routing, Endpoints: []policy.Endpoint{{Endpoint: &routing.Spec.Endpoints["tools"][0]}}}
		got := builder.Build(nil).Endpoints[naming.HostHash("team", "shop", "web")].LoginCallbackPath
		if strings.Contains(m.Render(routing, m.Config(t)).Endpoint("web").Note, "loginCallbackPath is ignored") {
			got += "ignored"
		}
		stored := string(m.Render(routing, m.Config(t, "allowed_suffixes=other.example")).PolicySecret().Data[access.PolicyFile])
		if strings.Contains(stored, `"suffixes":["apps.example","other.example"]`) != strings.HasPrefix(want, "/") {
			t.Errorf("%s: got the policy %s", written, stored)
		}
		if got != want {
			t.Errorf("%s: got %q", written, got)
		}
	}
}

func TestActivityScript(t *testing.T) {
	for written, want := range map[string]struct{ noScript, isIgnored bool }{
		"false": {noScript: true}, `"False"`: {noScript: true}, "true": {}, `""`: {}, "maybe": {isIgnored: true}, "0": {isIgnored: true},
	} {
		rendering := m.Render(m.Routing(t, m.Login+m.Endpoints("{name: web, targetPort: 8080, secure: true, attributes: {activityScript: "+written+"}}")), m.Config(t))
		noScript := strings.Contains(string(rendering.PolicySecret().Data[access.PolicyFile]), `"noScript":true`)
		if note := rendering.Endpoint("web").Note; noScript != want.noScript || strings.Contains(note, "activityScript is ignored") != want.isIgnored {
			t.Errorf("%s: noScript is %t, and the note is %q", written, noScript, note)
		}
	}
}
