package render_test

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	m "github.com/workspace-routing/workspace-routing/internal/model/modeltest"
	"github.com/workspace-routing/workspace-routing/internal/model/render"
	"github.com/workspace-routing/workspace-routing/pkg/solver"
)

func TestTheFileOfURLsComesAndGoesAtAStart(t *testing.T) {
	routing := m.Routing(t, m.Endpoints(m.Web))
	for _, step := range []struct {
		name, urlFile   string
		after           v1alpha1.Phase
		exists, mounted bool
	}{
		{"new", "false", "", false, false},
		{"switched on while running", "true", v1alpha1.PhaseReady, true, false},
		{"started", "true", v1alpha1.PhaseStopped, true, true},
		{"switched off while running", "false", v1alpha1.PhaseReady, true, true},
		{"started again", "false", v1alpha1.PhaseStopped, false, false},
		{"new, with it on", "true", "", true, true},
	} {
		routing.Status.Phase = step.after
		r := m.Render(routing, m.Config(t, "url_file="+step.urlFile))
		exists := slices.ContainsFunc(r.All(), func(object solver.Object) bool {
			_, is := object.(*corev1.Secret)
			return is
		})
		if routing.Status.PodAdditions = r.PodAdditions; exists != step.exists || (r.PodAdditions != nil) != step.mounted {
			t.Errorf("%s: it exists: %t, additions: %+v", step.name, exists, r.PodAdditions)
		}
	}
}

func TestDuringAMoveTheURLIsTheOneThatWorks(t *testing.T) {
	routing := m.Routing(t, m.Endpoints("{name: web, targetPort: 80, path: /a}", m.DB))
	host := render.HostOf(m.Render(routing, m.Config(t)).Main().Origin)
	routing.Status.ExposedEndpoints = map[string][]v1alpha1.ExposedEndpoint{"tools": {{Name: "web", Routes: []v1alpha1.RouteStatus{{Origin: "https://old.example:8443", State: v1alpha1.RoutePublished}}}}}
	want := render.URLs{Main: "https://old.example:8443/a", ByName: map[string]string{"web": "https://old.example:8443/a"}, Hosts: []string{"old.example", host}}
	if diff := cmp.Diff(want, m.Render(routing, m.Config(t)).URLs()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestATunnelIsTheMainURLOnlyInTheStatus(t *testing.T) {
	const db = `{name: db, targetPort: 5432, protocol: tcp, secure: true}`
	for name, tc := range map[string]struct {
		spec string
		// inStatus and inPod are patterns for the two main URLs.
		inStatus, inPod string
	}{
		"two tunnels":                {m.Login + m.Endpoints(secureTCP, db), "^wss://shop-ssh-", "^$"},
		"an internal endpoint first": {m.Login + m.Endpoints(`{name: api, targetPort: 80, exposure: internal}`, db), "^wss://shop-db-", "^$"},
		"a page after the tunnel":    {m.Login + m.Endpoints(secureTCP, m.Secure), "^https://shop-web-", "^https://shop-web-"},
		"a WebSocket endpoint":       {m.Login + m.Endpoints(secureTCP, `{name: live, targetPort: 80, protocol: ws}`), "^wss://shop-live-", "^wss://shop-live-"},
		"tcp with no tunnel":         {m.Login + m.Endpoints(`{name: ssh, targetPort: 22, protocol: tcp}`), "^$", "^$"},
		"a class with no tunnels":    {"routingClass: cluster, " + m.Endpoints(secureTCP), "^$", "^$"},
	} {
		t.Run(name, func(t *testing.T) {
			routing, cfg := m.Routing(t, tc.spec), m.Config(t)
			m.Serve(routing, cfg)
			m.Matches(t, "status.mainUrl", routing.Status.MainURL, tc.inStatus)
			// The injector and the file of URLs go by the rendering, and doctor by the status.
			rendered := m.Render(routing, cfg).URLs()
			m.Matches(t, "the pod's main URL", rendered.Main, tc.inPod)
			if diff := cmp.Diff(rendered, render.URLsIn(routing)); diff != "" {
				t.Errorf("(-rendered +from the status):\n%s", diff)
			}
		})
	}
}

func TestAnotherControllersTCPURLStaysTheMainURL(t *testing.T) {
	const url = "tcp://shop.example:2222"
	routing := m.Routing(t, "routingClass: theirs, "+m.Endpoints(secureTCP))
	routing.Status = v1alpha1.WorkspaceRoutingStatus{MainURL: url, ExposedEndpoints: map[string][]v1alpha1.ExposedEndpoint{"tools": {{Name: "ssh", URL: url}}}}
	if got := render.URLsIn(routing).Main; got != url {
		t.Errorf("got %q, want %q", got, url)
	}
}
