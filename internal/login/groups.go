package login

import (
	"slices"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
)

// maxSessionGroups keeps the session cookie small, however many groups a user has.
const maxSessionGroups = 64

// groupDirectory is the part of directory.Directory that helps to choose a session's groups.
type groupDirectory interface {
	GroupsInUse(groups []string) []string
}

// sessionAfterLogin builds the session of a user who has just logged in. It keeps the preferred groups before all others.
func (s *server) sessionAfterLogin(who access.Identity, preferred []string, now time.Time) session {
	if len(who.Groups) > maxSessionGroups {
		preferred = append(preferred, s.workspaces.GroupsInUse(who.Groups)...)
	}
	return sessionFor(who, preferred, now)
}

// sessionFor builds a session. If not all groups fit, it keeps the preferred ones; a new login can fetch the others.
func sessionFor(who access.Identity, preferred []string, now time.Time) session {
	seen := map[string]bool{}
	groups := slices.DeleteFunc(slices.Concat(preferred, who.Groups), func(group string) bool {
		duplicate := seen[group]
		seen[group] = true
		return duplicate
	})
	who.Groups, who.GroupSet = nil, access.NewGroupSet(groups, maxSessionGroups)
	return session{Identity: who, AuthTime: now.Unix(), MoreGroups: len(groups) > maxSessionGroups}
}
