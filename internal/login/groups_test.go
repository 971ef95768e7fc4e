package login

import (
	"crypto/rand"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

func entraGroups(count int) (groups []string) {
	for i := range count {
		groups = append(groups, fmt.Sprintf("%08d-aaaa-bbbb-cccc-dddddddddddd", i))
	}
	return groups
}

// groupsNamed is a directory in which some groups are in use.
type groupsNamed struct {
	workspaceDirectory
	inUse []string
}

func (d groupsNamed) GroupsInUse([]string) []string { return d.inUse }

func TestWhichGroupsASessionKeeps(t *testing.T) {
	groups := entraGroups(300)
	for _, tc := range []struct {
		name               string
		count              int
		ofWorkspace, inUse []string
		want               []string
	}{
		{"few", 3, nil, nil, groups[:3]},
		{"all that Entra ID sends, whatever others name", 200, groups[:1], groups[:70], groups[:200]},
		{"too many", 300, nil, nil, groups[:200]},
		{"too many, of which some are needed", 300, groups[299:], groups[250:260], slices.Concat(groups[:189], groups[250:260], groups[299:])},
		{"a workspace that names most of them", 300, groups[100:], groups[:1], groups[:200]},
	} {
		s := &server{workspaces: groupsNamed{inUse: tc.inUse}}
		who := s.sessionAfterLogin(access.Identity{User: "ana@example.com", Groups: groups[:tc.count]}, tc.ofWorkspace, false, time.Now())
		equal(t, tc.name, slices.DeleteFunc(slices.Clone(groups), func(group string) bool { return !who.IsIn(group) }), tc.want)
		equal(t, tc.name+": some are missing", who.MoreGroups, tc.count > len(tc.want))
	}
}

func TestTheResponseThatSetsASessionFitsARoutersBuffer(t *testing.T) {
	c, short, long := codec{loginOrigin, newKeyring(t)}, startURL(asked, access.PromptDone), loginOrigin+"/?a=b&"+strings.Repeat("x", 1024)
	ana, longName := access.Identity{User: "ana@example.com"}, strings.Repeat("n", access.MaxNameLength)
	for _, tc := range []struct {
		who          access.Identity
		groups, kept int
		address      string
		status       int
	}{
		{ana, 100, 100, long, http.StatusFound},
		{ana, 200, 200, short, http.StatusFound},
		{ana, 200, 200, long, http.StatusOK},
		// With no address, the response is the page that signs the previous account out.
		{access.Identity{User: longName[:70], ByName: true, Address: longName[:70], UnblockedAt: 2e9}, 1000, 188, "", http.StatusOK},
		{ana, 200, 200, "", http.StatusOK},
		{access.Identity{User: longName, ByName: true, Address: longName, UnblockedAt: 2e9}, 200, 133, "", http.StatusOK},
		{access.Identity{User: longName[:60], ByName: true, Address: longName[:60], UnblockedAt: 2e9}, 1000, 200, long, http.StatusOK},
		{access.Identity{User: longName, ByName: true, Address: longName, UnblockedAt: 2e9}, 200, 148, long, http.StatusOK},
	} {
		what := fmt.Sprint(tc.groups, " groups, a name of ", len(tc.who.User), " and an address of ", len(tc.address))
		tc.who.Groups = entraGroups(tc.groups)
		who := sessionFor(tc.who, nil, roomForGroups(tc.who, loginOrigin, tc.address == ""), time.Now())
		who.ID = rand.Text()
		equal(t, what+": groups kept", len(slices.DeleteFunc(tc.who.Groups, func(group string) bool { return !who.IsIn(group) })), tc.kept)
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			verifierCookies.Delete(w, strings.Repeat("i", cookieIDLength))
			web.SetCookie(w, signedOutCookie, "", 0)
			if err := c.writeSession(w, who, time.Hour, 24*time.Hour); err != nil {
				t.Error(err)
			}
			if tc.address == "" {
				web.Site{}.Write(w, r, pageLoggedIn(who.User, signOutResult{}, long, "/"))
			} else {
				web.Redirect(w, tc.address)
			}
		}))
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, server.URL, nil)
		check(t, err)
		request.Header.Set("Accept", "text/html")
		response, err := server.Client().Transport.RoundTrip(request)
		check(t, err)
		header, err := httputil.DumpResponse(response, false)
		check(t, err)
		body, err := io.ReadAll(response.Body)
		check(t, err)
		check(t, response.Body.Close())
		server.Close()

		equal(t, what+": status", response.StatusCode, tc.status)
		if len(header) > web.MaxResponseHeader {
			t.Errorf("%s: the headers take %d bytes", what, len(header))
		}
		if response.Header.Get("Location") != tc.address {
			contains(t, string(body), `content="0;url=`+html.EscapeString(tc.address)+`"`)
		}
	}
}

func TestARefusalNamesAMissingScope(t *testing.T) {
	g := newRig(t)
	g.oidc.config.Scopes = []string{"openid", "email"}
	equal(t, "a member of the group", g.logIn(person("cy", "team")).Code, http.StatusForbidden)
	contains(t, g.logged.String(), "the provider sent no groups", "--scopes (login.scopes), now openid,email,")
	equal(t, "for a ServiceAccount", g.explainGroups(access.Identity{User: agent}, g.shop.Workspace), "")
}
