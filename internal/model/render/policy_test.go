package render_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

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

func TestTheSecretBecomesOptionalOnlyForANewPod(t *testing.T) {
	routing, cfg := m.Routing(t, "routingClass: oidc, access: {owner: ana@example.com}, "+m.Endpoints(m.Secure)), m.Config(t)
	if optional := render.ForNewPod(m.Solvers.Find("oidc"), routing, cfg).PodAdditions.Volumes[0].Secret.Optional; optional != nil {
		t.Errorf("before the controller has made the Secret, a new pod's volume has optional: %t", *optional)
	}
	m.Serve(routing, cfg)
	routing.Status.PodAdditions.Volumes[0].Secret.Optional = nil
	if optional := m.Render(routing, cfg).PodAdditions.Volumes[0].Secret.Optional; optional != nil {
		t.Errorf("a running pod's volume has optional: %t", *optional)
	}
	if optional := render.ForNewPod(m.Solvers.Find("oidc"), routing, cfg).PodAdditions.Volumes[0].Secret.Optional; optional == nil || !*optional {
		t.Error("a new pod's volume is not optional")
	}
}
