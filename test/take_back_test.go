package test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
)

func TestTheOwnerSeesWhetherATakeBackHasTakenEffect(t *testing.T) {
	l := beginLoginsWithLinks(t)
	preview, page, name := l.workspace("shop", "{owner: ana@example.com}")["preview"], l.managePage("shop"), l.namespace+"/shop"
	ana, terminal, guests := l.signedIn(person("ana")), l.consoleOf(person("ana")), map[string]*http.Client{}
	for _, guest := range []string{"bo", "cy", "di"} {
		l.createShare(guest, "shop", "endpoint: preview, users: ["+guest+"@example.com]")
		guests[guest] = l.signedIn(person(guest))
		l.awaitEntry(guests[guest], preview)
	}
	l.until("shop", "has applied the shares", func(r *routing) bool { return slices.Equal(r.Status.AppliedShares, []string{"bo", "cy", "di"}) })
	const warning = "has not taken effect yet"
	awaitPage := func(text string, has bool) {
		t.Helper()
		eventually(t, "the page has changed as to: "+text, func() bool { return strings.Contains(navigate(ana, page).body, text) == has })
	}
	awaitPage("two minutes", false)

	l.controller.Kill()
	contains(t, l.submit(ana, page, "do", "take-back", "target", "bo").body, warning, "ask an admin")
	revoke := terminal.begin("share", name, "--revoke", "cy")
	revoke.succeeds()
	revoke.tells("(The share is deleted.*" + warning + ")")
	contains(t, terminal.begin("share", name).succeeds(), warning)
	equal(t, "the guest meanwhile", fetch(guests["bo"], preview).code, http.StatusOK)

	l.start()
	awaitPage(warning, false)
	equal(t, "the guests once the warning has gone", []int{fetch(guests["bo"], preview).code, fetch(guests["cy"], preview).code, fetch(guests["di"], preview).code}, []int{403, 403, 200})

	l.callsFail.Store(true)
	terminal.begin("share", name, "--revoke", "di").succeeds()
	l.awaitPolicyApplied("shop", v1alpha1.ReasonPodUnreachable)
	awaitPage("takes up to two minutes to reach this workspace", true)
	contains(t, terminal.begin("share", name).succeeds(), "the controller cannot reach its pod")
}

func TestABlockedOwnersGuestsCannotLogInWhileTheControllerIsDown(t *testing.T) {
	l := beginLoginsWithLinks(t)
	preview := l.workspace("shop", "{owner: ana@example.com, users: [cy@example.com]}")["preview"]
	l.createShare("review", "shop", "endpoint: preview, users: [bo@example.com]")
	l.createShare("link", "shop", "endpoint: preview, linkDigest: "+access.LinkDigest("secret"))
	link := preview + access.LinkPath + "?token=secret"
	l.awaitEntry(l.browser(), link)
	l.awaitEntry(l.signedIn(person("bo")), preview)

	l.controller.Kill()
	check(t, l.Create(t.Context(), &v1alpha1.WorkspaceBlock{ObjectMeta: l.meta("ana"), Spec: v1alpha1.WorkspaceBlockSpec{User: "ana@example.com"}}))
	eventually(t, "the link is refused", func() bool { return navigate(l.browser(), link).code == http.StatusForbidden })
	equal(t, "the guest and a member", []int{l.open(l.browser(), preview, person("bo")).code, l.open(l.browser(), preview, person("cy")).code}, []int{403, 200})
}
