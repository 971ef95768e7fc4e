package lifecycle

import (
	"fmt"
	"slices"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/child"
	"github.com/workspace-routing/workspace-routing/internal/model/platform"
	"github.com/workspace-routing/workspace-routing/internal/model/render"
)

// Route is what a pass has found out about one route.
type Route struct {
	child.ID
	Origin string
	// Was is the zero value if the status does not name the route.
	Was v1alpha1.RouteStatus
	// Current marks the route that the endpoint renders to now.
	Current   bool
	Admission platform.Admission
	// Unread means that we could not look, so the route stays as the status has it.
	Unread bool
}

func (r Route) isAccepted() bool { return r.Admission.State == platform.Accepted }

// Gather returns the routes that each endpoint has, once a pass has acted on them.
func Gather(r *render.Rendering, wants []render.RouteWant, seen child.Seen) map[*render.Endpoint][]Route {
	routes := map[*render.Endpoint][]Route{}
	for _, want := range wants {
		c, e := seen[want.ID], want.Endpoint
		route := Route{ID: want.ID, Origin: want.Origin, Was: want.Was, Current: want.Current}
		switch {
		case want.Action == render.Delete:
			continue
		case c.Presence == child.Ours:
			route.Admission = platform.AdmissionOf(r.Config, platform.Wrap(c.Object))
		case c.Presence == child.Unknown && c.Fault != nil && want.Was.State != "":
			route.Unread = true
		default:
			continue
		}
		// A new scheme or port counts only once the object has been brought up to date.
		if want.Current && want.Action != render.Keep && c.Fault == nil {
			route.Origin = e.Origin
		}
		if host := render.HostOf(route.Origin); c.Object != nil && platform.Wrap(c.Object).Host() != host {
			// Whatever the router has accepted, it is not our URL.
			route.Admission = platform.Admission{State: platform.Rejected, Detail: fmt.Sprintf("something else has changed the host of %s from %s to %q", want.ID, host, platform.Wrap(c.Object).Host())}
		}
		routes[e] = append(routes[e], route)
	}
	return routes
}

// AwaitCertificate holds a move back until the current route has its certificate, which issued tells by the name of its Secret.
// A first route does not wait, since no URL would be no better.
func AwaitCertificate(routes []Route, seen child.Seen, issued func(secret string) bool) {
	at := slices.IndexFunc(routes, func(r Route) bool { return r.Current && r.isAccepted() && !r.Was.State.CarriesURL() })
	if at < 0 || !slices.ContainsFunc(routes, func(r Route) bool { return !r.Current && r.Was.State.CarriesURL() }) {
		return
	}
	if secret := platform.CertificateSecret(seen[routes[at].ID].Object); secret != "" && !issued(secret) {
		routes[at].Admission = platform.Admission{Detail: "a certificate in Secret " + secret, Advice: "check the issuer, with: kubectl describe certificate " + secret}
	}
}
