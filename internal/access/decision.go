package access

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/naming"
)

// DecisionLifetime is longer than the 90 s that the kubelet may need to deliver a policy,
// and shorter than the two minutes within which revoking access has to take effect.
const DecisionLifetime = 110 * time.Second

// Decision is the part of a grant or token that lists the apps that the login service, at the time At, allows a caller to open. A
// sidecar honours it for DecisionLifetime, or until a new policy arrives if that is sooner. It matters for the pods that the
// controller cannot call, and for the sidecars of earlier releases.
type Decision struct {
	// Workspace must be the sidecar's own. Otherwise a grant for one workspace could open a port of another.
	Workspace string    `json:"workspace"`
	At        time.Time `json:"at"`
	// Apps is keyed by origin. It is limited in size, so an app that is not listed is left to the policy.
	Apps map[string]AllowedApp `json:"apps"`
}

// AllowedApp is an app that a caller may open until a Unix time, or with no limit if Until is 0.
type AllowedApp struct {
	App
	Until int64 `json:"until,omitempty"`
}

// HostHashAt returns the hash in an origin's host name, which is the key of Policy.Endpoints.
func HostHashAt(origin string) string {
	return naming.HostHashOf(strings.TrimPrefix(origin, "https://"))
}

// IsExtendedBy reports whether a decision for this workspace allows a caller anything that the policy does not.
func (p *Policy) IsExtendedBy(who Identity, d *Decision) bool {
	for origin, allowed := range d.Apps {
		if !p.Allows(who, origin, allowed, d.At) || p.needsOrigin(origin, allowed.App) {
			return true
		}
	}
	return false
}

// Allows reports whether the policy lets a caller open the same app as one entry of a decision, for at least as long.
func (p *Policy) Allows(who Identity, origin string, allowed AllowedApp, now time.Time) bool {
	hash := HostHashAt(origin)
	until, admitted := p.AdmitsUntil(who, hash, now)
	policyEndsSooner := until != 0 && (allowed.Until == 0 || allowed.Until > until)
	return admitted && !policyEndsSooner && p.Endpoints[hash].App == allowed.App
}

// needsOrigin reports whether an origin has to be added. A tunnel serves no pages, so its origin is never listed.
func (p *Policy) needsOrigin(origin string, app App) bool {
	return !app.IsTunnel() && !slices.Contains(p.Origins, origin)
}

// With returns a copy of the policy, changed to agree with a decision about a caller. If an endpoint's port differs, the
// decision's port replaces it. A decision for another workspace is ignored.
func (p Policy) With(who Identity, d *Decision) Policy {
	if p.Workspace == "" || d.Workspace != p.Workspace {
		return p
	}
	endpoints := map[string]Endpoint{}
	maps.Copy(endpoints, p.Endpoints)
	p.Endpoints = endpoints
	for origin, allowed := range d.Apps {
		hash := HostHashAt(origin)
		e, known := endpoints[hash]
		// A port on demand, or an endpoint that the policy lacks, stays open for the longest Until of any decision.
		if !known || e.ClosesAt != 0 && (allowed.Until == 0 || allowed.Until > e.ClosesAt) {
			e.ClosesAt = allowed.Until
		}
		endpoints[hash] = e.with(who, allowed)
		if p.needsOrigin(origin, allowed.App) {
			p.Origins = append(slices.Clip(p.Origins), origin)
		}
	}
	return p
}

func (e Endpoint) with(who Identity, allowed AllowedApp) Endpoint {
	if e.Port != allowed.Port {
		// The endpoint's users and shares were meant for the previous port.
		e.People, e.Shares, e.PathLinks = People{}, nil, nil
	}
	e.App = allowed.App
	switch {
	case who.Link != "":
		e.Shares = append(slices.Clip(e.Shares), Share{Link: who.Link, Until: allowed.Until})
	case allowed.Until != 0:
		e.Shares = append(slices.Clip(e.Shares), Share{People: People{Users: []string{who.User}}, Until: allowed.Until})
	default:
		e.People.Users = append(slices.Clip(e.People.Users), who.User)
	}
	return e
}
