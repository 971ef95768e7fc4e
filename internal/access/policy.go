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

// Policy tells a proxy what it protects and whom it lets in.
type Policy struct {
	LoginURL       string `json:"loginUrl"`
	KeysURL        string `json:"keysUrl"`
	CABundle       string `json:"caBundle,omitempty"`
	SessionSeconds int64  `json:"sessionSeconds"`
	// People may open every endpoint.
	People People `json:"people"`
	// Origins are those of the protected endpoints. Their pages may call one another.
	Origins []string `json:"origins,omitempty"`
	// Endpoints are keyed by the hash in their hosts, which a change of suffix or template leaves alone.
	Endpoints map[string]Endpoint `json:"endpoints"`
}

// Endpoint is one protected endpoint.
type Endpoint struct {
	Port int32 `json:"port"`
	// HealthPath is answered like /healthz.
	HealthPath string `json:"healthPath,omitempty"`
	People     People `json:"people"`
}

// People lists email addresses and groups.
type People struct {
	Users  []string `json:"users,omitempty"`
	Groups []string `json:"groups,omitempty"`
}

// Identity is a person who has logged in.
type Identity struct {
	Email  string   `json:"email"`
	Groups []string `json:"groups,omitempty"`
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
	email := lowerASCII(who.Email)
	return email != "" && (slices.ContainsFunc(p.Users, func(user string) bool { return lowerASCII(user) == email }) ||
		slices.ContainsFunc(who.Groups, func(group string) bool { return slices.Contains(p.Groups, group) }))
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
