package devworkspace

import (
	"cmp"
	"testing"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/dwr"
)

const (
	byDefault = "workspace-routing"
	oidc      = "workspace-routing-oidc"
)

func TestAChangeOfClass(t *testing.T) {
	const (
		madeAsOIDC    = "spec: {routingClass: oidc}"
		madeByDefault = "status: {routingClass: oidc}"
	)
	latest := func(class string) string {
		return ", metadata: {annotations: {" + annotationClass + ": " + class + "}}"
	}
	for _, tc := range []struct {
		name, routing, defaultClass, class string
		serves, isNewName                  bool
		recorded                           string
	}{
		{name: "no change", routing: madeAsOIDC, defaultClass: "basic", class: oidc, serves: true},
		{name: "to the default, which is the same", routing: madeAsOIDC, defaultClass: "oidc", class: byDefault, serves: true, isNewName: true, recorded: byDefault},
		{name: "from the default, which was the same", routing: madeByDefault, defaultClass: "basic", class: oidc, serves: true, isNewName: true, recorded: oidc},
		{name: "and back", routing: madeAsOIDC + latest(byDefault), defaultClass: "oidc", class: oidc, serves: true, isNewName: true},
		{name: "the default changes later", routing: madeByDefault, defaultClass: "basic", class: byDefault, serves: true},
		{name: "it does so after a change", routing: madeAsOIDC + latest(byDefault), defaultClass: "basic", class: byDefault, serves: true, recorded: byDefault},
		{name: "to the default, which is another", routing: madeAsOIDC, defaultClass: "basic", class: byDefault},
		{name: "back to a default that has changed", routing: madeByDefault + latest(oidc), defaultClass: "basic", class: byDefault, recorded: oidc},
		{name: "to another of ours", routing: madeAsOIDC, defaultClass: "oidc", class: "workspace-routing-basic"},
		{name: "to another controller's", routing: madeAsOIDC, defaultClass: "oidc", class: "oidc"},
		{name: "to the operator's default", routing: madeAsOIDC, defaultClass: "oidc", class: ""},
	} {
		resolve := classResolver(func(r *v1alpha1.WorkspaceRouting) string {
			return cmp.Or(r.Spec.RoutingClass, r.Status.RoutingClass, tc.defaultClass)
		})
		routing := parse[v1alpha1.WorkspaceRouting](t, "{"+tc.routing+"}")
		serves := resolve.serves(routing, tc.class)
		isNewName := resolve.newName(routing, &dwr.DevWorkspace{Spec: dwr.WorkspaceSpec{RoutingClass: tc.class}}) != ""
		resolve.record(routing, tc.class)
		if recorded := routing.Annotations[annotationClass]; serves != tc.serves || isNewName != tc.isNewName || recorded != tc.recorded {
			t.Errorf("%s: serves is %t, isNewName is %t, and the record is %q", tc.name, serves, isNewName, recorded)
		}
	}
}

func TestNamesForeignClass(t *testing.T) {
	for class, want := range map[string]bool{"": false, byDefault: false, oidc: false, "basic": true, "che": true} {
		if got := namesForeignClass(&dwr.DevWorkspace{Spec: dwr.WorkspaceSpec{RoutingClass: class}}); got != want {
			t.Errorf("%q: got %t", class, got)
		}
	}
}
