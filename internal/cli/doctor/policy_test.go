package doctor

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	m "github.com/workspace-routing/workspace-routing/internal/model/modeltest"
)

func TestDiagnosePolicy(t *testing.T) {
	t.Parallel()
	with := func(status string) finding {
		routing := m.Routing(t, "")
		routing.Status = parse[v1alpha1.WorkspaceRoutingStatus](t, status)
		return diagnosePolicy(routing, []v1alpha1.WorkspaceShare{{ObjectMeta: metav1.ObjectMeta{Name: "review"}}})
	}
	const confirmed = `conditions: [{type: PolicyApplied, status: "True", observedGeneration: 1}]`
	expect(t,
		row{"a class with no policy", with("{}"), finding{}},
		row{"confirmed", with("{appliedShares: [review], " + confirmed + "}"), finding{passed, "no running pod has an outdated list", ""}},
		row{"a share was deleted", with("{appliedShares: [review, demo], " + confirmed + "}"), finding{warning, "share demo may still give access", "controller is running"}},
		row{"an older spec", with(`{conditions: [{type: PolicyApplied, status: "True"}]}`), finding{warning, "the latest spec", "controller is running"}},
		row{"unreachable", with(`{conditions: [{type: PolicyApplied, status: "False", observedGeneration: 1, message: the cause}]}`), finding{warning, "the cause", ""}},
		row{"a fast clock", diagnoseSidecar(access.Check{Login: access.CheckOK, ClockSeconds: 300}), finding{broken, "5m0s ahead of the login service's", "clocks"}},
		row{"a slow clock", diagnoseSidecar(access.Check{Login: access.CheckOK, ClockSeconds: -300}), finding{broken, "5m0s behind the login service's", "clocks"}},
	)
}
