package inject

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	m "github.com/workspace-routing/workspace-routing/internal/model/modeltest"
)

// brief shows resources as name=request/limit.
func brief(r *corev1.ResourceRequirements) string {
	if r == nil {
		return ""
	}
	show := func(list corev1.ResourceList, name corev1.ResourceName) string {
		if quantity, has := list[name]; has {
			return quantity.String()
		}
		return "-"
	}
	var words []string
	names := corev1.ResourceList{}
	maps.Copy(names, r.Requests)
	maps.Copy(names, r.Limits)
	for _, name := range slices.Sorted(maps.Keys(names)) {
		words = append(words, fmt.Sprintf("%s=%s/%s", name, show(r.Requests, name), show(r.Limits, name)))
	}
	return strings.Join(words, " ")
}

func TestResourcesFitThePodAndTheNamespace(t *testing.T) {
	const memory = " memory=32Mi/128Mi"
	for _, tc := range []struct {
		// limits are the items of a LimitRange, pod and app the resources of each, and configured the admin's sidecar_resources.
		name, limits, pod, app, configured string
		want, wantPod, refusal             string
	}{
		{name: "nothing limits it", want: "cpu=50m/500m" + memory},
		{name: "a ratio of 10", limits: "{type: Container, maxLimitRequestRatio: {cpu: 10}}", want: "cpu=50m/500m" + memory},
		{name: "lower ratios", limits: "{type: Container, maxLimitRequestRatio: {cpu: 3, memory: 1}}", want: "cpu=167m/500m memory=128Mi/128Mi"},
		{name: "a ratio that floating point misses", limits: "{type: Container, maxLimitRequestRatio: {cpu: 2.007}}",
			configured: "{requests: {cpu: 1}, limits: {cpu: 2007m}}", want: "cpu=1001m/2007m"},
		{name: "minimums", limits: "{type: Container, min: {cpu: 100m, memory: 256Mi}}", want: "cpu=100m/500m memory=256Mi/256Mi"},
		{name: "maximums", limits: "{type: Container, max: {cpu: 20m, memory: 64Mi}}", want: "cpu=20m/20m memory=32Mi/64Mi"},
		{name: "too low a maximum", limits: "{type: Container, max: {memory: 16Mi}}",
			refusal: "needs a memory limit of 32Mi, and 16Mi is left for it; ask your admin to raise the maximum for a container in LimitRange team"},
		{name: "a default limit", limits: "{type: Container, default: {cpu: 2}, maxLimitRequestRatio: {cpu: 4}}", configured: "{requests: {cpu: 10m}}", want: "cpu=500m/2"},
		{name: "a ratio and no limit", limits: "{type: Container, maxLimitRequestRatio: {cpu: 4}}", configured: "{requests: {cpu: 10m}}", want: "cpu=10m/40m"},
		{name: "a ratio for a resource that it lacks", limits: "{type: Container, maxLimitRequestRatio: {ephemeral-storage: 2}}",
			refusal: "for ephemeral-storage; ask your admin to add them to cluster.routing.sidecar_resources"},
		{name: "a default GPU", limits: "{type: Container, default: {a.example/gpu: 1}, defaultRequest: {a.example/gpu: 1}}", want: "a.example/gpu=0/0 cpu=50m/500m" + memory},
		{name: "a minimum of GPUs", limits: "{type: Container, min: {a.example/gpu: 1}}", refusal: "requires a.example/gpu of every container"},
		{name: "limits on volumes", limits: "{type: PersistentVolumeClaim, min: {storage: 1Gi}}", want: "cpu=50m/500m" + memory},

		{name: "a maximum for the pod", limits: "{type: Pod, max: {cpu: 1}}", app: "{limits: {cpu: 800m}}", want: "cpu=50m/200m" + memory},
		{name: "a pod at its maximum", limits: "{type: Pod, max: {cpu: 1}}", app: "{limits: {cpu: 1}}",
			refusal: "needs a cpu limit of 10m, and 0 is left for it; give the pod's containers less, because LimitRange team allows a pod 1 in all"},
		{name: "a minimum for a pod with no limit", limits: "{type: Pod, min: {cpu: 1}}", app: "{requests: {cpu: 1}}", want: "cpu=50m/1" + memory},

		{name: "a pod-level limit keeps its default request", pod: "{limits: {cpu: 400m}}", want: "cpu=50m/400m" + memory, wantPod: "cpu=400m/400m"},
		{name: "a pod-level limit in a manifest", pod: "{limits: {cpu: 1}}", app: "{requests: {cpu: 200m}}", want: "cpu=50m/500m" + memory, wantPod: "cpu=-/1"},
		{name: "a pod-level request grows", pod: "{requests: {cpu: 200m, memory: 1Gi}, limits: {cpu: 1}}", app: "{requests: {cpu: 200m, memory: 512Mi}}",
			want: "cpu=50m/500m" + memory, wantPod: "cpu=250m/1 memory=1Gi/-"},
		{name: "a full pod", pod: "{requests: {memory: 1Gi}, limits: {memory: 1Gi}}", app: "{limits: {memory: 1Gi}}", want: "cpu=50m/500m memory=0/128Mi", wantPod: "memory=1Gi/1Gi"},
		{name: "a full pod and a minimum", limits: "{type: Container, min: {cpu: 5m}}", pod: "{limits: {cpu: 1}}", app: "{requests: {cpu: 1}}",
			refusal: "needs a cpu request of 5m, and 0 is left for it; raise the pod's spec.resources.limits.cpu"},
		{name: "a huge exponent", pod: "{limits: {cpu: 1}}", app: `{requests: {cpu: "1e999999999"}}`, refusal: "above 1P"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			var limitRange corev1.LimitRange
			check(t, yaml.UnmarshalStrict([]byte("{metadata: {name: team}, spec: {limits: ["+tc.limits+"]}}"), &limitRange))
			login := source(t, "shop", m.Login+m.Endpoints(m.Secure), "sidecar_resources="+tc.configured)
			pod := podOf(t, "resources: "+cmp.Or(tc.pod, "null")+", containers: [{name: app, resources: "+cmp.Or(tc.app, "{}")+"}]")
			result, err := Merge(pod, []Source{login}, Target{LimitRanges: []corev1.LimitRange{limitRange}})
			if tc.refusal != "" {
				if !strings.Contains(fmt.Sprint(err), tc.refusal) {
					t.Errorf("got %v, want %q", err, tc.refusal)
				}
				return
			}
			check(t, err)
			var got corev1.Pod
			check(t, json.Unmarshal(result.Pod, &got))
			equal(t, "the sidecar", brief(&got.Spec.Containers[1].Resources), tc.want)
			equal(t, "the pod", brief(got.Spec.Resources), tc.wantPod)
		})
	}
}

func TestSidecarsShareWhatThePodHasLeft(t *testing.T) {
	oauth := source(t, "shop", "routingClass: openshift-oauth, access: {owner: ana}, "+m.Endpoints(m.Secure, m.API), "protect_all=true")
	_, spec := merged(t, podOf(t, "resources: {requests: {cpu: 940m}, limits: {cpu: 1}}, containers: [{name: app, resources: {requests: {cpu: 940m}}}]"), oauth)
	const each = "cpu=30m/500m memory=32Mi/128Mi"
	equal(t, "resources", []string{brief(spec.Resources), brief(&spec.Containers[1].Resources), brief(&spec.Containers[2].Resources)}, []string{"cpu=1/1", each, each})
}

func TestOnlyANativeSidecarRunsBesideInitContainers(t *testing.T) {
	login := source(t, "shop", m.Login+m.Endpoints(m.Secure))
	pod := podOf(t, "initContainers: [{name: setup, resources: {limits: {cpu: 1}}}], containers: [{name: app, resources: {limits: {cpu: 700m}}}]")
	target := Target{LimitRanges: make([]corev1.LimitRange, 1)}
	check(t, yaml.UnmarshalStrict([]byte("spec: {limits: [{type: Pod, max: {cpu: 1}}]}"), &target.LimitRanges[0]))
	_, spec := mergedFor(t, target, pod, login)
	equal(t, "a regular sidecar", brief(&spec.Containers[1].Resources), "cpu=50m/300m memory=32Mi/128Mi")

	target.NativeSidecars = true
	if _, err := Merge(pod, []Source{login}, target); !strings.Contains(fmt.Sprint(err), "0 is left for it") {
		t.Errorf("a native sidecar: got %v", err)
	}
}

// Each name costs a pass over all of the pod's resources.
func TestAPodCannotAddNamesToFit(t *testing.T) {
	podLevel := corev1.ResourceRequirements{Limits: corev1.ResourceList{"a.example/one": {}, "cpu": {}}, Requests: corev1.ResourceList{"a.example/two": {}}}
	equal(t, "names", constrainedResources(nil, podLevel), []corev1.ResourceName{"cpu"})
}
