package portal

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"

	m "github.com/workspace-routing/workspace-routing/internal/model/modeltest"
)

type call struct{ method, address, body string }

func (c call) String() string { return strings.TrimSpace(c.method + " " + c.address + " " + c.body) }

// readCalls has a request for each handler that shows one workspace.
var readCalls = []call{
	{"GET", shopPage, ""},
	{"GET", shopAPI, ""},
	{"GET", "/open/team/shop", ""},
	{"GET", "/open/team/shop/web/path", ""},
	{"GET", "/open/team/shop/5173", ""},
	{"GET", "/wait/team/shop", ""},
	{"GET", "/wait/team/shop/web", ""},
}

// ownerCalls has a request for each way of changing what others may open.
var ownerCalls = []call{
	{"POST", shopPage, "do=share&target=ide&users=eve@example.com"},
	{"POST", shopPage, "do=share&target=5173&groups=others"},
	{"POST", shopPage, "do=link&target=web"},
	{"POST", shopPage, "do=path-link&target=web&path=/hooks"},
	{"POST", shopPage, "do=take-back&target=review"},
	{"POST", shopAPI + "/shares", `{"target": "web", "users": ["eve@example.com"]}`},
	{"POST", shopAPI + "/shares", `{"target": "5173", "users": ["eve@example.com"]}`},
	{"POST", shopAPI + "/shares", `{"target": "web", "link": true, "path": "/hooks"}`},
	{"DELETE", shopAPI + "/shares/review", ""},
	{"DELETE", shopAPI + "/shares/web", ""},
}

// memberCalls has a request for each way of opening a port.
var memberCalls = []call{
	{"POST", shopPage, "do=open&target=5173"},
	{"POST", shopPage, "do=open&target=5173&users=eve@example.com&path=/"},
	{"POST", "/open/team/shop/5173", ""},
	{"POST", shopAPI + "/shares", `{"target": "5173"}`},
}

var writeCalls = slices.Concat(ownerCalls, memberCalls)

func TestWhatEachUserSees(t *testing.T) {
	t.Parallel()
	for user, isMember := range map[string]bool{"owner": true, "member": true, "group member": true, "guest": false, "invited": false} {
		for _, address := range []string{"/", shopPage, "/api/workspaces", shopAPI} {
			run(t, user+" at "+address, func(_ *testing.T, f *fixture) {
				f.addShare("other", "endpoint: web, groups: [reviewers]")
				f.addRouting("skunkworks", "{owner: zoe@example.com}", m.Secure)
				got := f.get(user, address).hasStatus(http.StatusOK).shows("shop", "ana@example.com", f.origins["web"]).hides("skunkworks", "zoe@", "5432")
				ssh := "ssh shop.team.ssh."
				if strings.HasPrefix(address, "/api/") {
					ssh = "wss://shop-ssh-"
				}
				forMembers := []string{f.origins["ide"] + "/editor/", ssh, "cy@example.com", "developers", "reviewers"}
				for _, guest := range []string{"guest", "invited"} {
					if guest != user {
						forMembers = append(forMembers, users[guest].User)
					}
				}
				if isMember {
					got.shows(forMembers...)
				} else {
					got.hides(forMembers...).hides("shop-ssh-")
				}
			})
		}
	}
}

func TestWhoIsOfferedWhichChange(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	const open = `name="do" value="open"`
	forOwner := []string{`name="do" value="share"`, `name="do" value="link"`, `name="do" value="path-link"`, `name="do" value="take-back"`}
	f.get("owner", shopPage).shows(forOwner...).shows(open, loginOrigin+"/open/team/shop/web")
	f.get("owner", "/").shows("Share or open a port")
	for _, user := range []string{"member", "group member"} {
		f.get(user, shopPage).hasStatus(http.StatusOK).hides(forOwner...).shows(open)
		f.get(user, "/").hasStatus(http.StatusOK).hides("Share or open a port").shows("Open a port")
	}
	for _, user := range []string{"guest", "invited"} {
		f.get(user, shopPage).hasStatus(http.StatusOK).hides(forOwner...).hides(open)
		f.get(user, "/").hasStatus(http.StatusOK).hides("pen a port")
	}
}

func TestWhoMayChangeShares(t *testing.T) {
	t.Parallel()
	for _, c := range writeCalls {
		run(t, c.String(), func(t *testing.T, f *fixture) {
			want := map[string]int{"guest": 403, "invited": 403, "stranger": 404, "anonymous": 401}
			if slices.Contains(ownerCalls, c) {
				want["member"], want["group member"] = 403, 403
			}
			got := map[string]int{}
			for user := range want {
				got[user] = f.send(user, c.method, c.address, c.body).Code
			}
			equal(t, "statuses", got, want)
			equal(t, "others' writes", f.writes, nil)
			equal(t, "logged refusals", strings.Count(f.log.String(), `msg="Change refused"`), len(want)-1)
			f.send("guest", c.method, c.address, c.body).hides(f.origins["ide"], "cy@example.com", "bo@example.com")
			f.send("owner", c.method, c.address, c.body)
			equal(t, "the owner's writes", len(f.writes), 1)
		})
	}
	for _, c := range memberCalls {
		for _, user := range []string{"member", "group member"} {
			run(t, user+" "+c.String(), func(t *testing.T, f *fixture) {
				f.send(user, c.method, c.address, c.body)
				equal(t, "writes", f.writes, []string{"create 5173 users=[] groups=[] link=false for 168h"})
			})
		}
	}
}

func TestAMemberClosesOnlyAPortThatIsNotShared(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.addShare("port", "port: 5173")
	shared := f.addShare("demo", "port: 5173, users: [bo@example.com]")
	for _, name := range []string{"5173", "port", "demo"} {
		f.send("member", "DELETE", shopAPI+"/shares/"+name, "").hasStatus(http.StatusForbidden).shows("only the workspace's owner, ana@example.com")
	}
	f.get("member", shopPage).hides("Close Port 5173")
	shared.Spec.ExpiresAt = &shared.CreationTimestamp
	f.get("member", shopPage).shows("Close Port 5173")
	f.send("guest", "DELETE", shopAPI+"/shares/5173", "").hasStatus(http.StatusForbidden)
	f.send("member", "DELETE", shopAPI+"/shares/5173", "").hasStatus(http.StatusNoContent)
	equal(t, "writes", f.writes, []string{"delete port"})
}

func TestAMemberChangesNothingAboutAPortThatIsShared(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.addShare("port", "port: 5173")
	f.addShare("demo", "port: 5173, users: [bo@example.com]")
	f.send("member", "POST", shopAPI+"/shares", `{"target": "5173", "appHost": "public"}`).hasStatus(http.StatusForbidden).shows("only the workspace's owner")
	equal(t, "writes", f.writes, nil)
	f.send("member", "POST", shopAPI+"/shares", `{"target": "5173", "for": "1m"}`).hasStatus(http.StatusCreated).shows("/open/team/shop/5173")
	equal(t, "the owner's share is deleted", slices.Contains(f.writes, "delete port"), false)
	f.send("owner", "POST", shopAPI+"/shares", `{"target": "5173", "for": "2m"}`).hasStatus(http.StatusCreated)
	equal(t, "the owner's share is deleted", slices.Contains(f.writes, "delete port"), true)
}

func TestAGETChangesNothing(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	for _, c := range writeCalls {
		f.send("owner", "GET", c.address+"?"+url.PathEscape(c.body), c.body)
		if c.address == shopPage {
			f.get("owner", c.address+"?"+c.body).hasStatus(http.StatusOK)
			f.send("owner", "POST", c.address+"?"+c.body, "").hasStatus(http.StatusBadRequest)
		}
	}
	equal(t, "writes", f.writes, nil)
}

func TestAStrangerCannotTellWhetherAWorkspaceExists(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]func(*fixture){"running": func(*fixture) {}, "stopped": stop, "starting": unserve} {
		run(t, name, func(t *testing.T, f *fixture) {
			calls := slices.Concat([]call{{"GET", "/wait?url=" + url.QueryEscape(f.origins["web"]), ""}}, readCalls, writeCalls)
			responses := func() (all []string) {
				for _, c := range calls {
					got := f.send("stranger", c.method, c.address, c.body).hasStatus(http.StatusNotFound)
					all = append(all, fmt.Sprint(c, got.Header(), got.text()))
				}
				return append(all, f.poll("stranger", "/wait/team/shop/web").text(), f.get("stranger", "/").text(), f.get("stranger", "/api/workspaces").text())
			}
			change(f)
			existing := responses()
			f.routings = nil
			equal(t, "responses", existing, responses())
		})
	}
}

func TestAGuestIsAStrangerOnceTheirShareHasEnded(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.get("invited", shopPage).hasStatus(http.StatusOK)
	f.shares[0].Spec.ExpiresAt = &f.shares[0].CreationTimestamp
	for _, c := range readCalls {
		f.get("invited", c.address).hasStatus(http.StatusNotFound).hides(f.origins["web"])
	}
	f.get("invited", "/").shows("You have no workspaces yet")
}

func TestEveryHandlerNeedsItsOwnKindOfLogin(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	for _, c := range slices.Concat([]call{{"GET", "/", ""}, {"GET", "/api/workspaces", ""}, {"GET", "/wait", ""}}, readCalls, writeCalls) {
		f.send("anonymous", c.method, c.address, c.body).hasStatus(http.StatusUnauthorized).hides("shop")
		// The API must not accept a cookie, nor a page a token.
		r := httptest.NewRequest(c.method, c.address, strings.NewReader(c.body))
		if strings.HasPrefix(c.address, "/api/") {
			r.Header.Set("Cookie", "owner")
		} else {
			r.Header.Set("Authorization", "owner")
		}
		f.serve(r).hasStatus(http.StatusUnauthorized)
	}
	equal(t, "writes", f.writes, nil)
}

func TestOnlyMembersSeeTheControllersMessages(t *testing.T) {
	t.Parallel()
	for _, address := range []string{"/", shopPage, shopAPI, "/wait/team/shop/web"} {
		run(t, address, func(_ *testing.T, f *fixture) {
			f.fail("The host is taken by team/other")
			f.get("member", address).shows("taken by team/other")
			f.get("guest", address).shows("shop").hides("taken by team/other")
		})
	}
}

func TestUsersTextStaysText(t *testing.T) {
	t.Parallel()
	escaped := url.QueryEscape(markupText)
	for _, tc := range []struct {
		name, user string
		call
		change func(*fixture)
	}{
		{name: "a search", user: "owner", call: call{"GET", "/?q=" + escaped, ""}},
		{name: "the user's name on the list", user: "markup", call: call{"GET", "/", ""}},
		{name: "the user's name on an error page", user: "markup", call: call{"GET", shopPage, ""}},
		{name: "the owner", user: "guest", call: call{"GET", "/", ""}, change: func(f *fixture) { f.shop.Spec.Access.Owner = markupText }},
		{name: "a member", user: "owner", call: call{"GET", "/", ""}, change: func(f *fixture) { f.shop.Spec.Access.Users = []string{markupText} }},
		{name: "a share's group", user: "owner", call: call{"GET", shopPage, ""}, change: func(f *fixture) { f.shares[0].Spec.Groups = []string{markupText} }},
		{name: "a refused form", user: "owner", call: call{"POST", shopPage, "do=share&target=web&users=" + escaped + "&groups=</textarea>" + escaped}},
		{name: "a refused port", user: "owner", call: call{"POST", shopPage, "do=open&target=" + escaped}},
		{name: "a bookmark's endpoint", user: "owner", call: call{"GET", "/open/team/shop/" + url.PathEscape(markupText), ""}},
		{name: "a query on the waiting page", user: "owner", call: call{"GET", "/wait/team/shop/web?" + markupText, ""}},
		{name: "a status message", user: "owner", call: call{"GET", shopPage, ""}, change: func(f *fixture) { f.fail(markupText) }},
		{name: "a share's note", user: "owner", call: call{"GET", shopPage, ""}, change: func(f *fixture) { f.shares[0].Spec.Note = markupText }},
	} {
		run(t, tc.name, func(t *testing.T, f *fixture) {
			if tc.change != nil {
				tc.change(f)
			}
			got := f.send(tc.user, tc.method, tc.address, tc.body).shows("blink")
			equal(t, "the page has the element", strings.Contains(got.Body.String(), "<blink"), false)
			m.Matches(t, "the content security policy", got.Header().Get("Content-Security-Policy"), "^default-src 'none';.*frame-ancestors 'none'")
		})
	}
}

func TestAFailingDirectoryIsReportedOnlyToTheLog(t *testing.T) {
	t.Parallel()
	failure := errors.New("private cause")
	check := func(t *testing.T, f *fixture, c call, cause string) {
		f.send("owner", c.method, c.address, c.body).hasStatus(http.StatusServiceUnavailable).shows("cannot be done right now").hides(cause)
		m.Matches(t, "the log", f.log.String(), "level=ERROR.*"+cause)
		equal(t, "writes", f.writes, nil)
	}
	for _, c := range slices.Concat([]call{{"GET", "/", ""}, {"GET", "/api/workspaces", ""}, {"GET", "/wait?url=https://a.example", ""}}, readCalls, writeCalls) {
		run(t, "reads fail: "+c.String(), func(t *testing.T, f *fixture) {
			f.readErr = failure
			check(t, f, c, "private cause")
		})
	}
	for _, c := range writeCalls {
		run(t, "writes fail: "+c.String(), func(t *testing.T, f *fixture) {
			f.writeErr = failure
			check(t, f, c, "private cause")
		})
		run(t, "the cache is stale: "+c.String(), func(t *testing.T, f *fixture) {
			f.stale = true
			check(t, f, c, "owner may have changed")
			f.get("owner", shopPage).hasStatus(http.StatusOK)
		})
	}
}
