package sidecar

import (
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
)

var (
	reviewer   = access.Identity{User: "bo@example.com"}
	linkHolder = access.Identity{User: access.LinkPrefix + "review", ByName: true, Link: access.LinkDigest("secret")}
)

func sharingPreview(shares ...access.Share) func(*access.Policy) {
	return func(p *access.Policy) {
		e := p.Endpoints["preview"]
		e.Shares = shares
		p.Endpoints["preview"] = e
	}
}

func TestAShareEndsToTheSecond(t *testing.T) {
	decide := func(b *browser, origin string, end int64) {
		b.decision = &access.Decision{Workspace: "team/shop", At: time.Now(), Apps: map[string]access.AllowedApp{origin: {App: access.App{Port: 8080}, Until: end}}}
	}
	for _, tc := range []struct {
		name, origin string
		who          access.Identity
		open         func(b *browser, end int64)
	}{
		{"a guest", previewOrigin, reviewer, func(b *browser, end int64) {
			b.updatePolicy(sharingPreview(access.Share{People: access.People{Users: []string{reviewer.User}}, Until: end}))
		}},
		{"a link", previewOrigin, linkHolder, func(b *browser, end int64) {
			b.updatePolicy(sharingPreview(access.Share{Link: linkHolder.Link, Until: end}))
		}},
		{"a port", newOrigin, ana, func(b *browser, end int64) {
			b.updatePolicy(func(p *access.Policy) {
				p.Endpoints["abcdefghijklm"] = access.Endpoint{App: access.App{Port: 5173}, ClosesAt: end}
			})
		}},
		{"a guest whose policy never comes", previewOrigin, reviewer, func(b *browser, end int64) { decide(b, previewOrigin, end) }},
		{"a link whose policy never comes", previewOrigin, linkHolder, func(b *browser, end int64) { decide(b, previewOrigin, end) }},
		{"a port whose policy never comes", newOrigin, ana, func(b *browser, end int64) { decide(b, newOrigin, end) }},
	} {
		withBrowser(t, tc.who, func(b *browser) {
			end := time.Now().Add(time.Minute).Truncate(time.Second)
			tc.open(b, end.Unix())
			b.open(tc.origin + "/")
			isOpen := b.stream(tc.origin)
			time.Sleep(time.Until(end) - time.Millisecond)
			equal(t, tc.name+", just before the end", []bool{isOpen(), b.status(tc.origin) == http.StatusTeapot}, []bool{true, true})
			time.Sleep(time.Millisecond)
			equal(t, tc.name+", at the end", []bool{isOpen(), b.status(tc.origin) == http.StatusTeapot}, []bool{false, false})
		})
	}
}

func TestAShareThatNoPolicyEverHadEndsWithinTwoMinutes(t *testing.T) {
	withBrowser(t, reviewer, func(b *browser) {
		allowed := access.AllowedApp{App: access.App{Port: 8080}, Until: time.Now().Add(time.Hour).Unix()}
		b.decision = &access.Decision{Workspace: "team/shop", At: time.Now(), Apps: map[string]access.AllowedApp{previewOrigin: allowed}}
		b.open(previewOrigin + "/")
		isOpen := b.stream(previewOrigin)
		time.Sleep(2 * time.Minute)
		equal(t, "the connection is open", isOpen(), false)
		equal(t, "the next request", b.status(previewOrigin), http.StatusForbidden)
	})
}

func TestALinksSession(t *testing.T) {
	const link = previewOrigin + access.LinkPath + "?token=a%26b&return=/deep%3Fa%3Db"
	withBrowser(t, linkHolder, func(b *browser) {
		b.updatePolicy(sharingPreview(access.Share{Link: linkHolder.Link, Until: time.Now().Add(24 * time.Hour).Unix()}))
		next, err := url.Parse(b.send(newRequest("GET", link, pageLoad...)).Header().Get("Location"))
		check(t, err)
		equal(t, "where the secret goes", []string{"https://" + next.Host, next.Query().Get(access.ParamLink)}, []string{loginOrigin, "a&b"})
		page, at := b.get(link, pageLoad...)
		equal(t, "where the link ends", at, previewOrigin+"/deep?a=b")
		equal(t, "there, and at another endpoint", []int{page.Code, b.status(ideOrigin)}, []int{418, 401})
		_, at = b.get(previewOrigin+access.LinkPath+"?token=x&return=https://other.example/", pageLoad...)
		equal(t, "a path that is none", at, previewOrigin+"/")

		// The holder has no account to log in with.
		asked := len(b.asked)
		time.Sleep(45 * time.Minute)
		b.open(previewOrigin + "/")
		b.updatePolicy(sharingPreview())
		page, at = b.get(previewOrigin+"/", pageLoad...)
		equal(t, "once it is revoked", []bool{page.Code == http.StatusForbidden, strings.HasPrefix(at, previewOrigin)}, []bool{true, true})
		equal(t, "requests to the login service", len(b.asked), asked)

		owner := newBrowser(b.t, b.sidecar, "second", ana)
		owner.open(previewOrigin + "/")
		_, at = owner.get(link, pageLoad...)
		equal(t, "where the owner ends", at, previewOrigin+"/deep?a=b")
		equal(t, "the owner's requests to the login service", len(owner.asked), 1)
	})
}

func TestALinksSessionLastsAsLongAsTheLink(t *testing.T) {
	withBrowser(t, linkHolder, func(b *browser) {
		const deep = previewOrigin + "/deep?a=b"
		b.updatePolicy(sharingPreview(access.Share{Link: linkHolder.Link, Until: time.Now().Add(3 * time.Hour).Unix()}))
		b.get(previewOrigin+access.LinkPath+"?token=secret", pageLoad...)
		b.who = access.Identity{}
		time.Sleep(2 * time.Hour)
		b.open(deep)

		time.Sleep(2 * time.Hour)
		var page *httptest.ResponseRecorder
		for range 2 {
			page, _ = b.get(deep, pageLoad...)
			equal(t, "the page says that the link has ended", strings.Contains(page.Body.String(), "This link no longer works"), true)
		}
		equal(t, "requests to the login service", len(b.asked), 1)

		b.who = ana
		logIn := regexp.MustCompile(`href="([^"]*)">Log in with an account`).FindStringSubmatch(page.Body.String())
		page, at := b.get(html.UnescapeString(logIn[1]), pageLoad...)
		equal(t, "with an account", fmt.Sprint(page.Code, " ", at), "418 "+deep)
	})
}

func TestASignOutOutlastsALinksSession(t *testing.T) {
	var s sessions
	s.signedOut = map[string]int64{}
	p, start := &policy{Policy: testPolicy()}, time.Now()
	sharingPreview(access.Share{Link: linkHolder.Link, Until: start.Add(7 * access.Day).Unix()})(&p.Policy)
	holder := session{Login: access.Login{Identity: linkHolder, Browser: "holder", AuthTime: start.Unix()}, Since: start.UnixMilli()}
	s.SignOut("holder", p, start)
	s.SignOut("another", p, start.Add(3*access.Day))
	_, valid := s.Check(holder, p, start.Add(3*access.Day))
	equal(t, "the session is valid", valid, false)
}
