package portal

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
)

const shopBookmark = "/open/team/shop/web/a?b=c"

// visit makes a person's own navigation, except for the given headers.
func (f *fixture) visit(method, user, address string, headers ...string) response {
	r := httptest.NewRequest(method, address, nil)
	r.Header = http.Header{"Cookie": {user}, "Accept": {"text/html"}, "Sec-Fetch-Mode": {"navigate"}, "Sec-Fetch-Dest": {"document"}, "Sec-Fetch-User": {"?1"}}
	for pair := range slices.Chunk(headers, 2) {
		if pair[0] == "Cookie" {
			r.Header.Add(pair[0], pair[1])
		} else {
			r.Header.Set(pair[0], pair[1])
		}
	}
	return f.serve(r)
}

func (r response) cookie() string {
	cookies := r.Result().Cookies()
	if len(cookies) == 0 {
		return ""
	}
	last := cookies[len(cookies)-1]
	return last.Name + "=" + last.Value
}

func TestWhatWakesAWorkspace(t *testing.T) {
	for name, tc := range map[string]struct {
		method, user string
		headers      []string
		wakes        bool
	}{
		"the owner": {user: "owner", wakes: true}, "a group's member": {user: "group member", wakes: true},
		"a guest": {user: "guest", wakes: true}, "an invited user": {user: "invited", wakes: true},
		"a stranger": {user: "stranger"}, "nobody": {user: "anonymous"},
		"HEAD":                {user: "owner", method: http.MethodHead},
		"a reload by script":  {user: "owner", headers: []string{"Sec-Fetch-User", ""}},
		"a prerender":         {user: "owner", headers: []string{"Sec-Purpose", "prefetch;prerender"}},
		"an older prefetch":   {user: "owner", headers: []string{"X-Moz", "prefetch"}},
		"a click in a frame":  {user: "owner", headers: []string{"Sec-Fetch-Dest", "iframe"}},
		"a background fetch":  {user: "owner", headers: []string{"Sec-Fetch-Mode", "cors", "Sec-Fetch-Dest", "empty", "Sec-Fetch-User", ""}},
		"a WebSocket's retry": {user: "owner", headers: []string{"Upgrade", "websocket"}},
	} {
		for _, address := range []func(*fixture) string{
			func(*fixture) string { return shopBookmark }, func(f *fixture) string { return WaitingPage(f.origins["web"] + "/a") },
		} {
			run(t, name, func(t *testing.T, f *fixture) {
				asleep(f)
				f.controller = nil
				f.visit(tc.method, tc.user, address(f), tc.headers...)
				got := f.visit(tc.method, tc.user, address(f), tc.headers...)
				var want []string
				if tc.wakes {
					want = []string{"Wake " + users[tc.user].User + " 0"}
					got.shows("shop is starting")
					f.poll(tc.user, "/wait/team/shop/web").shows(`"quick":true`)
				} else if tc.user == "owner" {
					got.shows("shop is asleep", "Wake it")
					f.poll(tc.user, "/wait/team/shop/web").hides("quick")
				}
				equal(t, "requests", f.writes, want)
			})
		}
	}
	run(t, "other pages", func(t *testing.T, f *fixture) {
		asleep(f)
		f.visit("", "guest", "/open/team/shop/ide").hasStatus(http.StatusNotFound)
		f.visit("", "owner", "/open/team/shop/5173").shows("Port 5173 is closed", "Wake it")
		f.visit("", "owner", "/").shows("Asleep")
		f.visit("", "owner", shopPage+access.StartSuffix).hasStatus(http.StatusFound)
		f.poll("owner", "/wait/team/shop")
		equal(t, "requests", f.writes, nil)
	})
}

func TestOnlyTheButtonEndsOtherStops(t *testing.T) {
	for name, prepare := range map[string]func(*fixture){
		"by a user": stoppedByUser, "by another tool": stoppedFor(v1alpha1.ReasonScaledToZero),
		"a failed start": func(f *fixture) {
			asleep(f)
			f.answerWith("no quota")
			f.visit("", "guest", shopBookmark).shows("could not be started").hides("no quota")
			f.writes = nil
		},
	} {
		run(t, name, func(t *testing.T, f *fixture) {
			prepare(f)
			f.visit("", "member", shopBookmark).shows(`action="/wait/team/shop/web/a?b=c"`, "Start it")
			f.visit("", "guest", shopBookmark).hides("<form", "cy@example.com")
			f.send("guest", http.MethodPost, "/wait/team/shop/web", "").hasStatus(http.StatusFound)
			f.send("stranger", http.MethodPost, "/wait/team/shop/web", "").hasStatus(http.StatusNotFound)
			equal(t, "requests", f.writes, nil)
			f.send("member", http.MethodPost, "/wait/team/shop/web/a?b=c", "").shows("/wait/team/shop/web/a?b=c")
			equal(t, "requests after the button", f.writes, []string{"Start cy@example.com 0"})
		})
	}
}

func TestAVisitOutlastsAScriptsStep(t *testing.T) {
	byScript := func(f *fixture, address, cookie string, headers ...string) response {
		return f.visit("", "owner", address, append(headers, "Sec-Fetch-User", "", "Cookie", cookie)...)
	}
	for _, first := range []string{"anonymous", "stranger"} {
		run(t, "a login after "+first, func(t *testing.T, f *fixture) {
			asleep(f)
			equal(t, "the cookie for a script's request", f.visit("", first, shopBookmark, "Sec-Fetch-User", "").cookie(), "")
			cookie := f.visit("", first, shopBookmark).cookie()
			byScript(f, shopBookmark+"d", cookie)
			byScript(f, shopBookmark, cookie, "Sec-Purpose", "prefetch")
			equal(t, "requests for another URL, and for a prefetch", f.writes, nil)
			equal(t, "the cookie is used up", byScript(f, shopBookmark, cookie).Result().Cookies()[0].MaxAge, -1)
			equal(t, "requests", f.writes, []string{"Wake ana@example.com 0"})
		})
	}
	run(t, "OpenShift's error page", func(t *testing.T, f *fixture) {
		asleep(f)
		page := WaitingPage(f.origins["web"] + "/a")
		equal(t, "the cookie for another site", byScript(f, page+"&visit=1", "", "Referer", "https://other.example/").cookie(), "")
		// A workspace is found by the hash alone, which anyone can put into a host of their own.
		lookAlike := "https://shop-" + access.HostHashAt(f.origins["web"]) + ".other.example/"
		equal(t, "the cookie for a look-alike host", byScript(f, WaitingPage(lookAlike)+"&visit=1", "", "Referer", lookAlike).cookie(), "")
		got := byScript(f, page+"&visit=1", "", "Referer", f.origins["web"]+"/")
		equal(t, "the next URL", got.Header().Get("Location"), page)
		byScript(f, page, got.cookie())
		equal(t, "requests", f.writes, []string{"Wake ana@example.com 0"})
		f.config.Suffix = ""
		equal(t, "the cookie with OpenShift's own suffix", byScript(f, page+"&visit=1", "", "Referer", f.origins["web"]+"/").cookie(), got.cookie())
	})
}

func TestALinkWakesItsWorkspace(t *testing.T) {
	f := newFixture(t)
	asleep(f)
	f.controller = nil
	f.addShare("demo", "endpoint: web, linkDigest: "+access.LinkDigest("secret"))
	link := func(origin, secret string) string { return origin + access.LinkPath + "?token=" + secret }
	unknown := f.visit("", "anonymous", WaitingPage(link(f.origins["web"], "guess"))).hasStatus(http.StatusServiceUnavailable).shows("Your link has ended").hides("shop is")
	f.visit("", "anonymous", link(f.origins["web"], "guess")).hasStatus(http.StatusServiceUnavailable).shows("Your link has ended")
	equal(t, "reads for a wrong secret", f.reads, 0)
	f.visit("", "anonymous", WaitingPage(link(f.origins["ide"], "secret"))).hasStatus(unknown.Code).shows("Your link has ended")
	f.send("anonymous", http.MethodPost, WaitingPage(link(f.origins["web"], "guess")), "").hasStatus(unknown.Code)

	page := WaitingPage(link(f.origins["web"], "secret"))
	f.visit("", "anonymous", link(f.origins["web"], "secret")).shows(loginOrigin + page)
	f.visit("", "anonymous", page, "Sec-Fetch-User", "").shows("shop is asleep", "Wake it").hides("My workspaces", "ana@example.com")
	equal(t, "requests", f.writes, nil)
	f.visit("", "anonymous", page).shows("shop is starting")
	equal(t, "requests after a visit", f.writes, []string{"Wake system:link:demo 0"})
	f.requests, f.shop.Status.Sleep.Stop = nil, nil
	f.poll("anonymous", page).shows(`"next":"` + link(f.origins["web"], "secret"))
}
