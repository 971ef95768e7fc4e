package portal

import (
	"errors"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
	m "github.com/workspace-routing/workspace-routing/internal/model/modeltest"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

func TestABookmarkLeadsEachUserToTheirEndpoint(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.origins["port"] = f.publish(f.addShare("port", "port: 5173"))
	for _, tc := range []struct{ user, bookmark, target, path string }{
		{"owner", "", "ide", "/editor/"},
		{"member", "/ide?folder=/src", "ide", "/editor/?folder=/src"},
		{"group member", "/8080/a%2Fb?c=d", "web", "/a%2Fb?c=d"},
		{"member", "/5173/app", "port", "/app"},
		{"guest", "", "web", ""},
		{"invited", "/web/page", "web", "/page"},
	} {
		f.get(tc.user, "/open/team/shop"+tc.bookmark).shows(f.origins[tc.target] + tc.path)
	}
	f.get("member", "/open/team/shop/ssh").hasStatus(http.StatusOK).shows("is not a web page", "workspace-routing connect")
	f.get("member", "/open/team/shop/db").hasStatus(http.StatusNotFound).shows(`no public endpoint "db"`)
}

func TestAGuestIsNotLedToOtherTargets(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	port := f.publish(f.addShare("port", "port: 5173"))
	for _, user := range []string{"guest", "invited"} {
		missing := f.get(user, "/open/team/shop/none")
		for _, target := range []string{"ide", "3100", "ssh", "5173", "3000"} {
			f.get(user, "/open/team/shop/"+target).hasStatus(missing.Code).hides(f.origins["ide"], "shop-ssh-", port, "Open the port")
			equal(t, "the waiting page's redirect", f.get(user, "/wait/team/shop/"+target).text(), "/open/team/shop/"+target)
		}
		f.get(user, "/wait?url="+url.QueryEscape(f.origins["ide"])).hasStatus(missing.Code).hides("/editor/", "is starting")
	}
}

func TestOpeningAPortFromABookmark(t *testing.T) {
	t.Parallel()
	const bookmark, waiting = "/open/team/shop/5173/app?a=b", "/wait/team/shop/5173/app?a=b"
	f := newFixture(t)
	f.get("member", bookmark).hasStatus(http.StatusOK).shows("Open port 5173 of shop?")
	f.get("guest", bookmark).hasStatus(http.StatusNotFound).hides("Open port")
	f.get("owner", "/open/team/shop/5432").hasStatus(http.StatusForbidden).shows(`endpoint "db"`)
	f.get("owner", bookmark).hasStatus(http.StatusOK).shows("Open port 5173 of shop?", "after 7 days", `<form method="post" action="`+bookmark+`"`)
	equal(t, "writes before the owner confirms", f.writes, nil)

	for range 2 {
		equal(t, "the redirect", f.send("owner", "POST", bookmark, "").hasStatus(http.StatusFound).text(), waiting)
	}
	equal(t, "writes after two clicks", f.writes, []string{"create 5173 users=[] groups=[] link=false for 168h"})
	f.get("owner", waiting).hasStatus(http.StatusServiceUnavailable).shows("Port 5173 of shop is opening")
	equal(t, "the destination before the port has a URL", decode[web.Progress](f.poll("owner", waiting)).Next, "")
	origin := f.publish(f.shares[1])
	equal(t, "the destination afterwards", decode[web.Progress](f.poll("owner", waiting)).Next, origin+"/app?a=b")
}

func TestTheWaitingPage(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		name, title, shows string
		change             func(*fixture)
		hasURL             bool
	}{
		{"stopped", "shop is stopped", `href="https://start.example/shop/web"`, stop, false},
		{"without a route", "shop is starting", "goes on by itself", unserve, false},
		{"with no ready pod", "shop is starting", "Try it now", func(f *fixture) { f.setPod(false, time.Minute) }, true},
		{"with a ready pod", "web of shop is opening", "Try it now", func(f *fixture) { f.setPod(true, 0) }, true},
	} {
		for _, user := range []string{"owner", "group member", "guest"} {
			run(t, tc.name+" for "+user, func(t *testing.T, f *fixture) {
				tc.change(f)
				const byName = "/wait/team/shop/web/page?a=b"
				for _, address := range []string{byName, "/wait?url=" + url.QueryEscape(f.origins["web"]+"/page?a=b")} {
					f.get(user, address).hasStatus(http.StatusServiceUnavailable).shows(tc.title, tc.shows, `"page":"`+address+`"`)
					got := decode[web.Progress](f.poll(user, address).hasStatus(http.StatusOK))
					equal(t, "the title", got.Title, tc.title)
					f.get(user, address).shows(`"digest":"` + got.Digest + `"`)
					if tc.hasURL {
						origin := f.origins["web"]
						probe := origin + access.PresencePath + "?token=open-port-0"
						equal(t, "progress", got, web.Progress{Title: tc.title, Digest: got.Digest, Next: origin + "/page?a=b", Probe: probe, Proxied: true, IfSilent: got.IfSilent, Quick: true})
					} else {
						equal(t, "the destination", got.Next, "")
					}
				}
				if !tc.hasURL {
					f.get(user, "/open/team/shop/web/page?a=b").hasStatus(http.StatusServiceUnavailable).shows(tc.title, `"page":"`+byName+`"`)
				}
			})
		}
	}
}

func TestTheWaitingPageLeadsOnlyToTheWorkspacesOwnHost(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	origin := f.origins["web"]
	for asked, want := range map[string]string{
		origin + "/a?b=c#d": origin + "/a?b=c#d",
		strings.Replace(origin, "https:", "http:", 1) + "/a":               origin + "/a",
		strings.Replace(origin, "apps.example", "other.example", 1) + "/a": origin + "/a",
		strings.Replace(origin, "https://", "https://user@", 1):            "",
		"https://other.example/":                                           "",
		"javascript:alert(1)":                                              "",
		"%zz":                                                              "",
		"":                                                                 "",
	} {
		equal(t, asked, decode[web.Progress](f.poll("owner", "/wait?url="+url.QueryEscape(asked))).Next, want)
	}
}

func TestTheWaitingPageKeepsPollingOnlyWhileThatCanHelp(t *testing.T) {
	t.Parallel()
	const waiting = "/wait/team/shop/web"
	f := newFixture(t)
	stop(f)
	f.readErr = errors.New("private cause")
	f.poll("invited", waiting).hasStatus(http.StatusServiceUnavailable).hides("private cause")
	f.readErr = nil
	f.poll("invited", waiting).hasStatus(http.StatusOK).shows("shop is stopped")
	// A new digest makes the page reload.
	before := decode[web.Progress](f.poll("invited", waiting))
	f.shares = nil
	after := decode[web.Progress](f.poll("invited", waiting).hasStatus(http.StatusOK))
	equal(t, "after the share is revoked", after, web.Progress{Title: "There is nothing here for you", Digest: after.Digest})
	equal(t, "the digest has changed", after.Digest != before.Digest, true)
}

func TestTheCatchAllLeadsToTheWaitingPageAndServesNothingElse(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	stop(f)
	origin := f.origins["web"]
	redirect := f.get("anonymous", origin+"/page").hasStatus(http.StatusFound).text()
	equal(t, "the redirect", redirect, loginOrigin+"/wait?url="+url.QueryEscape(origin+"/page"))
	f.get("guest", redirect).shows("shop is stopped")

	f.get("owner", origin+shopPage).hasStatus(http.StatusFound)
	f.send("owner", "POST", origin+shopPage, "do=take-back&target=review").hasStatus(http.StatusServiceUnavailable)
	equal(t, "writes", f.writes, nil)
	existing, missing := f.poll("owner", origin+shopAPI), f.poll("owner", "https://none.apps.example/")
	equal(t, "the response to a program", existing.hasStatus(http.StatusServiceUnavailable).text(), missing.text())
	equal(t, "who may read its status", existing.Header().Get("Access-Control-Allow-Origin"), "*")
}

func TestTheCatchAllTakesThePortFromTheStatus(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.config.HTTPSPort = 8443
	routing := f.addRouting("blog", "{owner: ana@example.com}", m.Secure)
	origin := routing.Status.ExposedEndpoints["tools"][0].Routes[0].Origin
	for _, sent := range []string{"", ".", ":443", ":8443", ":10443"} {
		waiting := f.get("anonymous", strings.TrimSuffix(origin, ":8443")+sent+"/page").hasStatus(http.StatusFound).text()
		equal(t, "the destination, given "+sent, decode[web.Progress](f.poll("owner", waiting)).Next, origin+"/page")
	}
}

func TestLongURLsAtTheCatchAllAndInBookmarks(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	origin, long := f.origins["web"], "/?"+strings.Repeat("x", 5000)
	f.get("anonymous", origin+long).hasStatus(http.StatusServiceUnavailable).shows("too long to be kept", "/wait?url="+url.QueryEscape(origin+"/")+`"`)
	f.get("owner", "/open/team/shop/web/a"+long).shows(`content="0;url=` + origin + "/a" + long)
}
