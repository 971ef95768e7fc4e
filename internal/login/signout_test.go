package login

import (
	"crypto/elliptic"
	"encoding/base64"
	"errors"
	"fmt"
	"math/big"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/login/directory"
	m "github.com/workspace-routing/workspace-routing/internal/model/modeltest"
)

const anasName = "ana@example.com"

var loginURL = &url.URL{Scheme: "https", Host: strings.TrimPrefix(loginOrigin, "https://")}

func (g *rig) setCookie(name, value string) {
	g.jar.SetCookies(loginURL, []*http.Cookie{{Name: name, Value: value}})
}

// saveCookies returns a function that puts a copy of today's cookies into another browser.
func (g *rig) saveCookies() (restore func()) {
	cookies := g.jar.Cookies(loginURL)
	return func() {
		g.forget()
		g.jar.SetCookies(loginURL, cookies)
	}
}

func (g *rig) signOut() string { return g.send(http.MethodPost, access.LogoutPath).Body.String() }

// recorded returns a person's entries, as "workspace ID" or as "login".
func (g *rig) recorded(user string) (entries []string) {
	for _, login := range g.revoked.records[user] {
		if login.Workspace == "" {
			entries = append(entries, "login")
		} else {
			entries = append(entries, login.Workspace+" "+login.ID)
		}
	}
	return entries
}

func TestMergeLogins(t *testing.T) {
	now := time.Unix(1e9, 0)
	type logins = []v1alpha1.EndedLogin
	entry := func(id string, left time.Duration) v1alpha1.EndedLogin {
		return v1alpha1.EndedLogin{ID: id, ExpiresAt: metav1.NewTime(now.Add(left))}
	}
	a, b, expired, nearlyFull := entry("a", time.Hour), entry("b", time.Hour), entry("x", 0), make(logins, maxEndedLogins-1)
	for i := range nearlyFull {
		nearlyFull[i] = entry(fmt.Sprint(i), time.Second)
	}
	for _, tc := range []struct {
		name                string
		stored, added, want logins
		allFit              bool
	}{
		{"the first", nil, logins{a, b}, logins{a, b}, true},
		{"repeated", logins{a}, logins{entry("a", 2*time.Hour), b, b}, logins{a, b}, true},
		{"an expired entry makes room", append(logins{expired}, nearlyFull...), logins{a}, append(nearlyFull, a), true},
		{"one in force does not", nearlyFull, logins{a, b}, append(nearlyFull, a), false},
	} {
		got, allFit := mergeLogins(tc.stored, tc.added, now)
		equal(t, tc.name, got, tc.want)
		equal(t, tc.name+": all fit", allFit, tc.allFit)
	}
}

func TestASignOutEndsCopiesOfTheCookieAndNoOtherLogin(t *testing.T) {
	g := newRig(t)
	elsewhere := g.grantIn(g.logIn(person("ana")), asked.Origin)
	otherBrowser := g.saveCookies()
	g.forget()
	first := g.grantIn(g.logIn(person("ana")), asked.Origin)
	credential, beforeRenewal := g.tokenIn(g.redeem(g.approveTerminal())), g.saveCookies()
	equal(t, "the ID after a renewal", g.grantIn(g.logIn(person("ana")), asked.Origin).Browser, first.Browser)
	afterRenewal := g.saveCookies()

	contains(t, g.signOut(), "The sign-out is recorded")
	equal(t, "the record", g.recorded(anasName), []string{"login", "team/shop " + first.Browser})
	next := g.grantIn(g.logIn(person("ana")), asked.Origin)
	equal(t, "the next login has an old ID", next.Browser == first.Browser || next.Browser == elsewhere.Browser, false)
	equal(t, "workspaces on the next sign-out's page", strings.Count(g.signOut(), "<li>"), 1)

	for _, copied := range []func(){beforeRenewal, afterRenewal} {
		copied()
		equal(t, "the home page, with a copy", g.get("/").Code, http.StatusFound)
		equal(t, "a grant for a copy", g.get(startURL(asked, access.PromptNone)).Header().Get("Location"), asked.Callback("", ""))
	}
	equal(t, "a login over the copy has its ID", g.grantIn(g.logIn(person("ana")), asked.Origin).Browser == first.Browser, false)
	otherBrowser()
	equal(t, "the other browser and the terminal", []int{g.get("/").Code, g.exchange(credential).Code}, []int{200, 200})
}

func TestAnotherPersonsSignOutLocksNobodyOut(t *testing.T) {
	g := newRig(t)
	first, anas := g.grantIn(g.logIn(person("ana")), asked.Origin), g.saveCookies()
	g.forget()
	g.logIn(person("cy", "team"))
	g.setCookie(workspaceCookies.Prefix+first.Browser, "team/shop")
	g.signOut()
	anas()
	equal(t, "the next grant has the ended ID", g.grantIn(g.get(startURL(asked, "")), asked.Origin).Browser == first.Browser, false)
}

func TestWhatASignOutRecords(t *testing.T) {
	const releasedID = "AAAAAAAAAAAAAAAA"
	// releasedCookies are those of a person who opened the workspace with the second release, some time ago.
	releasedCookies := func(user string, age time.Duration) func(*rig) {
		return func(g *rig) {
			who := session{Identity: access.Identity{User: user}, AuthTime: time.Now().Add(-age).Unix()}
			g.setCookie(sessionCookie, signed(t, g.codec().keys, sessionType, loginOrigin, time.Hour-age, who))
			g.setCookie(workspaceCookies.Prefix+releasedID, "team/shop")
		}
	}
	failing := func(err error) func(*rig) {
		return func(g *rig) { g.logIn(person("ana")); g.revoked.failure = err }
	}
	for _, tc := range []struct {
		name, user string
		prepare    func(*rig)
		entries    int
		says       string
	}{
		{"released cookies", anasName, releasedCookies(anasName, 0), 2, "is recorded"},
		{"an expired login, while a workspace's session can last", anasName, releasedCookies(anasName, 2*time.Hour), 2, "is recorded"},
		{"one older than any session", anasName, releasedCookies(anasName, 4*time.Hour), 0, "nothing new is recorded"},
		{"a forged cookie for someone else's workspace", "eve@example.com", releasedCookies("eve@example.com", 0), 1, "not recorded for team/shop"},
		{"a forged cookie, and no login", "", func(g *rig) { g.setCookie(workspaceCookies.Prefix+releasedID, "team/shop") }, 0, "nothing new is recorded"},
		{"a login signed by another key", anasName, func(g *rig) {
			g.setCookie(sessionCookie, signed(t, newKeyring(t), sessionType, loginOrigin, -time.Second, session{Identity: access.Identity{User: anasName}, AuthTime: time.Now().Unix()}))
		}, 0, "nothing new is recorded"},
		{"a forged cookie beside an ended login", anasName, func(g *rig) {
			g.logIn(person("ana"))
			copied := g.saveCookies()
			g.signOut()
			copied()
			g.setCookie(workspaceCookies.Prefix+releasedID, "team/shop")
		}, 2, "not recorded for team/shop"},
		{"a workspace that the person has lost since", "cy@example.com", func(g *rig) {
			g.logIn(person("cy", "team"))
			g.shop.People.Groups = nil
		}, 2, "is recorded"},
		{"a failed write", anasName, failing(errors.New("private")), 0, "could not be recorded"},
		{"no CRD", anasName, failing(errNoRecords), 0, "could not be recorded"},
		{"a full record", anasName, failing(errRecordIsFull), 0, "signed out too often"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			g := newRig(t)
			g.settings.Load().OIDC.SessionLifetime, g.settings.Load().OIDC.MaxSession = time.Hour, 3*time.Hour
			tc.prepare(g)
			page := g.signOut()
			contains(t, page, tc.says)
			equal(t, "entries, and people with any", []int{len(g.recorded(tc.user)), len(g.revoked.records)}, []int{tc.entries, min(tc.entries, 1)})
			equal(t, "the page claims a record", strings.Contains(page, "sign-out is recorded"), tc.entries > 0)
			equal(t, "the home page", g.get("/").Code, http.StatusUnauthorized)
			for _, login := range g.revoked.records[tc.user] {
				equal(t, "an entry outlasts every session", time.Until(login.ExpiresAt.Time) > 3*time.Hour, true)
			}
			if g.revoked.failure != nil {
				contains(t, page, asked.Origin+access.SignOutPath)
				contains(t, g.scrape(), "unrecorded_sign_outs_total 1")
			}
		})
	}
}

func TestTheBrowserKeepsTheLoginCookieAsLongAsAnySession(t *testing.T) {
	w := httptest.NewRecorder()
	check(t, codec{loginOrigin, newKeyring(t)}.writeSession(w, session{AuthTime: time.Now().Unix()}, time.Hour, 3*time.Hour))
	equal(t, "seconds", w.Result().Cookies()[0].MaxAge, 3*3600)
}

func TestALinksHolderSignsOut(t *testing.T) {
	g, cfg := newRig(t), m.Config(t)
	shared := m.Share(t, "demo", "endpoint: ide, linkDigest: "+access.LinkDigest("secret"))
	shared.CreationTimestamp, cfg.Shares.Links = metav1.Now(), true
	g.shop.Workspace = directory.WorkspaceOf(shop(t), []*v1alpha1.WorkspaceShare{shared}, cfg, time.Now())
	follow := func() string { return g.grantIn(g.get(startURL(asked, "")+"&link=secret"), asked.Origin).Browser }

	equal(t, "the ID when the link is followed again", follow(), follow())
	contains(t, g.signOut(), "nothing new is recorded", asked.Origin+access.SignOutPath)
	equal(t, "records of an anonymous holder", len(g.revoked.records), 0)

	g.forget()
	g.logIn(person("eve"))
	id := follow()
	g.signOut()
	equal(t, "the record of a holder with an account", g.recorded("eve@example.com"), []string{"login", "team/shop " + id})
	equal(t, "that record outlasts the link", time.Until(g.revoked.records["eve@example.com"][1].ExpiresAt.Time) > cfg.Shares.MaxDuration, true)
	remembered := g.get(startURL(asked, "") + "&link=secret").Result().Cookies()
	equal(t, "and so does the cookie by which a sign-out finds the workspace", time.Duration(remembered[len(remembered)-1].MaxAge+60)*time.Second > cfg.Shares.MaxDuration, true)
	equal(t, "the link gets the ended ID again", follow() == id, false)
}

func TestNothingLogsInByItselfAfterASignOut(t *testing.T) {
	g := newRig(t)
	promptAt := func(address string) string { return g.location(g.get(address).Header()).Query().Get("prompt") }
	g.oidc.switchPrompt = "select_account"
	g.logIn(person("ana"))
	underWay := g.atProvider(person("ana"), nil)
	g.signOut()

	for _, address := range []string{startURL(asked, ""), "/", "/wait/team/shop", loginPath, terminalPage, underWay.String()} {
		page := g.get(address)
		equal(t, address+": status, redirect and script", fmt.Sprint(page.Code, page.Header()["Location"], strings.Contains(page.Body.String(), "<script")), "401 [] false")
		contains(t, page.Body.String(), "You are signed out")
		equal(t, address+": the link's prompt", promptAt(link(page, "Log in")), "login")
	}
	equal(t, "the prompt of Switch account", promptAt(startURL(asked, access.PromptSwitch)), "login")

	next := g.location(g.get(link(g.get(startURL(asked, "")), "Log in")).Header())
	back := g.get(g.authorize(person("ana"), next, nil).String())
	equal(t, "where the login ends", g.location(back.Header()).Query().Get(access.ParamReturn), asked.Return)
	renewal := asked
	renewal.MaxAge = 0
	silent := g.location(g.get(startURL(renewal, "")).Header())
	equal(t, "a renewal", []string{"http://" + silent.Host + silent.Path, silent.Query().Get("prompt")}, []string{g.issuer.AuthorizationEndpoint(), ""})
}

func TestAnotherPersonsLoginSignsThePreviousOneOut(t *testing.T) {
	g := newRig(t)
	anas := g.grantIn(g.logIn(person("ana")), asked.Origin)
	copied := g.saveCookies()
	page := g.send(http.MethodGet, g.atProvider(person("cy", "team"), nil).String(), "Sec-Fetch-Mode", "navigate", "User-Agent", "Mozilla/5.0")
	equal(t, "the record", g.recorded(anasName), []string{"login", "team/shop " + anas.Browser})
	token := regexp.MustCompile(regexp.QuoteMeta(asked.Origin+access.SignOutPath) + `\?token=(.*?)"`).FindStringSubmatch(page.Body.String())[1]
	order, _, err := access.Verify[access.SignOut](token, g.publishedKeys(), access.SignOutType, asked.Origin)
	check(t, err)
	cys := g.grantIn(g.get(link(page, "Continue")), asked.Origin)
	equal(t, "the page signs out the old ID, and the new one", []bool{order.Browser == anas.Browser, order.Browser == cys.Browser}, []bool{true, false})
	copied()
	equal(t, "the home page, with the old cookie", g.get("/").Code, http.StatusFound)
}

// withOtherSignature replaces the ECDSA signature (r, s) by (r, n-s), which is valid too.
func withOtherSignature(t *testing.T, token string) string {
	at := strings.LastIndex(token, ".") + 1
	signature, err := base64.RawURLEncoding.DecodeString(token[at:])
	check(t, err)
	new(big.Int).Sub(elliptic.P256().Params().N, new(big.Int).SetBytes(signature[32:])).FillBytes(signature[32:])
	return token[:at] + base64.RawURLEncoding.EncodeToString(signature)
}

func TestRevokingACredential(t *testing.T) {
	g := newPortalRig(t)
	keys := g.codec().keys
	revoke := func(token string) *httptest.ResponseRecorder {
		return g.postForm(access.RevokePath, url.Values{access.ParamToken: {token}})
	}
	released := session{Identity: access.Identity{User: anasName, GroupSet: access.NewGroupSet(nil, 0)}, AuthTime: time.Now().Unix()}
	code, other := g.approveTerminal(), g.tokenIn(g.redeem(g.approveTerminal()))
	for name, tc := range map[string]struct{ code, credential string }{
		"today's":  {code, g.tokenIn(g.redeem(code))},
		"released": {signed(t, keys, codeType, loginOrigin, time.Minute, terminalCode{released, access.Digest("verifier")}), signed(t, keys, credentialType, loginOrigin, time.Hour, released)},
	} {
		twin, altered := g.tokenIn(g.redeem(tc.code)), withOtherSignature(t, tc.credential)
		statuses := func() []int {
			return []int{g.exchange(tc.credential).Code, g.exchange(altered).Code, g.exchange(twin).Code, g.redeem(tc.code).Code, g.exchange(other).Code, g.get("/").Code}
		}
		equal(t, name+": before", statuses(), []int{200, 200, 200, 200, 200, 200})
		equal(t, name+": revoking twice", []int{revoke(tc.credential).Code, revoke(tc.credential).Code}, []int{200, 200})
		equal(t, name+": after", statuses(), []int{400, 400, 400, 400, 200, 200})
	}

	for _, tc := range []struct {
		token   string
		failure error
		status  int
		says    string
	}{
		{"nonsense", nil, 200, "{}"},
		{signed(t, newKeyring(t), credentialType, loginOrigin, time.Hour, released), nil, 200, "{}"},
		{"", nil, 400, "invalid_request"},
		{strings.Repeat("x", maxRequestBytes), nil, 413, "larger than"},
		{g.tokenIn(g.exchange(other)), nil, 400, "unsupported_token_type"},
		{other, errNoRecords, 400, "CRDs and RBAC"},
		{other, errRecordIsFull, 429, "too many"},
		{other, errors.New("private"), 503, "log has the cause"},
	} {
		g.revoked.failure = tc.failure
		w := revoke(tc.token)
		contains(t, w.Body.String(), tc.says)
		equal(t, tc.says+": status and entries", []int{w.Code, len(g.recorded(anasName))}, []int{tc.status, 2})
	}
}
