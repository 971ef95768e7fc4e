package render_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	m "github.com/workspace-routing/workspace-routing/internal/model/modeltest"
)

func TestARestoredRoutingGetsTheClassOfItsOrphanedSecret(t *testing.T) {
	const spec = "access: {owner: ana@example.com}, endpoints: {tools: [" + m.Secure + "]}"
	cfg := m.Config(t, "default_class=basic", "url_file=true")
	for _, tc := range []struct {
		name, madeIn string
		change       func(*corev1.Secret)
		want         string
	}{
		{"made in oidc", "oidc", func(*corev1.Secret) {}, "oidc"},
		{"made in openshift-oauth", "openshift-oauth", func(*corev1.Secret) {}, "openshift-oauth"},
		{"made by the first release", "oidc", func(s *corev1.Secret) { s.Annotations = nil }, "oidc"},
		{"only the file of URLs", "basic", func(*corev1.Secret) {}, ""},
		{"made for another routing", "oidc", func(s *corev1.Secret) { s.Annotations["workspacerouting.io/made-for"] = "other/" + s.Name }, ""},
		{"other content", "oidc", func(s *corev1.Secret) { s.Data = map[string][]byte{"password": nil} }, ""},
	} {
		before := m.Render(m.Routing(t, "routingClass: "+tc.madeIn+", "+spec), cfg)
		var orphans []*corev1.Secret
		for _, object := range before.All() {
			if secret, ok := object.(*corev1.Secret); ok {
				before.Mark(secret)
				tc.change(secret)
				orphans = append(orphans, secret)
			}
		}
		var got string
		if solver := m.Solvers.LoginClassOf(m.Routing(t, spec), cfg, orphans); solver != nil {
			got = solver.Class().Name
		}
		if len(orphans) == 0 || got != tc.want {
			t.Errorf("%s: got class %q from %d Secrets, want %q", tc.name, got, len(orphans), tc.want)
		}
	}
}

func TestOnlyADefaultClassWithoutALoginIsQuestioned(t *testing.T) {
	for _, tc := range []struct {
		spec, status, defaultClass string
		want                       bool
	}{
		{defaultClass: "basic", want: true},
		{status: "basic", defaultClass: "oidc", want: true},
		{spec: "basic", defaultClass: "basic"},
		{status: "oidc", defaultClass: "basic"},
		{defaultClass: "oidc"},
	} {
		routing := m.Routing(t, "")
		routing.Spec.RoutingClass, routing.Status.RoutingClass = tc.spec, tc.status
		if got := m.Solvers.MayHaveLostLogin(routing, m.Config(t, "default_class="+tc.defaultClass)); got != tc.want {
			t.Errorf("%+v: got %t", tc, got)
		}
	}
}
