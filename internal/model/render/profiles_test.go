package render_test

import (
	"maps"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/child"
	m "github.com/workspace-routing/workspace-routing/internal/model/modeltest"
	"github.com/workspace-routing/workspace-routing/internal/model/render"
	"github.com/workspace-routing/workspace-routing/internal/router"
	"github.com/workspace-routing/workspace-routing/pkg/config"
	"github.com/workspace-routing/workspace-routing/pkg/solver"
)

func TestWhatTheGenericProfileServedStaysServedOnceItsRouterIsRecognised(t *testing.T) {
	routing := m.Routing(t, m.Endpoints(m.Web, grpcApp, tlsApp))
	for _, name := range []string{"aks-nginx", "cilium", "kgateway", "azure-alb"} {
		for _, platform := range []string{"ingress", "gateway"} {
			if router.Named(name).On(platform) == nil {
				continue
			}
			for _, tls := range []string{"off", "router", "external"} {
				data := map[string]string{"cluster.routing.suffix": "apps.example.com", "cluster.routing.platform": platform, "cluster.routing.tls": tls, "gateway.parent": "a/b"}
				cfg, err := config.Parse(data, config.Cluster{GatewayAPI: true, Classes: m.Solvers.Classes(), Router: name})
				if err != nil {
					t.Errorf("%s on %s with TLS %s: %v", name, platform, tls, err)
				} else if problems := m.Render(routing, cfg).Problems(); cfg.Router != name || problems != nil {
					t.Errorf("%s on %s with TLS %s: profile %s has %q", name, platform, tls, cfg.Router, problems)
				}
			}
		}
	}
}

func TestCiliumsSharedBalancerWaitsForTheNextStart(t *testing.T) {
	const mode = "ingress.cilium.io/loadbalancer-mode"
	for _, name := range []string{"cilium", router.Generic} {
		routing := m.Routing(t, m.Endpoints(m.Web))
		live := m.Render(routing, m.Config(t, "platform=ingress", "router=traefik")).Main().Route
		for phase, want := range map[v1alpha1.Phase]string{v1alpha1.PhaseReady: "", v1alpha1.PhaseStopped: "shared"} {
			routing.Status.Phase = phase
			route := m.Render(routing, m.Config(t, "platform=ingress", "router="+name)).Desired(render.Running, nil).Routes[0]
			if existing, created := route.Change(live).GetAnnotations()[mode], route.Object.GetAnnotations()[mode]; existing != want || created != "shared" {
				t.Errorf("%s, from phase %s: an existing Ingress gets %q, and a new one %q", name, phase, existing, created)
			}
			erased := live.DeepCopyObject().(solver.Object)
			erased.SetAnnotations(nil)
			if got := route.Change(erased).GetAnnotations()[mode]; got != "shared" {
				t.Errorf("%s, from phase %s: an Ingress whose annotations were erased gets %q", name, phase, got)
			}
		}
	}
}

func TestBufferSizesAreNeverMixedWithPeoplesOwn(t *testing.T) {
	sizes := func(route solver.Object) map[string]string {
		found := maps.Clone(route.GetAnnotations())
		maps.DeleteFunc(found, func(key, _ string) bool { return !router.IsBufferSize(key) })
		return found
	}
	const ingressNGINX = "nginx.ingress.kubernetes.io/proxy-buffer-size"
	for name, key := range map[string]string{router.Generic: ingressNGINX, "ingress-nginx": ingressNGINX, "aks-nginx": ingressNGINX, "nginx": "nginx.org/proxy-buffers"} {
		renderWith := func(endpoint string, keys ...string) *render.Rendering {
			return m.Render(m.Routing(t, m.Endpoints(endpoint)), m.Config(t, append(keys, "platform=ingress", "router="+name, "allowed_endpoint_annotations="+key)...))
		}
		own := "{" + key + ": theirs}"
		withOwn := "{name: web, targetPort: 8080, annotations: " + own + "}"
		plain := renderWith(m.Web).Main().Route
		if got := sizes(plain); len(got) != 3 {
			t.Errorf("%s sets only %v", name, got)
		}
		moving := renderWith(withOwn, "suffix=new.example").Desired(render.Running, child.Seen{child.IDOf(plain): {Presence: child.Ours, Object: plain}})
		for what, route := range map[string]solver.Object{
			"the admin's":                  renderWith(m.Web, "annotations="+own).Main().Route,
			"an endpoint's":                renderWith(withOwn).Main().Route,
			"on an existing route":         render.Merge(plain, renderWith(withOwn).Main().Route),
			"on the older route of a move": moving.Routes[0].Change(plain),
		} {
			if diff := gocmp.Diff(map[string]string{key: "theirs"}, sizes(route)); diff != "" || route.GetName() != plain.GetName() {
				t.Errorf("%s, %s, on %s (-want +got):\n%s", name, what, route.GetName(), diff)
			}
		}
	}
}
