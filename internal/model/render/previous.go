package render

import (
	"iter"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/child"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
)

// recordedRoute is a route that the stored status lists.
type recordedRoute struct {
	v1alpha1.RouteStatus
	endpoint string
}

// readStatus gives each endpoint its entry in the status, even if it has moved to another component.
func (r *renderer) readStatus() {
	r.recorded = map[child.ID]recordedRoute{}
	previous := map[string]*v1alpha1.ExposedEndpoint{}
	for component, endpoints := range r.Routing.Status.ExposedEndpoints {
		for i := range endpoints {
			was := &endpoints[i]
			// If two endpoints have the same name, at most one of them was served.
			if was.InternalURL != "" || len(was.Routes) > 0 {
				previous[was.Name], r.servedIn[was.Name] = was, component
			}
			for _, route := range was.Routes {
				if kind := kinds.RouteNamed(route.Kind); kind != nil {
					r.recorded[child.ID{Kind: kind, Name: route.Name}] = recordedRoute{route, was.Name}
				}
			}
		}
	}
	for _, e := range r.Endpoints {
		if was := previous[e.Name]; was != nil {
			e.Was = *was
		}
	}
}

// RecordedRoutes yields the routes that the stored status lists, in no particular order.
func (r *Rendering) RecordedRoutes() iter.Seq2[child.ID, v1alpha1.RouteStatus] {
	return func(yield func(child.ID, v1alpha1.RouteStatus) bool) {
		for id, route := range r.recorded {
			if !yield(id, route.RouteStatus) {
				return
			}
		}
	}
}
