package devworkspace

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/dwr"
)

func parse[T any](t *testing.T, text string) *T {
	t.Helper()
	value := new(T)
	if err := yaml.UnmarshalStrict([]byte(text), value); err != nil {
		t.Fatal(err)
	}
	return value
}

func TestClassOf(t *testing.T) {
	for class, want := range map[string]string{"workspace-routing": "ours ", "workspace-routing-oidc": "ours oidc", "basic": "", "workspace-routings": "", "": ""} {
		var got string
		if name, ours := dwr.ClassOf(class); ours {
			got = "ours " + name
		}
		if got != want {
			t.Errorf("%q: got %q", class, got)
		}
	}
}

func TestSpecFor(t *testing.T) {
	const prefix = "workspace-routing-oidc.routing.controller.devfile.io/"
	for _, tc := range []struct{ name, annotations, namespace, want string }{
		{name: "plain"},
		{name: "stopped", annotations: annotationStarted + ": 'false'", want: "stopped: true"},
		{name: "the namespace's user", namespace: "labels: {che.eclipse.org/username: ana}", want: "access: {owner: ana}"},
		{name: "a named owner wins", annotations: prefix + "owner: ' bo '", namespace: "annotations: {che.eclipse.org/username: ana}", want: "access: {owner: bo}"},
		{name: "lists", annotations: prefix + "users: 'a, ,b,', " + prefix + "groups: team", want: "access: {users: [a, b], groups: [team]}"},
		{name: "the rest", annotations: prefix + "suffix: eu.example, " + prefix + "service-account: sa", want: "routingSuffix: eu.example, serviceAccountName: sa"},
		{name: "another class's", annotations: "basic.routing.controller.devfile.io/owner: eve"},
	} {
		source := parse[dwr.DevWorkspaceRouting](t, "{metadata: {annotations: {"+tc.annotations+
			"}}, spec: {devworkspaceId: w1, routingClass: workspace-routing-oidc, podSelector: {a: b}, endpoints: {none: [], tools: [{name: web, targetPort: 80}]}}}")
		want := parse[v1alpha1.WorkspaceRoutingSpec](t, "{workspaceId: w1, routingClass: oidc, podSelector: {a: b}, "+
			"endpoints: {tools: [{name: web, targetPort: 80, exposure: public, protocol: http}]}, "+tc.want+"}")
		user := namespaceOwner(parse[corev1.Namespace](t, "metadata: {"+tc.namespace+"}"), nil)
		if diff := cmp.Diff(*want, readSettings(source.Annotations, source.Spec.RoutingClass, nil).apply(specFor(source), user)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", tc.name, diff)
		}
	}
}

func TestMirror(t *testing.T) {
	const old = "exposedEndpoints: {tools: [{name: web, url: old}]}, podAdditions: {volumes: [{name: old}]}"
	for _, tc := range []struct{ name, status, want string }{
		{
			"only endpoints with a URL", "observedGeneration: 2, phase: Ready, exposedEndpoints: {tools: [{name: web, url: new, attributes: {a: 1}}, {name: db}]}",
			"phase: Ready, exposedEndpoints: {tools: [{name: web, url: new, attributes: {a: 1}}]}",
		},
		{
			"never a status for an older spec", "observedGeneration: 1, phase: Failed",
			"phase: Preparing, message: waiting for a controller of this class to serve WorkspaceRouting shop, " + old,
		},
	} {
		routing := parse[v1alpha1.WorkspaceRouting](t, "{metadata: {name: shop, generation: 2}, status: {"+tc.status+"}}")
		if diff := cmp.Diff(*parse[dwr.Status](t, "{"+tc.want+"}"), mirror(*parse[dwr.Status](t, "{phase: Ready, "+old+"}"), routing)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", tc.name, diff)
		}
	}
}

func TestHoldBack(t *testing.T) {
	const ready, failed, preparing = v1alpha1.PhaseReady, v1alpha1.PhaseFailed, v1alpha1.PhasePreparing
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	for _, tc := range []struct {
		name            string
		was, next, want v1alpha1.Phase
		permanent       bool
		since, held     time.Time
	}{
		{name: "first seen", was: ready, next: failed, want: preparing, held: now},
		{name: "not yet", was: preparing, next: failed, since: now.Add(-29 * time.Second), want: preparing, held: now.Add(-29 * time.Second)},
		{name: "it has lasted", was: preparing, next: failed, since: now.Add(-failedDelay), want: failed, held: now.Add(-failedDelay)},
		{name: "it has passed", was: preparing, next: ready, since: now, want: ready},
		{name: "permanent", was: ready, next: failed, permanent: true, want: failed},
		{name: "a wait that has begun goes on", was: preparing, next: failed, permanent: true, since: now, want: preparing, held: now},
		{name: "passed on before a restart", was: failed, next: failed, want: failed},
	} {
		got, held := delayFailure(dwr.Status{Phase: tc.was}, dwr.Status{Phase: tc.next, Message: "why"}, tc.permanent, tc.since, now)
		if got.Phase != tc.want || got.Message != "why" || !held.Equal(tc.held) {
			t.Errorf("%s: got %+v, held since %v", tc.name, got, held)
		}
	}
}
