package test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
)

func printedJSON[T any](job *consoleJob) (value T) {
	job.t.Helper()
	check(job.t, json.Unmarshal([]byte(job.succeeds()), &value))
	return value
}

// userBy returns whom the app at an address sees with the token that the arguments give.
func (c *console) userBy(address string, args ...string) string {
	c.t.Helper()
	token := strings.TrimSpace(c.begin(append([]string{"token"}, args...)...).succeeds())
	return appSaw(c.t, fetch(c.httpClient(), address, access.TokenHeader, token)).Header.Get("X-Forwarded-User")
}

func (c *console) completes(args ...string) []string {
	c.t.Helper()
	offered, _, _ := strings.Cut(c.begin(append([]string{"__complete"}, args...)...).succeeds(), ":")
	return strings.Fields(offered)
}

func TestCommandsTakeNames(t *testing.T) {
	l := beginLogins(t, "ingress")
	echoPort, _ := startTCPEcho(t)
	// The login service sees every test's workspaces, so only a name that no other test uses works without its namespace.
	l.apply("bakery", owner, endpoints(
		fmt.Sprintf("{name: ide, targetPort: %d, secure: true, attributes: {type: main}}", l.appPort), guestsEndpoint("api", startApp(t), "http"), tcpEndpoint("echo", echoPort)))
	bakery, name := urls(l.await("bakery", ready)), l.namespace+"/bakery"
	l.playKubelet("bakery", map[string]string{"ide": bakery["ide"], "api": bakery["api"], "echo": overHTTPS(bakery["echo"])})
	ana, bo, guest := l.consoleOf(person("ana")), l.consoleOf(person("bo")), l.consoleOf(person("guest"))

	equal(t, "whom the app sees", []string{ana.userBy(bakery["ide"], "bakery"), ana.userBy(bakery["api"], name, "api"), guest.userBy(bakery["api"], "bakery")},
		[]string{"ana@example.com", "ana@example.com", "guest@example.com"})
	for _, args := range [][]string{{"bakery"}, {name, "echo"}, {l.loginURL + access.OpenPath + name + "/echo"}} {
		pipe := ana.begin(append([]string{"connect"}, args...)...)
		check(t, pipe.in.Close())
		equal(t, fmt.Sprint("the output of connect ", args), pipe.succeeds(), " (0 bytes)")
	}
	local := ana.begin("connect", "--listen", "0", "bakery", "api").tells(`Listening on (\S+) for ` + bakery["api"])
	appSaw(t, fetch(l.httpClient(), "http://"+local))

	guest.begin("token", "bakery").tells("Using (" + name + "), which belongs to ana@example.com")
	guest.begin("token", "bakery", "ide").fails(`"ide" is not shared with you`)
	bo.begin("token", "bakery").fails(`you have no workspace "bakery" at ` + l.loginURL)
	ana.begin("token", "bakery", "nosuch").fails("it has: ide, api, echo")
	printed := strings.TrimSpace(ana.begin("share", "bakery", "api", "--user", "bo@example.com").succeeds())
	equal(t, "whom the app sees by the address that share prints", bo.userBy(bakery["api"], printed), "bo@example.com")

	t.Log("a bookmark at the token endpoint tells a guest nothing about the other endpoints")
	var credential struct{ Token string }
	check(t, json.Unmarshal(must(os.ReadFile(guest.credentialFile()))(t), &credential))
	exchange := func(path string) response {
		return l.exchangeToken(l.httpClient(), credential.Token, l.loginURL+access.OpenPath+path)
	}
	isRefused(t, "their own", exchange(name+"/api/orders?a=b"), http.StatusOK, `"origin":"`+bakery["api"]+`"`)
	for _, path := range []string{name + "/ide", name + "/nosuch", name + fmt.Sprint("/", l.appPort), l.namespace + "/nosuch/ide"} {
		equal(t, path, strings.Replace(exchange(path).body, path, "PATH", 1), strings.Replace(exchange("a/b").body, "a/b", "PATH", 1))
	}
	isRefused(t, "no bookmark", exchange(""), http.StatusBadRequest, "NAMESPACE/NAME/ENDPOINT")

	t.Log("completion")
	equal(t, "names", [][]string{ana.completes("token", "baker"), ana.completes("stop", l.namespace+"/b"), l.newConsole().completes("open", "")}, [][]string{{"bakery"}, {name}, {}})
	equal(t, "endpoints", [][]string{ana.completes("connect", "bakery", ""), guest.completes("open", name, ""), ana.completes("stop", "bakery", ""), ana.completes("share", "bakery", "api", "")},
		[][]string{{"ide", "api", "echo"}, {"api"}, {}, {}})
	contains(t, ana.begin("completion", "bash").succeeds(), "__complete")
	l.loggedNoError()
}

func TestTwoInstallationsSideBySide(t *testing.T) {
	a := beginLogins(t, "ingress")
	// The two login services share an API server, so the person has another account at each.
	second := prepare(t, withTraefik, loginSettings("ingress"))
	second.start()
	b := addLogins(second, "..")
	atA, atB := a.workspace("shop", "{owner: at-a@example.com}")["ide"], b.workspace("shop", "{owner: at-b@example.com}")["ide"]
	c := a.consoleOf(person("at-a"))
	_, running := c.listen(atA)
	alsoAtB := &console{logins: b, home: c.home, env: c.env}
	login := alsoAtB.begin("auth", "login", "--no-browser", "--ca-file", c.caFile, b.loginURL)
	fmt.Fprintln(login.in, alsoAtB.codeFor(login, person("at-b")))
	login.succeeds()

	contains(t, c.begin("auth", "status").succeeds(), "Logged in at "+b.loginURL, "Also stored: a login at "+a.loginURL)
	equal(t, "by name, by flag, by bookmark and by URL", []string{
		c.userBy(atB, "shop", "ide"), c.userBy(atA, "--login-url", a.loginURL, "shop", "ide"), c.userBy(atA, a.loginURL+access.OpenPath+a.namespace+"/shop/ide"), c.userBy(atA, atA), c.userBy(atB, atB),
	}, []string{"at-b@example.com", "at-a@example.com", "at-a@example.com", "at-a@example.com", "at-b@example.com"})
	appSaw(t, fetch(a.httpClient(), "http://"+running))
	c.begin("token", a.namespace+"/shop").fails("no such workspace")
	equal(t, "SSH configs differ", c.begin("ssh-config").succeeds() == c.begin("ssh-config", "--login-url", a.loginURL).succeeds(), false)

	c.beginTool("env", "WORKSPACE_ROUTING_LOGIN_URL="+b.loginURL, "workspace-routing", "auth", "switch", a.loginURL).tells("still look names up at (" + b.loginURL + ")")
	c.begin("auth", "switch", a.loginURL).succeeds()
	equal(t, "after a switch", c.userBy(atA, "shop", "ide"), "at-a@example.com")
	logout := c.begin("auth", "logout")
	equal(t, "logging out", logout.succeeds(), "Logged out.\n")
	contains(t, logout.errs.String(), "still has a login at "+b.loginURL)
	c.begin("token", "shop").fails("auth switch " + b.loginURL)
	equal(t, "the other login", c.userBy(atB, atB), "at-b@example.com")
	c.begin("auth", "logout", "--all").succeeds()
	c.begin("token", atB).fails("not logged in")
}

func TestAnAgentPublishesItsDevServer(t *testing.T) {
	l := beginLoginsWithLinks(t)
	agent, account := l.agentConsole()
	l.workspace("shop", fmt.Sprintf("{owner: ana@example.com, users: [%q]}", account))
	name, port := l.namespace+"/shop", fmt.Sprint(startApp(t))
	agent.awaitListed(name, account)
	type share struct{ Name, URL, EndpointURL string }

	made := printedJSON[share](agent.begin("share", name, port, "--for", "8h", "--json"))
	equal(t, "the URLs", []string{made.URL, made.EndpointURL}, []string{l.loginURL + access.OpenPath + name + "/" + port, l.awaitShare(made.Name, v1alpha1.ShareReady, "").Status.URL})
	equal(t, "a repeat", printedJSON[share](agent.begin("share", name, port, "--for", "8h", "--json")), made)
	awaitCode(t, l.httpClient(), made.EndpointURL, http.StatusUnauthorized)
	equal(t, "whom the app sees", []string{
		agent.userBy(made.EndpointURL, name, port), appSaw(t, l.awaitEntry(l.signedIn(person("ana")), made.URL)).Header.Get("X-Forwarded-User"),
	}, []string{account, "ana@example.com"})
	equal(t, "an endpoint's guest", navigate(l.signedIn(person("guest")), made.EndpointURL).code, http.StatusForbidden)

	listed := printedJSON[struct{ URL, Bookmark string }](agent.begin("open", name, port, "--json"))
	equal(t, "open's JSON for the port", []string{listed.URL, listed.Bookmark}, []string{made.EndpointURL, made.URL})
	equal(t, "its JSON for the workspace and the list", []string{
		string(printedJSON[access.ListedWorkspace](agent.begin("open", name, "--json")).Role), printedJSON[access.Listing](agent.begin("open", "--json")).Workspaces[0].FullName(),
	}, []string{"member", name})
	equal(t, "share's list", printedJSON[[]share](agent.begin("share", name, "--json")), []share{{Name: made.Name}})

	t.Log("only the owner shares with others")
	for _, flags := range [][]string{{"--user", "bo@example.com"}, {"--group", "all"}, {"--link"}, {"--link", "--path", "/"}} {
		agent.begin(append([]string{"share", name, port}, flags...)...).fails("only the workspace's owner, ana@example.com")
	}
	l.consoleOf(person("guest")).begin("share", name, "5173").fails("only the workspace's owner")
	ana := l.consoleOf(person("ana"))
	shared := printedJSON[share](ana.begin("share", name, port, "--user", "bo@example.com", "--json"))
	agent.begin("share", name, "--revoke", port).fails("close a port that is shared")
	ana.begin("share", name, "--revoke", shared.Name).succeeds()

	equal(t, "what closing it revokes", printedJSON[struct{ Revoked []string }](agent.begin("share", name, "--revoke", port, "--json")).Revoked, []string{made.Name})
	awaitCode(t, l.httpClient(), made.EndpointURL, http.StatusNotFound)
	equal(t, "share's list at the end", agent.begin("share", name, "--json").succeeds(), "[]\n")
	agent.begin("token", name, port).fails("port " + port + " is not open")

	t.Log("the manual's recipe")
	recipe := regexp.MustCompile("(?s)## An agent that reports its URL.*?```sh\n(.*?)```").FindSubmatch(must(os.ReadFile("../docs/terminal.md"))(t))[1]
	agent.write("npm", "#!/bin/sh\n", 0o700)
	output := agent.beginTool("sh", "-ec", strings.NewReplacer("team-a/shop", name, "5173", port).Replace(string(recipe))).succeeds()
	contains(t, output, made.URL)
	contains(t, l.log(), `msg="Share made" user=`+account)
	l.loggedNoError()
}
