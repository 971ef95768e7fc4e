package access

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/model/naming"
)

// DecisionLifetime is longer than the 90 s that the kubelet needs to bring a policy,
// and shorter than the two minutes that taking access away may take.
const DecisionLifetime = 110 * time.Second

// Decision is what the login service has found that a person may open. It stands in for a policy that is still on its way.
type Decision struct {
	// Workspace has to be the proxy's own, or a grant for one workspace would open a port of another.
	Workspace string    `json:"workspace"`
	At        time.Time `json:"at"`
	// Apps are by origin. They may be only some of those that the person may open.
	Apps map[string]App `json:"apps"`
}

// HostHashAt is the hash in an origin's host.
func HostHashAt(origin string) string {
	return naming.HostHashOf(strings.TrimPrefix(origin, "https://"))
}

// Lacks reports whether a decision about a person would add anything to the policy.
func (p *Policy) Lacks(who Identity, d *Decision) bool {
	for origin, app := range d.Apps {
		if hash := HostHashAt(origin); !p.Admits(who, hash) || p.Endpoints[hash].App != app || !slices.Contains(p.Origins, origin) {
			return true
		}
	}
	return false
}

// With returns the policy as a decision about a user amends it. One for another workspace changes nothing.
func (p Policy) With(user string, d *Decision) Policy {
	if p.Workspace == "" || d.Workspace != p.Workspace {
		return p
	}
	endpoints, origins := map[string]Endpoint{}, slices.Clone(p.Origins)
	maps.Copy(endpoints, p.Endpoints)
	for origin, app := range d.Apps {
		hash := HostHashAt(origin)
		e := endpoints[hash]
		if e.Port != app.Port {
			// Its guests were invited to another port.
			e.People = People{}
		}
		e.App, e.People.Users = app, append(slices.Clip(e.People.Users), user)
		if endpoints[hash] = e; !slices.Contains(origins, origin) {
			origins = append(origins, origin)
		}
	}
	p.Endpoints, p.Origins = endpoints, origins
	return p
}
