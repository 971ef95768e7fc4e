package login

import (
	"slices"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
)

// checkRequest decides whether a login may start, given the routings that have the request's origin.
func checkRequest(asked request, routings []*v1alpha1.WorkspaceRouting) error {
	if len(asked.Challenge) != len(access.Digest("")) {
		return pageNoChallenge
	}
	if len(routings) == 0 {
		return pageNoWorkspace
	}
	return nil
}

// grantFor decides what the routings' sidecar is told about a person. It keeps the groups that they name:
// the others would only swell the cookie and tell the workspace more than it needs.
func grantFor(who access.Identity, asked request, routings []*v1alpha1.WorkspaceRouting) access.Grant {
	named := map[string]bool{}
	for _, routing := range routings {
		lists := [][]string{routing.Spec.Access.Groups}
		for _, endpoints := range routing.Spec.Endpoints {
			for i := range endpoints {
				lists = append(lists, endpoints[i].Access.Groups)
			}
		}
		for _, group := range slices.Concat(lists...) {
			named[group] = true
		}
	}
	who.Groups = slices.DeleteFunc(slices.Clone(who.Groups), func(group string) bool { return !named[group] })
	return access.Grant{Identity: who, Challenge: asked.Challenge}
}
