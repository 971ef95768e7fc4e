// Package access is the contract between class oidc, the login service and the sidecar.
// Running sidecars outlive an upgrade of the other two, so its formats may only gain optional fields.
package access

import (
	"slices"
	"strings"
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
	// Origins are those of the protected endpoints. Their pages may call one another.
	Origins []string `json:"origins,omitempty"`
	// Endpoints are keyed by the hash in their hosts, which a change of suffix or template leaves alone.
	Endpoints map[string]Endpoint `json:"endpoints"`
}

// Endpoint is one protected endpoint.
type Endpoint struct {
	App
	// HealthPath is answered like /healthz.
	HealthPath string `json:"healthPath,omitempty"`
	People     People `json:"people"`
}

// App says how to reach what is behind an endpoint.
type App struct {
	Port int32 `json:"port"`
	// Protocol is https, h2c, or empty for HTTP/1.1.
	Protocol string `json:"protocol,omitempty"`
	// Localhost has the app see its visitors as if they were on its own machine.
	Localhost bool `json:"localhost,omitempty"`
}

// People lists users and groups.
type People struct {
	Users  []string `json:"users,omitempty"`
	Groups []string `json:"groups,omitempty"`
}

// Identity is a person who has logged in.
type Identity struct {
	// User is what access lists call them: a verified email address, unless ByName.
	User string `json:"email"`
	// ByName makes case count, as it does for user names at many providers.
	ByName bool `json:"byName,omitempty"`
	// Address is the verified email address, if any, of someone who is known by name.
	Address string `json:"address,omitempty"`
	// The person is in every group of Groups and of GroupSet. The first sidecars read only Groups.
	Groups   []string `json:"groups,omitempty"`
	GroupSet GroupSet `json:"groupSet,omitempty"`
}

// Email is the person's verified address, or empty.
func (who Identity) Email() string {
	if who.ByName {
		return who.Address
	}
	return who.User
}

// IsIn reports whether the person is in a group.
func (who Identity) IsIn(group string) bool {
	return slices.Contains(who.Groups, group) || who.GroupSet.has(group)
}

func (who Identity) is(user string) bool {
	return user == who.User || !who.ByName && lowerASCII(user) == lowerASCII(who.User)
}

// Admits reports whether a person may open the endpoint whose hosts carry a hash. Nothing else decides that.
func (p *Policy) Admits(who Identity, hostHash string) bool {
	endpoint, known := p.Endpoints[hostHash]
	return known && (p.People.include(who) || endpoint.People.include(who))
}

// Covers reports whether the policy lets in everyone whom an earlier one does, at the endpoints that both have.
func (p *Policy) Covers(earlier *Policy) bool {
	if p.LoginURL != earlier.LoginURL || p.KeysURL != earlier.KeysURL || !p.People.cover(earlier.People) {
		return false
	}
	for hostHash, was := range earlier.Endpoints {
		// Another port means that the old one is no longer meant to be open.
		if is, kept := p.Endpoints[hostHash]; kept && (is.Port != was.Port || !is.People.cover(was.People)) {
			return false
		}
	}
	return true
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

func (p People) include(who Identity) bool {
	return who.User != "" && (slices.ContainsFunc(p.Users, who.is) || slices.ContainsFunc(p.Groups, who.IsIn))
}

// lowerASCII leaves other letters alone: Unicode folding would make the Kelvin sign a "k".
func lowerASCII(text string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, text)
}
