package block

import (
	"strings"
	"testing"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/cli/admin"
	"github.com/workspace-routing/workspace-routing/internal/naming"
)

func TestMentions(t *testing.T) {
	routing := func(specClass, statusClass, owner, guest string) *v1alpha1.WorkspaceRouting {
		r := &v1alpha1.WorkspaceRouting{}
		r.Namespace, r.Name, r.Spec.RoutingClass, r.Status.RoutingClass, r.Spec.Access.Owner = "team", "shop", specClass, statusClass, owner
		r.Spec.Endpoints = map[string]v1alpha1.EndpointList{"tools": {{Access: v1alpha1.People{Users: []string{guest}}}}}
		return r
	}
	for name, tc := range map[string]struct {
		routing *v1alpha1.WorkspaceRouting
		// want is the end of the notes. It is empty if there are none.
		want string
	}{
		"the owner, in another case":  {routing("oidc", "", "Ana@example.com", ""), ""},
		"an endpoint's guest":         {routing("", "oidc", "bo@example.com", ana.User), ""},
		"nowhere":                     {routing("oidc", "", "robert@example.com", ""), "check the spelling.\n"},
		"similar names":               {routing("oidc", "", "anna@example.co", "anna@example.com"), `Did you mean "anna@example.com"?` + "\n"},
		"OpenShift's login":           {routing(naming.OpenShiftOAuthClass, "", ana.User, ""), "    team/shop\n"},
		"the same by default":         {routing("", naming.OpenShiftOAuthClass, "bo", ana.User), "    team/shop\n"},
		"someone else's on OpenShift": {routing(naming.OpenShiftOAuthClass, "", "bo", ""), "check the spelling.\n"},
	} {
		m := mentions{Spelling: admin.Spelling{Who: ana}}
		m.addRouting(tc.routing)
		if got := m.unaffectedNote(false) + m.typoNote(); !strings.HasSuffix(got, tc.want) || (got == "") != (tc.want == "") {
			t.Errorf("%s: got %q, want it to end in %q", name, got, tc.want)
		}
	}
}
