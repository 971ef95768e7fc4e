package render_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	m "github.com/workspace-routing/workspace-routing/internal/model/modeltest"
	"github.com/workspace-routing/workspace-routing/internal/model/render"
)

const secureTCP = `{name: ssh, targetPort: 22, protocol: tcp, secure: true, path: /ignored}`

func TestWhichEndpointsAreTunnelled(t *testing.T) {
	for _, tc := range []struct {
		name, class, endpoint, setting string
		tunnelled                      bool
		problem                        string
	}{
		{name: "secure, public and tcp", class: "oidc", endpoint: secureTCP, tunnelled: true},
		{name: "another class with a login", class: "openshift-oauth", endpoint: secureTCP, problem: "a login cannot protect protocol tcp"},
		{name: "a class with no login", class: "basic", endpoint: secureTCP},
		{name: "internal", class: "oidc", endpoint: `{name: ssh, targetPort: 22, protocol: tcp, secure: true, exposure: internal}`, problem: "a login cannot protect protocol tcp"},
		{name: "udp", class: "oidc", endpoint: `{name: dns, targetPort: 53, protocol: udp, secure: true}`, problem: "a login cannot protect protocol udp"},
		{name: "not secure", class: "oidc", endpoint: `{name: ssh, targetPort: 22, protocol: tcp}`},
		{name: "not secure, with protect_all", class: "oidc", endpoint: `{name: ssh, targetPort: 22, protocol: tcp}`, setting: "protect_all=true"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			routing := m.Routing(t, "routingClass: "+tc.class+", access: {owner: ana@example.com}, "+m.Endpoints(tc.endpoint))
			r := m.Render(routing, m.Config(t, strings.Fields(tc.setting)...))
			e := r.Endpoints[0]
			if hasSidecar := r.PodAdditions != nil && len(r.PodAdditions.Containers) > 0; e.Tunnelled != tc.tunnelled || (e.Route != nil) != tc.tunnelled || hasSidecar != tc.tunnelled {
				t.Errorf("tunnelled %t, a route %t, a sidecar %t; want all %t", e.Tunnelled, e.Route != nil, hasSidecar, tc.tunnelled)
			}
			if !strings.Contains(e.Problem, tc.problem) || tc.problem == "" && e.Problem != "" {
				t.Errorf("the problem is %q, want %q", e.Problem, tc.problem)
			}
			if got := e.URL(e.Origin); tc.tunnelled && (!strings.HasPrefix(got, "wss://shop-ssh-") || !strings.HasSuffix(got, ".apps.example")) {
				t.Errorf("the URL is %s", got)
			}
		})
	}
}

func TestAnUpgradeAloneAddsNoSidecarForATunnel(t *testing.T) {
	cfg := m.Config(t)
	released := func(others ...string) *v1alpha1.WorkspaceRouting {
		routing := m.Routing(t, m.Login+m.Endpoints(append([]string{secureTCP}, others...)...))
		routing.Status = v1alpha1.WorkspaceRoutingStatus{
			ObservedGeneration: routing.Generation, RoutingClass: "oidc", Phase: v1alpha1.PhaseReady,
			PodAdditions: m.Render(m.Routing(t, m.Login+m.Endpoints(others...)), cfg).PodAdditions,
			ExposedEndpoints: map[string][]v1alpha1.ExposedEndpoint{
				"tools": {{Name: "ssh", Message: "not exposed: it is secure, and a login cannot protect protocol tcp"}},
			},
		}
		return routing
	}
	pass := func(routing *v1alpha1.WorkspaceRouting) *render.Rendering {
		r := m.Render(routing, cfg)
		m.Serve(routing, cfg)
		return r
	}

	routing := released()
	// Each pass has to leave what the next one goes by, also after an edit.
	for range 3 {
		r := pass(routing)
		routing.Generation++
		if e := r.Endpoints[0]; r.PodAdditions != nil || e.Route != nil || !strings.Contains(e.Problem, "stop and start the workspace") {
			t.Fatalf("got the additions %v and the problem %q", r.PodAdditions, e.Problem)
		}
	}
	if additions := render.ForNewPod(m.Solvers.Find("oidc"), routing, cfg).PodAdditions; additions != nil {
		t.Errorf("a pod that is replaced gets %v, and would wait for a Secret that nobody makes", additions.Volumes)
	}
	routing.Spec.Stopped = true
	pass(routing)
	routing.Spec.Stopped = false
	if r := pass(routing); r.PodAdditions == nil || r.Endpoints[0].Route == nil {
		t.Errorf("after a stop and a start there is still no tunnel: %s", r.Endpoints[0].Problem)
	}

	routing = released(`{name: ide, targetPort: 3100, secure: true}`)
	before := fmt.Sprint(routing.Status.PodAdditions.Containers[0].String(), len(routing.Status.PodAdditions.Containers))
	r := pass(routing)
	if after := fmt.Sprint(r.PodAdditions.Containers[0].String(), len(r.PodAdditions.Containers)); after != before || r.Endpoints[0].Route == nil {
		t.Errorf("with a sidecar there already, got the problem %q and the sidecar\n%s\nwant\n%s", r.Endpoints[0].Problem, after, before)
	}
}
