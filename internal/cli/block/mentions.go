package block

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/agnivade/levenshtein"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/policy"
)

const (
	openShiftClass = "openshift-oauth"
	// maxTypoDistance is the number of edits beyond which a similar name is more probably another person's.
	maxTypoDistance = 2
)

// mentions collects where a name is listed.
type mentions struct {
	who      access.Identity
	isListed bool
	// unaffected has the workspaces that list the name, and whose login is not ours.
	unaffected []string
	// nearest is the most similar other name, if there is one within maxTypoDistance.
	nearest  string
	distance int
}

func (m *mentions) addRouting(r *v1alpha1.WorkspaceRouting) {
	names := append([]string{r.Spec.Access.Owner}, r.Spec.Access.Users...)
	for e := range policy.Endpoints(r) {
		names = append(names, e.Access.Users...)
	}
	if m.addNames(names) && cmp.Or(r.Spec.RoutingClass, r.Status.RoutingClass) == openShiftClass {
		m.unaffected = append(m.unaffected, r.Namespace+"/"+r.Name)
	}
}

// addNames reports whether one of the names is the caller's.
func (m *mentions) addNames(names []string) bool {
	if slices.ContainsFunc(names, m.who.Is) {
		m.isListed = true
		return true
	}
	for _, name := range names {
		if m.isListed || name == "" || max(len(name)-len(m.who.User), len(m.who.User)-len(name)) > maxTypoDistance {
			continue
		}
		distance := levenshtein.ComputeDistance(access.LowerASCII(name), access.LowerASCII(m.who.User))
		if distance <= maxTypoDistance && (m.nearest == "" || distance < m.distance) {
			m.nearest, m.distance = name, distance
		}
	}
	return false
}

// hint suggests the nearest name, after a space.
func (m *mentions) hint() string {
	if m.nearest == "" {
		return ""
	}
	return fmt.Sprintf(" Did you mean %q?", m.nearest)
}

func (m *mentions) typoNote() string {
	if m.isListed {
		return ""
	}
	return fmt.Sprintf("\nNote: no workspace or share lists %q. That is expected if they get in only through groups; otherwise check the spelling.%s\n", m.who.User, m.hint())
}

func (m *mentions) unaffectedNote(showAll bool) string {
	if len(m.unaffected) == 0 {
		return ""
	}
	return section("Not affected", []string{
		"These workspaces list the name, but are in class " + openShiftClass + ", where OpenShift logs people in and a block has no effect.",
		"You have to remove the name from each routing. To end the sessions that are open, also delete its login Secret and its pods.",
	}, m.unaffected, showAll)
}
