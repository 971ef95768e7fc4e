// Package access is the contract between class oidc, the login service and the sidecar.
// Running sidecars outlive an upgrade of the other two, so its formats may only gain optional fields.
package access

import (
	"encoding/json"
	"maps"
	"slices"
	"time"
)

// The files that the proxy reads from its Secret.
const (
	Directory      = "/var/run/workspace-routing"
	PolicyFile     = "policy.json"
	SessionKeyFile = "session-key"
)

// Container is the name of the proxy in a pod.
const Container = "workspace-routing-proxy"

// Policy tells a proxy what it protects and whom it lets in.
type Policy struct {
	// Workspace is the routing's namespace and name.
	Workspace      string `json:"workspace,omitempty"`
	LoginURL       string `json:"loginUrl"`
	KeysURL        string `json:"keysUrl"`
	CABundle       string `json:"caBundle,omitempty"`
	SupportURL     string `json:"supportUrl,omitempty"`
	SessionSeconds int64  `json:"sessionSeconds"`
	// MaxSessionSeconds is the age up to which activity keeps a session alive. Without it, none does.
	MaxSessionSeconds int64 `json:"maxSessionSeconds,omitempty"`
	// People may open every endpoint.
	People People `json:"people"`
	// Origins are those of the protected HTTP endpoints. Their pages may call one another.
	Origins []string `json:"origins,omitempty"`
	// Endpoints are keyed by the hash in their hosts, which a change of suffix or template leaves alone.
	Endpoints map[string]Endpoint `json:"endpoints"`
}

// storedPolicy keeps from the first sidecars the endpoints that they would open too widely.
type storedPolicy struct {
	plainPolicy
	Further map[string]Endpoint `json:"furtherEndpoints,omitempty"`
}

type plainPolicy Policy

// MarshalJSON writes the format of PolicyFile.
func (p Policy) MarshalJSON() ([]byte, error) {
	stored := storedPolicy{plainPolicy(p), map[string]Endpoint{}}
	stored.Endpoints = map[string]Endpoint{}
	for hostHash, e := range p.Endpoints {
		if e.IsListedHTTP() {
			stored.Endpoints[hostHash] = e
		} else {
			stored.Further[hostHash] = e
		}
	}
	return json.Marshal(stored)
}

// UnmarshalJSON reads that format.
func (p *Policy) UnmarshalJSON(text []byte) error {
	stored := storedPolicy{plainPolicy: plainPolicy{Endpoints: map[string]Endpoint{}}}
	err := json.Unmarshal(text, &stored)
	if *p = Policy(stored.plainPolicy); p.Endpoints != nil {
		maps.Copy(p.Endpoints, stored.Further)
	}
	return err
}

// Endpoint is one protected endpoint.
type Endpoint struct {
	App
	// HealthPath is answered like /healthz.
	HealthPath string `json:"healthPath,omitempty"`
	People     People `json:"people"`
	// Shares are apart from People, since the first sidecars would never end them.
	Shares []Share `json:"shares,omitempty"`
	// ClosesAt is when a port on demand does so, in Unix seconds.
	ClosesAt int64 `json:"closes,omitempty"`
}

// IsListedHTTP reports whether it is an HTTP endpoint that the routing lists.
func (e Endpoint) IsListedHTTP() bool { return !e.IsTunnel() && e.ClosesAt == 0 }

// Share lets in people, or whoever has a link, for a while.
type Share struct {
	People
	// Link is the digest of the link's secret.
	Link string `json:"link,omitempty"`
	// Until is in Unix seconds.
	Until int64 `json:"until"`
}

func (s Share) includes(who Identity) bool {
	return s.Link != "" && s.Link == who.Link || s.Include(who)
}

// App says how to reach what is behind an endpoint.
type App struct {
	Port int32 `json:"port"`
	// Protocol is https, h2c, ProtocolTCP, or empty for HTTP/1.1.
	Protocol string `json:"protocol,omitempty"`
	// Localhost has the app see its visitors as if they were on its own machine.
	Localhost bool `json:"localhost,omitempty"`
}

// ProtocolTCP is that of an app that is reached through a tunnel.
const ProtocolTCP = "tcp"

// IsTunnel reports whether the app is reached through a tunnel, and in no other way.
func (a App) IsTunnel() bool { return a.Protocol == ProtocolTCP }

// People lists users and groups.
type People struct {
	Users  []string `json:"users,omitempty"`
	Groups []string `json:"groups,omitempty"`
}

// Admits reports whether someone may now open the endpoint whose hosts carry a hash.
func (p *Policy) Admits(who Identity, hostHash string) bool {
	_, admitted := p.AdmitsUntil(who, hostHash, time.Now())
	return admitted
}

// AdmitsUntil is the one place that decides who may open what. The end is in Unix seconds, or 0 for none.
func (p *Policy) AdmitsUntil(who Identity, hostHash string, now time.Time) (until int64, admitted bool) {
	endpoint, known := p.Endpoints[hostHash]
	if !known || endpoint.ClosesAt != 0 && endpoint.ClosesAt <= now.Unix() {
		return 0, false
	}
	if p.People.Include(who) || endpoint.People.Include(who) {
		return endpoint.ClosesAt, true
	}
	for _, share := range endpoint.Shares {
		if share.Until > max(until, now.Unix()) && share.includes(who) {
			until = share.Until
		}
	}
	return until, until != 0
}

// Covers reports whether the policy lets in everyone whom an earlier one still does, at the endpoints that both have.
func (p *Policy) Covers(earlier *Policy, now time.Time) bool {
	if p.LoginURL != earlier.LoginURL || p.KeysURL != earlier.KeysURL || !p.People.cover(earlier.People) {
		return false
	}
	for hostHash, was := range earlier.Endpoints {
		if is, kept := p.Endpoints[hostHash]; kept && !is.covers(was, now) {
			return false
		}
	}
	return true
}

func (e Endpoint) covers(earlier Endpoint, now time.Time) bool {
	isTakenBack := func(was Share) bool {
		return was.Until > now.Unix() && !slices.ContainsFunc(e.Shares, func(is Share) bool {
			return is.Until >= was.Until && is.Link == was.Link && is.cover(was.People)
		})
	}
	// Another port means that the old one is no longer meant to be open.
	return e.Port == earlier.Port && e.ClosesAt >= earlier.ClosesAt && e.People.cover(earlier.People) && !slices.ContainsFunc(earlier.Shares, isTakenBack)
}

func (p People) cover(earlier People) bool {
	return hasAll(p.Users, earlier.Users) && hasAll(p.Groups, earlier.Groups)
}

func hasAll(list, wanted []string) bool {
	sorted := slices.Sorted(slices.Values(list))
	return !slices.ContainsFunc(wanted, func(name string) bool {
		_, found := slices.BinarySearch(sorted, name)
		return !found
	})
}

// Include reports whether they name someone, or a group of theirs. Nothing names the holder of a link.
func (p People) Include(who Identity) bool {
	return who.User != "" && who.Link == "" && (slices.ContainsFunc(p.Users, who.Is) || slices.ContainsFunc(p.Groups, who.IsIn))
}
