package login

import (
	"slices"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/login/directory"
)

const (
	// justNow is the age up to which a person has only just come back from the provider.
	justNow = time.Minute

	// These keep cookies and URLs small, whatever a person's groups and a workspace's endpoints.
	sessionGroups   = 64
	grantGroups     = 16
	grantGroupBytes = 200
	grantAppBytes   = 1100
)

// step is what happens to a browser at the start of a login.
type step int

const (
	askProvider step = iota
	grant
	refuse
	// sendBack tells the workspace nothing, not even whether the person is logged in.
	sendBack
	// giveUp stops a browser that would go round in circles.
	giveUp
)

// nextStep takes nil for a browser with no session. Whether the session's person is admitted has been decided.
func nextStep(asked access.Request, prompt access.Prompt, who *session, admitted bool, now time.Time) step {
	maxAge := asked.MaxAge
	if prompt == access.PromptDone {
		maxAge = max(maxAge, justNow)
	}
	known := who != nil && now.Sub(time.Unix(who.AuthTime, 0)) < maxAge
	switch {
	case prompt == access.PromptFresh || prompt == access.PromptSwitch:
		return askProvider
	case known && admitted:
		return grant
	case prompt == access.PromptNone:
		return sendBack
	case prompt == access.PromptDone && known:
		return refuse
	case prompt == access.PromptDone:
		return giveUp
	case known && !who.MoreGroups:
		return refuse
	}
	return askProvider
}

// sessionFor keeps some groups first, such as those that the workspace at hand names. For others, the provider can be asked again.
func sessionFor(who access.Identity, first []string, now time.Time) session {
	seen := map[string]bool{}
	groups := slices.DeleteFunc(slices.Concat(first, who.Groups), func(group string) bool {
		again := seen[group]
		seen[group] = true
		return again
	})
	who.Groups, who.GroupSet = nil, access.NewGroupSet(groups, sessionGroups)
	return session{Identity: who, AuthTime: now.Unix(), MoreGroups: len(groups) > sessionGroups}
}

// grantFor decides what a workspace is told about a person whom it admits. It learns only of the groups that it names.
func grantFor(who *session, w *directory.Workspace, asked access.Request, browser string) access.Grant {
	identity, groups := who.Identity, w.GroupsOf(who.Identity, asked.Origin)
	identity.Groups, identity.GroupSet = firstOf(groups, grantGroupBytes, len(`"",`)), access.NewGroupSet(groups, grantGroups)
	return access.Grant{Login: access.Login{Identity: identity, Browser: browser, AuthTime: who.AuthTime}, Challenge: asked.Challenge}
}

// decisionFor lists what a person may open, beginning with an origin at which they are admitted.
func decisionFor(who access.Identity, w *directory.Workspace, origin string, now time.Time) *access.Decision {
	others := slices.DeleteFunc(slices.Clone(w.ProtectedOrigins), func(other string) bool { return other == origin || !w.Admits(who, access.HostHashAt(other)) })
	d := &access.Decision{Workspace: w.Workspace, At: now, Apps: map[string]access.AllowedApp{}}
	for _, opened := range firstOf(append([]string{origin}, others...), grantAppBytes, len(`"":{"port":65535,"protocol":"h2c","localhost":true,"until":1234567890},`)) {
		if until, admitted := w.AdmitsUntil(who, access.HostHashAt(opened), now); admitted {
			d.Apps[opened] = access.AllowedApp{App: w.Endpoints[access.HostHashAt(opened)].App, Until: until}
		}
	}
	return d
}

// firstOf returns the first text, and as many more as fit into a budget of bytes, with some around each.
func firstOf(texts []string, budget, around int) []string {
	for i, text := range texts {
		if budget -= len(text) + around; budget < 0 && i > 0 {
			return texts[:i]
		}
	}
	return texts
}
