package test

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/go-jose/go-jose/v4"
	corev1 "k8s.io/api/core/v1"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/tunnel"
)

// startTCPEcho runs an app that echoes, and has a last word once its client has no more to say.
func startTCPEcho(t *testing.T) (port int, connections *atomic.Int32) {
	listener, connections := must(net.Listen("tcp", "127.0.0.1:0"))(t), new(atomic.Int32)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			connection, err := listener.Accept()
			if err != nil {
				return
			}
			connections.Add(1)
			go func() {
				defer connection.Close()
				if n, err := io.Copy(connection, connection); err == nil {
					fmt.Fprintf(connection, " (%d bytes)", n)
				}
			}()
		}
	}()
	return portOf(listener), connections
}

// startSSHD lets in the key that it leaves in the console's home, and returns the account to ask for.
func (c *console) startSSHD(options ...string) (port int, account string) {
	t, key := c.t, filepath.Join(c.home, "key")
	c.beginTool("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key).succeeds()
	address, port := freeAddress(t)
	settings := fmt.Sprintf("ListenAddress %s\nHostKey %s\nAuthorizedKeysFile %[2]s.pub\nStrictModes no\nPidFile none\nSubsystem sftp internal-sftp\nSetEnv %q\n",
		address, key, "PATH="+os.Getenv("PATH"))
	command := []string{must(exec.LookPath("sshd"))(t), "-D", "-e", "-f", c.write("sshd_config", settings, 0o644)}
	command = append(command, options...)
	me := must(user.Current())(t)
	if me.Uid == "0" {
		// As root, sshd needs a user and a folder of its own on the machine. The capability lets it reach root's files.
		me = must(user.Lookup("nobody"))(t)
		// nss_wrapper gives that user a shell and a home, for this process alone.
		passwd := c.write("passwd", fmt.Sprintf("nobody:x:%s:%s::%s:/bin/sh\n", me.Uid, me.Gid, t.TempDir()), 0o644)
		command = append([]string{
			"setpriv", "--reuid", me.Uid, "--regid", me.Gid, "--clear-groups", "--inh-caps=+dac_override", "--ambient-caps=+dac_override",
			"env", "LD_PRELOAD=" + filepath.Join(command[0], "../../lib/libnss_wrapper.so"), "NSS_WRAPPER_PASSWD=" + passwd, "NSS_WRAPPER_GROUP=/etc/group",
		}, command...)
	}
	c.beginTool(command[0], command[1:]...).tells("Server listening")
	return port, me.Username
}

func (c *console) startValkey() (port int) {
	_, port = freeAddress(c.t)
	server := c.beginTool("valkey-server", "--bind", "127.0.0.1", "--port", strconv.Itoa(port), "--save", "", "--dir", c.home)
	eventually(c.t, "the database is up", func() bool { return strings.Contains(server.out.String(), "Ready to accept") })
	return port
}

func tcpEndpoint(name string, port int) string {
	return fmt.Sprintf("{name: %s, targetPort: %d, protocol: tcp, secure: true}", name, port)
}

func overHTTPS(address string) string { return strings.Replace(address, "wss://", "https://", 1) }

func dialLocal(t *testing.T, address string) *net.TCPConn {
	connection := must(net.Dial("tcp", address))(t)
	t.Cleanup(func() { connection.Close() })
	return connection.(*net.TCPConn)
}

func echoesTCP(connection net.Conn) bool {
	_ = connection.SetDeadline(time.Now().Add(patience))
	fmt.Fprint(connection, "hello")
	got, _ := io.ReadAll(io.LimitReader(connection, 5))
	return string(got) == "hello"
}

// playReadyPod gives the routing "shop" the pod that doctor looks for.
func (l *logins) playReadyPod() {
	additions := l.routing("shop").Status.PodAdditions
	pod := &corev1.Pod{ObjectMeta: l.meta("pod"), Spec: corev1.PodSpec{Containers: additions.Containers, Volumes: additions.Volumes}}
	pod.Labels = map[string]string{"app": "workspace"}
	check(l.t, l.Create(l.t.Context(), pod))
	l.patchStatus(pod, `{conditions: [{type: Ready, status: "True"}]}`)
}

// doctorSays waits for a text in what doctor says of an endpoint of the routing "shop".
func (c *console) doctorSays(endpoint, want string) {
	c.t.Helper()
	var output string
	defer func() { c.t.Log(output) }()
	eventually(c.t, "doctor says "+want, func() bool {
		job := c.begin("doctor", "--kubeconfig", c.Kubeconfig, "-n", c.namespace, "--router-ca-file", c.caFile, "shop")
		job.exitCode()
		output = job.out.String() + job.errs.String()
		_, section, _ := strings.Cut(strings.Join(strings.Fields(output), " "), `Endpoint "`+endpoint+`"`)
		section, _, _ = strings.Cut(section, "Endpoint ")
		return strings.Contains(section, want)
	})
}

func TestTunnelsCarrySSHAndDatabases(t *testing.T) {
	l := beginLogins(t, "gateway")
	ana, bo, c := l.consoleOf(person("ana")), l.consoleOf(person("bo")), l.httpClient()
	sshPort, account := ana.startSSHD()
	echoPort, connections := startTCPEcho(t)
	_, closedPort := freeAddress(t)
	list := []string{
		tcpEndpoint("ssh", sshPort), tcpEndpoint("db", ana.startValkey()), tcpEndpoint("echo", echoPort), tcpEndpoint("closed", closedPort),
		fmt.Sprintf("{name: ide, targetPort: %d, secure: true}", l.appPort),
	}
	l.apply("shop", "access: {owner: ana@example.com, users: [bo@example.com]}", endpoints(list...))
	shop, asHTTPS := urls(l.await("shop", ready)), map[string]string{}
	for name, address := range shop {
		asHTTPS[name] = overHTTPS(address)
	}
	contains(t, shop["ssh"], "wss://shop-ssh-")
	l.playKubelet("shop", asHTTPS)

	t.Log("who must not get in")
	echo, token := asHTTPS["echo"], ana.token(shop["echo"])
	browser := l.browser()
	appSaw(t, l.open(browser, shop["ide"], person("ana")))
	isRefused(t, "a browser", navigate(browser, echo), http.StatusUnauthorized, "workspace-routing connect "+shop["echo"])
	isRefused(t, "plain HTTP with a token", fetch(c, echo, access.TokenHeader, token), http.StatusBadRequest, "TCP port")
	equal(t, "a health check", fetch(c, echo+"/healthz").code, http.StatusUnauthorized)
	sessionKey := jose.SigningKey{Algorithm: jose.HS256, Key: must(os.ReadFile(filepath.Join(l.mounts["shop"], access.SessionKeyFile)))(t)}
	session := must(access.Sign(sessionKey, access.SessionType, echo, time.Now().Add(time.Hour), access.Identity{User: "ana@example.com"}))(t)
	upgrade := func(header http.Header) int {
		socket, response, err := websocket.Dial(t.Context(), echo, &websocket.DialOptions{HTTPClient: c, HTTPHeader: header, Subprotocols: []string{tunnel.Subprotocol}}) //nolint:bodyclose // The library does.
		if response == nil {
			t.Fatal(err)
		} else if err == nil {
			_ = socket.CloseNow()
		}
		return response.StatusCode
	}
	equal(t, "WebSockets", map[string]int{
		"nothing":               upgrade(nil),
		"a cookie":              upgrade(http.Header{"Cookie": {access.SessionCookie + "=" + session}}),
		"a token and an Origin": upgrade(http.Header{access.TokenHeader: {token}, "Origin": {shop["ide"]}}),
		"another port's token":  upgrade(http.Header{access.TokenHeader: {ana.token(shop["db"])}}),
	}, map[string]int{"nothing": 401, "a cookie": 401, "a token and an Origin": 403, "another port's token": 401})
	equal(t, "connections that reached the app", connections.Load(), 0)
	equal(t, "a WebSocket with the token", upgrade(http.Header{access.TokenHeader: {token}}), http.StatusSwitchingProtocols)
	ana.begin("connect", shop["closed"]).fails(fmt.Sprint("Nothing listens on port ", closedPort))

	t.Log("ssh and scp")
	config := ana.write("ssh_config", fmt.Sprintf(`Host shop
  HostName %s
  ProxyCommand workspace-routing connect %%h:%%p
  Port %d
  User %s
  IdentityFile %s/key
  BatchMode yes
  StrictHostKeyChecking accept-new
  UserKnownHostsFile %[4]s/known_hosts
`, must(url.Parse(shop["ssh"]))(t).Hostname(), l.router.HTTPSPort, account, ana.home), 0o600)
	ssh := ana.beginTool("ssh", "-F", config, "-W", fmt.Sprint("127.0.0.1:", echoPort), "shop")
	fmt.Fprint(ssh.in, "over ssh")
	check(t, ssh.in.Close())
	equal(t, "ssh's output", ssh.succeeds(), "over ssh (8 bytes)")
	content := make([]byte, 8<<20)
	rand.Read(content)
	file := ana.write("file", string(content), 0o644)
	up := ana.beginTool("scp", "-F", config, file, "shop:"+file+".there")
	up.succeeds()
	down := ana.beginTool("scp", "-F", config, "shop:"+file+".there", file+".back")
	down.succeeds()
	equal(t, "the file came back whole", bytes.Equal(must(os.ReadFile(file+".back"))(t), content), true)
	equal(t, "errors of connect", strings.Count(ssh.errs.String()+up.errs.String()+down.errs.String(), "Error"), 0)

	t.Log("a database")
	database, address := ana.listen(shop["db"])
	client := func(args ...string) *consoleJob {
		return ana.beginTool("valkey-cli", append([]string{"-u", "redis://" + address}, args...)...)
	}
	var waiting []*consoleJob
	for i := range 4 {
		waiting = append(waiting, client("blpop", fmt.Sprint("queue", i), "0"))
	}
	eventually(t, "the clients all wait", func() bool { return strings.Contains(client("info", "clients").succeeds(), "blocked_clients:4") })
	for i, job := range waiting {
		client("rpush", fmt.Sprint("queue", i), fmt.Sprint("row", i)).succeeds()
		equal(t, "what a client got", job.succeeds(), fmt.Sprintf("queue%d\nrow%[1]d\n", i))
	}
	check(t, database.cmd.Process.Signal(os.Interrupt))
	database.succeeds()
	equal(t, "errors of connect", strings.Count(database.errs.String(), "Error"), 0)

	t.Log("half-closes")
	pipe := ana.begin("connect", shop["echo"])
	must(pipe.in.Write(content))(t)
	check(t, pipe.in.Close())
	equal(t, "all of the answer follows the end of input", pipe.succeeds() == fmt.Sprintf("%s (%d bytes)", content, len(content)), true)
	_, address = ana.listen(shop["echo"])
	anas, half := dialLocal(t, address), dialLocal(t, address)
	equal(t, "both echo", []bool{echoesTCP(anas), echoesTCP(half)}, []bool{true, true})
	check(t, half.CloseWrite())
	equal(t, "the answer to a half-close", string(must(io.ReadAll(half))(t)), " (5 bytes)")

	t.Log("a person goes, and an endpoint comes")
	bos := bo.begin("connect", shop["echo"])
	fmt.Fprint(bos.in, "hello")
	eventually(t, "the guest's tunnel echoes", func() bool { return bos.out.String() == "hello" })
	newPort, _ := startTCPEcho(t)
	l.apply("shop", owner, endpoints(append(list, tcpEndpoint("new", newPort))...))
	added := urls(l.await("shop", ready))["new"]
	equal(t, "the Service's ports, of which the proxy has one", len(l.service("shop").Spec.Ports), 1)
	eventually(t, "the new endpoint opens before the policy has it", func() bool {
		job := ana.begin("connect", added)
		job.in.Close()
		return job.exitCode() == 0 && job.out.String() == " (0 bytes)"
	})
	l.playKubelet("shop", nil)
	bos.fails("the tunnel was closed", "access has")
	equal(t, "the owner's tunnel echoes", echoesTCP(anas), true)
	bo.begin("connect", shop["echo"]).fails("has no access")

	at := fmt.Sprintf(" origin=%s port=%d", echo, echoPort)
	eventually(t, "the end is in the log", func() bool {
		return strings.Contains(l.sidecarLog.String(), `msg="Tunnel closed" user=bo@example.com`+at)
	})
	contains(t, l.sidecarLog.String(), `msg="Tunnel opened" user=bo@example.com`+at, "in=5 out=15", `msg="Tunnel failed" user=ana@example.com`)
	contains(t, l.log(), "origin="+echo+" tunnel=true")
	equal(t, "tokens in the logs", strings.Count(l.sidecarLog.String()+l.log(), "eyJ"), 0)

	l.playReadyPod()
	ana.doctorSays("db", "ok HTTP a tunnel reaches the app")
	ana.doctorSays("closed", fmt.Sprint("BROKEN HTTP The app does not answer. Nothing listens on port ", closedPort))
	bo.doctorSays("db", "unknown HTTP asks for a token, and the sidecar reaches the login service; doctor could not look past the login bo@example.com has no access")
	l.loggedNoError()
}
