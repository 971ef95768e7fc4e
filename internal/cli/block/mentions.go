package block

import (
	"cmp"
	"fmt"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/cli/admin"
	"github.com/workspace-routing/workspace-routing/internal/naming"
)

// mentions collects where a name is listed.
type mentions struct {
	admin.Spelling
	// unaffected has the workspaces that list the name, and whose login is not ours.
	unaffected []string
}

func (m *mentions) addRouting(r *v1alpha1.WorkspaceRouting) {
	if m.AddRouting(r) && cmp.Or(r.Spec.RoutingClass, r.Status.RoutingClass) == naming.OpenShiftOAuthClass {
		m.unaffected = append(m.unaffected, r.Namespace+"/"+r.Name)
	}
}

func (m *mentions) typoNote() string {
	if m.IsListed {
		return ""
	}
	return fmt.Sprintf("\nNote: no workspace or share lists %q. That is expected if they get in only through groups; otherwise check the spelling.%s\n", m.Who.User, m.Hint())
}

func (m *mentions) unaffectedNote(showAll bool) string {
	if len(m.unaffected) == 0 {
		return ""
	}
	return section("Not affected", []string{
		"These workspaces list the name, but are in class " + naming.OpenShiftOAuthClass + ", where OpenShift logs people in and a block has no effect.",
		"You have to remove the name from each routing. To end the sessions that are open, also delete its login Secret and its pods.",
	}, m.unaffected, showAll)
}
