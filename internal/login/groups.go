package login

import (
	"encoding/json"
	"fmt"
	"html"
	"net/http"
	"slices"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

const (
	// maxSessionGroups is as many groups as Entra ID sends. The session cookie then takes most of maxHeaderBytes.
	maxSessionGroups = 200
	// Up to minSessionSlots groups, all session cookies have the same size.
	minSessionSlots = 64
	// usualIdentityBytes is the room for the rest of an identity, in JSON. A longer name takes its room from the groups.
	usualIdentityBytes = 200

	// maxHeaderBytes is nginx's default buffer for a response's headers, less room for those that net/http and Redirect add.
	maxHeaderBytes = 4096 - 256
)

// groupDirectory is the part of directory.Directory that helps to choose a session's groups.
type groupDirectory interface {
	GroupsInUse(groups []string) []string
}

// sessionAfterLogin builds the session of a user who has just logged in. If not all their groups fit, it keeps first those that
// the workspace's grant can hold, and then those that are in use.
func (s *server) sessionAfterLogin(who access.Identity, ofWorkspace []string, now time.Time) session {
	preferred := ofWorkspace[:min(len(ofWorkspace), maxGrantGroups)]
	if len(who.Groups) > roomForGroups(who) {
		preferred = slices.Concat(preferred, s.workspaces.GroupsInUse(who.Groups))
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
	kept := groups[:min(len(groups), roomForGroups(who))]
	who.Groups, who.GroupSet = nil, access.NewTaggedGroupSet(kept, minSessionSlots)
	return session{Identity: who, AuthTime: now.Unix(), MoreGroups: len(kept) < len(groups)}
}

func roomForGroups(who access.Identity) int {
	who.Groups = nil
	encoded, _ := json.Marshal(who) // Strings and numbers always encode.
	// JSON has the set in base64, which takes 4 bytes for every 3.
	const slotBytes = access.TaggedSlotSize * 4 / 3
	return max(minSessionSlots, maxSessionGroups-max(0, len(encoded)-usualIdentityBytes)/slotBytes)
}

// redirectAfterLogin redirects a browser in the response that sets its session cookie. If a router would refuse that cookie
// together with a Location header, the address goes into the body instead.
func redirectAfterLogin(w http.ResponseWriter, address string) {
	size := len(address)
	for _, cookie := range w.Header().Values("Set-Cookie") {
		size += len("Set-Cookie: \r\n") + len(cookie)
	}
	if size <= maxHeaderBytes {
		web.Redirect(w, address)
		return
	}
	// The usual layout is not used, because its content security policy would take the room that has been saved.
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", "default-src 'none'")
	w.Header().Set("Referrer-Policy", "strict-origin")
	web.WriteStatus(w, http.StatusOK)
	_, _ = fmt.Fprintf(w, `<!doctype html><title>Logged in</title><meta http-equiv="refresh" content="0;url=%s"><a href="%[1]s">Continue</a>`, html.EscapeString(address))
}
