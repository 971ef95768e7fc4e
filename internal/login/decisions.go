package login

import (
	"slices"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/login/directory"
)

const (
	// freshLoginAge is the age up to which a session counts as the result of the login that is in progress.
	freshLoginAge = time.Minute

	// These limits keep cookies and URLs small, however many groups a user has and however many endpoints a workspace has.
	maxGrantGroups   = 16
	maxGrantAppBytes = 1100
	// maxLegacyGroupBytes bounds a grant's plain list of groups, which the first release's sidecars read instead of the set.
	maxLegacyGroupBytes = 200
)

// step is the way in which the login service responds to a sidecar's request for a grant.
type step int

const (
	stepProvider step = iota
	stepGrant
	stepRefuse
	// stepReturnEmpty redirects to the sidecar without a grant, and does not reveal whether the user is logged in.
	stepReturnEmpty
	// stepStopLoop shows an error page to a browser that would otherwise be in a redirect loop.
	stepStopLoop
)

// nextStep chooses the response. who is nil without a session, and admitted says whether the policy admits that user.
func nextStep(request access.Request, prompt access.Prompt, who *session, admitted bool, now time.Time) step {
	maxAge := request.MaxAge
	if prompt == access.PromptDone {
		maxAge = max(maxAge, freshLoginAge)
	}
	recent := who != nil && now.Sub(time.Unix(who.AuthTime, 0)) < maxAge
	switch {
	case prompt.IsExplicit():
		return stepProvider
	case recent && admitted:
		return stepGrant
	case prompt == access.PromptNone:
		return stepReturnEmpty
	case prompt == access.PromptDone && recent:
		return stepRefuse
	case prompt == access.PromptDone:
		return stepStopLoop
	case recent && !who.MoreGroups:
		return stepRefuse
	}
	return stepProvider
}

// maxAgeWithoutRenewal relaxes a sidecar's max_age for a provider that would ask for a password. The sidecar asks for a login that
// has that much time left. A session that is in use lasts until maxSession, so an older login may have enough too.
func maxAgeWithoutRenewal(asked, maxSession time.Duration) time.Duration {
	if asked == 0 {
		// The first release's sidecars start a whole new lifetime with each grant.
		return 0
	}
	return max(asked, maxSession-asked)
}

// grantFor builds the grant for an admitted user. The grant reveals only the groups that the workspace itself names.
func grantFor(who *session, w *directory.Workspace, request access.Request, browser string) access.Grant {
	identity, groups := who.Identity, w.GroupsOf(who.Identity, request.Origin)
	identity.Groups = truncateToBytes(groups, maxLegacyGroupBytes, len(`"",`))
	identity.GroupSet = access.NewGroupSet(groups, maxGrantGroups)
	return access.Grant{Login: access.Login{Identity: identity, Browser: browser, AuthTime: who.AuthTime}, Challenge: request.Challenge}
}

// decisionFor lists the apps that a user may open. The requested origin comes first, so the size limit never drops it.
func decisionFor(who access.Identity, w *directory.Workspace, origin string, now time.Time) *access.Decision {
	others := slices.DeleteFunc(slices.Clone(w.ProtectedOrigins), func(other string) bool { return other == origin || !w.Admits(who, access.HostHashAt(other)) })
	d := &access.Decision{Workspace: w.Workspace, At: now, Apps: map[string]access.AllowedApp{}}
	for _, candidate := range truncateToBytes(append([]string{origin}, others...), maxGrantAppBytes, len(`"":{"port":65535,"protocol":"h2c","localhost":true,"until":1234567890},`)) {
		if until, admitted := w.AdmitsUntil(who, access.HostHashAt(candidate), now); admitted {
			d.Apps[candidate] = access.AllowedApp{App: w.Endpoints[access.HostHashAt(candidate)].App, Until: until}
		}
	}
	return d
}

// truncateToBytes returns the leading texts that fit into budget, at overhead extra bytes each. It always keeps the first.
func truncateToBytes(texts []string, budget, overhead int) []string {
	for i, text := range texts {
		if budget -= len(text) + overhead; budget < 0 && i > 0 {
			return texts[:i]
		}
	}
	return texts
}
