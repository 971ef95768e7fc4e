package admin

import (
	"fmt"
	"slices"

	"github.com/agnivade/levenshtein"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/policy"
)

// maxTypoDistance is the number of edits beyond which a similar name is more probably another person's.
const maxTypoDistance = 2

// Spelling checks a typed name against the names that the cluster lists.
type Spelling struct {
	Who      access.Identity
	IsListed bool
	// nearest is the most similar other name, if there is one within maxTypoDistance.
	nearest  string
	distance int
}

// AddRouting reports whether a routing lists the name, as its owner, a member or a user of one endpoint.
func (s *Spelling) AddRouting(r *v1alpha1.WorkspaceRouting) bool {
	names := append([]string{r.Spec.Access.Owner}, r.Spec.Access.Users...)
	for e := range policy.Endpoints(r) {
		names = append(names, e.Access.Users...)
	}
	return s.AddNames(names...)
}

// AddNames reports whether one of the names is the typed one.
func (s *Spelling) AddNames(names ...string) bool {
	if slices.ContainsFunc(names, s.Who.Is) {
		s.IsListed = true
		return true
	}
	for _, name := range names {
		if s.IsListed || name == "" || max(len(name)-len(s.Who.User), len(s.Who.User)-len(name)) > maxTypoDistance {
			continue
		}
		distance := levenshtein.ComputeDistance(access.LowerASCII(name), access.LowerASCII(s.Who.User))
		// Two edits turn one short user name into almost any other.
		if distance <= min(maxTypoDistance, len(s.Who.User)/3) && (s.nearest == "" || distance < s.distance) {
			s.nearest, s.distance = name, distance
		}
	}
	return false
}

// Hint suggests the nearest name, after a space. It is empty if the typed name is listed.
func (s *Spelling) Hint() string {
	if s.IsListed || s.nearest == "" {
		return ""
	}
	return fmt.Sprintf(" Did you mean %q?", s.nearest)
}
