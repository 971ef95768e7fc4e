package doctor

import (
	"encoding/json"
	"fmt"
	"testing"

	routev1 "github.com/openshift/api/route/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/inject"
	m "github.com/workspace-routing/workspace-routing/internal/model/modeltest"
)

// served returns the workspace of a routing whose routes have all been accepted.
func served(t *testing.T, spec string, pods ...corev1.Pod) *workspace {
	t.Helper()
	routing := m.Routing(t, spec)
	m.Serve(routing, m.Config(t))
	return &workspace{routing: routing, routings: []v1alpha1.WorkspaceRouting{*routing}, pods: pods}
}

func TestExitError(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		phase  v1alpha1.Phase
		failed int
		want   string
	}{
		{v1alpha1.PhaseReady, 0, "<nil>"},
		{v1alpha1.PhaseReady, 1, "1 of 3 endpoints do not work"},
		{v1alpha1.PhaseFailed, 2, "2 of 3 endpoints do not work"},
		{v1alpha1.PhaseFailed, 0, "the routing is Failed: the cause"},
		{v1alpha1.PhasePreparing, 0, "the routing is Preparing: the cause"},
	} {
		err := exitError(&v1alpha1.WorkspaceRoutingStatus{Phase: test.phase, Message: "the cause"}, test.failed, 3)
		if fmt.Sprint(err) != test.want {
			t.Errorf("%s with %d failed: got %v, want %s", test.phase, test.failed, err, test.want)
		}
	}
}

func TestDiagnoseRouting(t *testing.T) {
	t.Parallel()
	controller := func(spec, status string) finding {
		routing := m.Routing(t, spec)
		routing.Status = parse[v1alpha1.WorkspaceRoutingStatus](t, status)
		return diagnoseController(routing, m.Solvers)
	}
	openAccess := func(spec string) finding { return diagnoseOpenAccess(served(t, spec+m.Endpoints(m.Secure)).routing) }
	const ready = "observedGeneration: 1, phase: Ready, routingClass: "
	expect(t,
		row{"ready", controller("", "{"+ready+"basic}"), finding{passed, "Ready, class basic", ""}},
		row{"degraded", controller("", "{"+ready+"basic, conditions: [{type: Degraded, message: slow}]}"), finding{passed, "; degraded: slow", ""}},
		row{"a misspelt class", controller("routingClass: basik", "{}"), finding{broken, `class "basik"`, "one of: basic, cluster"}},
		row{"another controller's class", controller("routingClass: che", "{"+ready+"che}"), finding{passed, "class che", ""}},
		row{"no status", controller("routingClass: basic", "{}"), finding{broken, "the latest spec", "controller is running"}},
		row{"an old status", controller("", "{phase: Ready}"), finding{broken, "the latest spec", "controller is running"}},
		row{"stopped", controller("", "{observedGeneration: 1, phase: Stopped}"), finding{broken, "is stopped", "spec.stopped"}},
		row{"secure without a login", openAccess("access: {owner: ana}, "), finding{warning, "open to everyone", "oidc"}},
		row{"secure with a login", openAccess(m.Login), finding{}},
	)
}

func TestDiagnoseEndpointAndRoute(t *testing.T) {
	t.Parallel()
	status := func(text string) finding { return diagnoseEndpoint(parse[v1alpha1.ExposedEndpoint](t, text)) }
	route := func(admitted string, err error) finding {
		object := &routev1.Route{}
		if admitted != "" {
			object = parse[*routev1.Route](t, `{spec: {host: a}, status: {ingress: [{host: a, routerName: main,
				conditions: [{type: Admitted, status: "`+admitted+`", reason: HostTaken}]}]}}`)
		}
		return diagnoseRoute(v1alpha1.RouteStatus{Kind: "Route", Name: "web"}, object, err)
	}
	withoutRequest := func(text string) finding {
		return (&endpoint{ExposedEndpoint: parse[v1alpha1.ExposedEndpoint](t, text)}).checkRoute(t.Context())
	}
	expect(t,
		row{"public", status("{phase: Ready, url: public, internalURL: internal}"), finding{passed, "public", ""}},
		row{"internal", status("{phase: Ready, internalURL: internal, message: note}"), finding{passed, "internal note", ""}},
		row{"failed", status("{phase: Failed, message: cause}"), finding{broken, "cause", "remove this cause"}},
		row{"preparing", status("{phase: Preparing, message: cause, routes: [{state: Pending}]}"), finding{broken, "cause", "keeps trying"}},
		row{"waiting for the router", status("{phase: Preparing, internalURL: a, routes: [{state: Pending}]}"), finding{passed, "its route", ""}},
		row{"failed at the router", status("{phase: Failed, internalURL: a, routes: [{state: Rejected}]}"), finding{passed, "its route", ""}},

		row{"no route", withoutRequest("{}"), finding{}},
		row{"no active route", withoutRequest("{message: cause, routes: [{state: Pending}]}"), finding{broken, "cause", routerAdvice}},
		row{"a newer kind", withoutRequest("{routes: [{state: Published, kind: Later}]}"), finding{broken, "does not know kind Later", ""}},
		row{"accepted", route("True", nil), finding{passed, "Route web is accepted", ""}},
		row{"rejected", route("False", nil), finding{broken, "HostTaken", routerAdvice}},
		row{"no admission status", route("", nil), finding{passed, "Route web exists", ""}},
		row{"deleted", route("", errNotFound), finding{broken, "Route web does not exist", repairAdvice}},
		row{"forbidden", route("", errForbidden), finding{unknown, "no role", ""}},
	)
}

func TestDiagnoseServiceAndPods(t *testing.T) {
	t.Parallel()
	routing := m.Routing(t, "")
	service := func(spec string, err error) finding {
		return (&workspace{routing: routing}).diagnoseService("shop", 80, parse[corev1.ServiceSpec](t, spec), err)
	}
	with := func(pods string, err error) *workspace {
		return &workspace{routing: routing, pods: parse[[]corev1.Pod](t, pods), podsErr: err}
	}
	const (
		ready   = `{metadata: {name: b}, status: {conditions: [{type: Ready, status: "True"}]}}`
		pending = `{metadata: {name: a, namespace: team}, status: {phase: Pending, conditions: [{type: Ready, status: "False"}]}}`
		crashed = `{status: {containerStatuses: [{name: app, state: {waiting: {reason: CrashLoopBackOff}}}]}}`
	)
	expect(t,
		row{"Service", service("{selector: {app: shop}, ports: [{port: 81}, {port: 80}]}", nil), finding{passed, "shop has port 80", ""}},
		row{"another port", service("{selector: {app: shop}, ports: [{port: 81}]}", nil), finding{broken, "lost port 80", repairAdvice}},
		row{"another selector", service("{selector: {app: blog}, ports: [{port: 80}]}", nil), finding{broken, "selector", repairAdvice}},
		row{"deleted Service", service("{}", errNotFound), finding{broken, "Service shop does not exist", repairAdvice}},
		row{"forbidden Service", service("{}", errForbidden), finding{unknown, "no role", ""}},
		row{"unreadable Service", service("{}", errTimeout), finding{broken, "timed out", ""}},

		row{"pods", with("[{}, {}]", nil).diagnosePods(), finding{passed, "2 with the labels app=shop", ""}},
		row{"no pod", with("[]", nil).diagnosePods(), finding{broken, "no pod has the labels app=shop", "spec.podSelector"}},
		row{"forbidden pods", with("[]", errForbidden).diagnosePods(), finding{unknown, "no role", ""}},
		row{"readiness of forbidden pods", with("[]", errForbidden).diagnoseReadiness(), finding{unknown, "no role", ""}},
		row{"one pod is ready", with("["+pending+","+ready+"]", nil).diagnoseReadiness(), finding{passed, "pod b is ready", ""}},
		row{"pending", with("["+pending+"]", nil).diagnoseReadiness(), finding{broken, "(Pending)", "kubectl describe pod -n team a"}},
		row{"crashed", with("["+crashed+"]", nil).diagnoseReadiness(), finding{broken, "(container app: CrashLoopBackOff)", "describe"}},
	)
}

func TestDiagnoseAccount(t *testing.T) {
	t.Parallel()
	routing := func(name, account string) v1alpha1.WorkspaceRouting {
		return parse[v1alpha1.WorkspaceRouting](t, "{metadata: {name: "+name+"}, spec: {serviceAccountName: "+account+"},"+
			"status: {podAdditions: {serviceAccountAnnotations: {redirect: "+name+"}}}}")
	}
	shop := routing("shop", "team")
	alone := &workspace{routing: &shop, routings: []v1alpha1.WorkspaceRouting{shop, routing("blog", "other")}}
	shared := &workspace{routing: &shop, routings: []v1alpha1.WorkspaceRouting{shop, routing("blog", "team")}}
	unlisted := &workspace{routing: &shop, routingsErr: errForbidden}
	own, overwritten := map[string]string{"redirect": "shop"}, map[string]string{"redirect": "blog"}
	injected := map[string]string{"redirect": "shop", inject.Annotation: "redirect"}
	ofPod := func(annotations string) finding {
		return alone.diagnosePodAccount(parse[*corev1.ServiceAccount](t, "metadata: {name: a, annotations: "+annotations+"}"))
	}
	expect(t,
		row{"not shared", alone.diagnoseSharedAccount(nil, errForbidden), finding{passed, "team is this workspace's alone", ""}},
		row{"shared", shared.diagnoseSharedAccount(own, nil), finding{warning, "shared with routing blog, whose next start", ""}},
		row{"overwritten", shared.diagnoseSharedAccount(overwritten, nil), finding{broken, "nobody can log in", inject.Label}},
		row{"missing", shared.diagnoseSharedAccount(nil, errNotFound), finding{broken, "nobody can log in", inject.Label}},
		row{"injected", shared.diagnoseSharedAccount(injected, nil), finding{passed, "the injector keeps", ""}},
		row{"forbidden account", shared.diagnoseSharedAccount(nil, errForbidden), finding{unknown, "no role", ""}},
		row{"forbidden routings", unlisted.diagnoseSharedAccount(own, nil), finding{unknown, "no role", ""}},
		row{"the pod's account", ofPod("{redirect: shop}"), finding{}},
		row{"the pod's account is stale", ofPod("{redirect: blog}"), finding{broken, "a lacks annotation redirect", "spec.serviceAccountName"}},
	)
}

func TestDiagnoseAdditions(t *testing.T) {
	t.Parallel()
	spec := m.Login + m.Endpoints(m.Secure)
	pod := func(labels string) corev1.Pod {
		return parse[corev1.Pod](t, "{metadata: {name: a, labels: {app: shop, "+labels+"}}, spec: {containers: [{name: app}]}}")
	}
	plain, labelled := pod(""), pod(inject.Label+`: "true"`)
	text, err := json.Marshal(labelled)
	if err != nil {
		t.Fatal(err)
	}
	sources := []inject.Source{inject.FromStatus(served(t, spec).routing)}
	merged, err := inject.Merge(text, sources, inject.Target{})
	if err != nil {
		t.Fatal(err)
	}
	edited := func(edit func(*corev1.Pod)) corev1.Pod {
		pod := parse[corev1.Pod](t, string(merged.Pod))
		edit(&pod)
		return pod
	}
	injected := edited(func(*corev1.Pod) {})
	stale := edited(func(p *corev1.Pod) { p.Spec.Containers[0].Env = nil })
	byHand := edited(func(p *corev1.Pod) { p.Labels, p.Annotations, p.Spec.Containers[0].Env = plain.Labels, nil, nil })
	olderImage := edited(func(p *corev1.Pod) { p.Spec.Containers[1].Image = "sidecar:0" })
	meshed := edited(func(p *corev1.Pod) { p.Spec.Containers = append(p.Spec.Containers, corev1.Container{Name: "mesh"}) })
	mergedFor := func(target inject.Target, spec string) corev1.Pod {
		pod := labelled.DeepCopy()
		pod.Spec = parse[corev1.PodSpec](t, "{containers: [{name: app}], "+spec+"}")
		text, _ := json.Marshal(pod)
		merged, err := inject.Merge(text, sources, target)
		if err != nil {
			t.Fatal(err)
		}
		return parse[corev1.Pod](t, string(merged.Pod))
	}
	fitted := mergedFor(inject.Target{NativeSidecars: true}, "securityContext: {runAsUser: 0}, resources: {limits: {cpu: 100m}}")
	job := mergedFor(inject.Target{}, "restartPolicy: Never")
	releasedJob := edited(func(p *corev1.Pod) { p.Spec.RestartPolicy = corev1.RestartPolicyNever })
	portTaken := edited(func(p *corev1.Pod) { p.Spec.Containers[0].Ports = p.Spec.Containers[1].Ports })
	with := func(pods ...corev1.Pod) finding { return served(t, spec, pods...).diagnoseAdditions() }
	unlisted := served(t, spec, injected)
	unlisted.routingsErr = errForbidden
	expect(t,
		row{"nothing to add", served(t, m.Endpoints(m.Web), plain).diagnoseAdditions(), finding{}},
		row{"injected", with(injected), finding{passed, "merged", ""}},
		row{"merged by hand, without variables", with(byHand), finding{passed, "merged", ""}},
		row{"an older image", with(olderImage), finding{passed, "merged", ""}},
		row{"a sidecar in any of its places", with(fitted, job, releasedJob), finding{passed, "merged", ""}},
		row{"another webhook's container", with(meshed), finding{passed, "merged", ""}},
		row{"stale variables", with(injected, stale), finding{warning, "pod a lacks variable WORKSPACE_URL", "inject again"}},
		row{"no label", with(plain), finding{broken, "it lacks the label " + inject.Label, "add that label"}},
		row{"no injector", with(labelled), finding{broken, "before the injector", "installed the injector"}},
		row{"a broken pod after a stale one", with(stale, plain), finding{broken, "pod a lacks container", ""}},
		row{"a conflict", with(portTaken), finding{broken, "does not suit its routing: container app has port", ""}},
		row{"forbidden routings", unlisted.diagnoseAdditions(), finding{unknown, "no role", ""}},
	)
}
