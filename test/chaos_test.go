package test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
	"github.com/workspace-routing/workspace-routing/internal/model/render"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

var (
	chaosSeed  = flag.Uint64("chaos.seed", 1, "seed of the chaos test")
	chaosSteps = flag.Int("chaos.steps", 300, "steps of the chaos test")
)

const chaosRoutings = 30

type chaos struct {
	*world
	random *rand.Rand
	// router is nil in a cluster without one, where nothing moves either.
	router *chaosRouter
	// urls has the first URL seen for each routing, endpoint and suffix.
	urls map[string]string
	// versions has the resource version at which each routing was last checked.
	versions map[string]string
	thaw     func()
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func TestChaos(t *testing.T) {
	startFirst(t)
	t.Parallel()
	t.Logf("seed %d", *chaosSeed)
	t.Run("without a router", func(t *testing.T) {
		runChaos(t, begin(t, kubernetes, noRouter, settings{"grace_period": "1s"}), nil)
	})
	t.Run("with a router and moves", func(t *testing.T) {
		w := begin(t, openShift, settings{"grace_period": "1s", "settle_time": "200ms", "retire_after": "1s", "tls": "router"})
		runChaos(t, w, &chaosRouter{admitted: map[string]string{}})
	})
}

func runChaos(t *testing.T, w *world, router *chaosRouter) {
	c := &chaos{world: w, router: router, random: rand.New(rand.NewPCG(*chaosSeed, 0)), urls: map[string]string{}, thaw: func() {}}
	c.versions = map[string]string{}
	foreign := &corev1.Service{ObjectMeta: w.meta("foreign"), Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 1}}}}
	foreign.Labels = map[string]string{v1alpha1.LabelWorkspaceID: "w0"}
	check(t, w.Create(t.Context(), foreign))

	for i := range chaosRoutings {
		c.edit(fmt.Sprint("w", i))
	}
	for i := range *chaosSteps {
		c.step()
		if router != nil && i%3 == 0 {
			c.routerStep()
		}
		c.checkURLs(c.changedRoutings())
		time.Sleep(10 * time.Millisecond)
	}
	c.thaw()
	w.api.inject(nil)
	w.api.hide()

	cfg := must(config.Parse(w.data, config.Cluster{OpenShift: router != nil, Classes: render.Solvers(solvers).Classes()}))(t)
	var last string
	defer func() {
		if t.Failed() {
			t.Log(last)
		}
	}()
	eventually(t, "the cluster equals the rendering", func() bool {
		if router != nil {
			router.acceptAll()
			router.writeStatuses(w)
		}
		last = c.difference(cfg)
		return last == ""
	})
	c.checkURLs(c.routings())
	after := &corev1.Service{}
	check(t, w.Get(t.Context(), w.key(foreign.Name), after))
	equal(t, "the foreign Service's version", after.ResourceVersion, foreign.ResourceVersion)
	w.staysQuiet()
}

func (c *chaos) edit(name string) {
	var list []string
	for _, endpoint := range []string{"web", "Web", "8080/tcp", name + "-db", "foreign"} {
		if c.random.IntN(2) == 0 {
			discoverable := endpoint == name+"-db" || endpoint == "foreign" && c.random.IntN(4) == 0
			list = append(list, fmt.Sprintf("{name: %s, targetPort: %d, exposure: %s, protocol: %s, attributes: {discoverable: %t}}", endpoint,
				pick(c.random, 80, 81, 82), pick(c.random, "public", "public", "internal", "none"), pick(c.random, "http", "http", "http", "udp"), discoverable))
		}
	}
	c.random.Shuffle(len(list), func(i, j int) { list[i], list[j] = list[j], list[i] })
	c.apply(name, fmt.Sprint("stopped: ", c.random.IntN(8) == 0), endpoints(list...))
}

func (c *chaos) step() {
	name := fmt.Sprint("w", c.random.IntN(chaosRoutings))
	// Drawn before looking, so that the steps do not depend on timing.
	roll, kind, which := c.random.IntN(100), pick(c.random, append(c.routeKinds(), kinds.Service)...), c.random.IntN(60)
	patch := pick(c.random, `{"metadata":{"labels":{"workspacerouting.io/workspace-id":"x"}}}`, `{"metadata":{"annotations":null}}`, map[*kinds.Kind]string{
		kinds.Service: `{"spec":{"ports":[{"name":"x","port":7}]}}`, kinds.Ingress: `{"spec":{"rules":[{"host":"x.example"}]}}`,
		kinds.Route: `{"spec":{"host":"x.example"}}`,
	}[kind])
	var child client.Object
	if children := c.children(kind, name); len(children) > 0 {
		child = children[which%len(children)]
	}
	switch {
	case roll < 45:
		c.edit(name)
	case roll < 48:
		check(c.t, c.Delete(c.t.Context(), c.routing(name)))
		c.edit(name)
	case roll < 80 && child == nil:
	case roll < 66:
		check(c.t, client.IgnoreNotFound(c.Patch(c.t.Context(), child, client.RawPatch(types.MergePatchType, []byte(patch)))))
	case roll < 76:
		check(c.t, client.IgnoreNotFound(c.Delete(c.t.Context(), child)))
	case roll < 80:
		c.api.hide(child.GetName(), name)
	case roll < 90:
		c.injectErrors(pick(c.random, 0, 10, 40))
	case roll < 98:
		c.thaw()
		c.thaw = c.api.freeze(pick(c.random, "services", pick(c.random, c.routeKinds()...).Resource, "workspaceroutings", "nothing"))
	default:
		c.controller.Kill()
		c.api.inject(nil)
		c.start()
	}
}

func (c *chaos) routeKinds() []*kinds.Kind {
	if c.router == nil {
		return []*kinds.Kind{kinds.Ingress}
	}
	return []*kinds.Kind{kinds.Ingress, kinds.Route}
}

func (c *chaos) routes() (routes []client.Object) {
	for _, kind := range c.routeKinds() {
		routes = append(routes, c.children(kind, "")...)
	}
	return routes
}

// routerStep changes which routes the router accepts, or the config, and lets the router write statuses.
func (c *chaos) routerStep() {
	roll, which, admitted := c.random.IntN(100), c.random.IntN(1000), pick(c.random, "False", "Unknown")
	switch routes := c.routes(); {
	case roll < 4:
		c.configure(settings{"suffix": pick(c.random, "a.example", "b.example", "c.example")})
	case roll < 7:
		c.configure(settings{"platform": pick(c.random, "route", "ingress")})
	case roll < 9:
		// A router outage.
		for _, route := range routes {
			c.router.setAdmitted(route.GetName(), "Unknown")
		}
	case roll < 18:
		c.router.acceptAll()
	case len(routes) > 0:
		c.router.setAdmitted(routes[which%len(routes)].GetName(), admitted)
	}
	c.router.writeStatuses(c.world)
}

func (c *chaos) injectErrors(percent int) {
	var mu sync.Mutex
	random := rand.New(rand.NewPCG(c.random.Uint64(), 0))
	c.api.inject(func(call) injection {
		mu.Lock()
		defer mu.Unlock()
		if random.IntN(100) >= percent {
			return injection{}
		}
		return injection{code: pick(random, http.StatusInternalServerError, http.StatusGatewayTimeout, http.StatusConflict), applied: random.IntN(2) == 0}
	})
}

// changedRoutings returns the routings that have changed since the last call. Reading all of them at every step would
// take much of the test's CPU time, so it asks the API server's cache for their versions.
func (c *chaos) changedRoutings() (changed []routing) {
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(kinds.WorkspaceRouting.GroupVersionKind)
	check(c.t, c.List(c.t.Context(), list, &client.ListOptions{Namespace: c.namespace, Raw: &metav1.ListOptions{ResourceVersion: "0"}}))
	for _, item := range list.Items {
		if c.versions[item.Name] != item.ResourceVersion {
			r := c.routing(item.Name)
			changed, c.versions[r.Name] = append(changed, *r), r.ResourceVersion
		}
	}
	return changed
}

func (c *chaos) checkURLs(routings []routing) {
	for _, r := range routings {
		for endpoint, url := range urls(&r) {
			key := r.Name + " " + endpoint
			if c.router != nil {
				_, suffix, _ := strings.Cut(url, ".")
				key += " under " + suffix
			}
			active := slices.DeleteFunc(exposed(&r, endpoint).Routes, func(route v1alpha1.RouteStatus) bool { return !route.State.CarriesURL() })
			if len(active) != 1 || active[0].Origin != url {
				c.t.Fatalf("%s has the URL %s, with the active routes %v", key, url, active)
			}
			if c.urls[key] == "" {
				c.urls[key] = url
			}
			equal(c.t, "the URL of "+key, url, c.urls[key])
		}
	}
}

// difference describes the first thing that is not as rendered, or is empty.
func (c *chaos) difference(cfg *config.Config) string {
	live := map[string]client.Object{}
	for _, child := range append(c.children(kinds.Service, ""), c.routes()...) {
		live[child.GetName()] = child
	}
	for _, r := range c.routings() {
		rendering, phase, wantURLs := render.Render(solvers[0], &r, cfg), ready, map[string]string{}
		objects := rendering.All()
		for _, e := range rendering.Endpoints {
			if e.Route != nil {
				wantURLs[e.Name] = e.Origin
			}
		}
		if r.Spec.Stopped {
			objects, phase, wantURLs = nil, stopped, nil
		}
		for _, want := range objects {
			have := live[want.GetName()]
			if delete(live, want.GetName()); want.GetName() == "foreign" {
				phase = failed
			} else if have == nil || !metav1.IsControlledBy(have, &r) || !equality.Semantic.DeepEqual(have, render.Merge(have, want)) {
				return fmt.Sprintf("%s of %s is %v", want.GetName(), r.Name, have)
			}
		}
		if r.Status.ObservedGeneration != r.Generation || r.Status.Phase != phase || degraded(&r).Reason != "" || !maps.Equal(urls(&r), wantURLs) {
			return fmt.Sprintf("%s should be %s with %v, and is %+v", r.Name, phase, wantURLs, r.Status)
		}
	}
	if len(live) > 0 {
		return fmt.Sprint("leaked: ", slices.Sorted(maps.Keys(live)))
	}
	return ""
}
