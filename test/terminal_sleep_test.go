package test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
)

// relayTCP forwards an address to a port on loopback. The function that it returns closes the address and every connection.
func relayTCP(t *testing.T, address string, port int) (cut func()) {
	listener := must(net.Listen("tcp", address))(t)
	var open sync.Map
	cut = func() {
		listener.Close()
		for connection := range open.Range {
			connection.(net.Conn).Close()
		}
	}
	t.Cleanup(cut)
	go func() {
		for {
			from, err := listener.Accept()
			if err != nil {
				return
			}
			open.Store(from, true)
			to, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", port))
			if err != nil {
				from.Close()
				continue
			}
			for _, pair := range [][2]net.Conn{{from, to}, {to, from}} {
				go func() {
					_, _ = io.Copy(pair[0], pair[1])
					_ = pair[0].(*net.TCPConn).CloseWrite()
				}()
			}
		}
	}()
	return cut
}

// startPod waits until a routing's StatefulSet is started, and runs its pod. The function that it returns waits until the
// StatefulSet is stopped, and then ends the pod with all of its connections.
func (l *logins) startPod(name string) (end func()) {
	l.t.Helper()
	l.awaitReplicas(statefulSet, name, 1)
	l.await(name, ready)
	address, port := freeAddress(l.t)
	cut := relayTCP(l.t, address, l.serveSecret(name, &l.sidecarLog))
	l.listAsPod(name, port)
	return func() {
		l.t.Helper()
		l.awaitReplicas(statefulSet, name, 0)
		cut()
		sleepPod{world: l.world, name: name}.remove()
	}
}

// tiedWorkspace is a running workspace of ana's with a StatefulSet. It returns the URLs once they answer.
func (l *logins) tiedWorkspace(name string, list ...string) (addresses map[string]string, end func()) {
	l.t.Helper()
	l.applyTied(name, endpoints(list...))
	end, addresses = l.startPod(name), urls(l.routing(name))
	for _, address := range addresses {
		awaitCode(l.t, l.httpClient(), overHTTPS(address), http.StatusUnauthorized)
	}
	return addresses, end
}

func guestsEndpoint(name string, port int, protocol string) string {
	return fmt.Sprintf("{name: %s, targetPort: %d, protocol: %s, secure: true, access: {users: [guest@example.com]}}", name, port, protocol)
}

// awaitListed waits until the login service shows a text about a workspace.
func (c *console) awaitListed(name, text string) {
	c.t.Helper()
	eventually(c.t, "open shows "+text, func() bool { return strings.Contains(c.begin("open", "--show", name).succeeds(), text) })
}

func (c *console) doctor(name string) *consoleJob {
	return c.begin("doctor", "--kubeconfig", c.Kubeconfig, "-n", c.namespace, "--router-ca-file", c.caFile, name)
}

func TestStartAndStopAtATerminal(t *testing.T) {
	l := beginLogins(t, "ingress")
	ana, guest := l.consoleOf(person("ana")), l.consoleOf(person("guest"))
	agent, account := l.agentConsole()
	// The login service sees every test's workspaces, so only a name that no other test uses works without its namespace.
	kiosk, endPod := l.tiedWorkspace("kiosk", guestsEndpoint("ide", l.appPort, "http"))
	ide, start := kiosk["ide"], "workspace-routing start "+l.namespace+"/kiosk"
	l.patch(l.routing("kiosk"), fmt.Sprintf(`spec: {access: {users: [%q]}}`, account))
	ana.awaitListed("kiosk", ":agent")
	ana.awaitListed("kiosk", "It sleeps after 1 hour")

	t.Log("a running workspace")
	equal(t, "what a needless start prints", ana.begin("start", "kiosk").succeeds(), ide+"\n")
	for _, args := range [][]string{{"start"}, {"stop"}, {"keep-awake", "--for=1h"}} {
		guest.begin(append(args, "kiosk")...).fails("only the workspace's owner and members")
	}
	ana.begin("keep-awake", "kiosk").fails("--for needs a duration")
	ana.begin("keep-awake", "kiosk", "--for=2d").fails("1 day")
	ana.begin("start", "kiosk", "--timeout=0").fails("--timeout")
	contains(t, agent.begin("keep-awake", "kiosk", "--for=6h").succeeds(), "is kept awake until")
	equal(t, "the hold", time.Until(l.routing("kiosk").Status.Sleep.Holds[0].Until.Time).Round(time.Hour), 6*time.Hour)
	l.createWorkload(deployment, "helper", "", 1)
	l.patch(l.workload(deployment, "helper"), "spec: {template: {metadata: {labels: {"+v1alpha1.LabelSleepsWith+": kiosk}}}}")
	doctor := ana.doctor("kiosk")
	doctor.exitCode()
	contains(t, doctor.out.String(), "It sleeps after 1 hour", "StatefulSet kiosk", ":agent has asked", "Deployment helper has the label", "on its pod template")
	contains(t, ana.begin("keep-awake", "kiosk", "--for=0").succeeds(), "No person's hold")
	equal(t, "the holds", len(l.routing("kiosk").Status.Sleep.Holds), 0)

	t.Log("a deliberate stop")
	for range 2 {
		contains(t, ana.begin("stop", "kiosk").succeeds(), "is stopped", "by ana@example.com")
		equal(t, "the replicas", l.world.replicas(statefulSet, "kiosk"), 0)
	}
	endPod()
	for _, target := range []string{ide, "kiosk"} {
		ana.begin("token", target).fails("stopped by ana@example.com", start)
	}
	guest.begin("connect", "--listen=0", ide).fails("Its owner or a member has to start it")
	doctor = ana.doctor("kiosk")
	doctor.fails("the workspace is stopped")
	contains(t, doctor.out.String(), "BROKEN", "stopped by ana@example.com", start)
	equal(t, "the replicas after those", l.world.replicas(statefulSet, "kiosk"), 0)

	t.Log("starts that do not work")
	l.api.failing(http.StatusForbidden, "patch statefulsets/scale")
	ana.begin("start", "kiosk").fails("injected fault")
	l.api.inject(nil)
	equal(t, "what --no-wait prints", ana.begin("start", "kiosk", "--no-wait").succeeds(), l.loginURL+access.OpenPath+l.namespace+"/kiosk\n")
	l.awaitReplicas(statefulSet, "kiosk", 1)
	ana.begin("start", "kiosk", "--timeout=300ms").fails("gave up after 300ms")

	t.Log("a start")
	ana.begin("stop", "kiosk").succeeds()
	starting := agent.begin("start", l.namespace+"/kiosk")
	starting.tells("no ready pod")
	equal(t, "start has ended without a pod", starting.ended.Load(), false)
	l.startPod("kiosk")
	equal(t, "what start prints", starting.succeeds(), ide+"\n")
	equal(t, "mentions of the pod in "+starting.errs.String(), strings.Count(starting.errs.String(), "no ready pod"), 1)
	appSaw(t, fetch(l.httpClient(), ide, access.TokenHeader, agent.token(ide)))

	l.patch(l.routing("kiosk"), "spec: {stopped: true}")
	ana.awaitListed("kiosk", "spec.stopped")
	ana.begin("start", "kiosk").fails("spec.stopped: true")

	t.Log("a workspace with no workload")
	l.workspace("plain", "{owner: ana@example.com}")
	ana.awaitListed(l.namespace+"/plain", "plain is Ready")
	ana.begin("start", l.namespace+"/plain").succeeds()
	ana.begin("stop", l.namespace+"/plain").fails(v1alpha1.LabelSleepsWith)
}

// sshJob runs OpenSSH through connect, with a session whose input and output go to a port.
func (c *console) sshJob(address, account, key string, port int) *consoleJob {
	return c.beginTool("ssh", "-F", "none", "-i", key, "-o", "ProxyCommand=workspace-routing connect "+address, "-o", "BatchMode=yes",
		"-o", "StrictHostKeyChecking=accept-new", "-o", "UserKnownHostsFile="+filepath.Join(c.home, "known_hosts"), "-W", fmt.Sprint("127.0.0.1:", port), account+"@shop")
}

func TestPeopleWakeAWorkspaceAndReconnectLoopsDoNot(t *testing.T) {
	l := beginLogins(t, "gateway")
	ana, guest := l.consoleOf(person("ana")), l.consoleOf(person("guest"))
	sshdPort, account := ana.startSSHD()
	echoPort, _ := startTCPEcho(t)
	// Each app is behind a relay, so that it can begin to listen later than its pod is ready.
	sshAt, sshPort := freeAddress(t)
	appAt, appPort := freeAddress(t)
	stopSSHD := relayTCP(t, sshAt, sshdPort)
	_, endShop := l.tiedWorkspace("shop", guestsEndpoint("ssh", sshPort, "tcp"))
	db, endDB := l.tiedWorkspace("db", tcpEndpoint("db", echoPort))
	site, endSite := l.tiedWorkspace("site", guestsEndpoint("web", l.appPort, "http"))
	api, endAPI := l.tiedWorkspace("api", guestsEndpoint("api", appPort, "http"))
	broken, endBroken := l.tiedWorkspace("broken", tcpEndpoint("db", echoPort))
	ssh := func(who *console) *consoleJob {
		job := who.sshJob("shop."+l.namespace+"."+access.SSHDomain(l.loginURL), account, filepath.Join(ana.home, "key"), echoPort)
		fmt.Fprint(job.in, "hello")
		return job
	}
	const refused = "looks like a program that reconnects"

	editor := ssh(ana)
	eventually(t, "the editor is connected", func() bool { return editor.out.String() == "hello" })
	pool, poolAt := ana.listen(db["db"])
	equal(t, "the pool's connection echoes", echoesTCP(dialLocal(t, poolAt)), true)
	proxy, proxyAt := ana.listen(site["web"])
	names := []string{"shop", "db", "site", "api", "broken"}
	for _, name := range names {
		l.patch(l.routing(name), "spec: {"+sleepsSoon+"}")
	}
	for _, end := range []func(){endShop, endDB, endSite, endAPI, endBroken} {
		end()
	}
	stopSSHD()
	equal(t, "the status of the ssh that was cut", editor.exitCode(), 255)
	for _, name := range names {
		// Without this, it would sleep again during a slow test.
		l.patch(l.awaitStop(name, v1alpha1.ReasonIdle), "spec: {sleepAfter: 1h}")
		ana.awaitListed(l.namespace+"/"+name, "(asleep)")
	}

	t.Log("what must not wake")
	for range 3 {
		retry := ssh(ana)
		equal(t, "the status of a retry", retry.exitCode(), 255)
		contains(t, retry.errs.String(), refused, "workspace-routing start "+l.namespace+"/shop")
		equal(t, "a pool's retry echoes", echoesTCP(dialLocal(t, poolAt)), false)
	}
	pool.tells(refused)
	isRefused(t, "a forgotten tab", fetch(http.DefaultClient, "http://"+proxyAt, "Sec-Fetch-Site", "same-origin"), http.StatusBadGateway, "is asleep")
	ana.begin("token", "--no-wake", api["api"]).fails("is asleep")
	ana.begin("token", "--no-wake", l.namespace+"/api").fails("is asleep")
	contains(t, ana.doctor("shop").succeeds(), "It went to sleep", "through a tunnel")
	guest.begin("start", l.namespace+"/shop").fails("only the workspace's owner and members")
	l.awaitIdle()
	for _, name := range names {
		equal(t, "the last request for "+name, l.routing(name).Status.Sleep.LastRequest, nil)
	}

	t.Log("a wake that fails")
	l.api.failing(http.StatusForbidden, "patch statefulsets/scale")
	l.api.drain()
	for range 2 {
		ana.begin("connect", broken["db"]).fails("could not be started", "injected fault")
	}
	equal(t, "attempts to start it", l.api.seen("patch statefulsets/scale"), 1)
	l.api.inject(nil)

	t.Log("wakes: a guest's ssh, token, a request to a local proxy, and a pool after the quiet time")
	visitor, token := ssh(guest), guest.begin("token", l.namespace+"/api", "api")
	proxied := make(chan response, 1)
	go func() { proxied <- send(http.DefaultClient, http.MethodPost, "http://"+proxyAt+"/orders") }()
	check(t, pool.cmd.Process.Signal(os.Interrupt))
	pool.succeeds()
	records := must(filepath.Glob(filepath.Join(filepath.Dir(ana.credentialFile()), "tunnels", "*")))(t)
	for _, record := range records {
		check(t, os.Chtimes(record, time.Time{}, time.Now().Add(-5*time.Minute)))
	}
	late := ana.begin("connect", db["db"])
	check(t, late.in.Close())
	for _, name := range names[:4] {
		l.startPod(name)
	}
	equal(t, "what connect prints", late.succeeds(), " (0 bytes)")
	equal(t, "the request to the local proxy", appSaw(t, <-proxied).URI, "/orders")
	proxy.tells("Waking it")

	for _, job := range []*consoleJob{visitor, token} {
		job.tells("Waiting for the endpoint to answer")
		equal(t, "it has ended before its app listens", job.ended.Load(), false)
	}
	relayTCP(t, sshAt, sshdPort)
	relayTCP(t, appAt, l.appPort)
	check(t, visitor.in.Close())
	equal(t, "what the guest's ssh prints", visitor.succeeds(), "hello (5 bytes)")
	appSaw(t, fetch(l.httpClient(), api["api"], access.TokenHeader, strings.TrimSpace(token.succeeds())))
	equal(t, "who has woken it", l.routing("shop").Status.Sleep.LastRequest.User, "guest@example.com")
}
