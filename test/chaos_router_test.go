package test

import (
	routev1 "github.com/openshift/api/route/v1"

	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
	"github.com/workspace-routing/workspace-routing/internal/model/platform"
)

// chaosRouter accepts every route, until it is told to fall silent on one or to reject it.
type chaosRouter struct {
	// moods has the Admitted status for routes, by name. Ingresses cannot be rejected, and fall silent for both.
	moods map[string]string
}

func (r *chaosRouter) sulk(name, admitted string) {
	r.moods[name] = admitted
}

func (r *chaosRouter) relent() {
	clear(r.moods)
}

// judge brings the verdict on each route in line with the router's mood.
func (r *chaosRouter) judge(w *world) {
	for _, object := range append(w.children(kinds.Route, ""), w.children(kinds.Ingress, "")...) {
		state := platform.Wrap(object).Admission().State
		route, isRoute := object.(*routev1.Route)
		switch mood := r.moods[object.GetName()]; {
		case mood == "":
			if state != platform.Accepted {
				w.accept(object)
			}
		case mood == "False" && isRoute:
			if state != platform.Rejected {
				w.patchStatus(route, "{ingress: ["+report(route.Spec.Host, "default", mood)+"]}")
			}
		case state != platform.Silent:
			w.silence(object)
		}
	}
}
