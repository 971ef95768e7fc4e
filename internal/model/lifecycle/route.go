package lifecycle

import (
	"fmt"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/child"
	"github.com/workspace-routing/workspace-routing/internal/model/platform"
	"github.com/workspace-routing/workspace-routing/internal/model/render"
)

// Route is the observed state of one route, which is the input of Step.
type Route struct {
	child.ID
	Origin string
	// Was is the route's entry in the previous status, or the zero value if it had none.
	Was v1alpha1.RouteStatus
	// Current is true for the route that the present spec and config describe, and false for older routes.
	Current   bool
	Admission platform.Admission
	// Unread means that reading the route failed, so the route keeps its previous state.
	Unread bool
	// NoCertificate says what is wrong with the Secret in ingress.tls_secret, and who has to do what. It is empty if nothing is.
	NoCertificate string
}

func (r Route) isAccepted() bool { return r.Admission.State == platform.Accepted }

// Gather returns each endpoint's routes as they are after a pass has written them.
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
		// A new scheme or port takes effect only after the route has been updated successfully.
		if want.Current && want.Action != render.Keep && c.Fault == nil {
			route.Origin = e.Origin
		}
		if host := render.HostOf(route.Origin); c.Object != nil && platform.Wrap(c.Object).Host() != host {
			// The route counts as rejected, because the host that the router may have accepted is not the one in our URL.
			detail := fmt.Sprintf("something else has changed the host of %s from %s to %q", want.ID, host, platform.Wrap(c.Object).Host())
			route.Admission = platform.Admission{State: platform.Rejected, Detail: detail}
		}
		routes[e] = append(routes[e], route)
	}
	return routes
}
