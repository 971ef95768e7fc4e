package access

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/naming"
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
	Apps map[string]AllowedApp `json:"apps"`
}

// AllowedApp is an app that someone may open.
type AllowedApp struct {
	App
	// Until is when that ends, in Unix seconds, or 0.
	Until int64 `json:"until,omitempty"`
}

// HostHashAt is the hash in an origin's host.
func HostHashAt(origin string) string {
	return naming.HostHashOf(strings.TrimPrefix(origin, "https://"))
}

// IsExtendedBy reports whether a decision about someone would add anything to the policy.
func (p *Policy) IsExtendedBy(who Identity, d *Decision) bool {
	for origin, opening := range d.Apps {
		hash := HostHashAt(origin)
		until, admitted := p.AdmitsUntil(who, hash, d.At)
		endsSooner := until != 0 && (opening.Until == 0 || opening.Until > until)
		if !admitted || endsSooner || p.Endpoints[hash].App != opening.App || p.lacksOrigin(origin, opening.App) {
			return true
		}
	}
	return false
}

func (p *Policy) lacksOrigin(origin string, app App) bool {
	return !app.IsTunnel() && !slices.Contains(p.Origins, origin)
}

// With returns the policy as a decision about someone amends it. One for another workspace changes nothing.
func (p Policy) With(who Identity, d *Decision) Policy {
	if p.Workspace == "" || d.Workspace != p.Workspace {
		return p
	}
	endpoints := map[string]Endpoint{}
	maps.Copy(endpoints, p.Endpoints)
	p.Endpoints = endpoints
	for origin, opening := range d.Apps {
		hash := HostHashAt(origin)
		e, known := endpoints[hash]
		// An endpoint that only decisions tell of closes with the last of them.
		if !known || e.ClosesAt != 0 && (opening.Until == 0 || opening.Until > e.ClosesAt) {
			e.ClosesAt = opening.Until
		}
		if endpoints[hash] = e.with(who, opening); p.lacksOrigin(origin, opening.App) {
			p.Origins = append(slices.Clip(p.Origins), origin)
		}
	}
	return p
}

func (e Endpoint) with(who Identity, opening AllowedApp) Endpoint {
	if e.Port != opening.Port {
		// Its guests were invited to another port.
		e.People, e.Shares = People{}, nil
	}
	switch e.App = opening.App; {
	case who.Link != "":
		e.Shares = append(slices.Clip(e.Shares), Share{Link: who.Link, Until: opening.Until})
	case opening.Until != 0:
		e.Shares = append(slices.Clip(e.Shares), Share{People: People{Users: []string{who.User}}, Until: opening.Until})
	default:
		e.People.Users = append(slices.Clip(e.People.Users), who.User)
	}
	return e
}
