package login

import (
	"crypto/rand"
	"fmt"
	"html"
	mathrand "math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/oauth2-proxy/mockoidc"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

var refreshElement = regexp.MustCompile(`content="0;url=([^"]*)"`)

// nextURL returns where a redirect leads, or the page that stands in for one.
func nextURL(w *httptest.ResponseRecorder) string {
	if found := refreshElement.FindStringSubmatch(w.Body.String()); found != nil {
		return html.UnescapeString(found[1])
	}
	return w.Header().Get("Location")
}

// follow logs a person in from an address, and returns the first URL that is not part of the login, with the last response.
func (g *rig) follow(address string, who *mockoidc.MockUser) (string, *httptest.ResponseRecorder) {
	for {
		w := g.get(address)
		address = strings.TrimPrefix(nextURL(w), loginOrigin)
		u, err := url.Parse(address)
		check(g.t, err)
		switch u.Path {
		case mockoidc.AuthorizationEndpoint:
			address = g.authorize(who, u, nil).String()
		case access.StartPath, web.ResumePath:
		default:
			return address, w
		}
	}
}

// The rig checks the size of each response's header.
func TestEveryLoginFitsARoutersBuffer(t *testing.T) {
	g := newRig(t)
	var endpoints []string
	for i := range 30 {
		endpoints = append(endpoints, fmt.Sprintf("{name: e%d, targetPort: %d, secure: true}", i, 60000+i))
	}
	groups := entraGroups(300)
	g.shop.Workspace = workspaceOf(served(t, "{owner: ana@example.com, groups: ["+strings.Join(groups[:20], ",")+"]}", endpoints...))
	for seed := range uint64(25) {
		random := mathrand.New(mathrand.NewPCG(seed, 0))
		pick := func(values ...int) int { return values[random.IntN(len(values))] }
		name, what := strings.Repeat("n", pick(3, access.MaxNameLength-len("@example.com"))), fmt.Sprint("seed ", seed)
		who := person(name, groups[:pick(1, 64, 200, 300)]...)
		request := access.Request{Origin: originOf("e0"), Challenge: asked.Challenge, Return: "/?" + strings.Repeat("&", pick(0, 168)), MaxAge: asked.MaxAge}
		g.forget()
		for range pick(0, 80) {
			g.jar.SetCookies(&url.URL{Scheme: "https", Host: "login.example.com"}, []*http.Cookie{
				{Name: verifierCookies.Prefix + rand.Text()[:cookieIDLength], Value: "v"}, {Name: workspaceCookies.Prefix + rand.Text()[:cookieIDLength], Value: "a/b"},
			})
		}

		callback, last := g.follow(startURL(request, ""), who)
		contains(t, callback, request.Origin+access.CallbackPath, access.ParamGrant+"=")
		if len(name) == 3 {
			equal(t, what+": the grant comes by a redirect", g.grantIn(last, request.Origin).Decision.Apps[request.Origin].Port, 60000)
		}
		terminal := access.TerminalPath + "?port=1&challenge=" + asked.Challenge + "&state=" + strings.Repeat("%26", maxStateLength)
		contains(t, nextURL(g.send(http.MethodPost, terminal)), "http://127.0.0.1:1/?code=")

		// This response has the largest cookie beside a page's headers, since the page signs the previous account out.
		back := g.authorize(person("o"+name[1:], who.Groups...), g.location(g.get(startURL(request, access.PromptSwitch)).Header()), nil)
		contains(t, g.send(http.MethodGet, back.String(), "Sec-Fetch-Mode", "navigate", "User-Agent", "Mozilla/5.0").Body.String(), "Switching account")
		equal(t, what+": signing out", g.send(http.MethodPost, access.LogoutPath).Code, http.StatusOK)
	}
}

func TestALoginForOurOwnPageKeepsALongURL(t *testing.T) {
	g := newRig(t)
	for _, tc := range []struct {
		length, otherCookies int
		kept                 bool
	}{{100, 0, true}, {600, 0, true}, {web.MaxKeptPath, 0, true}, {web.MaxKeptPath + 1, 0, false}, {2500, 3000, false}} {
		g.forget()
		g.jar.SetCookies(&url.URL{Scheme: "https", Host: "login.example.com"}, []*http.Cookie{{Name: "other", Value: strings.Repeat("x", tc.otherCookies)}})
		path := ("/open/team/shop?" + strings.Repeat("a=b&", 1000))[:tc.length]
		at, last := g.follow(path, person("ana", entraGroups(200)...))
		what := fmt.Sprint(tc.length, " characters")
		equal(t, what+": the URL is kept, the page says that it is not", []bool{at == path, strings.Contains(last.Body.String(), "too long to be kept")}, []bool{tc.kept, !tc.kept})
	}
	long := "/keys?" + strings.Repeat("x", 5000)
	equal(t, "a path that has to be cleaned", nextURL(g.get("/"+long)), long)
}

func TestANameThatDoesNotFitACookieIsRefused(t *testing.T) {
	g := newRig(t)
	contains(t, g.logIn(person(strings.Repeat("&", 300))).Body.String(), "We do not know who you are")
}

func TestAFormIsCheckedAgainstTheConfiguredOrigin(t *testing.T) {
	g := newRig(t)
	g.origin = loginOrigin + ":8443"
	// The rig's Host has no port, and an old browser sends no Sec-Fetch-Site.
	for from, want := range map[string]int{g.origin: http.StatusOK, loginOrigin + ":9443": http.StatusForbidden, asked.Origin + ":8443": http.StatusForbidden} {
		equal(t, from, g.send(http.MethodPost, access.LogoutPath, "Origin", from).Code, want)
	}
}
