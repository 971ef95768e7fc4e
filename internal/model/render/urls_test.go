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
