//go:build upgrade

package test

import "net/http"

// upgradeBlock blocks a person while the release's sidecars run on.
func upgradeBlock(u *upgrade) {
	t, l := u.t, u.beginLogins()
	byName, byGroup := l.workspace("shop", "{owner: ana@example.com, users: [bo@example.com]}")["ide"], l.workspace("lab", "{owner: ana@example.com, groups: [team]}")["ide"]
	sessionOf := func(address, name string) heldAccess {
		t.Helper()
		browser := l.browser()
		appSaw(t, l.open(browser, address, person(name, "team")))
		return l.holdSession(browser, address)
	}
	named, member := map[string]heldAccess{"by name": sessionOf(byName, "bo")}, map[string]heldAccess{"through a group": sessionOf(byGroup, "bo")}
	owners := map[string]heldAccess{"the owner": sessionOf(byName, "ana")}
	l.adminAs(today, "block bo@example.com", 1, "no CRD for WorkspaceBlocks", "upgrade the installation")

	u.upgradeLogins(l)
	l.admin("block bo@example.com", 1, "confirmed: 0 of 2.",
		"Needs a restart (1)", "through a group", l.namespace+"/lab  pod", "Delayed (1)", "within two minutes", l.namespace+"/shop  pod")
	l.playKubelet("shop", nil)
	l.playKubelet("lab", nil)
	eventually(t, "the person who is listed by name is dropped", func() bool { return l.use(named["by name"]).code == http.StatusForbidden })
	l.expectRefused(named, http.StatusForbidden)
	l.expectKept(owners)
	isRefused(t, "a new login through the group", l.open(l.browser(), byGroup, person("bo", "team")), http.StatusForbidden, blockedTitle)
	// This is why the report asks for a restart.
	l.expectKept(member)
	l.admin("unblock bo@example.com", 1, "Needs a restart (2)", "a session from before the block")

	l.upgradeSidecars()
	eventually(t, "today's sidecars have confirmed", func() bool { return l.blocks()[0].Status.Confirmed == 2 })
	l.expectRefused(named, http.StatusUnauthorized)
	l.expectRefused(member, http.StatusUnauthorized)
	sessionOf(byGroup, "bo")
}

// adminAs is like admin, with another source tree's command line.
func (w *world) adminAs(from tree, command string, wantCode int, parts ...string) {
	w.t.Helper()
	other := *w
	other.program = from.program(w.t)
	other.admin(command, wantCode, parts...)
}
