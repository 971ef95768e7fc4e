package inject

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	m "github.com/workspace-routing/workspace-routing/internal/model/modeltest"
)

// layout lists a pod's containers in the order in which they start, each with its role and the names of its ports.
func layout(spec corev1.PodSpec) (lines []string) {
	for i, c := range append(spec.InitContainers, spec.Containers...) {
		words := []string{c.Name}
		if c.RestartPolicy != nil {
			words = append(words, "native")
		}
		if i < len(spec.InitContainers) {
			words = append(words, "init")
		}
		for _, port := range c.Ports {
			words = append(words, port.Name)
		}
		lines = append(lines, strings.Join(words, " "))
	}
	return lines
}

func TestPlacement(t *testing.T) {
	login := source(t, "shop", m.Login+m.Endpoints(m.Secure))
	var (
		asRegular = []string{"setup init", "app http", "other", "workspace-routing-proxy login-proxy"}
		asNative  = []string{"workspace-routing-proxy native init", "setup init", "app http login-proxy", "other"}
	)
	for _, tc := range []struct {
		restartPolicy  string
		nativeSidecars bool
		want           []string
	}{
		{"", false, asRegular}, {"Always", false, asRegular}, {"Never", false, asNative}, {"OnFailure", false, asNative},
		{"", true, asNative}, {"Never", true, asNative},
	} {
		name := fmt.Sprint(tc.restartPolicy, " ", tc.nativeSidecars)
		pod := podOf(t, "restartPolicy: '"+tc.restartPolicy+"', initContainers: [{name: setup}], containers: [{name: app, ports: [{name: http, containerPort: 80}]}, {name: other}]")
		first, spec := mergedFor(t, Target{NativeSidecars: tc.nativeSidecars}, pod, login)
		equal(t, name, layout(spec), tc.want)

		moved, _ := mergedFor(t, Target{NativeSidecars: !tc.nativeSidecars}, first.Pod, login)
		direct, _ := mergedFor(t, Target{NativeSidecars: !tc.nativeSidecars}, pod, login)
		equal(t, name+", for another cluster", string(moved.Pod), string(direct.Pod))
		equal(t, name+", what it lacks there", moved.Changes, nil)
		_, spec = merged(t, first.Pod, source(t, "shop", m.Endpoints(m.Web)))
		equal(t, name+", without a login", layout(spec), []string{"setup init", "app http", "other"})
	}
}

func TestANativeSidecarThatWasMergedByHandGivesItsPortToTheApp(t *testing.T) {
	login := source(t, "shop", m.Login+m.Endpoints(m.Secure))
	_, spec := merged(t, podOf(t, "containers: [{name: app}]"), login)
	spec.Containers, spec.InitContainers = spec.Containers[:1], spec.Containers[1:]
	spec.InitContainers[0].RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
	pod, err := json.Marshal(corev1.Pod{Spec: spec})
	check(t, err)
	result, spec := mergedFor(t, Target{NativeSidecars: true}, pod, login)
	equal(t, "the ports", layout(spec), []string{"workspace-routing-proxy native init", "app login-proxy"})
	equal(t, "what it lacked", result.Changes, nil)
}

func TestAnAnnotationCannotLeadTheServiceToTheApp(t *testing.T) {
	pod := `{"metadata": {"annotations": {"` + Annotation + `": "{\"ports\": [\"login-proxy\"]}"}},
		"spec": {"containers": [{"name": "app", "ports": [{"name": "login-proxy", "containerPort": 8080}]}]}}`
	_, spec := merged(t, []byte(pod), source(t, "shop", m.Login+m.Endpoints(m.Secure)))
	equal(t, "the ports", layout(spec), []string{"app", "workspace-routing-proxy login-proxy"})
}

func TestASidecarDoesNotInheritRoot(t *testing.T) {
	login := source(t, "shop", m.Login+m.Endpoints(m.Secure))
	const inherited = -1
	for context, want := range map[string]int64{"{runAsUser: 0}": nonRootUser, "{runAsUser: 1000}": inherited, "{runAsGroup: 0}": inherited, "null": inherited} {
		_, spec := merged(t, podOf(t, "securityContext: "+context+", containers: ["+app+"]"), login)
		equal(t, context, ptr.Deref(spec.Containers[1].SecurityContext.RunAsUser, inherited), want)
	}
}

func TestPullSecrets(t *testing.T) {
	const warning = "will not add those of ServiceAccount default"
	for _, tc := range []struct {
		name, routing, own string
		target             Target
		want               string
		warns              bool
	}{
		{name: "no sidecar", routing: m.Endpoints(m.Web), want: "[]"},
		{name: "after the pod's own", own: "{name: mine}", target: Target{BeforeAdmission: true}, want: "[{mine} {ours}]"},
		{name: "once", own: "{name: ours}, {name: mine}", want: "[{ours} {mine}]"},
		{name: "a pod whose account has none", want: "[{ours}]"},
		{name: "a manifest whose account may have some", target: Target{BeforeAdmission: true}, want: "[{ours}]", warns: true},
	} {
		if tc.routing == "" {
			tc.routing = m.Login + m.Endpoints(m.Secure)
		}
		pod := podOf(t, "imagePullSecrets: ["+tc.own+"], containers: ["+app+"]")
		result, spec := mergedFor(t, tc.target, pod, source(t, "shop", tc.routing, "sidecar_pull_secret=ours"))
		equal(t, tc.name, fmt.Sprint(spec.ImagePullSecrets), tc.want)
		equal(t, tc.name+" warns", strings.Contains(fmt.Sprint(result.Warnings), warning), tc.warns)

		_, withoutKey := merged(t, result.Pod, source(t, "shop", tc.routing))
		_, never := merged(t, pod, source(t, "shop", tc.routing))
		equal(t, tc.name+", once the key is gone", fmt.Sprint(withoutKey.ImagePullSecrets), fmt.Sprint(never.ImagePullSecrets))
	}
}
