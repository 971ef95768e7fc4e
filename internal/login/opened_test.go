package login

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
)

func TestAnotherTenantCannotPushAWorkspaceOutOfASignOut(t *testing.T) {
	g := newRig(t)
	g.logIn(person("ana"))
	own := openedWorkspace{"team/shop", g.grantIn(g.get(startURL(asked, "")), asked.Origin).Browser}
	g.setCookie(workspaceCookies.Prefix+own.browserID, "")
	for i := range 9 {
		g.setCookie(fmt.Sprintf("%s%016d", workspaceCookies.Prefix, i), "other/"+strings.Repeat("x", 250))
	}
	contains(t, g.signOut(), "more workspaces than it can remember", asked.Origin)
	equal(t, "the own workspace is recorded", slices.Contains(g.recorded(anasName), "team/shop "+own.browserID), true)
}

func TestSwitchingAccountSaysIfTheSignOutIsNotRecorded(t *testing.T) {
	g := newRig(t)
	g.logIn(person("ana"))
	g.revoked.failure = errors.New("private")
	page := g.send(http.MethodGet, g.atProvider(person("cy", "team"), nil).String(), "Sec-Fetch-Mode", "navigate", "User-Agent", "Mozilla/5.0")
	contains(t, page.Body.String(), "could not be recorded", asked.Origin)
	equal(t, "where Continue leads", g.grantIn(g.get(link(page, "Continue")), asked.Origin).User, "cy@example.com")
}
