package sidecar

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
)

func TestResolveTarget(t *testing.T) {
	for _, tc := range []struct {
		host   string
		status int
		want   target
	}{
		{"shop-ide.example.com", passed, ide},
		{"Shop-IDE.example.com:443", passed, ide},
		{"shop-preview.example.com:8443", passed, target{origin: previewOrigin, hostHash: "preview", app: access.App{Port: 8080}, mayProbe: true}},
		{"moved-preview.new.example", passed, target{origin: "https://moved-preview.new.example", hostHash: "preview", app: access.App{Port: 8080}, mayProbe: true}},
		{"ide-shop.example.com", 403, target{}},
		{"shop.x-ide.example.com", 403, target{}},
		{"", 403, target{}},
		{"shop-new-abcdefghijklm.example.com", passed, target{origin: newOrigin, hostHash: "abcdefghijklm"}},
		{"shop-axelg4zr.team.svc:14180", 403, target{}},
		{"documentation.team.svc.cluster.local", 403, target{}},
		{"documentation:3100", 403, target{}},
	} {
		r, scope := newRequest("GET", "/", "X-Forwarded-Host", "shop-ide.example.com"), &requestScope{}
		r.Host = tc.host
		equal(t, tc.host, try(t, resolveTarget, r, scope).Code, tc.status)
		equal(t, tc.host, scope.target, tc.want)
	}
}

func TestServeOwnPaths(t *testing.T) {
	for path, want := range map[string]int{
		access.CallbackPath: 403, access.SignOutPath: 200, access.CheckPath: 200, joinPath: 403, vouchPath: 302,
		access.CallbackPath + "/more": passed, "/callback": passed, "/logout": passed, "/": passed,
	} {
		equal(t, path, try(t, middlewaresOf(start(t, teapot)).serveOwnPaths, newRequest("GET", path), &requestScope{target: ide}).Code, want)
	}
}

func TestAuthenticate(t *testing.T) {
	good := sessionCookie(t, key, access.SessionType, ideOrigin, time.Hour, ana)
	withCookie := func(cookie string) *http.Request { return newRequest("GET", "/", "Cookie", cookie) }
	for _, tc := range []struct {
		name    string
		request *http.Request
		want    int
	}{
		{"session", withCookie(good), passed},
		{"session, at the health path", newRequest("GET", "/healthz", "Cookie", good), passed},
		{"expired", withCookie(sessionCookie(t, key, access.SessionType, ideOrigin, -time.Minute, ana)), 401},
		{"for another host", withCookie(sessionCookie(t, key, access.SessionType, previewOrigin, time.Hour, ana)), 401},
		{"of another type", withCookie(sessionCookie(t, key, attemptType, ideOrigin, time.Hour, ana)), 401},
		{"by another key", withCookie(sessionCookie(t, slices.Repeat(key, 2), access.SessionType, ideOrigin, time.Hour, ana)), 401},
		{"not a token", withCookie(access.SessionCookie + "=x"), 401},
		{"identity header", newRequest("GET", "/", "X-Forwarded-Email", ana.User), 401},
		{"navigation", newRequest("GET", "/", "Sec-Fetch-Mode", "navigate"), 302},
		{"navigation in an old browser", newRequest("GET", "/", "Accept", "text/html,*/*"), 302},
		{"navigation that can keep a fragment", newRequest("GET", "/", pageLoad...), 401},
		{"frame", newRequest("GET", "/", frameIn(previewOrigin)...), 302},
		{"preflight of another site", newRequest("OPTIONS", "/", "Origin", otherOrigin, "Access-Control-Request-Method", "POST"), 401},
		{"script that wants HTML", newRequest("GET", "/", "Accept", "text/html", "Sec-Fetch-Mode", "cors"), 401},
		{"form", newRequest("POST", "/", "Sec-Fetch-Mode", "navigate"), 401},
		{"WebSocket", newRequest("GET", "/", "Accept", "text/html", "Upgrade", "websocket"), 401},
		{"health", newRequest("GET", "/healthz", "Accept", "text/html"), 418},
		{"health under the endpoint's path", newRequest("HEAD", "/editor/healthz"), 418},
		{"POST to health", newRequest("POST", "/healthz"), 401},
		{"past health", newRequest("GET", "/healthz/../secret"), 401},
	} {
		m, want := middlewaresOf(start(t, teapot)), access.Identity{}
		if tc.want == passed {
			want = ana
		}
		// The second result may come from the cache.
		for range 2 {
			scope := &requestScope{target: ide}
			equal(t, tc.name, try(t, m.authenticate, tc.request, scope).Code, tc.want)
			equal(t, tc.name, scope.Identity, want)
		}
	}
}

func TestACachedSessionKeepsItsLimits(t *testing.T) {
	s, r := start(t, teapot), newRequest("GET", "/", "Cookie", sessionCookie(t, key, access.SessionType, ideOrigin, time.Hour, ana))
	equal(t, "at its host", try(t, middlewaresOf(s).authenticate, r, &requestScope{target: ide}).Code, passed)
	equal(t, "at another", try(t, middlewaresOf(s).authenticate, r, &requestScope{target: target{origin: previewOrigin}}).Code, 401)
	cache := s.policies.Current().secret.verified.claims
	equal(t, "cached sessions", len(cache), 1)
	for cached := range cache {
		cache[cached] = sessionOf(ana, time.Now().Add(-time.Second))
	}
	equal(t, "after its end", try(t, middlewaresOf(s).authenticate, r, &requestScope{target: ide}).Code, 401)
}

func TestHealthPassesOnlyAPathAndAStatus(t *testing.T) {
	s, r := start(t, teapot), newRequest("GET", "/healthz?run=1", "Authorization", "Bearer x")
	apps := s.upstream.Transport
	s.upstream.Transport = roundTripper(func(probe *http.Request) (*http.Response, error) {
		equal(t, "URL", probe.URL.String(), "http://127.0.0.1:3100/healthz")
		equal(t, "headers in", probe.Header, http.Header{})
		return apps.RoundTrip(probe)
	})
	w := try(t, middlewaresOf(s).authenticate, r, &requestScope{target: ide})
	equal(t, "headers out", w.Header(), http.Header{"Cache-Control": {"no-store"}})
	equal(t, "body", w.Body.String(), "")

	s.upstream.Transport = roundTripper(func(*http.Request) (*http.Response, error) { return nil, errors.New("refused") })
	equal(t, "with no app", try(t, middlewaresOf(s).authenticate, r, &requestScope{target: ide}).Code, 502)
}

func TestAuthorise(t *testing.T) {
	for _, tc := range []struct {
		who      access.Identity
		hostHash string
		want     int
	}{{ana, "ide", passed}, {guest, "preview", passed}, {guest, "ide", 403}, {access.Identity{}, "ide", 403}, {ana, "", 403}} {
		name := tc.who.User + " at " + tc.hostHash
		w := try(t, middlewaresOf(start(t, teapot)).authorise, newRequest("GET", "/"), &requestScope{target: target{hostHash: tc.hostHash}, session: sessionOf(tc.who, time.Time{})})
		equal(t, name, w.Code, tc.want)
		equal(t, name+" loses the session", strings.HasPrefix(w.Header().Get("Set-Cookie"), access.SessionCookie+"=;"), tc.want != passed)
	}
}

func TestCheckSource(t *testing.T) {
	const site, dest = "Sec-Fetch-Site", "Sec-Fetch-Dest"
	for _, tc := range []struct {
		name    string
		request *http.Request
		want    int
	}{
		{"no browser", newRequest("POST", "/"), passed},
		{"typed in", newRequest("GET", "/", site, "none"), passed},
		{"own page that hides its origin", newRequest("POST", "/", site, "same-origin", "Origin", "null"), passed},
		{"own origin", newRequest("POST", "/", "Origin", ideOrigin), passed},
		{"sibling", newRequest("POST", "/", site, "same-site", "Origin", previewOrigin), passed},
		{"frame in a sibling", newRequest("GET", "/", site, "same-site", dest, "iframe", "Referer", previewOrigin+"/a"), passed},
		{"foreign link", newRequest("GET", "/", site, "cross-site", dest, "document"), passed},
		{"foreign link through a service worker", newRequest("GET", "/", site, "cross-site", dest, "empty", "Sec-Fetch-Mode", "navigate"), passed},
		{"foreign form through a service worker", newRequest("POST", "/", site, "same-site", dest, "empty", "Sec-Fetch-Mode", "navigate"), 403},
		{"foreign script", newRequest("GET", "/", site, "same-site", dest, "empty", "Sec-Fetch-Mode", "no-cors", "Accept", "text/html"), 403},
		{"foreign form", newRequest("POST", "/", site, "same-site", dest, "document", "Origin", otherOrigin), 403},
		{"foreign form with no origin", newRequest("POST", "/", site, "same-site", dest, "document"), 403},
		{"foreign frame", newRequest("GET", "/", site, "same-site", dest, "iframe", "Referer", otherOrigin+"/"), 403},
		{"image with no referrer", newRequest("GET", "/", site, "same-site", dest, "image"), 403},
		{"foreign WebSocket", newRequest("GET", "/", "Upgrade", "websocket", "Origin", otherOrigin), 403},
		{"WebSocket as a link", newRequest("GET", "/", "Upgrade", "websocket", site, "same-site", dest, "document"), 403},
		{"sandboxed page", newRequest("POST", "/", "Origin", "null"), 403},
		{"longer origin", newRequest("POST", "/", "Origin", ideOrigin+".other.example"), 403},
	} {
		equal(t, tc.name, try(t, checkSource, tc.request, &requestScope{target: ide}).Code, tc.want)
	}
}

func TestServePreflight(t *testing.T) {
	const method = "Access-Control-Request-Method"
	for _, tc := range []struct {
		name    string
		request *http.Request
		want    int
	}{
		{"sibling", newRequest("OPTIONS", "/", "Origin", previewOrigin, method, "PUT"), 204},
		{"another workspace", newRequest("OPTIONS", "/", "Origin", otherOrigin, method, "PUT"), passed},
		{"sandboxed page", newRequest("OPTIONS", "/", "Origin", "null", method, "PUT"), passed},
		{"no origin", newRequest("OPTIONS", "/", method, "PUT"), passed},
		{"the app's own OPTIONS", newRequest("OPTIONS", "/", "Origin", previewOrigin), passed},
		{"another method", newRequest("GET", "/", "Origin", previewOrigin, method, "PUT"), passed},
	} {
		w := try(t, servePreflight, tc.request, &requestScope{target: ide})
		equal(t, tc.name, w.Code, tc.want)
		equal(t, tc.name+" may read", w.Header().Get("Access-Control-Allow-Origin") != "", tc.want != passed)
	}
}

func TestFrameAncestorsStayFewAndHaveTheParent(t *testing.T) {
	s := &policy{Policy: testPolicy()}
	for i := range 200 {
		s.Origins = append(s.Origins, fmt.Sprintf("https://e%d.example.com", i))
	}
	for parent, want := range map[string]bool{ideOrigin: true, "https://e199.example.com": true, otherOrigin: false} {
		frameAncestors := s.frameAncestors(newRequest("GET", "/", frameIn(parent)...))
		equal(t, parent, slices.Contains(frameAncestors, parent), want)
		equal(t, "few", len(frameAncestors) <= maxFrameAncestors+2, true)
	}
}
