package sidecar

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
)

func TestSessionExpiry(t *testing.T) {
	start := time.Unix(1e9, 0)
	for _, tc := range []struct {
		maxSeconds       int64
		lastActive, want time.Duration
	}{
		{0, 0, time.Hour}, {0, 50 * time.Minute, time.Hour}, {60, 0, time.Hour},
		{7200, -time.Hour, time.Hour}, {7200, 50 * time.Minute, 110 * time.Minute}, {7200, 100 * time.Minute, 2 * time.Hour},
	} {
		p := &policy{Policy: access.Policy{SessionSeconds: 3600, MaxSessionSeconds: tc.maxSeconds}}
		got := p.sessionExpiry(access.Login{AuthTime: start.Unix()}, start.Add(tc.lastActive))
		equal(t, fmt.Sprint(tc), got.Sub(start), tc.want)
	}
}

func lastAMinute(p *access.Policy) { p.SessionSeconds = 60 }

func TestAPageLoadRenewsASession(t *testing.T) {
	for _, tc := range []struct {
		name    string
		age     time.Duration
		prepare func(*browser)
		headers []string
		// status is that of the load, and renewed says whether an open connection outlasts the first session.
		status  int
		renewed bool
	}{
		{name: "late", age: 31 * time.Second, headers: pageLoad, status: 418, renewed: true},
		{name: "early", age: 29 * time.Second, headers: pageLoad, status: 418},
		{name: "a script", age: 31 * time.Second, status: 418},
		{name: "a frame", age: 31 * time.Second, headers: frameIn(previewOrigin), status: 418},
		{name: "a download", age: 31 * time.Second, headers: []string{"Sec-Fetch-Mode", "navigate", "Sec-Fetch-Dest", "empty"}, status: 418},
		{name: "the login service is down", age: 31 * time.Second, headers: pageLoad, status: 418, prepare: func(b *browser) { b.sidecar.policies.Current().secret.client.http = keysClient(503) }},
		{name: "the provider does not answer", age: 31 * time.Second, headers: pageLoad, status: 202, prepare: func(b *browser) { b.who = access.Identity{} }},
		{name: "as someone else", age: 31 * time.Second, headers: pageLoad, status: 403, prepare: func(b *browser) { b.who = guest }},
	} {
		withBrowser(t, ana, func(b *browser) {
			b.updatePolicy(lastAMinute)
			b.open(ideOrigin + "/")
			isOpen := b.stream(previewOrigin)
			if time.Sleep(tc.age); tc.prepare != nil {
				tc.prepare(b)
			}
			equal(t, tc.name, b.status(ideOrigin+"/", tc.headers...), tc.status)
			equal(t, tc.name+", tried again", b.status(ideOrigin+"/", tc.headers...), 418)
			time.Sleep(time.Minute - tc.age + 2*reloadInterval)
			equal(t, tc.name+": the connection is open", isOpen(), tc.renewed)
			equal(t, tc.name+": the other host answers", b.status(previewOrigin) == 418, tc.renewed)
			time.Sleep(tc.age)
			equal(t, tc.name+": the connection outlasts the latest login", isOpen(), false)
		})
	}
}

func TestACopyOfACookieIsNotRenewed(t *testing.T) {
	withBrowser(t, ana, func(b *browser) {
		b.updatePolicy(lastAMinute)
		b.open(ideOrigin + "/")
		thief, at := newBrowser(b.t, b.sidecar, "thief", access.Identity{}), newRequest("GET", ideOrigin).URL
		thief.jar.SetCookies(at, b.jar.Cookies(at))
		time.Sleep(31 * time.Second)
		b.open(ideOrigin + "/")
		equal(t, "meanwhile", []int{thief.status(ideOrigin + access.CallbackPath), thief.status(joinURL(previewOrigin, ideOrigin))}, []int{418, 204})
		time.Sleep(31 * time.Second)
		equal(t, "afterwards", []int{b.status(ideOrigin), thief.status(ideOrigin), thief.status(previewOrigin)}, []int{418, 401, 401})
	})
}

func TestARenewalBringsTheGroupsUpToDate(t *testing.T) {
	member := guest
	member.GroupSet = access.NewGroupSet([]string{"team"}, 1)
	withBrowser(t, member, func(b *browser) {
		b.updatePolicy(lastAMinute)
		b.open(ideOrigin + "/")
		isOpen := b.stream(ideOrigin)
		time.Sleep(31 * time.Second)
		b.who = guest
		b.open(previewOrigin + "/")
		time.Sleep(2 * reloadInterval)
		equal(t, "what only the group may open is open", isOpen(), false)
	})
}

func TestActivityKeepsASessionAliveUpToItsMaximum(t *testing.T) {
	withBrowser(t, ana, func(busy *browser) {
		busy.updatePolicy(func(p *access.Policy) { p.SessionSeconds, p.MaxSessionSeconds = 60, 180 })
		idle, connected := newBrowser(busy.t, busy.sidecar, "idle", ana), newBrowser(busy.t, busy.sidecar, "connected", ana)
		for _, b := range []*browser{busy, idle, connected} {
			b.open(ideOrigin + "/")
		}
		isOpen := connected.stream(ideOrigin)
		for range 3 {
			time.Sleep(55 * time.Second)
			equal(t, "in use", busy.status(ideOrigin), 418)
			idle.status(ideOrigin, "Origin", otherOrigin)
		}
		equal(t, "idle, but for another site's requests", idle.status(ideOrigin), 401)
		equal(t, "connected", isOpen(), true)
		time.Sleep(17 * time.Second)
		equal(t, "past the maximum", []bool{busy.status(ideOrigin) == 418, isOpen()}, []bool{false, false})
	})
}

func TestSigningOut(t *testing.T) {
	const path = ideOrigin + access.SignOutPath
	byToken := func(tokenType, audience, browserID string) func(*browser) int {
		return func(b *browser) int {
			// The browser sends no cookie from the login service's page.
			token := sign(b.t, published, tokenType, audience, time.Minute, access.SignOut{Browser: browserID})
			return newBrowser(b.t, b.sidecar, "", ana).post(path, url.Values{access.ParamToken: {token}}, "Origin", loginOrigin).Code
		}
	}
	byLink := func(headers ...string) func(*browser) int {
		return func(b *browser) int { return b.send(newRequest("GET", path, append(headers, pageLoad...)...)).Code }
	}
	for _, tc := range []struct {
		name    string
		signOut func(*browser) int
		status  int
		ends    bool
	}{
		{"the app's link", byLink("Sec-Fetch-Site", "same-origin"), 302, false},
		{"the app's form", func(b *browser) int { return b.post(path, nil, "Sec-Fetch-Site", "same-origin").Code }, 200, true},
		{"the app's script", func(b *browser) int { return b.status(path, "Sec-Fetch-Site", "same-origin", "Sec-Fetch-Mode", "cors") }, 200, true},
		{"the app's link, fetched by a script", func(b *browser) int {
			return b.send(newRequest("GET", path, "Sec-Fetch-Site", "same-origin", "Sec-Fetch-Mode", "cors", "Accept", "text/html")).Code
		}, 302, false},
		{"another site's form", func(b *browser) int {
			return b.post(path, nil, "Sec-Fetch-Site", "same-site", "Origin", otherOrigin).Code
		}, 302, false},
		{"the login service's link", func(b *browser) int {
			token := sign(b.t, published, access.SignOutType, ideOrigin, time.Minute, access.SignOut{Browser: "first"})
			return b.status(path+"?token="+token, "Sec-Fetch-Site", "cross-site", "Accept", "text/html")
		}, 200, true},
		{"another site's link, by way of the callback", func(b *browser) int {
			return b.status(ideOrigin+access.CallbackPath+"?return="+access.SignOutPath, append([]string{"Sec-Fetch-Site", "cross-site"}, pageLoad...)...)
		}, 202, false},
		{"the app's link with the login service down", func(b *browser) int {
			b.sidecar.policies.Current().secret.client.http = keysClient(503)
			defer func() { b.sidecar.policies.Current().secret.client.http = keysClient(200) }()
			return byLink()(b)
		}, 200, false},
		{"another site's link", byLink("Sec-Fetch-Site", "same-site", "Referer", otherOrigin+"/"), 302, false},
		{"a token", byToken(access.SignOutType, ideOrigin, "first"), 204, true},
		{"another browser's token", byToken(access.SignOutType, ideOrigin, "third"), 204, false},
		{"another host's token", byToken(access.SignOutType, otherOrigin, "first"), 403, false},
		{"another kind of token", byToken(access.LegacyGrantType, ideOrigin, "first"), 403, false},
	} {
		withBrowser(t, ana, func(b *browser) {
			elsewhere := newBrowser(b.t, b.sidecar, "second", ana)
			b.open(ideOrigin + "/")
			elsewhere.open(ideOrigin + "/")
			isOpen := b.stream(previewOrigin)
			equal(t, tc.name, tc.signOut(b), tc.status)
			ended := []bool{!isOpen(), b.status(ideOrigin) == 401, b.status(previewOrigin) == 401, elsewhere.status(ideOrigin) == 401}
			equal(t, tc.name+" ends the connection, both hosts' sessions, another browser's", ended, []bool{tc.ends, tc.ends, tc.ends, false})
			time.Sleep(time.Second)
			b.open(ideOrigin + "/")
			equal(t, tc.name+", and logged in again", b.status(previewOrigin), 418)
		})
	}
}

func TestAfterARestartAPageLoadAsksTheLoginService(t *testing.T) {
	withBrowser(t, ana, func(b *browser) {
		b.open(ideOrigin + "/")
		time.Sleep(time.Second)
		b.sidecar, b.who = start(b.t, teapot), access.Identity{}
		b.sidecar.policies.Current().secret.client.http = keysClient(503)
		equal(t, "while that is down", b.status(ideOrigin+"/", pageLoad...), 418)
		b.sidecar.policies.Current().secret.client.http = keysClient(200)
		time.Sleep(6 * time.Minute)
		equal(t, "signed out meanwhile", []int{b.status(ideOrigin+"/", pageLoad...), b.status(ideOrigin)}, []int{http.StatusAccepted, 401})
	})
}

func TestASessionThatCannotBeRenewedAfterARestartLeadsToALogin(t *testing.T) {
	withBrowser(t, ana, func(b *browser) {
		b.open(ideOrigin + "/")
		time.Sleep(time.Second)
		b.sidecar, b.isProviderDown = start(b.t, teapot), true
		got, at := b.get(ideOrigin+"/work?a=b", pageLoad...)
		equal(t, "the status, the URL and the requests for a grant", fmt.Sprint(got.Code, at, len(b.asked)), fmt.Sprint(418, ideOrigin+"/work?a=b", 3))
	})
}

func TestASignOutLinkCarriesTheWayBack(t *testing.T) {
	withBrowser(t, ana, func(b *browser) {
		b.open(ideOrigin + "/")
		for _, from := range []string{ideOrigin + "/deep?a=b", ideOrigin + "/long?" + strings.Repeat("a=b&", 450)} {
			next, err := url.Parse(b.send(newRequest("GET", ideOrigin+access.SignOutPath, "Accept", "text/html", "Referer", from)).Header().Get("Location"))
			check(t, err)
			back, _ := access.ReadRequest(next.Query())
			_, at := b.get(back.Origin+back.Return, pageLoad...)
			equal(t, "the page that asks, and the way back", []string{next.Path, at}, []string{access.LogoutPath, from})
		}
	})
}

func TestARenewalWithNoGrantEndsAtTheApp(t *testing.T) {
	for _, address := range []string{ideOrigin + "/deep?a=b", ideOrigin + "/long?" + strings.Repeat("a=b&", 450)} {
		withBrowser(t, ana, func(b *browser) {
			b.open(ideOrigin + "/")
			time.Sleep(45 * time.Minute)
			b.isProviderDown = true
			b.open(address)
			equal(t, "requests to the login service", len(b.asked), 2)
			// The session has not been renewed.
			time.Sleep(16 * time.Minute)
			equal(t, "afterwards", b.status(ideOrigin), http.StatusUnauthorized)
		})
	}
}

func TestAFormAfterTheSessionHasEnded(t *testing.T) {
	withBrowser(t, ana, func(b *browser) {
		page := b.post(ideOrigin+"/save", url.Values{"text": {"typed"}}, append([]string{"Sec-Fetch-Site", "same-origin"}, pageLoad...)...)
		equal(t, "status", page.Code, http.StatusUnauthorized)
		equal(t, "it is for a person", []bool{strings.Contains(page.Body.String(), "Nothing was saved"), strings.Contains(page.Body.String(), access.TokenHeader)}, []bool{true, false})
	})
}
