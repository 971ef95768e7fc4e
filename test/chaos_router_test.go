package test

import (
	routev1 "github.com/openshift/api/route/v1"

	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
	"github.com/workspace-routing/workspace-routing/internal/model/platform"
)

// chaosRouter accepts every route, until it is told to fall silent on one or to reject it.
type chaosRouter struct {
	// admitted has the Admitted status of the routes that are not accepted, by name.
	// An Ingress cannot be rejected, so it loses its status instead.
	admitted map[string]string
}

func (r *chaosRouter) setAdmitted(name, status string) {
	r.admitted[name] = status
}

func (r *chaosRouter) acceptAll() {
	clear(r.admitted)
}

// writeStatuses gives each route the admission status that has been chosen for it.
func (r *chaosRouter) writeStatuses(w *world) {
	for _, object := range append(w.children(kinds.Route, ""), w.children(kinds.Ingress, "")...) {
		state := platform.Wrap(object).Admission().State
		route, isRoute := object.(*routev1.Route)
		switch admitted := r.admitted[object.GetName()]; {
		case admitted == "":
			if state != platform.Accepted {
				w.accept(object)
			}
		case admitted == "False" && isRoute:
			if state != platform.Rejected {
				w.patchStatus(route, "{ingress: ["+report(route.Spec.Host, "default", admitted)+"]}")
			}
		case state != platform.Silent:
			w.silence(object)
		}
	}
}
