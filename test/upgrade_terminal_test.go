//go:build upgrade

package test

import (
	"fmt"
	"io"
	"os"
	"strings"
)

// releasedTokenHeader is spelled out, since users' scripts spell it out too.
const releasedTokenHeader = "X-Workspace-Token"

// upgradeTerminal upgrades around the release's command line, with its stored login, a token and open tunnels.
func upgradeTerminal(u *upgrade) {
	t, l := u.t, u.beginLogins()
	echoPort, _ := startTCPEcho(t)
	account, accountToken := l.accountWithToken("agent")
	apply := func(user string) map[string]string {
		l.apply("shop", fmt.Sprintf("access: {owner: ana@example.com, users: [%s, %q], groups: [team]}", user, account),
			endpoints(fmt.Sprintf("{name: ide, targetPort: %d, secure: true, attributes: {type: main}}", l.appPort), tcpEndpoint("echo", echoPort)))
		return urls(l.await("shop", ready))
	}
	shop := apply("bo@example.com")
	ide, echo, name := shop["ide"], shop["echo"], l.namespace+"/shop"
	l.playKubelet("shop", map[string]string{"ide": ide, "echo": overHTTPS(echo)})
	userWith := func(token string) string {
		t.Helper()
		return userAt(t, fetch(l.httpClient(), ide, releasedTokenHeader, token))
	}
	// connects runs one tunnel to its end, through standard input and output.
	connects := func(c *console, program tree) {
		t.Helper()
		job := c.beginTool(program.program(t), "connect", echo)
		fmt.Fprint(job.in, "hello")
		check(t, job.in.Close())
		equal(t, "the output of connect from "+string(program), job.succeeds(), "hello (5 bytes)")
	}

	ana, bo, di := l.consoleOf(person("ana")), l.consoleOf(person("bo")), l.consoleOf(person("di", "other", "team"))
	credential := must(os.ReadFile(ana.credentialFile()))(t)
	status, listing := ana.begin("auth", "status").succeeds(), ana.begin("open", "--search", l.namespace).succeeds()
	contains(t, listing, ide, echo, "bo@example.com")
	anasToken, disToken := ana.token(ide), di.token(ide)
	_, anasPort := ana.listen(echo)
	_, bosPort := bo.listen(echo)
	anasTunnel, bosTunnel := dialLocal(t, anasPort), dialLocal(t, bosPort)
	bothEcho := func(when string) {
		t.Helper()
		equal(t, "the tunnels echo "+when, []bool{echoesTCP(anasTunnel), echoesTCP(bosTunnel)}, []bool{true, true})
	}
	bothEcho("on the release")
	leaving := l.consoleOf(person("cy"))
	leavingCredential := must(os.ReadFile(leaving.credentialFile()))(t)
	logOut := func() string {
		defer func() { check(t, os.WriteFile(leaving.credentialFile(), leavingCredential, 0o600)) }()
		return leaving.beginTool(today.program(t), "auth", "logout").succeeds()
	}
	contains(t, logOut(), "has not been ended at the login service", "until its admin upgrades it")
	for _, args := range [][]string{{"start", name}, {"stop", name}, {"keep-awake", name, "--for=1h"}} {
		ana.beginTool(today.program(t), args...).fails("is too old to start, stop or keep a workspace awake")
	}
	connects(ana, today)
	equal(t, "whom the app sees by a name", userWith(strings.TrimSpace(ana.beginTool(today.program(t), "token", name, "ide").succeeds())), "ana@example.com")

	u.installToday(l.world)
	l.stopLoginService()
	bothEcho("with today's controller and no login service")
	l.startReplicas(string(today))
	bothEcho("with today's login service")

	t.Log("today's command line, with the release's stored login")
	equal(t, "auth status", ana.begin("auth", "status").succeeds(), status)
	equal(t, "whom the app sees", []string{userWith(ana.token(ide)), userWith(di.token(ide))}, []string{"ana@example.com", "di@example.com"})
	connects(ana, today)
	equal(t, "the stored login", string(must(os.ReadFile(ana.credentialFile()))(t)), string(credential))

	equal(t, "auth logout", logOut(), "Logged out.\n")
	eventually(t, "a copy of the released credential is refused", func() bool { return leaving.begin("auth", "status").exitCode() != 0 })

	t.Log("the release's command line, at today's login service")
	l.program = u.program(t)
	fresh := l.consoleOf(person("ana"))
	contains(t, fresh.begin("auth", "status").succeeds(), "Logged in at "+l.loginURL+" as ana@example.com")
	equal(t, "whom the app sees", userWith(fresh.token(ide)), "ana@example.com")
	equal(t, "what open lists", fresh.begin("open", "--search", l.namespace).succeeds(), listing)
	fresh.env = append(fresh.env, "BROWSER=true")
	bookmark := strings.TrimSpace(fresh.begin("open", name, "ide").succeeds())
	equal(t, "whom the app sees at the bookmark", userAt(t, l.open(l.browser(), bookmark, person("ana"))), "ana@example.com")
	connects(fresh, u.tree)
	_, local := fresh.listen(ide)
	equal(t, "whom the app sees through the local proxy", userAt(t, fetch(l.httpClient(), "http://"+local)), "ana@example.com")
	agent := l.newConsole()
	agent.env = append(agent.env, "WORKSPACE_ROUTING_CA_FILE="+agent.caFile, "WORKSPACE_ROUTING_TOKEN_FILE="+agent.write("token", accountToken, 0o600))
	equal(t, "whom the app sees with a ServiceAccount's token", userWith(agent.token(ide)), account)
	made, printed := fresh.share("ide", "--user", "eve@example.com", "--group", "reviewers", "--for", "8h")
	equal(t, "whom the new share names", [][]string{made.Spec.Users, made.Spec.Groups}, [][]string{{"eve@example.com"}, {"reviewers"}})
	equal(t, "whom the app sees at the printed URL", userAt(t, l.open(l.browser(), printed, person("eve"))), "eve@example.com")
	contains(t, fresh.begin("share", name).succeeds(), made.Name, "eve@example.com", "reviewers")

	t.Log("the release's sidecar, with today's policy")
	apply("cy@example.com")
	l.playKubelet("shop", nil)
	eventually(t, "the removed person's tunnel has ended", func() bool { return !echoesTCP(bosTunnel) })
	eventually(t, "the removed person gets no token", func() bool { return bo.begin("token", ide).exitCode() != 0 })
	bo.begin("token", ide).fails("bo@example.com has no access")
	equal(t, "the owner's tunnel echoes", echoesTCP(anasTunnel), true)
	// The app counts the bytes of each connection, so this shows that one connection has carried all four greetings.
	check(t, anasTunnel.CloseWrite())
	equal(t, "the app's last word", string(must(io.ReadAll(anasTunnel))(t)), " (20 bytes)")

	t.Log("today's sidecar, with the release's tokens and command line")
	l.upgradeSidecars()
	equal(t, "whom the app sees", []string{userWith(anasToken), userWith(disToken)}, []string{"ana@example.com", "di@example.com"})
	connects(ana, u.tree)
	equal(t, "a new connection to the connect that has run all along echoes", echoesTCP(dialLocal(t, anasPort)), true)
	l.loggedNoError()
}
