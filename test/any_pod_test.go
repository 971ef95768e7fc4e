package test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/discovery"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/yaml"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/model/inject"
	"github.com/workspace-routing/workspace-routing/internal/model/modeltest"
)

// podGenerator writes pod specs and LimitRanges as YAML. Many of its pods are invalid, and the API server tells which.
type podGenerator struct{ *rand.Rand }

func (g podGenerator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g podGenerator) sometimes(choices ...string) string { return g.pick("", g.pick(choices...)) }

func (g podGenerator) resources() string {
	cpu, memory := g.pick("100m", "200m", "400m"), g.pick("64Mi", "128Mi", "256Mi")
	return g.pick("{}", fmt.Sprintf("{requests: {cpu: %s, memory: %s}}", cpu, memory), fmt.Sprintf("{limits: {cpu: %s, memory: %s}}", cpu, memory),
		fmt.Sprintf("{requests: {cpu: 100m, memory: 64Mi}, limits: {cpu: %s, memory: %s}}", cpu, memory))
}

func (g podGenerator) pod() string {
	container := func(name, more string) string {
		return fmt.Sprintf("{name: %s, image: app, resources: %s, %s}", name, g.resources(), more)
	}
	return "containers: [" + container("app", g.sometimes("ports: [{name: http, containerPort: 8080}]")) + g.sometimes(", "+container("second", "")) + "], " +
		g.sometimes("initContainers: ["+container("setup", g.sometimes("restartPolicy: Always"))+"], ") +
		g.sometimes("restartPolicy: Never, ", "restartPolicy: OnFailure, ") +
		g.sometimes("securityContext: {runAsUser: 0}, ", "securityContext: {runAsUser: 1000, runAsNonRoot: true}, ") +
		g.sometimes("resources: {limits: {cpu: 400m}}, ", "resources: {limits: {cpu: 1, memory: 512Mi}}, ", "resources: {requests: {cpu: 400m, memory: 256Mi}}, ") +
		g.sometimes("hostNetwork: true, ", "imagePullSecrets: [{name: own}], ", "shareProcessNamespace: true, ", "os: {name: linux}, ")
}

func (g podGenerator) limits() string {
	return "{type: Container, " + g.sometimes("min: {cpu: 100m}, ", "min: {cpu: 20m, memory: 64Mi}, ") +
		g.sometimes("max: {cpu: 400m, memory: 256Mi}, ", "max: {memory: 64Mi}, ", "default: {cpu: 200m, memory: 128Mi, ephemeral-storage: 1Gi}, ") +
		g.sometimes("maxLimitRequestRatio: {cpu: 1}", "maxLimitRequestRatio: {cpu: 4, memory: 2}", "maxLimitRequestRatio: {cpu: 2.5}") + "}" +
		g.sometimes(", {type: Pod, max: {cpu: 800m, memory: 1Gi}}", ", {type: Pod, min: {cpu: 200m}}", ", {type: Pod, maxLimitRequestRatio: {cpu: 4}}")
}

// refusalWithRemedy matches the injector's refusal of a pod that has left the sidecar no room.
var refusalWithRemedy = regexp.MustCompile(`denied the request: the sidecar needs .* is left for it; (raise the pod's|give the pod's containers less)`)

func TestAPodThatIsValidWithoutTheLabelIsValidWithIt(t *testing.T) {
	i := beginInjecting(t, false)
	server := must(must(discovery.NewDiscoveryClientForConfig(i.Config))(t).ServerVersion())(t)
	hasNativeSidecars := version.MustParseGeneric(server.GitVersion).AtLeast(version.MajorMinor(1, 33))
	g := podGenerator{rand.New(rand.NewPCG(22, 1))}

	// The sidecar's default resources pass in the first two namespaces, so the inject command's pods have to pass there too.
	limits := []string{"", "{type: Container, default: {cpu: 400m}, defaultRequest: {cpu: 40m}, maxLimitRequestRatio: {cpu: 10}}"}
	for range 18 {
		limits = append(limits, g.limits())
	}
	var admitted, refused int
	for n, items := range limits {
		namespace, source := i.namespaceWith(items)
		for range 25 {
			spec := g.pod()
			newPod := func(labels string) *corev1.Pod {
				pod := &corev1.Pod{}
				check(t, yaml.UnmarshalStrict([]byte("{metadata: {name: a, namespace: "+namespace+", labels: {app: shop, "+labels+"}}, spec: {"+spec+"}}"), pod))
				return pod
			}
			plain, labelled := newPod(""), newPod(inject.Label+`: "true"`)
			if i.dryRun(plain) != nil {
				continue
			}
			what := fmt.Sprintf("LimitRange [%s] and pod {%s}", items, spec)
			if err := i.dryRun(labelled); err == nil {
				admitted++
				checkSidecarFits(t, what, plain, labelled, hasNativeSidecars)
			} else if refused++; n < 1 || !refusalWithRemedy.MatchString(err.Error()) {
				t.Errorf("%s: %v", what, err)
			} else {
				continue
			}
			if n < 2 {
				merged, file := must(inject.Merge(must(json.Marshal(newPod("")))(t), []inject.Source{source}, inject.Target{}))(t), &corev1.Pod{}
				check(t, json.Unmarshal(merged.Pod, file))
				if err := i.dryRun(file); err != nil {
					t.Errorf("%s, from the inject command: %v", what, err)
				} else {
					checkSidecarFits(t, what+", from the inject command", plain, file, false)
				}
			}
		}
	}
	t.Logf("%d pods were admitted and %d refused", admitted, refused)
	if admitted < 150 || refused > admitted/8 {
		t.Error("too few pods were admitted")
	}
}

// namespaceWith makes a namespace with a LimitRange and a protected routing, and returns that routing's additions too.
func (i *injecting) namespaceWith(limits string) (string, inject.Source) {
	t, namespace := i.t, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "limited-"}}
	check(t, i.Create(t.Context(), namespace))
	object := metav1.ObjectMeta{Namespace: namespace.Name, Name: "shop"}
	limitRange, routing := &corev1.LimitRange{ObjectMeta: object}, &v1alpha1.WorkspaceRouting{ObjectMeta: object}
	check(t, yaml.UnmarshalStrict([]byte("["+limits+"]"), &limitRange.Spec.Limits))
	check(t, yaml.UnmarshalStrict([]byte("{routingClass: oidc, podSelector: {app: shop}, "+owner+", "+endpoints(secure)+"}"), &routing.Spec))
	check(t, i.Create(t.Context(), limitRange))
	check(t, i.Create(t.Context(), routing))
	return namespace.Name, must(inject.ForNewPod(modeltest.Solvers, routing, modeltest.Config(t)))(t)
}

// checkSidecarFits compares a pod as it was admitted without and with its sidecar.
func checkSidecarFits(t *testing.T, what string, plain, injected *corev1.Pod, nativeSidecars bool) {
	t.Helper()
	var faults []string
	expect := func(holds bool, fault string) {
		if !holds {
			faults = append(faults, fault)
		}
	}
	sidecar, spec := sidecarOf(t, injected), injected.Spec
	isNative := sidecar.RestartPolicy != nil && spec.InitContainers[0].Name == sidecar.Name
	expect(isNative == (nativeSidecars || spec.RestartPolicy != corev1.RestartPolicyAlways), "the sidecar is in the wrong place")
	podUser := ptr.Deref(spec.SecurityContext, corev1.PodSecurityContext{}).RunAsUser
	expect(ptr.Deref(sidecar.SecurityContext.RunAsUser, ptr.Deref(podUser, 1)) != 0, "the sidecar would run as root")

	// F5's NGINX looks for a named port only on regular containers, in every version of Kubernetes.
	expect(slices.ContainsFunc(spec.Containers, func(c corev1.Container) bool {
		return slices.ContainsFunc(c.Ports, func(p corev1.ContainerPort) bool { return p.Name == access.PortName && p.ContainerPort == 14180 })
	}), "a router would not find the sidecar's port")

	resources := func(spec corev1.PodSpec) (all []corev1.ResourceRequirements) {
		for _, c := range slices.Concat(spec.InitContainers, spec.Containers) {
			if c.Name != sidecar.Name {
				all = append(all, c.Resources)
			}
		}
		return all
	}
	expect(cmp.Equal(resources(plain.Spec), resources(spec)), "an app's resources have changed")
	if before := plain.Spec.Resources; before != nil {
		expect(cmp.Equal(before.Limits, spec.Resources.Limits), "the pod's limits have changed")
		for name, request := range before.Requests {
			expect(request.Cmp(spec.Resources.Requests[name]) <= 0, "the pod requests less "+string(name))
		}
	}
	if faults != nil {
		t.Errorf("%s: %s", what, strings.Join(faults, "; "))
	}
}
