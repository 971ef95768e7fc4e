package test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
)

func TestRequestsForANewRouting(t *testing.T) {
	const count = 10
	three := endpoints(web, api, `{name: docs, targetPort: 3000}`, `{name: debug, targetPort: 5005, exposure: internal}`)
	requests := func(w *world) map[string]int {
		time.Sleep(time.Second)
		counts := map[string]int{}
		for _, c := range w.api.drain() {
			// Discovery, the config and the router's class are read once a minute, whatever the number of routings.
			if !slices.Contains([]string{"", "configmaps", "gateways", "gatewayclasses", "selfsubjectaccessreviews"}, c.resource) && c.verb != "watch" && c.verb != "list" {
				counts[fmt.Sprint(c, " ", c.code)]++
			}
		}
		w.loggedNoError()
		return counts
	}

	t.Run("with caches that lag", func(t *testing.T) {
		w := begin(t, kubernetes, noRouter)
		thaw := w.api.freeze("ingresses")
		for i := range count {
			w.apply(fmt.Sprint("w", i), three)
		}
		w.await(fmt.Sprint("w", count-1), ready)
		thaw()
		for i := range count {
			w.await(fmt.Sprint("w", i), ready)
		}
		equal(t, "requests", requests(w), map[string]int{"create services 201": count, "create ingresses 201": 3 * count, "update workspaceroutings/status 200": count})
	})
	for kind, where := range map[*kinds.Kind]func() (site, error){kinds.Ingress: kubernetes, kinds.Route: openShift, kinds.HTTPRoute: withTraefik} {
		t.Run("with a router for "+kind.Kind, func(t *testing.T) {
			w := begin(t, where, settings{"gateway.parent": "default/traefik", "platform": map[*kinds.Kind]string{kinds.HTTPRoute: "gateway"}[kind]})
			for i := range count {
				name := fmt.Sprint("w", i)
				if w.apply(name, three); kind != kinds.HTTPRoute {
					w.accept(w.awaitChildren(kind, name, 3)...)
				}
				w.await(name, ready)
			}
			total, counts := 0, requests(w)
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
