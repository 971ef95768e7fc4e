package test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"html"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/oauth2-proxy/mockoidc"
	authorizationv1 "k8s.io/api/authorization/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/localcluster"
)

// signedIn returns a browser with a session at the login service, and none at any workspace.
func (l *logins) signedIn(who mockoidc.User) *http.Client {
	l.t.Helper()
	c := l.browser()
	contains(l.t, l.open(c, l.loginURL, who).body, "My workspaces")
	return c
}

func (l *logins) managePage(name string) string {
	return l.loginURL + "/workspaces/" + l.namespace + "/" + name
}

// submit posts a form from the login service's own page, with fields as name and value.
func (l *logins) submit(c *http.Client, address string, fields ...string) response {
	return l.submitWith(http.Header{"Origin": {l.loginURL}}, c, address, fields...)
}

func (l *logins) submitWith(header http.Header, c *http.Client, address string, fields ...string) response {
	form := url.Values{}
	for pair := range slices.Chunk(fields, 2) {
		form.Add(pair[0], pair[1])
	}
	request := must(http.NewRequestWithContext(l.t.Context(), http.MethodPost, address, strings.NewReader(form.Encode())))(l.t)
	request.Header = header
	header.Set("Content-Type", "application/x-www-form-urlencoded")
	header.Set("Accept", "text/html")
	return do(c, request)
}

func beginLoginsWithLinks(t *testing.T) *logins {
	return addLogins(begin(t, withTraefik, loginSettings("ingress"), settings{"shares.links": "true", "grace_period": "1h"}), "..")
}

func TestOnlyTheOwnerSharesFromThePage(t *testing.T) {
	l := beginLoginsWithLinks(t)
	shop := l.workspace("shop", "{owner: ana@example.com, users: [cy@example.com]}")
	page, name := l.managePage("shop"), l.namespace+"/shop"
	ana, bo, cy, guest, eve := l.signedIn(person("ana")), l.signedIn(person("bo")), l.signedIn(person("cy")), l.signedIn(person("guest")), l.signedIn(person("eve"))

	refused := l.submit(ana, page, "do", "share", "target", "preview", "users", "bo <b>", "for", "8h")
	contains(t, fmt.Sprint(refused.code, refused.body), "400", "is not one email address", `value="bo &lt;b&gt;"`)
	made := l.submit(ana, page, "do", "share", "target", "preview", "users", " Bo Berg <bo@example.com>; ", "groups", "cn=a,dc=b\r\n<i>\r\n", "for", "8h")
	contains(t, fmt.Sprint(made.code, made.body), "200", "bo@example.com", "&lt;i&gt;")
	contains(t, made.header.Get("Content-Security-Policy"), "frame-ancestors 'none'")
	s := l.awaitShare(l.allShares()[0].Name, v1alpha1.ShareReady, "")
	equal(t, "whom it names", [][]string{s.Spec.Users, s.Spec.Groups}, [][]string{{"bo@example.com"}, {"cn=a,dc=b", "<i>"}})
	equal(t, "how long it lasts", s.Status.ExpiresAt.Sub(s.CreationTimestamp.Time).Round(time.Hour), 8*time.Hour)
	equal(t, "where the guest's bookmark leads", l.awaitEntry(bo, l.loginURL+access.OpenPath+name+"/preview").url, shop["preview"]+"/")
	equal(t, "the guest elsewhere", navigate(bo, shop["ide"]).code, http.StatusForbidden)
	seen := navigate(bo, l.loginURL+"/?q="+l.namespace).body + navigate(bo, page).body
	contains(t, seen, shop["preview"])
	for _, private := range []string{shop["ide"], "cy@example.com", "guest@example.com", s.Name} {
		equal(t, "the guest is shown "+private, strings.Contains(seen, private), false)
	}

	api := l.loginURL + access.WorkspacesPath + "/" + name
	for _, form := range [][]string{
		{"do", "share", "target", "ide", "users", "eve@example.com"}, {"do", "link", "target", "ide"}, {"do", "path-link", "target", "ide", "path", "/hooks"},
		{"do", "open", "target", "5173"}, {"do", "take-back", "target", s.Name},
	} {
		// Of these, a member may only open a port.
		if form[1] != "open" {
			equal(t, fmt.Sprint(form, " from a member"), l.submit(cy, page, form...).code, http.StatusForbidden)
		}
		from := func(key, value string) int { return l.submitWith(http.Header{key: {value}}, ana, page, form...).code }
		equal(t, fmt.Sprint(form), map[string]int{
			"guest": l.submit(guest, page, form...).code, "invited": l.submit(bo, page, form...).code,
			"stranger": l.submit(eve, page, form...).code, "anonymous": l.submit(l.browser(), page, form...).code,
			"from a workspace": from("Origin", shop["ide"]), "from a sandbox": from("Origin", "null"), "from the same site": from("Sec-Fetch-Site", "same-site"),
		}, map[string]int{"guest": 403, "invited": 403, "stranger": 404, "anonymous": 401, "from a workspace": 403, "from a sandbox": 403, "from the same site": 403})
		navigate(ana, page+"?"+form[0]+"="+form[1]+"&"+form[2]+"="+form[3])
	}
	equal(t, "the API with the owner's cookie", []int{fetch(ana, api).code, send(ana, http.MethodPost, api+"/shares").code, send(ana, http.MethodDelete, api+"/shares/"+s.Name).code}, []int{401, 401, 401})
	equal(t, "a form past the limit", l.submit(ana, page, "do", "share", "users", strings.Repeat("a", 70<<10)).code, http.StatusRequestEntityTooLarge)
	left := l.allShares()
	equal(t, "shares after all that", len(left), 1)
	equal(t, "the one that is left", left[0].ObjectMeta, s.ObjectMeta)

	for _, path := range []string{"/workspaces/%s", "/open/%s", "/open/%s/ide", "/open/%s/5173", "/wait/%s/ide"} {
		ask := func(name string) string {
			address := l.loginURL + fmt.Sprintf(path, l.namespace+"/"+name)
			got, posted := navigate(eve, address), l.submit(eve, address, "do", "open", "target", "1")
			// The link that switches account repeats the address that was asked for.
			return strings.ReplaceAll(fmt.Sprint(got.code, got.body, posted.code, posted.body), name, "NAME")
		}
		equal(t, "what a stranger gets at "+path, ask("shop"), ask("never-made"))
	}

	// A link.
	shown := l.submit(ana, page, "do", "link", "target", "ide", "for", "1h")
	link := html.UnescapeString(regexp.MustCompile(`https://[^<"]*` + access.LinkPath + `[^<"]*`).FindString(shown.body))
	secret := must(url.Parse(link))(t).Query().Get(access.ParamToken)
	holder := l.browser()
	got := l.awaitEntry(holder, link)
	equal(t, "where the link leads", []string{got.url, appSaw(t, got).URI}, []string{shop["ide"] + "/editor/", "/editor/"})
	ofLink := strings.TrimPrefix(appSaw(t, got).Header.Get("X-Forwarded-User"), access.LinkPrefix)
	l.awaitShare(ofLink, v1alpha1.ShareReady, "")
	equal(t, "the link misused", map[string]int{
		"wrong": navigate(l.browser(), strings.Replace(link, secret, secret[1:], 1)).code, "empty": navigate(l.browser(), shop["ide"]+access.LinkPath).code,
		"its digest":            navigate(l.browser(), strings.Replace(link, secret, access.LinkDigest(secret), 1)).code,
		"elsewhere":             navigate(l.browser(), strings.Replace(link, shop["ide"], shop["preview"], 1)).code,
		"its session elsewhere": fetch(holder, shop["preview"]).code, "its session at the home page": fetch(holder, l.loginURL).code,
	}, map[string]int{"wrong": 403, "empty": 403, "its digest": 403, "elsewhere": 403, "its session elsewhere": 401, "its session at the home page": 401})
	for where, text := range map[string]string{
		"the cluster": l.kubectl("", "get", "wr,wrs,events,ingresses", "-o", "yaml") + l.policyText(), "the logs": l.log() + l.controller.Log(),
		"the page": navigate(ana, page).body, "the app's request": got.body,
	} {
		equal(t, "the secret is in "+where, strings.Contains(text, secret), false)
	}
	l.bringPolicy("shop")
	socket := must(dial(t, holder, shop["ide"], nil))(t)
	equal(t, "the holder's WebSocket echoes", echoes(t, socket), true)

	for _, name := range []string{ofLink, s.Name} {
		equal(t, "taking back", l.submit(ana, page, "do", "take-back", "target", name).code, http.StatusOK)
	}
	equal(t, "a second click", l.submit(ana, page, "do", "take-back", "target", s.Name).code, http.StatusOK)
	l.awaitPolicy(`"until"`, false)
	l.playKubelet("shop", nil)
	eventually(t, "the holder's WebSocket has ended", func() bool { return !echoes(t, socket) })
	eventually(t, "the link and the guest are refused", func() bool {
		return navigate(l.browser(), link).code == http.StatusForbidden && navigate(bo, shop["preview"]).code == http.StatusForbidden
	})
	equal(t, "the holder's session", navigate(holder, shop["ide"]).code, http.StatusForbidden)

	by := " user=ana@example.com workspace=" + name + " share="
	contains(t, l.log(), `msg="Share made"`+by+s.Name+" target=preview users=[bo@example.com]", `msg="Share made"`+by+ofLink+" target=ide",
		`msg="Share taken back"`+by+s.Name, `msg="Share taken back"`+by+ofLink, "msg=Login user="+access.LinkPrefix+ofLink,
		`msg="Change refused" user=cy@example.com workspace=`+name, `msg="Change refused" user=eve@example.com workspace=`+name)
	equal(t, "an error in the login service's log", strings.Contains(l.log(), "level=ERROR"), false)
	l.loggedNoError()

	// Everyone may ask about themselves.
	asLogin := must(client.New(must(l.As(t.Context(), localcluster.Name, localcluster.Name+"-login"))(t), client.Options{}))(t)
	review := &authorizationv1.SelfSubjectRulesReview{Spec: authorizationv1.SelfSubjectRulesReviewSpec{Namespace: "default"}}
	check(t, asLogin.Create(t.Context(), review))
	var rights []string
	for _, rule := range review.Status.ResourceRules {
		if !strings.HasPrefix(rule.Resources[0], "selfsubject") {
			rights = append(rights, fmt.Sprint(rule.Resources, rule.Verbs))
		}
	}
	equal(t, "the login service's rights in a user's namespace", slices.Sorted(slices.Values(rights)),
		[]string{"[tokenreviews] [create]", "[workspaceroutings] [get list watch]", "[workspaceshares] [list watch create delete]"})
}

// shareUser runs the program as a ServiceAccount, with a browser that only notes what it is asked to open.
type shareUser struct {
	t                   *testing.T
	name, token, opened string
	environment         []string
}

func (l *logins) shareUser(account string) shareUser {
	directory := l.t.TempDir()
	l.kubectl("", "create", "serviceaccount", account)
	u := shareUser{
		t: l.t, name: access.AccountPrefix + l.namespace + ":" + account, opened: filepath.Join(directory, "browser.opened"),
		token: strings.TrimSpace(l.kubectl("", "create", "token", account, "--audience", l.loginURL)), environment: []string{asProgram + "=1", "HOME=" + directory},
	}
	for variable, file := range map[string][2]string{
		"WORKSPACE_ROUTING_TOKEN_FILE": {"token", u.token}, "WORKSPACE_ROUTING_CA_FILE": {"ca", string(l.router.Certificate)},
		"BROWSER": {"browser", "#!/bin/sh\necho \"$1\" >\"$0.opened\"\n"},
	} {
		path := filepath.Join(directory, file[0])
		check(l.t, os.WriteFile(path, []byte(file[1]), 0o700))
		u.environment = append(u.environment, variable+"="+path)
	}
	return u
}

func (u shareUser) try(args ...string) (stdout, stderr string, err error) {
	var out, errOut bytes.Buffer
	cmd := exec.CommandContext(u.t.Context(), os.Args[0], args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = u.environment, &out, &errOut
	err = cmd.Run()
	return strings.TrimSpace(out.String()), errOut.String(), err
}

func (u shareUser) run(args ...string) string {
	u.t.Helper()
	stdout, stderr, err := u.try(args...)
	if err != nil {
		u.t.Fatalf("%q: %v: %s", args, err, stderr)
	}
	return stdout
}

func (u shareUser) isRefused(cause string, args ...string) {
	u.t.Helper()
	if stdout, stderr, err := u.try(args...); err == nil || stdout != "" || !strings.Contains(stderr, cause) {
		u.t.Errorf("%q: got %v, %q and %q; want a refusal that says %q", args, err, stdout, stderr, cause)
	}
}

func TestOpenAndShareAtATerminal(t *testing.T) {
	l := beginLoginsWithLinks(t)
	boss, visitor := l.shareUser("boss"), l.shareUser("visitor")
	contains(t, boss.run("open"), "You own no workspace")
	shop, name := l.workspace("shop", "{owner: '"+boss.name+"'}"), l.namespace+"/shop"
	bookmark := l.loginURL + access.OpenPath + name

	eventually(t, "the login service knows of the pod", func() bool { return strings.Contains(boss.run("open"), name+" is Ready") })
	contains(t, boss.run("open"), shop["ide"]+"/editor/", shop["preview"], "guest@example.com (preview)")
	contains(t, boss.run("open", "--search", "nothing like it"), "None of your workspaces matches")
	equal(t, "what open prints", boss.run("open", "shop", "preview"), bookmark+"/preview")
	equal(t, "what the browser gets", string(must(os.ReadFile(boss.opened))(t)), bookmark+"/preview\n")
	visitor.isRefused("no such workspace, or it is not shared", "open", name)
	visitor.isRefused("no such workspace, or it is not shared", "open", l.namespace+"/none")
	visitor.isRefused(`you have no workspace "shop"`, "share", "shop", "ide", "--user", visitor.name)

	boss.isRefused("name at least one person", "share", "shop", "preview")
	boss.isRefused("name the endpoint", "share", "shop", "--user", "bo@example.com")
	boss.isRefused("neither a public endpoint", "share", "shop", "previw", "--user", "bo@example.com")
	boss.isRefused("7 days at most", "share", "shop", "5173", "--for", "8d")
	boss.isRefused("--until", "share", "shop", "5173", "--until", "tomorrow")
	contains(t, boss.run("share", "shop"), "has no share")

	end := time.Now().Add(time.Hour).Truncate(time.Second)
	address := boss.run("share", name, "preview", "--user", "bo@example.com, "+visitor.name, "--group", "cn=a,dc=\x1b[2Jb", "--until", end.Format(time.RFC3339))
	s := l.allShares()[0]
	equal(t, "the share's end", s.Spec.ExpiresAt.Unix(), end.Unix())
	equal(t, "where its address leads the guest", l.awaitEntry(l.signedIn(person("bo")), address).url, shop["preview"]+"/")
	listed := visitor.run("open")
	contains(t, listed, "shared with you by "+boss.name, shop["preview"], "until")
	equal(t, "the guest is shown more", strings.Contains(listed, shop["ide"]) || strings.Contains(listed, "bo@example.com"), false)
	visitor.isRefused("only the workspace's owner", "share", "shop", "ide", "--user", visitor.name)
	visitor.isRefused("only the workspace's owner", "share", "shop", "--revoke", s.Name)
	visitor.isRefused("a guest cannot see", "share", "shop")

	appSaw(t, l.awaitEntry(l.browser(), boss.run("share", "shop", "preview", "--link", "--for", "2d")))
	equal(t, "a port's address", boss.run("share", "shop", "5173"), bookmark+"/5173")
	listed = boss.run("share", "shop")
	contains(t, listed, s.Name, "bo@example.com", "anyone with its link", "Port 5173")
	equal(t, "a name steers the terminal", strings.Contains(listed, "\x1b"), false)
	boss.run("share", "shop", "--revoke", "5173")
	boss.run("share", "shop", "--revoke", s.Name)
	boss.isRefused("may have ended already", "share", "shop", "--revoke", s.Name)
	equal(t, "shares that are left", len(l.allShares()), 1)
	contains(t, visitor.run("open"), "none is shared with you")

	post := must(http.NewRequestWithContext(t.Context(), http.MethodPost, l.loginURL+access.WorkspacesPath+"/"+name+"/shares", strings.NewReader(`{"target": "5173", "expiresAt": "1h"}`)))(t)
	post.Header.Set("Authorization", "Bearer "+boss.token)
	var failure access.ErrorResponse
	check(t, json.Unmarshal([]byte(do(l.httpClient(), post).body), &failure))
	contains(t, failure.Description, `unknown field "expiresAt"`)
}
