package test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
	"github.com/workspace-routing/workspace-routing/internal/model/platform"
)

// marker is the name of a routing whose requests are not counted. Its changes show how far the controller has read its watches.
const marker = "marker"

// awaitEarlierEvents waits until the controller has seen every earlier change to routings, Services and routes of a kind.
// A watch delivers its events in order, so a response to a new change proves that the controller has seen the older ones.
func (w *world) awaitEarlierEvents(route *kinds.Kind) {
	w.t.Helper()
	w.apply(marker, endpoints(`{name: web, targetPort: 8080, path: /changed}`))
	w.await(marker, ready)
	for _, kind := range []*kinds.Kind{kinds.Service, route} {
		w.patch(w.children(kind, marker)[0], "metadata: {labels: {"+v1alpha1.LabelWorkspaceID+": other}}")
		eventually(w.t, "the label of the marker's "+kind.Kind+" is repaired", func() bool {
			return w.children(kind, marker)[0].GetLabels()[v1alpha1.LabelWorkspaceID] == marker
		})
	}
}

func TestRequestsForANewRouting(t *testing.T) {
	t.Parallel()
	const count = 10
	three := endpoints(web, api, `{name: docs, targetPort: 3000}`, `{name: debug, targetPort: 5005, exposure: internal}`)
	// addMarker returns the requests before the marker's own, since a request to create an object does not show its name.
	addMarker := func(w *world, route *kinds.Kind) []call {
		before := w.api.drain()
		w.apply(marker, endpoints(web))
		if route != kinds.HTTPRoute {
			w.accept(w.awaitChildren(route, marker, 1)...)
		}
		w.await(marker, ready)
		w.api.drain()
		return before
	}
	requests := func(w *world, route *kinds.Kind, atStart []call) map[string]int {
		w.awaitEarlierEvents(route)
		counts := map[string]int{}
		for _, c := range append(atStart, w.settle()...) {
			// Discovery, the config and the router's class are read once a minute, whatever the number of routings.
			periodic := slices.Contains([]string{"", "configmaps", "gateways", "gatewayclasses", "selfsubjectaccessreviews"}, c.resource)
			if !periodic && c.verb != "watch" && c.verb != "list" && !strings.HasPrefix(c.name, marker) {
				counts[fmt.Sprint(c, " ", c.code)]++
			}
		}
		w.loggedNoError()
		return counts
	}

	t.Run("with caches that lag", func(t *testing.T) {
		w := begin(t, kubernetes, noRouter)
		atStart := addMarker(w, kinds.Ingress)
		// The controller waits 5 s for its cache and then reads live, so the cache lags for one routing at a time.
		for i := range count {
			name, thaw := fmt.Sprint("w", i), w.api.freeze("ingresses")
			passes := w.scrape().passes(kinds.WorkspaceRouting)
			w.apply(name, three)
			w.await(name, ready)
			eventually(t, "another pass has followed the first", func() bool { return w.scrape().passes(kinds.WorkspaceRouting) >= passes+2 })
			thaw()
			w.awaitIdle()
		}
		equal(t, "requests", requests(w, kinds.Ingress, atStart), map[string]int{"create services 201": count, "create ingresses 201": 3 * count, "update workspaceroutings/status 200": count})
	})
	t.Run("with a router that accepts one route at a time", func(t *testing.T) {
		w := begin(t, kubernetes)
		w.apply("shop", three)
		routes, waiting := w.awaitChildren(kinds.Ingress, "shop", 3), w.await("shop", preparing)
		// Progress is held back for 2 s from this time, so moving it ahead makes the test independent of the machine's speed.
		meta.FindStatusCondition(waiting.Status.Conditions, v1alpha1.ConditionReady).LastTransitionTime.Time = time.Now().Add(time.Hour)
		check(t, w.Status().Update(t.Context(), waiting))
		w.settle()
		for _, route := range routes {
			passes := w.scrape().passes(kinds.WorkspaceRouting)
			w.accept(route)
			eventually(t, "the route has had a pass", func() bool { return w.scrape().passes(kinds.WorkspaceRouting) > passes })
		}
		w.await("shop", ready)
		w.awaitIdle()
		equal(t, "writes", w.writes(), []string{"update workspaceroutings/status"})
	})
	for kind, where := range map[*kinds.Kind]func() (site, error){kinds.Ingress: kubernetes, kinds.Route: openShift, kinds.HTTPRoute: withTraefik} {
		t.Run("with a router for "+kind.Kind, func(t *testing.T) {
			w := begin(t, where, settings{"gateway.parent": "default/traefik", "platform": map[*kinds.Kind]string{kinds.HTTPRoute: "gateway"}[kind]})
			atStart := addMarker(w, kind)
			for i := range count {
				name := fmt.Sprint("w", i)
				w.apply(name, three)
				routes := w.awaitChildren(kind, name, 3)
				// The three statuses arrive together. On a busy machine, each could otherwise get a status write of its own.
				thaw := w.api.freeze(kind.Resource)
				if kind != kinds.HTTPRoute {
					w.accept(routes...)
				}
				eventually(t, "the routes are accepted", func() bool {
					return !slices.ContainsFunc(w.children(kind, name), func(route client.Object) bool {
						return platform.Wrap(route).Admission().State != platform.Accepted
					})
				})
				thaw()
				w.await(name, ready)
			}
			total, counts := 0, requests(w, kind, atStart)
			for request, n := range counts {
				if total += n; !strings.HasSuffix(request, " 200") && !strings.HasSuffix(request, " 201") {
					t.Errorf("%d times %s", n, request)
				}
			}
			if total > 7*count {
				t.Errorf("more than 7 requests for each routing: %v", counts)
			}
		})
	}
}
