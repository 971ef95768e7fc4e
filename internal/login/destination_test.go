package login

import (
	"html"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/oauth2-proxy/mockoidc"

	"github.com/workspace-routing/workspace-routing/internal/access"
)

// arrival logs a person in from a link that leads to the provider, and returns the URL at which that ends.
func (g *rig) arrival(address string, who *mockoidc.MockUser) string {
	next := g.get(g.authorize(who, g.location(g.get(address).Header()), nil).String()).Header().Get("Location")
	if strings.Contains(next, "/resume?") {
		return g.get(next).Header().Get("Location")
	}
	return next
}

func formAction(w *httptest.ResponseRecorder) string {
	return html.UnescapeString(regexp.MustCompile(`<form method="post" action="([^"]*)"`).FindStringSubmatch(w.Body.String())[1])
}

func TestSwitchingAccountComesBackToTheSameURL(t *testing.T) {
	for _, path := range []string{"/open/team/shop/ide//a?b=c", "/open/team/shop/ide/a?" + strings.Repeat("b=c&", 450)} {
		g := newRig(t)
		g.logIn(person("eve"))
		equal(t, "where it ends", g.arrival(link(g.get(path), "Switch account"), person("ana")), loginOrigin+path)
	}
}

func TestSigningOutAndInAgainComesBackToTheSameURL(t *testing.T) {
	g := newRig(t)
	question := g.get(link(g.logIn(person("eve")), "Sign out"))
	equal(t, "the way back", link(question, "Stay logged in"), asked.Origin+asked.Return)
	equal(t, "sign-outs before the answer", len(g.revoked.records), 0)
	signedOut := g.send(http.MethodPost, formAction(question))
	equal(t, "where it ends", g.arrival(link(signedOut, "Log in again"), person("ana")), asked.Origin+asked.Return)
}

func TestADestinationIsOursOrAWorkspaces(t *testing.T) {
	g := newRig(t)
	for _, other := range []access.Request{{Origin: "https://other.example", Return: "/a"}, {Origin: asked.Origin + ".other.example"}, {Return: "https://other.example"}} {
		equal(t, "the way back", link(g.get(other.SignOutURL()), "(?:Go back|Stay logged in)"), loginOrigin+"/")
		equal(t, "the end of a login", g.arrival(startURL(other, access.PromptFresh), person("ana")), loginOrigin+"/")
	}
}

func TestASignOutLinkWorksForAsLongAsThereCanBeASession(t *testing.T) {
	g := newRig(t)
	g.logIn(person("ana"))
	address, err := url.Parse(link(g.send(http.MethodPost, access.LogoutPath), "team/shop"))
	check(t, err)
	_, expiry, err := access.Verify[access.SignOut](address.Query().Get(access.ParamToken), g.publishedKeys(), access.SignOutType, asked.Origin)
	check(t, err)
	equal(t, "its lifetime", time.Until(expiry).Round(time.Hour), g.settings.Load().OIDC.MaxSession)
}

func TestAnotherAccountAfterBackToTheProviderCounts(t *testing.T) {
	g := newRig(t)
	atProvider := g.location(g.get(startURL(asked, "")).Header())
	contains(t, g.get(g.authorize(person("eve"), atProvider, nil).String()).Body.String(), "You have no access")
	// The provider answers the same request again, for another person, and then remembers them.
	equal(t, "where it ends", g.arrival(g.authorize(person("ana"), atProvider, nil).String(), person("ana")), asked.Origin+asked.Return)
	equal(t, "who is logged in", g.grantIn(g.get(startURL(asked, "")), asked.Origin).User, "ana@example.com")
}

func TestARenewalDoesNotLeadToAProviderThatIsDown(t *testing.T) {
	g := newRig(t)
	g.logIn(person("ana"))
	leadsTo := func(prompt access.Prompt) string {
		g.oidc.upCheck.at = time.Time{}
		next := g.location(g.get(startURL(asked, prompt)).Header())
		if next.Path != access.CallbackPath {
			return "the provider"
		}
		return map[bool]string{true: "a grant", false: "no grant"}[next.Query().Has(access.ParamGrant)]
	}
	keys, err := readKeys(g.keysDirectory)
	check(t, err)
	g.settings.Load().OIDC.SessionLifetime = 2 * asked.MaxAge
	ageing := session{Identity: access.Identity{User: "ana@example.com"}, AuthTime: time.Now().Add(-asked.MaxAge - time.Minute).Unix()}
	g.setCookie(sessionCookie, signed(t, keys, sessionType, loginOrigin, time.Hour, ageing))

	equal(t, "while it is up", leadsTo(access.PromptRenew), "the provider")
	check(t, g.issuer.Shutdown())
	equal(t, "while it is down", leadsTo(access.PromptRenew), "a grant")
	equal(t, "a first login", leadsTo(""), "the provider")
	g.forget()
	equal(t, "with no session at the login service", leadsTo(access.PromptRenew), "no grant")
}

func TestAFormWithNoSessionKeepsItsValuesAndItsPage(t *testing.T) {
	header := http.Header{"Accept": {"text/html"}, "Sec-Fetch-Mode": {"navigate"}, "Sec-Fetch-Site": {"same-origin"}}
	for _, path := range []string{"/workspaces/team/shop", "/open/team/shop/5173/page", terminalPage} {
		g := newRig(t)
		page := g.sendWithCookies(http.MethodPost, path, "do=share&users=bo%40example.com&key=secret", header)
		contains(t, page.Body.String(), "nothing was saved", `{"name":"users","value":"bo@example.com"}`)
		equal(t, "the status, and whether the form's key is repeated", []bool{page.Code == http.StatusUnauthorized, strings.Contains(page.Body.String(), "secret")}, []bool{true, false})
		equal(t, "where the login ends", g.arrival(link(page, "Log in"), person("ana")), loginOrigin+path)
	}
}

func TestAGuestIsToldThatTheEndpointIsNotShared(t *testing.T) {
	contains(t, newRig(t).logIn(person("guest", "reviewers")).Body.String(), "this endpoint is not shared with you")
	contains(t, newRig(t).logIn(person("eve")).Body.String(), "this workspace is not shared with you")
}

func TestALoginForAWorkspaceThatHasGoneLeadsToItsState(t *testing.T) {
	g, gone := newRig(t), asked
	gone.Origin = "https://shop-5173-aaaaaaaaaaaaa.example.com"
	refused := g.get(startURL(gone, ""))
	equal(t, "the way on", link(refused, "See its state"), "/wait?url="+url.QueryEscape(gone.Origin+gone.Return))

	gone.Origin = "https://elsewhere.example.com"
	refused = g.get(startURL(gone, ""))
	equal(t, "the status for a foreign host", refused.Code, http.StatusBadRequest)
	equal(t, "a way on for a foreign host", strings.Contains(refused.Body.String(), "See its state"), false)
}
