package render_test

import (
	"fmt"
	"reflect"
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/child"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
	m "github.com/workspace-routing/workspace-routing/internal/model/modeltest"
	"github.com/workspace-routing/workspace-routing/internal/model/render"
	"github.com/workspace-routing/workspace-routing/pkg/solver"
)

func TestRecognises(t *testing.T) {
	spec := "routingClass: openshift-oauth, access: {owner: ana}, " + m.Endpoints(m.Secure, m.DB)
	r := m.Render(m.Routing(t, spec), m.Config(t))
	// These are from a time with another config and other endpoints.
	earlier := m.Render(m.Routing(t, m.Login+m.Endpoints(m.API, `{name: ide, targetPort: 1, secure: true}`)), m.Config(t, "platform=ingress", "suffix=old.example", "tls=router"))
	for _, made := range append(r.All(), slices.DeleteFunc(earlier.All(), func(o solver.Object) bool { return kinds.Of(o) == kinds.Secret })...) {
		for _, marked := range []bool{true, false} {
			for _, tc := range []struct {
				name   string
				change func(solver.Object)
				want   bool
			}{
				{"as made", func(solver.Object) {}, true},
				{"a copy", func(o solver.Object) { o.SetName(o.GetName() + "-copy") }, false},
				{"with another label", func(o solver.Object) { o.SetLabels(map[string]string{v1alpha1.LabelWorkspaceID: "other"}) }, false},
				{"controlled", func(o solver.Object) { o.SetOwnerReferences([]metav1.OwnerReference{{Controller: new(true)}}) }, false},
				{"being deleted", func(o solver.Object) { o.SetDeletionTimestamp(new(metav1.Now())) }, false},
				{"with only the name and the label", func(o solver.Object) {
					bare := kinds.Of(o).New()
					bare.SetName(o.GetName())
					bare.SetLabels(o.GetLabels())
					reflect.ValueOf(o).Elem().Set(reflect.ValueOf(bare).Elem())
				}, false},
			} {
				object := made.DeepCopyObject().(solver.Object)
				if marked {
					r.Mark(object)
				}
				tc.change(object)
				if got := r.Recognises(object); got != tc.want || (got && !render.IsOrphan(object)) {
					t.Errorf("%s %s, marked %t: recognised %t, an orphan %t", child.IDOf(made), tc.name, marked, got, render.IsOrphan(object))
				}
			}
		}
	}
}

func TestTheRecordOfAClassCanOnlyAddALogin(t *testing.T) {
	for _, tc := range []struct{ spec, status, record, want string }{
		{want: "cluster"},
		{record: "oidc", want: "oidc"},
		{record: "basic", want: "cluster"},
		{record: "unknown", want: "cluster"},
		{status: "openshift-oauth", record: "oidc", want: "openshift-oauth"},
		{status: "basic", record: "oidc", want: "oidc"},
		{spec: "basic", record: "oidc", want: "basic"},
	} {
		routing := m.Routing(t, "")
		routing.Spec.RoutingClass, routing.Status.RoutingClass, routing.Annotations = tc.spec, tc.status, map[string]string{render.AnnotationDefaultClass: tc.record}
		if got := m.Solvers.ClassOf(routing, m.Config(t, "default_class=cluster")); got != tc.want {
			t.Errorf("%+v: got %s", tc, got)
		}
	}
}

func TestAnAccessObjectThatCannotBeUpdatedClosesOnlyWhatItLeavesOpen(t *testing.T) {
	const people, guest = "owner: ana@example.com, users: [bo], groups: [team]", "users: [cy]"
	spec := func(class, people, guests string) string {
		return fmt.Sprintf("routingClass: %s, access: {%s}, %s", class, people, m.Endpoints(m.API, "{name: web, targetPort: 80, secure: true, access: {"+guests+"}}"))
	}
	for _, tc := range []struct {
		name, people, guests string
		passing, want        bool
	}{
		{name: "no change", people: people, guests: guest},
		{name: "someone is added", people: "owner: ana@example.com, users: [bo, di], groups: [team, more]", guests: "users: [cy, ed]"},
		{name: "a user is removed", people: "owner: ana@example.com, groups: [team]", guests: guest, want: true},
		{name: "a group is removed", people: "owner: ana@example.com, users: [bo]", guests: guest, want: true},
		{name: "a guest is removed", people: people, want: true},
		{name: "another owner", people: "owner: di@example.com, users: [bo], groups: [team]", guests: guest, want: true},
		{name: "the fault is fresh", people: people, passing: true},
	} {
		for _, class := range []string{"oidc", "openshift-oauth"} {
			seen := m.Healthy(m.Render(m.Routing(t, spec(class, people, guest)), m.Config(t)))
			for id, c := range seen {
				if id.Kind.Role == kinds.AsAccessControl {
					c.Fault = &child.Fault{Reason: v1alpha1.ReasonWriteFailed, Persistent: !tc.passing}
					seen[id] = c
				}
			}
			r := m.Render(m.Routing(t, spec(class, tc.people, tc.guests)), m.Config(t))
			for _, route := range r.Desired(render.Running, seen).Routes {
				if closed := r.Dependencies(seen).SafeAction(route) == render.Delete; closed != (tc.want && route.Endpoint.Protected) {
					t.Errorf("%s in %s: %s is closed: %t", tc.name, class, route.ID, closed)
				}
			}
		}
	}
}
