package login

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
)

const agent = access.AccountPrefix + "team:agent"

func TestWhoGetsAToken(t *testing.T) {
	type routing = v1alpha1.WorkspaceRouting
	ana, ide := access.Identity{User: "ana@example.com"}, originOf("ide")
	for _, tc := range []struct {
		name    string
		who     access.Identity
		origin  string
		change  func(*routing)
		refusal string
	}{
		{name: "the owner", who: ana, origin: ide},
		{name: "a guest", who: access.Identity{User: "guest@example.com"}, origin: originOf("preview")},
		{name: "a guest elsewhere", who: access.Identity{User: "guest@example.com"}, origin: ide, refusal: "has no access"},
		{name: "an agent", who: access.Identity{User: agent, ByName: true}, origin: ide, change: func(r *routing) { r.Spec.Access.Users = []string{agent} }},
		{name: "an agent that is not named", who: access.Identity{User: agent, ByName: true}, origin: ide, refusal: "has no access"},
		{name: "no such endpoint", who: ana, origin: originOf("other"), refusal: "has no access"},
		{name: "a look-alike host", who: ana, origin: strings.Replace(ide, "example.com", "other.example", 1), refusal: `endpoint "ide" is at ` + ide},
		{name: "an open endpoint", who: ana, origin: originOf("open"), refusal: "needs no token"},
		{name: "stopped", who: ana, origin: ide, change: func(r *routing) { r.Spec.Stopped = true }, refusal: "is stopped"},
		{name: "stopped, for a stranger", who: access.Identity{User: "eve@example.com"}, origin: ide, change: func(r *routing) { r.Spec.Stopped = true }, refusal: "has no access"},
		{name: "a route that is refused", who: ana, origin: ide, refusal: "has no URL yet", change: func(r *routing) {
			r.Status.ExposedEndpoints["tools"][0].URL, r.Status.ExposedEndpoints["tools"][0].Routes[0].State = "", v1alpha1.RouteRejected
		}},
	} {
		r := shop(t)
		for i, e := range r.Status.ExposedEndpoints["tools"] {
			r.Status.ExposedEndpoints["tools"][i].URL = originOf(e.Name)
		}
		if tc.change != nil {
			tc.change(r)
		}
		token, err := tokenFor(tc.who, workspaceOf(r), tc.origin, false, time.Now())
		if !strings.Contains(fmt.Sprint(err), cmp.Or(tc.refusal, "<nil>")) {
			t.Errorf("%s: got %v, want %q", tc.name, err, tc.refusal)
		} else if err == nil {
			equal(t, tc.name, fmt.Sprint(token.User, len(token.Decision.Apps), token.Decision.Apps[tc.origin].Port > 0), fmt.Sprint(tc.who.User, 1, true))
		}
	}
	_, err := tokenFor(ana, nil, ide, false, time.Now())
	contains(t, fmt.Sprint(err), "has no access")

	token, err := tokenFor(access.Identity{User: "cy@example.com", Groups: []string{"board", "team"}}, workspaceOf(shop(t)), ide, false, time.Now())
	check(t, err)
	equal(t, "the workspace learns only of the groups that it names", []bool{token.IsIn("team"), token.IsIn("board")}, []bool{true, false})
}

func TestWhatAReviewHasToSay(t *testing.T) {
	for _, tc := range []struct {
		authenticated bool
		user          string
		audiences     []string
		want          string
	}{
		{true, agent, []string{loginOrigin}, agent},
		{false, agent, []string{loginOrigin}, "does not accept"},
		{true, agent, nil, "another audience"},
		{true, agent, []string{"https://kubernetes.default.svc"}, "another audience"},
		{true, "ana@example.com", []string{loginOrigin}, "not a ServiceAccount's"},
	} {
		user, err := reviewedAccount(&authenticationv1.TokenReview{
			Spec:   authenticationv1.TokenReviewSpec{Audiences: []string{loginOrigin}},
			Status: authenticationv1.TokenReviewStatus{Authenticated: tc.authenticated, Audiences: tc.audiences, User: authenticationv1.UserInfo{Username: tc.user}},
		})
		contains(t, fmt.Sprint(user, err), tc.want)
		equal(t, tc.want+": refused", err != nil, tc.want != agent)
	}
}

func signed[T any](t *testing.T, keys keyring, kind, audience string, lifetime time.Duration, content T) string {
	token, err := access.Sign(keys.signer(), kind, audience, time.Now().Add(lifetime), content)
	check(t, err)
	return token
}

func (g *rig) postToken(contentType, body string) *httptest.ResponseRecorder {
	r, w := httptest.NewRequest(http.MethodPost, loginOrigin+access.TokenPath, strings.NewReader(body)), httptest.NewRecorder()
	r.Header.Set("Content-Type", contentType)
	g.handler().ServeHTTP(w, r)
	return w
}

func TestRequestsForAToken(t *testing.T) {
	const asForm = "application/x-www-form-urlencoded"
	g := newRig(t)
	keys, err := readKeys(g.keysDirectory)
	check(t, err)
	ana := session{Identity: access.Identity{User: "ana@example.com"}, AuthTime: time.Now().Unix()}
	exchange := func(changes url.Values) string {
		form := url.Values{
			"grant_type": {access.GrantExchange}, "subject_token_type": {access.SubjectJWT}, "resource": {asked.Origin + "/path"},
			"subject_token": {signed(t, keys, credentialType, loginOrigin, 99*time.Second, ana)},
		}
		for name, values := range changes {
			form[name] = values
		}
		return form.Encode()
	}
	redeem := func(kind string, lifetime time.Duration, verifier string) string {
		return url.Values{"grant_type": {access.GrantCode}, "code_verifier": {verifier}, "code": {signed(t, keys, kind, loginOrigin, lifetime, terminalCode{ana, access.Digest("right")})}}.Encode()
	}
	for _, tc := range []struct {
		contentType, body string
		status            int
		says              string
	}{
		// A token ends with its credential.
		{asForm, exchange(nil), 200, `"expires_in":9`},
		{"application/json", "{}", 400, asForm},
		{asForm, exchange(url.Values{"grant_type": {"password"}}), 400, "unsupported_grant_type"},
		{asForm, exchange(url.Values{"subject_token_type": nil}), 400, access.SubjectJWT},
		{asForm, exchange(url.Values{"resource": nil}), 400, "give one resource"},
		{asForm, exchange(url.Values{"resource": {asked.Origin, originOf("preview")}}), 400, "give one resource"},
		{asForm, exchange(url.Values{"scope": {strings.Repeat("x", maxRequestBytes)}}), 413, "larger than"},
		{asForm, redeem(codeType, time.Minute, "right"), 200, `"user":"ana@example.com"`},
		{asForm, redeem(codeType, time.Minute, "wrong"), 400, "invalid_grant"},
		{asForm, redeem(codeType, -time.Second, "right"), 400, "invalid_grant"},
		{asForm, redeem(access.LegacyGrantType, time.Minute, "right"), 400, "invalid_grant"},
	} {
		g.logged.Reset()
		w := g.postToken(tc.contentType, tc.body)
		contains(t, w.Body.String(), tc.says)
		equal(t, tc.says+": status, lines, and tokens in them", []int{w.Code, strings.Count(g.logged.String(), "\n"), strings.Count(g.logged.String(), "eyJ")}, []int{tc.status, 1, 0})
	}
}

func TestATerminalGetsACodeOnlyByTheButton(t *testing.T) {
	g := newRig(t)
	page := access.TerminalPath + "?challenge=" + access.Digest("verifier")
	equal(t, "the button, with no session", g.send(http.MethodPost, page).Code, http.StatusUnauthorized)
	g.logIn(person("ana"))
	question := g.get(page + "&port=5000")
	contains(t, question.Header().Get("Content-Security-Policy"), "form-action 'self' http://127.0.0.1:5000;")
	equal(t, "a link alone", fmt.Sprint(question.Code, strings.Contains(question.Body.String(), "eyJ")), "200 false")
	equal(t, "a workspace's form", g.send(http.MethodPost, page, "Sec-Fetch-Site", "same-site").Code, http.StatusForbidden)
	back := g.location(g.send(http.MethodPost, page+"&port=5000&state=a%26b").Header())
	equal(t, "the way back", []string{back.Host, back.Query().Get(access.ParamState)}, []string{"127.0.0.1:5000", "a&b"})
	for _, wrong := range []string{access.TerminalPath, page + "x", page + "&port=80@other.example", page + "&port=65536", page + "&state=" + strings.Repeat("s", maxStateLength+1)} {
		equal(t, wrong, g.send(http.MethodPost, wrong).Code, http.StatusBadRequest)
	}
}
