package sidecar

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"

	"github.com/workspace-routing/workspace-routing/internal/access"
)

// begin goes as far as the login service, and returns the request that it received.
func (b *browser) begin(address string) access.Request {
	who := b.who
	b.who = access.Identity{}
	equal(b.t, "the login service's form", b.status(address, "Accept", "text/html"), http.StatusAccepted)
	b.who = who
	return b.asked[len(b.asked)-1]
}

func TestLogin(t *testing.T) {
	type login struct {
		path, audience, tokenType string
		grant                     access.Grant
		signer                    jose.JSONWebKey
		lifetime                  time.Duration
		otherBrowser              bool
		keysStatus                int
	}
	for _, tc := range []struct {
		name     string
		change   func(*login)
		status   int
		location string
	}{
		{"right, as the first release's login service gives it", func(*login) {}, 302, ideOrigin + "/deep?a=b"},
		{"by a group", func(l *login) {
			l.grant.Identity = access.Identity{User: "cy", GroupSet: access.NewGroupSet([]string{"team"}, 1)}
		}, 302, ideOrigin + "/deep?a=b"},
		{"path like a host", func(l *login) { l.path = "//other.example" }, 302, ideOrigin + "//other.example"},
		{"not on the list", func(l *login) { l.grant.Identity = guest }, 403, ""},
		{"grant for another host", func(l *login) { l.audience = previewOrigin }, 403, ""},
		{"grant for another browser", func(l *login) { l.grant.Challenge = access.Digest("other") }, 403, ""},
		{"grant in another browser", func(l *login) { l.otherBrowser = true }, 403, ""},
		{"another kind of token", func(l *login) { l.tokenType = access.SignOutType }, 403, ""},
		{"expired", func(l *login) { l.lifetime = -access.ClockLeeway - time.Minute }, 403, ""},
		{"auth_time is too old", func(l *login) { l.grant.AuthTime = time.Now().Add(-time.Hour).Unix() }, 403, ""},
		{"by another key", func(l *login) { l.signer = newSigningKey() }, 403, ""},
		{"no keys", func(l *login) { l.keysStatus = 503 }, 502, ""},
	} {
		withBrowser(t, ana, func(b *browser) {
			l := login{
				path: "/deep?a=b", audience: ideOrigin, tokenType: access.LegacyGrantType, grant: access.Grant{Login: access.Login{Identity: ana}},
				signer: published, lifetime: time.Minute, keysStatus: 200,
			}
			tc.change(&l)
			asked := b.begin(ideOrigin + l.path)
			equal(t, tc.name, fmt.Sprint(asked.Origin, " ", asked.MaxAge), ideOrigin+" 30m0s")
			l.grant.Challenge = cmp.Or(l.grant.Challenge, asked.Challenge)
			b.sidecar.policies.Current().secret.client.http = keysClient(l.keysStatus)
			if l.otherBrowser {
				b = newBrowser(b.t, b.sidecar, "other", ana)
			}
			finished := b.send(newRequest("GET", asked.Callback(access.ParamGrant, sign(b.t, l.signer, l.tokenType, l.audience, l.lifetime, l.grant))))
			equal(t, tc.name, finished.Code, tc.status)
			equal(t, tc.name, finished.Header().Get("Location"), tc.location)
			equal(t, tc.name+" gives a session", b.status(ideOrigin) == http.StatusTeapot, tc.status == http.StatusFound)
		})
	}
}

func TestAStaleLoginLeadsOn(t *testing.T) {
	withBrowser(t, ana, func(b *browser) {
		asked := b.begin(ideOrigin + "/deep?a=b")
		time.Sleep(access.AttemptLifetime + time.Second)
		callback := asked.Callback(access.ParamGrant, sign(b.t, published, access.LegacyGrantType, ideOrigin, time.Minute, b.grant(asked)))
		page, _ := b.get(callback, pageLoad...)
		equal(t, "a link", strings.Contains(page.Body.String(), `href="`+ideOrigin+`/deep?a=b"`), true)
		equal(t, "with no session", b.status(ideOrigin), 401)
		b.open(ideOrigin + "/")
		_, at := b.get(callback, pageLoad...)
		equal(t, "with one", at, ideOrigin+"/deep?a=b")
		_, at = b.get(ideOrigin+access.CallbackPath+"?return=.other.example", pageLoad...)
		equal(t, "a path that is none", at, ideOrigin+"/")
	})
}

func TestOneLoginOpensWhatThePersonMayOpen(t *testing.T) {
	withBrowser(t, ana, func(b *browser) {
		b.open(ideOrigin + "/")
		equal(t, "the other host", b.status(previewOrigin), 418)
		b.updatePolicy(func(p *access.Policy) {
			p.Origins, p.Endpoints["abcdefghijklm"] = append(p.Origins, newOrigin), access.Endpoint{App: access.App{Port: 1}}
		})
		equal(t, "a new host", b.status(newOrigin), 401)
		b.open(previewOrigin + "/")
		equal(t, "the new host after a page load", b.status(newOrigin), 418)
		equal(t, "requests to the login service", len(b.asked), 1)

		visitor := newBrowser(b.t, b.sidecar, "second", guest)
		visitor.open(previewOrigin + "/")
		visitor.who = access.Identity{}
		equal(t, "a guest who asks to be vouched for", visitor.status(joinURL(ideOrigin, previewOrigin)), 403)
		framed, _ := visitor.get(ideOrigin+"/page", frameIn(previewOrigin)...)
		equal(t, "a guest's frame is told why", strings.Contains(framed.Body.String(), "This endpoint is not shared with you"), true)
		anonymous, _ := newBrowser(b.t, b.sidecar, "third", access.Identity{}).get(ideOrigin+"/page", frameIn(previewOrigin)...)
		equal(t, "and so is a frame with no session", strings.Contains(anonymous.Body.String(), "You are not logged in"), true)
		equal(t, "a guest elsewhere", visitor.status(ideOrigin), 401)
	})
}

func TestAJoinThatFailedIsTriedAgain(t *testing.T) {
	withBrowser(t, ana, func(b *browser) {
		b.unreachable = previewOrigin
		b.open(ideOrigin + "/")
		b.unreachable = ""
		b.open(ideOrigin + "/")
		equal(t, "at once", b.status(previewOrigin), 401)
		time.Sleep(joinRetryInterval)
		b.open(ideOrigin + "/")
		equal(t, "later", b.status(previewOrigin), 418)
		time.Sleep(joinRetryInterval)
		equal(t, "a page load with nothing left to join", b.send(newRequest("GET", ideOrigin+"/", pageLoad...)).Code, 418)
	})
}

func TestAFrameIsVouchedForByItsPage(t *testing.T) {
	withBrowser(t, ana, func(b *browser) {
		equal(t, "a login with no script", b.status(ideOrigin+"/", "Accept", "text/html"), 418)
		b.who = access.Identity{}
		page, _ := b.get(previewOrigin+"/a", frameIn(otherOrigin)...)
		equal(t, "in another workspace", page.Code, 401)
		equal(t, "its link opens a tab", strings.Contains(page.Body.String(), `href="`+previewOrigin+`/a" target="_blank"`), true)
		equal(t, "in the editor", b.status(previewOrigin+"/a", frameIn(ideOrigin)...), 418)
	})
}

func TestAVoucherOpensNothingElse(t *testing.T) {
	withBrowser(t, ana, func(b *browser) {
		b.status(ideOrigin+"/", "Accept", "text/html")
		location := func(b *browser, address string) string {
			return b.send(newRequest("GET", address)).Header().Get("Location")
		}
		callback := location(b, location(b, joinURL(previewOrigin, ideOrigin)))
		u, err := url.Parse(callback)
		check(t, err)
		token := u.Query().Get(paramVoucher)

		thief := newBrowser(b.t, b.sidecar, "thief", access.Identity{})
		equal(t, "in another browser", thief.status(callback), 403)
		equal(t, "with that browser's own challenge", thief.status(thief.begin(previewOrigin+"/").Callback(paramVoucher, token)), 403)
		equal(t, "as a cookie", thief.status(previewOrigin, "Cookie", access.SessionCookie+"="+token), 401)
		equal(t, "for another workspace", strings.HasPrefix(location(b, vouchURL(ideOrigin, access.Request{Origin: otherOrigin, Challenge: "x"})), loginOrigin), true)
		// With either of these, a script of the first host could read the voucher.
		byScript := b.send(newRequest("GET", vouchURL(ideOrigin, access.Request{Origin: previewOrigin, Challenge: "x"}), "Sec-Fetch-Mode", "cors"))
		equal(t, "for a CORS request", strings.HasPrefix(byScript.Header().Get("Location"), loginOrigin), true)
		equal(t, "the callback may be read by", thief.send(newRequest("GET", callback, "Origin", ideOrigin)).Header().Get("Access-Control-Allow-Origin"), "")
		equal(t, "from another workspace", b.status(joinURL(previewOrigin, otherOrigin)), 403)
		time.Sleep(2 * time.Minute)
		equal(t, "late", b.status(callback), 403)
	})
}

func TestADecisionStandsInForAPolicyOnItsWay(t *testing.T) {
	bo := access.Identity{User: "bo@example.com"}
	decide := func(b *browser) {
		b.decision = &access.Decision{Workspace: "team/shop", At: time.Now(), Apps: map[string]access.AllowedApp{ideOrigin: {App: ide.app}, newOrigin: {App: access.App{Port: 9}}}}
	}
	for _, tc := range []struct {
		name          string
		before, after func(*browser)
		// opens and stays say whether the login works, and whether its connection outlasts what follows.
		opens, stays bool
	}{
		{name: "the policy follows", opens: true, stays: true, after: func(b *browser) {
			b.updatePolicy(func(p *access.Policy) { p.People.Users = []string{bo.User} })
			time.Sleep(3 * time.Minute)
		}},
		{name: "the kubelet takes its 90 s", opens: true, stays: true, after: func(*browser) { time.Sleep(90 * time.Second) }},
		{name: "removed before any policy came", opens: true, after: func(*browser) { time.Sleep(119 * time.Second) }},
		{name: "a newer policy does not have them", opens: true, after: func(b *browser) { b.updatePolicy(func(p *access.Policy) { p.SupportURL = "x" }) }},
		{name: "from a clock that is ahead", opens: true, before: func(b *browser) { b.decision.At = time.Now().Add(time.Hour) }, after: func(*browser) { time.Sleep(119 * time.Second) }},
		{name: "older than the policy", before: func(b *browser) { b.updatePolicy(func(p *access.Policy) { p.SupportURL = "x" }) }},
		{name: "too old", before: func(*browser) { time.Sleep(access.DecisionLifetime) }},
		{name: "for another workspace", before: func(b *browser) { b.decision.Workspace = "other/shop" }},
		{name: "no decision", before: func(b *browser) { b.decision = nil }},
	} {
		withBrowser(t, bo, func(b *browser) {
			if decide(b); tc.before != nil {
				tc.before(b)
			}
			equal(t, tc.name+": the new endpoint opens", b.status(newOrigin+"/", pageLoad...) == 418, tc.opens)
			equal(t, tc.name+": so does its sibling", b.status(ideOrigin) == 418, tc.opens)
			if tc.opens {
				isOpen := b.stream(ideOrigin)
				tc.after(b)
				equal(t, tc.name+": the connection stays", isOpen(), tc.stays)
				equal(t, tc.name+": the next request works", b.status(ideOrigin) == 418, tc.stays)
			}
		})
	}
}
