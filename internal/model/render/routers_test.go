package render_test

import (
	"cmp"
	"fmt"
	"maps"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	m "github.com/workspace-routing/workspace-routing/internal/model/modeltest"
	"github.com/workspace-routing/workspace-routing/internal/model/render"
	"github.com/workspace-routing/workspace-routing/internal/router"
	"github.com/workspace-routing/workspace-routing/pkg/config"
	"github.com/workspace-routing/workspace-routing/pkg/solver"
)

const (
	grpcApp = `{name: grpc, targetPort: 50051, attributes: {appProtocol: h2c}}`
	tlsApp  = `{name: tls, targetPort: 8443, attributes: {appProtocol: https}}`
)

// routerConfig has the router end TLS, in the first way that it can.
func routerConfig(t *testing.T, name, platform string) *config.Config {
	var err error
	for _, tls := range []map[string]string{{"cluster.routing.tls": "router"}, {"ingress.tls_secret": "wildcard"}, {"cluster.routing.tls": "external"}} {
		data := map[string]string{
			"cluster.routing.suffix": "apps.example.com", "cluster.routing.router": name, "cluster.routing.platform": platform, "cluster.routing.idle_timeout": "2h",
			"gateway.parent": "infra/gateway", "oidc.login_url": "https://login.example.com", "oidc.image": "example.com/workspace-routing:1",
		}
		maps.Copy(data, tls)
		var cfg *config.Config
		if cfg, err = config.Parse(data, config.Cluster{OpenShift: true, GatewayAPI: true, Classes: m.Solvers.Classes()}); err == nil {
			return cfg
		}
	}
	t.Fatal(err)
	return nil
}

func TestEachRouter(t *testing.T) {
	routing := m.Routing(t, m.Login+m.Endpoints(`{name: ide, targetPort: 3100, secure: true}`, m.Web, grpcApp, tlsApp))
	for _, platform := range []string{"route", "ingress", "gateway"} {
		generic := m.Render(routing, routerConfig(t, router.Generic, platform))
		for _, row := range router.Table {
			if profile := row.On(platform); profile == nil || profile.Unusable != "" {
				continue
			}
			r := m.Render(routing, routerConfig(t, row.Name, platform))
			var got strings.Builder
			for i, e := range r.Endpoints {
				if message := cmp.Or(e.Problem, e.Note); message != "" {
					fmt.Fprintln(&got, "#", e.Describe(message))
				}
				same := generic.Endpoints[i]
				if e.Route != nil && same.Route != nil && (e.Route.GetName() != same.Route.GetName() || e.Origin != same.Origin || e.Backend != same.Backend) {
					t.Errorf("%s on %s gives %s another name or URL", row.Name, platform, e.Name)
				}
			}
			writeObjects(&got, r.All()[len(r.Objects):])
			compareGolden(t, fmt.Sprintf("testdata/routers/%s.%s.yaml", row.Name, platform), got.String())
		}
	}
}

func TestAppProtocol(t *testing.T) {
	app := func(attribute string) string {
		return "{name: app, targetPort: 80, attributes: {appProtocol: " + attribute + "}}"
	}
	for _, tc := range []struct {
		spec string
		keys []string
		// want is the last endpoint's problem, or else is in its internal URL or its note.
		want string
	}{
		{spec: m.Endpoints(app("null")), want: "http://shop-axelg4zr."},
		{spec: m.Endpoints(app("' HTTP '")), want: "http://shop-axelg4zr."},
		{spec: m.Endpoints(app("kubernetes.io/h2c")), want: "http://shop-h2c-"},
		{spec: m.Endpoints(app("HTTPS")), want: "https://shop-https-"},
		{spec: "routingClass: cluster, " + m.Endpoints(app("https")), keys: []string{"platform=route"}, want: "https://shop-axelg4zr."},
		{spec: m.Endpoints(`{name: app, targetPort: 80, protocol: tcp, attributes: {appProtocol: postgresql}}`), want: "tcp://shop-axelg4zr."},
		{spec: m.Endpoints(app("grpc")), want: "is ignored: it has to be http, https or h2c"},
		{spec: m.Endpoints(app("[h2c]")), want: "is ignored: it has to be http, https or h2c"},
		{spec: m.Endpoints("{name: plain, targetPort: 80}", app("h2c")), want: `endpoint "plain" has the same port, with appProtocol http`},
		{spec: m.Endpoints(app("h2c")), keys: []string{"router=ingress-nginx"}, want: "unless it ends TLS"},
		{spec: m.Endpoints(app("https")), keys: []string{"platform=route"}, want: "router openshift cannot serve appProtocol https"},
		{spec: "routingClass: openshift-oauth, access: {owner: ana}, " + m.Endpoints(app("h2c")), keys: []string{"platform=route", "protect_all=true"}, want: "cannot be protected"},
		{spec: m.Login + m.Endpoints("{name: plain, targetPort: 81}", app("h2c")), keys: []string{"tls=router", "protect_all=true"}, want: "http://shop-h2c-"},
		{spec: m.Login + m.Endpoints("{name: plain, targetPort: 81}", app("https")), keys: []string{"tls=router", "protect_all=true"}, want: "http://shop-axelg4zr."},
		{spec: m.Login + m.Endpoints("{name: app, targetPort: 80, secure: true, attributes: {appHost: loopback}}"), keys: []string{"tls=router"}, want: "appHost is ignored"},
	} {
		r := m.Render(m.Routing(t, tc.spec), m.Config(t, append([]string{"platform=ingress"}, tc.keys...)...))
		e := r.Endpoints[len(r.Endpoints)-1]
		if got := cmp.Or(e.Problem, e.InternalURL("team", e.Service(true))+" "+e.Note); !strings.Contains(got, tc.want) || (e.Problem != "" && e.Route != nil) {
			t.Errorf("%s %v: got %q, want %q", tc.spec, tc.keys, got, tc.want)
		}
	}
}

func TestPeoplesAnnotationsWinAndStayText(t *testing.T) {
	const size, timeout = "nginx.org/client-max-body-size", "nginx.org/proxy-read-timeout"
	cfg := m.Config(t, "platform=ingress", "router=nginx", "annotations={"+size+": '{idle}'}", "allowed_endpoint_annotations="+timeout)
	got := m.Render(m.Routing(t, m.Endpoints("{name: web, targetPort: 80, annotations: {"+timeout+": '{service}'}}")), cfg).Main().Route.GetAnnotations()
	if got[size] != "{idle}" || got[timeout] != "{service}" {
		t.Errorf("got %v", got)
	}
}

func TestWhatWouldMoveARouteWaitsForTheNextStart(t *testing.T) {
	const group = "alb.ingress.kubernetes.io/group.name"
	routing := m.Routing(t, m.Endpoints(m.Web))
	live := m.Render(routing, m.Config(t, "platform=ingress")).Main().Route
	for _, step := range []struct {
		name, router, annotations string
		starting                  bool
		want                      string
	}{
		{name: "recognised while running", router: "aws-alb"},
		{name: "at the next start", router: "aws-alb", starting: true, want: "workspace-routing"},
		{name: "no longer recognised", router: "generic", want: "workspace-routing"},
		{name: "at the start after that", router: "generic", starting: true},
		{name: "the admin's own", router: "aws-alb", annotations: "{" + group + ": mine}", want: "mine"},
	} {
		routing.Status.Phase = map[bool]v1alpha1.Phase{true: v1alpha1.PhaseStopped}[step.starting]
		r := m.Render(routing, m.Config(t, "platform=ingress", "router="+step.router, "annotations="+step.annotations))
		change := r.Desired(render.Running, nil).Routes[0].Change
		live = change(live)
		if got := live.GetAnnotations()[group]; got != step.want || !equality.Semantic.DeepEqual(live, change(live)) {
			t.Errorf("%s: got %v, then %v", step.name, live.GetAnnotations(), change(live).GetAnnotations())
		}
	}
}

func TestARunningPodsSidecarsStayAsTheyAre(t *testing.T) {
	const class = "routingClass: openshift-oauth, access: {owner: ana}, "
	secure := func(name string) string {
		return fmt.Sprintf("{name: %s, targetPort: %d, secure: true}", name, name[0])
	}
	routing := m.Routing(t, class+m.Endpoints(secure("b"), secure("c")))
	running := m.Render(routing, m.Config(t)).PodAdditions
	// The first release made them so.
	for i := range running.Containers {
		c := &running.Containers[i]
		c.Args, c.SecurityContext.SeccompProfile = c.Args[:len(c.Args)-1], &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault}
	}
	after := func(phase v1alpha1.Phase, list ...string) []corev1.Container {
		routing = m.Routing(t, class+m.Endpoints(list...))
		routing.Status.Phase, routing.Status.PodAdditions = phase, running
		return m.Render(routing, m.Config(t, "idle_timeout=90m")).PodAdditions.Containers
	}

	for name, tc := range map[string]struct{ got, want []corev1.Container }{
		"an upgrade":           {after(v1alpha1.PhaseReady, secure("b"), secure("c")), running.Containers},
		"the first is removed": {after(v1alpha1.PhaseReady, secure("c")), running.Containers[1:]},
		"one is put in front":  {after(v1alpha1.PhaseReady, secure("a"), secure("b"), secure("c"))[1:], running.Containers},
	} {
		if diff := gocmp.Diff(tc.want, tc.got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
	for want, sidecar := range map[string]corev1.Container{
		":14184 --http-address=127.0.0.1:14185": after(v1alpha1.PhaseReady, secure("a"), secure("b"), secure("c"))[0],
		":14184 --http-address=127.0.0.1:14182": after(v1alpha1.PhaseReady, secure("b"), secure("c"), "{name: x, targetPort: 14180}")[0],
		"--upstream=http://127.0.0.1:7 ":        after(v1alpha1.PhaseReady, "{name: b, targetPort: 7, secure: true}")[0],
		"--upstream-timeout=1h30m0s":            after(v1alpha1.PhaseStopped, secure("b"))[0],
	} {
		if got := strings.Join(sidecar.Args, " "); !strings.Contains(got, want) {
			t.Errorf("want %q in %s", want, got)
		}
	}
	if profile := after(v1alpha1.PhaseStopped, secure("b"))[0].SecurityContext.SeccompProfile; profile != nil {
		t.Errorf("on OpenShift a new sidecar has %v", profile)
	}
}

func TestRequireLoginClosesInAForbiddenClassToo(t *testing.T) {
	cfg := m.Config(t, "require_login=true", "default_class=cluster", "allowed_classes=cluster")
	r := m.Render(m.Routing(t, "routingClass: basic, "+m.Endpoints(m.Web, m.Secure)), cfg)
	if open, secure := r.Endpoints[0], r.Endpoints[1]; r.Problem == "" || open.Publish != solver.PublishRoute || secure.Publish != solver.PublishNothing {
		t.Errorf("%q: published %v and %v", r.Problem, open.Publish, secure.Publish)
	}
}
