package login

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/workspace-routing/workspace-routing/internal/access"
)

// checkRequest decides whether a login may start, given the routings that have the request's origin.
func checkRequest(asked request, routings []workspace) error {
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
func grantFor(who access.Identity, asked request, routings []workspace) access.Grant {
	named := sets.New[string]()
	for _, routing := range routings {
		named.Insert(routing.groups...)
	}
	who.Groups = slices.DeleteFunc(slices.Clone(who.Groups), func(group string) bool { return !named.Has(group) })
	return access.Grant{Identity: who, Challenge: asked.Challenge}
}
