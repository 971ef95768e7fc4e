package test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

// injectedWorkloads has one of each kind, all selected by one routing.
func injectedWorkloads() string {
	const (
		labels = `labels: {app: shop, workspacerouting.io/inject: "true"}`
		pod    = `securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}},
  containers: [{name: app, image: app, securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}]`
		service = `selector: {matchLabels: {app: shop}}, template: {metadata: {` + labels + `}, spec: {` + pod + `}}`
		job     = `template: {metadata: {` + labels + `}, spec: {restartPolicy: Never, ` + pod + `}}`
	)
	var documents []string
	for _, d := range [][3]string{
		{"workspacerouting.io/v1alpha1", "WorkspaceRouting", `routingClass: oidc, podSelector: {app: shop}, ` + owner + ", " + endpoints(secure)},
		{"v1", "Pod", pod},
		{"apps/v1", "Deployment", service},
		{"apps/v1", "StatefulSet", service},
		{"apps/v1", "ReplicaSet", service},
		{"apps/v1", "DaemonSet", service},
		{"batch/v1", "Job", job},
		{"batch/v1", "CronJob", `schedule: "@daily", jobTemplate: {spec: {` + job + `}}`},
	} {
		documents = append(documents, fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {name: shop, %s}\nspec: {%s}\n", d[0], d[1], labels, d[2]))
	}
	return strings.Join(documents, "---\n")
}

func TestInjectCommandOutputApplies(t *testing.T) {
	w := begin(t, kubernetes, noRouter, settings{"tls": "router", "oidc.image": "example.com/image", "oidc.login_url": "https://login.example.com"})
	w.kubectl("", "label", "namespace", w.namespace, "pod-security.kubernetes.io/enforce=restricted")
	eventually(t, "the profile is enforced", func() bool {
		_, err := w.Kubectl(t.Context(), "", "-n", w.namespace, "run", "root", "--image=app", "--dry-run=server")
		return err != nil && strings.Contains(err.Error(), "violates PodSecurity")
	})
	config := filepath.Join(t.TempDir(), "config.yaml")
	check(t, os.WriteFile(config, []byte(w.kubectl("", "get", "configmap", "workspace-routing", "-o", "yaml")), 0o600))

	output, code := w.command(injectedWorkloads(), "inject", "--config", config, "-n", w.namespace,
		"-f", "-", "-f", "../examples/code-server.yaml", "-f", "../examples/jupyterlab.yaml")
	if code != 0 {
		t.Fatal(output)
	}
	// With no -n, so that the documents have to say where they go.
	must(w.Kubectl(t.Context(), output, "apply", "--validate=strict", "--warnings-as-errors", "-f", "-"))(t)

	for _, test := range []struct{ kind, name, path string }{
		{"pod", "shop", ""},
		{"deployment", "shop", ".spec.template"},
		{"statefulset", "shop", ".spec.template"},
		{"replicaset", "shop", ".spec.template"},
		{"daemonset", "shop", ".spec.template"},
		{"job", "shop", ".spec.template"},
		{"cronjob", "shop", ".spec.jobTemplate.spec.template"},
		{"deployment", "code-server", ".spec.template"},
		{"statefulset", "jupyterlab", ".spec.template"},
	} {
		name := test.kind + "-" + test.name
		pod := &corev1.Pod{ObjectMeta: w.meta(name)}
		check(t, json.Unmarshal([]byte(w.kubectl("", "get", test.kind, test.name, "-o", "jsonpath={"+test.path+".spec}")), &pod.Spec))
		// No controller makes pods here, so the test does, and adds the volume of the claim as that of StatefulSets would.
		if test.name == "jupyterlab" {
			claim := w.kubectl("", "get", test.kind, test.name, "-o", "jsonpath={.spec.volumeClaimTemplates[0].metadata.name}")
			pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{
				Name: claim, VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim}},
			})
		}
		check(t, w.Create(t.Context(), pod))

		status := w.await(test.name, ready).Status
		want := status.PodAdditions.Containers[0]
		// Only a native sidecar lets a Job complete.
		counts := map[bool][2]int{false: {0, 2}, true: {1, 1}}[strings.HasSuffix(test.kind, "job")]
		equal(t, name+": init containers and containers", [2]int{len(pod.Spec.InitContainers), len(pod.Spec.Containers)}, counts)
		app, sidecar := pod.Spec.Containers[0], sidecarOf(t, pod)
		equal(t, name+": the sidecar's image and arguments", append(sidecar.Args, sidecar.Image), append(want.Args, want.Image))
		for _, exposed := range status.ExposedEndpoints {
			equal(t, name+": the first variable", app.Env[0], corev1.EnvVar{Name: "WORKSPACE_URL", Value: exposed[0].URL})
		}
		equal(t, name+": components with a URL", len(status.ExposedEndpoints), 1)
	}
}
