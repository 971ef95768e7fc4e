// Package access is the contract between the controller's class oidc, the login service, the sidecar and the command line.
// Running sidecars outlive an upgrade of the others, so its formats may only gain optional fields.
package access

import (
	"slices"
	"strconv"
	"time"
)

// The mount point of the routing's Secret, and the files that the sidecar reads there.
const (
	Directory      = "/var/run/workspace-routing"
	PolicyFile     = "policy.json"
	SessionKeyFile = "session-key"
)

// Container is the name of the sidecar's container, and PortName that of its port in the pod and in the Service.
const (
	Container = "workspace-routing-proxy"
	PortName  = "login-proxy"
)

// Policy tells a sidecar which endpoints it protects and whom it admits.
type Policy struct {
	// Version grows with each change. The controller sets it when it writes the Secret, and earlier releases leave it 0.
	Version int64 `json:"version,omitempty"`
	// Closed means that the routing is being deleted, or protects nothing any more. Such a policy also has no Workspace, people or
	// endpoints, so that earlier releases' sidecars admit nobody and honour no decision.
	Closed bool `json:"closed,omitempty"`
	// Workspace is the routing's namespace and name.
	Workspace      string `json:"workspace,omitempty"`
	LoginURL       string `json:"loginUrl"`
	KeysURL        string `json:"keysUrl"`
	CABundle       string `json:"caBundle,omitempty"`
	SupportURL     string `json:"supportUrl,omitempty"`
	SessionSeconds int64  `json:"sessionSeconds"`
	// MaxSessionSeconds is the age up to which activity extends a session. If it is 0, activity does not extend sessions.
	MaxSessionSeconds int64 `json:"maxSessionSeconds,omitempty"`
	// People may open every endpoint.
	People People `json:"people"`
	// Origins lists the origins of the protected HTTP endpoints, whose pages may call one another.
	Origins []string `json:"origins,omitempty"`
	// OpenOrigins has the origin of each endpoint that has no login, by its port. It serves only to rewrite redirects.
	OpenOrigins map[int32]string `json:"openOrigins,omitempty"`
	// Suffixes lists the domains under which the cluster's workspaces have hosts. It is set only for Endpoint.LoginCallbackPath.
	Suffixes []string `json:"suffixes,omitempty"`
	// HTTPSPort is the port in the workspace's URLs, which a router may leave out of the Host header.
	// It is 0 if the origins imply it; see URLPort.
	HTTPSPort int `json:"httpsPort,omitempty"`
	// Endpoints is keyed by the hash in the host name, which stays the same when the host suffix or template changes.
	Endpoints map[string]Endpoint `json:"endpoints"`
	// Blocks has, by a digest of each recently blocked name, the lowest Identity.UnblockedAt that is valid; see AddBlock.
	Blocks map[string]int64 `json:"blocks,omitempty"`
	// SignedOut is the sorted list of the values of Login.Browser whose sessions have ended.
	SignedOut []string `json:"signedOut,omitempty"`
	// Sleep is nil unless the workspace may sleep.
	Sleep *Sleep `json:"sleep,omitempty"`
}

// Endpoint is one protected endpoint.
type Endpoint struct {
	App
	// HealthPath is a path that accepts anonymous health checks, in addition to /healthz.
	HealthPath string `json:"healthPath,omitempty"`
	// LoginCallbackPath is the escaped path at which the app takes a form from its own identity provider.
	LoginCallbackPath string `json:"loginCallbackPath,omitempty"`
	// NoScript keeps the script that detects input out of the app's pages.
	NoScript bool   `json:"noScript,omitempty"`
	People   People `json:"people"`
	// Shares is separate from People, because the first release's sidecars would never let a share expire.
	Shares    []Share    `json:"shares,omitempty"`
	PathLinks []PathLink `json:"pathLinks,omitempty"`
	// ClosesAt is when a port on demand closes, in Unix seconds. It is 0 for the routing's own endpoints.
	ClosesAt int64 `json:"closes,omitempty"`
}

// IsListedHTTP reports whether the endpoint is neither a tunnel nor a port on demand.
func (e Endpoint) IsListedHTTP() bool { return !e.IsTunnel() && e.ClosesAt == 0 }

// Share admits people, or anyone with a link, until a time in Unix seconds.
type Share struct {
	People
	// Link is the digest of the link's secret.
	Link  string `json:"link,omitempty"`
	Until int64  `json:"until"`
}

func (s Share) includes(who Identity) bool {
	return s.Link != "" && s.Link == who.Link || s.Include(who)
}

// App says how to reach the server behind an endpoint.
type App struct {
	Port int32 `json:"port"`
	// Protocol is https, h2c, ProtocolTCP, or empty for HTTP/1.1.
	Protocol string `json:"protocol,omitempty"`
	// Localhost makes requests look to the app as if they were sent to localhost.
	Localhost bool `json:"localhost,omitempty"`
}

// ProtocolTCP is the Protocol of an app that is reached through a tunnel.
const ProtocolTCP = "tcp"

// IsTunnel reports whether the app is reached through a tunnel, and in no other way.
func (a App) IsTunnel() bool { return a.Protocol == ProtocolTCP }

// People lists users and groups.
type People struct {
	Users  []string `json:"users,omitempty"`
	Groups []string `json:"groups,omitempty"`
}

// Admits reports whether a caller may open the endpoint with the given host hash at the current time.
func (p *Policy) Admits(who Identity, hostHash string) bool {
	_, admitted := p.AdmitsUntil(who, hostHash, time.Now())
	return admitted
}

// AdmitsUntil makes every authorisation decision, except for a PathLink. It also returns when access ends, in Unix seconds, or 0 for never.
func (p *Policy) AdmitsUntil(who Identity, hostHash string, now time.Time) (until int64, admitted bool) {
	endpoint, known := p.Endpoints[hostHash]
	if isBlocked, _ := p.BlockOf(who); isBlocked || !known || endpoint.ClosesAt != 0 && endpoint.ClosesAt <= now.Unix() {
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

// Covers reports whether the policy admits everyone whom an earlier policy still admits, at the endpoints that both have.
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
	isRevoked := func(was Share) bool {
		return was.Until > now.Unix() && !slices.ContainsFunc(e.Shares, func(is Share) bool {
			return is.Until >= was.Until && is.Link == was.Link && is.cover(was.People)
		})
	}
	isLinkRevoked := func(was PathLink) bool {
		return was.Until > now.Unix() && !slices.ContainsFunc(e.PathLinks, func(is PathLink) bool {
			return is.Until >= was.Until && is.Digest == was.Digest && is.Path == was.Path
		})
	}
	// A changed port revokes access to the previous port.
	return e.Port == earlier.Port && e.ClosesAt >= earlier.ClosesAt && e.People.cover(earlier.People) &&
		!slices.ContainsFunc(earlier.Shares, isRevoked) && !slices.ContainsFunc(earlier.PathLinks, isLinkRevoked)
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

// Include reports whether the caller is listed, by name or by group. The holder of a share link never is.
func (p People) Include(who Identity) bool {
	return who.User != "" && who.Link == "" && (slices.ContainsFunc(p.Users, who.Is) || slices.ContainsFunc(p.Groups, who.IsIn))
}

// URLPort returns the port in the workspace's URLs: HTTPSPort if that is set, and otherwise the first origin's.
func (p *Policy) URLPort() int {
	if p.HTTPSPort != 0 {
		return p.HTTPSPort
	}
	if len(p.Origins) > 0 {
		_, port := SplitOrigin(p.Origins[0])
		if number, err := strconv.Atoi(port); err == nil {
			return number
		}
	}
	return 443
}
