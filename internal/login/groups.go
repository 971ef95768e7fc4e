package login

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
)

const (
	// maxSessionGroups is as many groups as Entra ID sends. The session cookie then takes most of web.MaxResponseHeader.
	maxSessionGroups = 200
	// Up to minSessionSlots groups, all session cookies have the same size.
	minSessionSlots = 64
	// usualOtherBytes is the room for the rest of an identity, in JSON, and for the login service's origin. Longer ones take
	// their room from the groups.
	usualOtherBytes = 260
	// pageBytes is the room that the groups give up if the cookie is set by a page, whose header is larger than a redirect's.
	pageBytes = 140
)

// groupDirectory is the part of directory.Directory that helps to choose a session's groups.
type groupDirectory interface {
	GroupsInUse(groups []string) []string
}

// sessionAfterLogin builds the session of a user who has just logged in. If not all their groups fit, it keeps first those that
// the workspace's grant can hold, and then those that are in use.
func (s *server) sessionAfterLogin(who access.Identity, ofWorkspace []string, onPage bool, now time.Time) session {
	room := roomForGroups(who, s.origin, onPage)
	preferred := ofWorkspace[:min(len(ofWorkspace), maxGrantGroups)]
	if len(who.Groups) > room {
		preferred = slices.Concat(preferred, s.workspaces.GroupsInUse(who.Groups))
	}
	return sessionFor(who, preferred, room, now)
}

// sessionFor builds a session. If not all groups fit, it keeps the preferred ones; a new login can fetch the others.
func sessionFor(who access.Identity, preferred []string, room int, now time.Time) session {
	groups := access.UniqueNames(slices.Concat(preferred, who.Groups))
	kept := groups[:min(len(groups), room)]
	who.Groups, who.GroupSet = nil, access.NewTaggedGroupSet(kept, minSessionSlots)
	return session{Identity: who, AuthTime: now.Unix(), MoreGroups: len(kept) < len(groups)}
}

func roomForGroups(who access.Identity, origin string, onPage bool) int {
	who.Groups = nil
	encoded, _ := json.Marshal(who) // Strings and numbers always encode.
	otherBytes := len(encoded) + len(origin)
	if onPage {
		otherBytes += pageBytes
	}
	// JSON has the set in base64, which takes 4 bytes for every 3.
	const slotBytes = access.TaggedSlotSize * 4 / 3
	return max(minSessionSlots, maxSessionGroups-max(0, otherBytes-usualOtherBytes)/slotBytes)
}
