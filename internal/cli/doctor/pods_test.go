package doctor

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	m "github.com/workspace-routing/workspace-routing/internal/model/modeltest"
)

func TestDiagnoseAnImageThatCannotBePulled(t *testing.T) {
	t.Parallel()
	waiting := func(name, reason string) string {
		return "{name: " + name + ", image: registry.example/" + name + ", state: {waiting: {reason: " + reason + "}}}"
	}
	with := func(spec, status string) finding {
		pod := parse[corev1.Pod](t, "{metadata: {name: a, namespace: team}, spec: {"+spec+"}, status: {"+status+"}}")
		return served(t, m.Login+m.Endpoints(m.Secure), pod).diagnoseReadiness()
	}
	const sidecar, advice = "workspace-routing-proxy", "into namespace team and to name it in cluster.routing.sidecar_pull_secret"
	initializing := "containerStatuses: [" + waiting("app", "PodInitializing") + "]"
	expect(t,
		row{"a native sidecar", with("", "initContainerStatuses: ["+waiting(sidecar, "ImagePullBackOff")+"], "+initializing),
			finding{broken, "cannot pull the sidecar's image registry.example/" + sidecar + ", and the pod has no pull Secret", advice}},
		row{"a regular sidecar with Secrets", with("imagePullSecrets: [{name: one}, {name: two}]", "containerStatuses: ["+waiting(sidecar, "ErrImagePull")+"]"),
			finding{broken, "the pod's pull Secrets are one, two", advice}},
		row{"the user's own image", with("", "initContainerStatuses: ["+waiting("setup", "ErrImagePull")+"], "+initializing),
			finding{broken, "container setup: ErrImagePull", "kubectl describe"}},
	)
}
