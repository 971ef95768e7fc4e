package render

import (
	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/child"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
)

// RecordedRoute is a route that the stored status lists.
type RecordedRoute struct {
	v1alpha1.RouteStatus
	endpoint string
}

// readStatus gives each endpoint its entry in the status, even if it has moved to another component.
func (r *renderer) readStatus() {
	r.RecordedRoutes = map[child.ID]RecordedRoute{}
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
					r.RecordedRoutes[child.ID{Kind: kind, Name: route.Name}] = RecordedRoute{route, was.Name}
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
