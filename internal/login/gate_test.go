package login

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/oauth2-proxy/mockoidc"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/model/revocation"
)

// memoryRevocations is a revocationStore without a cluster. The tests in the folder "test" cover the real one.
type memoryRevocations struct {
	blocks  revocation.Blocks
	records map[string][]v1alpha1.EndedLogin
	failure error
}

func (m *memoryRevocations) Blocks() revocation.Blocks { return m.blocks }

func (m *memoryRevocations) SignOutsOf(who access.Identity) []v1alpha1.EndedLogin {
	return m.records[who.User]
}

func (m *memoryRevocations) SignOutsAt(workspace string) (found []v1alpha1.EndedLogin) {
	for _, logins := range m.records {
		found = append(found, logins...)
	}
	return slices.DeleteFunc(found, func(login v1alpha1.EndedLogin) bool { return login.Workspace != workspace })
}

func (m *memoryRevocations) Record(_ context.Context, who access.Identity, logins []v1alpha1.EndedLogin) error {
	if m.records == nil {
		m.records = map[string][]v1alpha1.EndedLogin{}
	}
	if m.failure == nil {
		m.records[who.User], _ = mergeLogins(m.records[who.User], logins, time.Now())
	}
	return m.failure
}

func (g *rig) codec() codec {
	keys, err := readKeys(g.keysDirectory)
	check(g.t, err)
	return codec{loginOrigin, keys}
}

func (g *rig) postForm(path string, form url.Values) *httptest.ResponseRecorder {
	return g.sendWithCookies(http.MethodPost, path, form.Encode(), http.Header{})
}

var terminalPage = access.TerminalPath + "?port=5000&challenge=" + access.Digest("verifier")

// approveTerminal returns a code for whoever is logged in.
func (g *rig) approveTerminal() string {
	return g.location(g.send(http.MethodPost, terminalPage).Header()).Query().Get(access.ParamCode)
}

func (g *rig) redeem(code string) *httptest.ResponseRecorder {
	return g.postForm(access.TokenPath, url.Values{"grant_type": {access.GrantCode}, "code": {code}, "code_verifier": {"verifier"}})
}

func (g *rig) tokenIn(w *httptest.ResponseRecorder) string {
	g.t.Helper()
	var issued access.TokenResponse
	if check(g.t, json.Unmarshal(w.Body.Bytes(), &issued)); issued.AccessToken == "" {
		g.t.Fatalf("no token in %s", w.Body)
	}
	return issued.AccessToken
}

func (g *rig) exchange(subject string) *httptest.ResponseRecorder {
	return g.postForm(access.TokenPath, url.Values{
		"grant_type": {access.GrantExchange}, "subject_token_type": {access.SubjectJWT}, "resource": {asked.Origin}, "subject_token": {subject},
	})
}

func (g *rig) scrape() string {
	w := httptest.NewRecorder()
	g.audit.metricsHandler().ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	return w.Body.String()
}

func TestABlockClosesEveryWayIn(t *testing.T) {
	g := newPortalRig(t)
	g.settings.Load().OIDC.SupportURL = "https://help.example.com"
	code := g.approveTerminal()
	credential := g.tokenIn(g.redeem(code))
	type response = *httptest.ResponseRecorder
	ways := []struct {
		name                string
		try                 func() response
		open, blocked, over int
	}{
		{"a grant", func() response { return g.get(startURL(asked, access.PromptDone)) }, 302, 403, 400},
		{"the home page", func() response { return g.get("/") }, 200, 403, 302},
		{"a poll", func() response { return g.sendWithCookies(http.MethodGet, "/", "", http.Header{}) }, 200, 401, 401},
		{"a form", func() response { return g.postForm("/open/team/shop/5173", nil) }, 302, 403, 401},
		{"the terminal's page", func() response { return g.get(terminalPage) }, 200, 403, 302},
		{"its button", func() response { return g.send(http.MethodPost, terminalPage) }, 302, 403, 401},
		{"a code", func() response { return g.redeem(code) }, 200, 403, 400},
		{"a credential", func() response { return g.exchange(credential) }, 200, 403, 400},
		{"the API", func() response {
			return g.sendWithCookies(http.MethodGet, access.WorkspacesPath, "", http.Header{"Authorization": {"Bearer " + credential}})
		}, 200, 403, 401},
	}
	g.revoked.blocks = revocation.NewBlocks(revocation.Block{User: "bo@example.com"})
	for _, way := range ways {
		equal(t, way.name+" while someone else is blocked", way.try().Code, way.open)
	}

	g.revoked.blocks, g.shop.writes = revocation.NewBlocks(revocation.Block{User: "Ana@example.com"}), 0
	for _, way := range ways {
		g.logged.Reset()
		w := way.try()
		equal(t, way.name+" during the block", w.Code, way.blocked)
		contains(t, w.Body.String(), "has blocked ana@example.com", "an admin can lift the block")
		contains(t, g.logged.String(), "user=ana@example.com", "reason=blocked")
	}
	contains(t, g.exchange(credential).Body.String(), "https://help.example.com")
	equal(t, "a frame's grant", g.get(startURL(asked, access.PromptNone)).Header().Get("Location"), asked.Callback("", ""))
	page := g.logIn(person("ana"))
	equal(t, "a new login, and its session cookie", fmt.Sprint(page.Code, strings.Contains(fmt.Sprint(page.Header()), sessionCookie)), "403 false")
	equal(t, "the way to another account", g.location(g.get(link(page, "Switch account")).Header()).Path, mockoidc.AuthorizationEndpoint)
	contains(t, g.scrape(), `login_refusals_total{reason="blocked"} 8`, `tokens_total{outcome="blocked"} 4`)

	lifted := time.Unix(2e9, 0)
	g.revoked.blocks = revocation.NewBlocks(revocation.Block{User: "ana@example.com", ChangedAt: lifted, IsLifted: true})
	for _, way := range ways {
		w := way.try()
		equal(t, way.name+" from before the block, and a word of it", fmt.Sprint(w.Code, strings.Contains(w.Body.String(), "blocked")), fmt.Sprint(way.over, false))
	}
	equal(t, "shares made", g.shop.writes, 0)
	equal(t, "a new login's grant", g.grantIn(g.logIn(person("ana")), asked.Origin).UnblockedAt, lifted.Unix())
	token, _, err := access.Verify[access.Token](g.tokenIn(g.exchange(g.tokenIn(g.redeem(g.approveTerminal())))), g.publishedKeys(), access.TokenType, asked.Origin)
	check(t, err)
	equal(t, "its token", token.UnblockedAt, lifted.Unix())
}

func TestABlockCoversServiceAccounts(t *testing.T) {
	c, cluster, revoked := codec{loginOrigin, newKeyring(t)}, &signingCluster{keys: newKeyring(t)}, &memoryRevocations{}
	try := func(block revocation.Block) string {
		revoked.blocks = revocation.NewBlocks(block)
		who, err := newAuthenticator(cluster, gate{revoked}).authenticate(t.Context(), c, signed(t, cluster.keys, "JWT", loginOrigin, time.Hour, struct{}{}), 0)
		return fmt.Sprint(who.UnblockedAt, " ", err)
	}
	equal(t, "blocked", try(revocation.Block{User: agent}), "0 "+errBlocked.Error())
	equal(t, "unblocked", try(revocation.Block{User: agent, ChangedAt: time.Unix(7, 0), IsLifted: true}), "7 <nil>")
}
