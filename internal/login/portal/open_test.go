package portal

import (
	"fmt"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/login/directory"
	m "github.com/workspace-routing/workspace-routing/internal/model/modeltest"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

func TestWhereABookmarkLeads(t *testing.T) {
	routing, cfg := m.Routing(t, m.Login+m.Endpoints(
		`{name: web, targetPort: 8080, secure: true, protocol: ws, access: {users: [guest@example.com]}}`,
		`{name: ide, targetPort: 3100, secure: true, path: /editor/, attributes: {type: main}}`, m.DB)), m.Config(t)
	m.Serve(routing, cfg)
	host := regexp.MustCompile(`^https://[^/]*-(ide|web)-[^/]*\.apps\.example`)
	leadsTo := func(user string, wanted location) string {
		w, req := directory.WorkspaceOf(routing, nil, cfg, m.SharedAt), request{who: access.Identity{User: user + "@example.com"}}
		view, _ := w.View(req.who)
		target := req.targetFor(w, view, wanted)
		if target == nil {
			return "no target"
		}
		address, _ := destination(w, target, wanted)
		return host.ReplaceAllString(address, "$1")
	}
	for _, tc := range []struct{ user, rest, want string }{
		{"ana", "", "ide/editor/"},
		{"ana", "/", "ide/editor/"},
		{"ana", "/ide", "ide/editor/"},
		{"ana", "/ide/", "ide/editor/"},
		{"ana", "/%69de", "ide/editor/"},
		{"ana", "/ide?folder=/src", "ide/editor/?folder=/src"},
		{"ana", "?folder=/src", "ide/editor/?folder=/src"},
		{"ana", "/web", "web"},
		{"ana", "/web?a=b", "web?a=b"},
		{"ana", "/8080/a%2Fb/c?d=e%20f", "web/a%2Fb/c?d=e%20f"},
		{"ana", "/web//other.example", "web//other.example"},
		{"ana", "/web/@other.example", "web/@other.example"},
		{"ana", "/db", "no target"},
		{"ana", "/5173", "no target"},
		{"guest", "", "web"},
		{"guest", "/ide", "no target"},
		{"guest", "/3100", "no target"},
		{"eve", "/web", "no target"},
	} {
		address, err := url.Parse("/open/team/shop" + tc.rest)
		if err != nil {
			t.Fatal(err)
		}
		if got := leadsTo(tc.user, parseBookmark(address)); got != tc.want {
			t.Errorf("%s at %q: got %s", tc.user, tc.rest, got)
		}
	}

	// The hash alone does not make a host ours.
	lookAlike := strings.Replace(routing.Status.MainURL, "apps.example/editor/", "other.example", 1)
	m.Matches(t, "from a host that is not served", leadsTo("ana", location{origin: lookAlike, path: "/a"}), "^ide/a$")
	routing.Spec.Stopped = true
	m.Matches(t, "while it is stopped", leadsTo("ana", location{target: "ide"}), "^$")
}

func TestCatchAll(t *testing.T) {
	cfg := m.Config(t, "allowed_suffixes=other.example")
	p := &Portal{Origin: "https://login.apps.example:8443", Directory: &memoryDirectory{}, Settings: func() *config.Config { return cfg }}
	for _, tc := range []struct{ method, address, accept, want string }{
		{"GET", "https://a.apps.example/deep?a=b", "text/html", "302 https://a.apps.example/deep?a=b"},
		{"GET", "https://A.Other.Example.:8443/", "text/html", "302 https://A.Other.Example.:8443/"},
		{"GET", "https://shop-web-abcdefghijklm.former.example/", "text/html", "302 https://shop-web-abcdefghijklm.former.example/"},
		{"GET", "https://a.apps.example" + access.LinkPath + "?token=secret", "text/html", "503 "},
		{"GET", "https://a.apps.example/" + strings.Repeat("a", 2500), "text/html", "302 https://a.apps.example/" + strings.Repeat("a", 2500)},
		{"GET", "https://a.apps.example/", "*/*", "503 "},
		{"POST", "https://a.apps.example/logout", "text/html", "503 "},
		{"GET", "https://login.apps.example:8443/", "text/html", "ours"},
		{"GET", "https://LOGIN.apps.example/", "text/html", "ours"},
		{"GET", "http://workspace-routing-login.workspace-routing.svc:8080/", "text/html", "ours"},
		{"GET", "https://notapps.example/", "text/html", "ours"},
	} {
		w, r, got := httptest.NewRecorder(), httptest.NewRequest(tc.method, tc.address, nil), "ours"
		r.Header.Set("Accept", tc.accept)
		if p.CatchAll(w, r) {
			asked, _ := url.QueryUnescape(strings.TrimPrefix(w.Header().Get("Location"), p.Origin+access.WaitPath+"?url="))
			got = fmt.Sprint(w.Code, " ", asked)
		}
		if got != tc.want {
			t.Errorf("%s %.100s: got %s", tc.method, tc.address, got)
		}
	}
}
