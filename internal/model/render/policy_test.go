package render_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	m "github.com/workspace-routing/workspace-routing/internal/model/modeltest"
	"github.com/workspace-routing/workspace-routing/internal/model/render"
	"github.com/workspace-routing/workspace-routing/pkg/solver"
)

func TestSetPolicyVersion(t *testing.T) {
	secretWith := func(policy string) *corev1.Secret {
		return &corev1.Secret{Data: map[string][]byte{access.PolicyFile: []byte(policy)}}
	}
	for _, tc := range []struct{ name, live, next, want string }{
		{"a new Secret", "", `{"a":1}`, `{"version":1000,"a":1}`},
		{"unchanged", `{"version":7,"a":1}`, `{"a":1}`, `{"version":7,"a":1}`},
		{"unchanged since an earlier release", `{"a":1}`, `{"a":1}`, `{"a":1}`},
		{"changed", `{"version":7,"a":1}`, `{"a":2}`, `{"version":1000,"a":2}`},
		{"changed, and the clock has gone back", `{"version":5000,"a":1}`, `{"a":2}`, `{"version":5001,"a":2}`},
		{"closed", `{"version":5000,"a":1}`, `{"version":1,"closed":true}`, `{"version":5001,"closed":true}`},
		{"someone has written an absurd version", `{"version":99999999999999999999,"a":1}`, `{"a":1}`, `{"version":1000,"a":1}`},
		{"a custom class's file that is no policy", "", "{}", "{}"},
	} {
		next, live := secretWith(tc.next), solver.Object(nil)
		if tc.live != "" {
			live = secretWith(tc.live)
		}
		if render.SetPolicyVersion(next, live, time.UnixMilli(1000)); string(next.Data[access.PolicyFile]) != tc.want {
			t.Errorf("%s: got %s, want %s", tc.name, next.Data[access.PolicyFile], tc.want)
		}
	}
}

func TestWhenTheSecretIsOptional(t *testing.T) {
	served := func(routing *v1alpha1.WorkspaceRouting) { m.Serve(routing, m.Config(t)) }
	byRelease := func(routing *v1alpha1.WorkspaceRouting) {
		served(routing)
		routing.Status.PodAdditions.Volumes[0].Secret.Optional = nil
	}
	for _, tc := range []struct {
		name               string
		prepare            func(*v1alpha1.WorkspaceRouting)
		inStatus, inNewPod bool
	}{
		{"the controller has yet to make it", func(*v1alpha1.WorkspaceRouting) {}, true, false},
		{"served", served, true, true},
		{"started by an earlier release", byRelease, false, false},
		{"the same, at its next start", func(r *v1alpha1.WorkspaceRouting) { byRelease(r); r.Status.Phase = v1alpha1.PhaseStopped }, true, true},
	} {
		routing, cfg := m.Routing(t, "routingClass: oidc, access: {owner: ana@example.com}, "+m.Endpoints(m.Secure)), m.Config(t)
		tc.prepare(routing)
		inStatus, inNewPod := m.Render(routing, cfg), render.ForNewPod(m.Solvers.Find("oidc"), routing, cfg)
		if inStatus.HasLegacyVolume() == tc.inStatus || inNewPod.HasLegacyVolume() == tc.inNewPod {
			t.Errorf("%s: it is optional in the status: %t, and in a new pod: %t", tc.name, !inStatus.HasLegacyVolume(), !inNewPod.HasLegacyVolume())
		}
	}
}
