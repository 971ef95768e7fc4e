package workload

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

func TestSummarize(t *testing.T) {
	const label, home = "metadata: {labels: {workspacerouting.io/sleeps-with: shop}}, ", "{spec: {volumes: [{name: shm, emptyDir: {medium: Memory}}, {name: home, emptyDir: {}}]}}"
	const erasesHome = "the emptyDir volume home"
	devWorkspace := func(class, spec string) string {
		return "metadata: {annotations: {" + class + ".routing.controller.devfile.io/sleep-after: 1h}}, status: {devworkspaceId: id}, spec: " + spec
	}
	for _, tc := range []struct {
		kind   *Kind
		object string
		want   Summary
	}{
		{Deployment, "spec: {replicas: 2}", Summary{}},
		{Deployment, "spec: {template: {" + label + "}}", Summary{}},
		{Deployment, label + "spec: {template: " + home + "}", Summary{Routing: "shop", Replicas: 1, Erased: erasesHome}},
		{Deployment, label + `spec: {replicas: 2}, status: {conditions: [{type: ReplicaFailure, status: "True", message: exceeded quota}]}`, Summary{Routing: "shop", Replicas: 2, Refusal: "exceeded quota"}},
		{StatefulSet, label + "spec: {replicas: 0, volumeClaimTemplates: [{}], persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}}", Summary{Routing: "shop"}},
		{StatefulSet, label + "spec: {volumeClaimTemplates: [{}], persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}}", Summary{Routing: "shop", Replicas: 1, Erased: "the PersistentVolumeClaims (whenScaled is Delete)"}},
		{Sandbox, label + "spec: {podTemplate: " + home + "}", Summary{Routing: "shop", Replicas: 1, Erased: erasesHome}},
		{Sandbox, label + "spec: {operatingMode: Suspended}", Summary{Routing: "shop"}},
		{Notebook, label + "spec: {template: {spec: {volumes: [{name: a, ephemeral: {}}]}}}", Summary{Routing: "shop", Replicas: 1, Erased: "the ephemeral volume a"}},
		{Notebook, `metadata: {labels: {workspacerouting.io/sleeps-with: shop}, annotations: {kubeflow-resource-stopped: ""}}`, Summary{Routing: "shop"}},
		{DevWorkspace, devWorkspace("workspace-routing", "{started: false}"), Summary{Routing: "routing-id"}},
		{DevWorkspace, devWorkspace("workspace-routing-oidc", "{started: true, template: {attributes: {controller.devfile.io/storage-type: ephemeral}}}"),
			Summary{Routing: "routing-id", Replicas: 1, Erased: "the emptyDir volumes (the storage type is ephemeral)"}},
		{DevWorkspace, devWorkspace("che", "{started: true}"), Summary{}},
		{DevWorkspace, label + "spec: {started: true}, status: {devworkspaceId: id}", Summary{}},
	} {
		object := tc.kind.New()
		if err := yaml.Unmarshal([]byte("{"+tc.object+"}"), object); err != nil {
			t.Fatal(err)
		}
		if got := tc.kind.Summarize(object); got != tc.want {
			t.Errorf("%s %s: got %+v", tc.kind.Kind.Kind, tc.object, got)
		}
	}
}

func TestPatch(t *testing.T) {
	const version = `{"metadata":{"resourceVersion":"7"`
	for _, tc := range []struct {
		kind     *Kind
		replicas int32
		isIdle   bool
		want     string
	}{
		{Deployment, 0, true, `},"spec":{"replicas":0}}`},
		{StatefulSet, 3, false, `},"spec":{"replicas":3}}`},
		{Sandbox, 0, true, `},"spec":{"operatingMode":"Suspended"}}`},
		{Sandbox, 1, false, `},"spec":{"operatingMode":"Running"}}`},
		{Notebook, 0, false, `,"annotations":{"kubeflow-resource-stopped":"2030-01-01T12:00:00Z"}}}`},
		{Notebook, 1, false, `,"annotations":{"kubeflow-resource-stopped":null}}}`},
		{DevWorkspace, 0, true, `,"annotations":{"controller.devfile.io/stopped-by":"inactivity"}},"spec":{"started":false}}`},
		{DevWorkspace, 0, false, `,"annotations":{"controller.devfile.io/stopped-by":null}},"spec":{"started":false}}`},
		{DevWorkspace, 1, false, `,"annotations":{"controller.devfile.io/stopped-by":null}},"spec":{"started":true}}`},
	} {
		change := Change{Workload{Kind: tc.kind, ResourceVersion: "7"}, tc.replicas, tc.isIdle}
		if got := string(change.Patch(time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC))); got != version+tc.want {
			t.Errorf("%s to %d: got %s", tc.kind.Kind.Kind, tc.replicas, got)
		}
	}
}

func TestWhyFailing(t *testing.T) {
	const unschedulable = `conditions: [{type: PodScheduled, status: "False", reason: Unschedulable, message: Insufficient cpu}]`
	container := func(fields string) string { return "containerStatuses: [{name: app, image: typo, " + fields + "}]" }
	const crashed = "lastState: {terminated: {reason: OOMKilled, exitCode: 137}}, "
	for _, tc := range []struct {
		status, refusal string
		waited          time.Duration
		want            string
	}{
		{container("state: {waiting: {reason: ContainerCreating}}"), "", time.Hour, ""},
		{container("state: {waiting: {reason: ErrImagePull}}"), "", 0, "pod shop-0 cannot pull the image typo of container app"},
		{container("state: {waiting: {reason: CreateContainerConfigError, message: no Secret}}"), "", 0, "pod shop-0 cannot create container app: no Secret"},
		{container(crashed + "restartCount: 1"), "", 0, ""},
		{container(crashed + "restartCount: 2"), "", 0, "pod shop-0 has a container app that keeps ending (OOMKilled, exit code 137)"},
		{container(crashed + "restartCount: 2, ready: true"), "", 0, ""},
		{unschedulable, "", time.Minute, ""},
		{unschedulable, "", nodeDelay, "pod shop-0 cannot be scheduled: Insufficient cpu"},
		{"", "exceeded quota", 0, "Deployment shop cannot create a pod: exceeded quota"},
		{"", "", time.Second, ""},
		{"", "", podDelay, "Deployment shop has created no pod that matches spec.podSelector; if a quota or a policy refuses it, the Events of that object say so"},
	} {
		var pods []corev1.Pod
		if err := yaml.Unmarshal([]byte("[{metadata: {name: shop-0}, status: {"+tc.status+"}}]"), &pods); err != nil {
			t.Fatal(err)
		} else if tc.status == "" {
			pods = nil
		}
		if got := WhyFailing([]Workload{{Kind: Deployment, Name: "shop", Summary: Summary{Replicas: 1, Refusal: tc.refusal}}}, pods, tc.waited); got != tc.want {
			t.Errorf("%s after %s: got %q", tc.status, tc.waited, got)
		}
	}
}
