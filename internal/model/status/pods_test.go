package status_test

import (
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	m "github.com/workspace-routing/workspace-routing/internal/model/modeltest"
	"github.com/workspace-routing/workspace-routing/internal/model/status"
)

func TestWhichRoutingsReportTheirPods(t *testing.T) {
	for spec, want := range map[string]bool{
		m.Login + m.Endpoints(m.Secure): true,
		m.Login + m.Endpoints(`{name: ssh, targetPort: 22, protocol: tcp, secure: true}`): true,
		"access: {owner: ana}, " + m.Endpoints(m.Web):                                     true,
		m.Endpoints(m.Web): false,
		m.Login + "stopped: true, " + m.Endpoints(m.Secure): false,
		m.Login + m.Endpoints(m.DB):                         false,
	} {
		if got := status.ServiceToWatch(m.Render(m.Routing(t, spec), m.Config(t))); (got != "") != want {
			t.Errorf("%s: got %q", spec, got)
		}
	}
}

func TestPodReadyLeavesThePhaseAlone(t *testing.T) {
	routing, cfg := m.Routing(t, m.Login+m.Endpoints(m.Secure)), m.Config(t)
	var phases []v1alpha1.Phase
	// Each step starts from the status of the one before.
	for _, step := range []struct {
		hasReadyPod *bool
		want        string
	}{{new(false), "False NoReadyPod"}, {new(true), "True Ready"}, {nil, ""}} {
		r := m.Render(routing, cfg)
		routing.Status = status.Compute(r, status.Observed{Children: m.Healthy(r), HasReadyPod: step.hasReadyPod}, m.SharedAt)
		var got string
		if c := meta.FindStatusCondition(routing.Status.Conditions, v1alpha1.ConditionPodReady); c != nil {
			got = string(c.Status) + " " + c.Reason
		}
		if phases = append(phases, routing.Status.Phase); got != step.want || routing.Status.Phase != phases[0] {
			t.Errorf("got %q, want %q; the phases are %v", got, step.want, phases)
		}
	}
}
