package render_test

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	m "github.com/workspace-routing/workspace-routing/internal/model/modeltest"
)

func TestAPullSecretArrivesAtTheNextStart(t *testing.T) {
	secure := m.Login + m.Endpoints(m.Secure)
	additions := func(spec, secret string) *v1alpha1.PodAdditions {
		return m.Render(m.Routing(t, spec), m.Config(t, "url_file=true", "sidecar_pull_secret="+secret)).PodAdditions
	}
	for _, tc := range []struct {
		name, spec string
		phase      v1alpha1.Phase
		running    *v1alpha1.PodAdditions
		want       []corev1.LocalObjectReference
	}{
		{"a new workspace", secure, "", nil, []corev1.LocalObjectReference{{Name: "new"}}},
		{"one with no sidecar", m.Endpoints(m.Web), "", nil, nil},
		{"one that runs without it", secure, v1alpha1.PhaseReady, additions(secure, ""), nil},
		{"one that runs with another", secure, v1alpha1.PhaseReady, additions(secure, "old"), []corev1.LocalObjectReference{{Name: "old"}}},
		{"one that gets its first sidecar", secure, v1alpha1.PhaseReady, additions(m.Endpoints(m.Web), ""), []corev1.LocalObjectReference{{Name: "new"}}},
		{"one that starts", secure, v1alpha1.PhaseStopped, additions(secure, "old"), []corev1.LocalObjectReference{{Name: "new"}}},
	} {
		routing := m.Routing(t, tc.spec)
		routing.Status.Phase, routing.Status.PodAdditions = tc.phase, tc.running
		if got := m.Render(routing, m.Config(t, "url_file=true", "sidecar_pull_secret=new")).PodAdditions.PullSecrets; fmt.Sprint(got) != fmt.Sprint(tc.want) {
			t.Errorf("%s: got %v, want %v", tc.name, got, tc.want)
		}
	}
}
