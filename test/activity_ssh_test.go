package test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
)

func TestKeysInSSHKeepAWorkspaceAwakeAndKeepAlivesDoNot(t *testing.T) {
	startFirst(t)
	l := beginLogins(t, "ingress")
	ana := l.consoleOf(person("ana"))
	sshPort, account := ana.startSSHD("-oClientAliveInterval=2")
	echoPort, _ := startTCPEcho(t)
	l.applyTied("shop", "sleepAfter: 1h", endpoints(tcpEndpoint("ssh", sshPort)))
	address := urls(l.routing("shop"))["ssh"]
	l.playKubelet("shop", map[string]string{"ssh": overHTTPS(address)})
	// Traefik connects from loopback here, as a program in the pod would.
	isRefused(t, "a hold through the router", send(l.httpClient(), http.MethodPost, overHTTPS(address)+access.KeepAwakePath+"?for=1h"), http.StatusForbidden, "inside the workspace's pod")

	// The account may have no shell, so the keys go to a port that echoes them, as a terminal would.
	ssh := func(options ...string) *consoleJob {
		return ana.beginTool("ssh", append(options, "-vvv", "-F", "none", "-oProxyCommand=workspace-routing connect "+address, "-i", ana.home+"/key",
			"-oBatchMode=yes", "-oStrictHostKeyChecking=no", "-oUserKnownHostsFile=/dev/null", "-W", fmt.Sprint("127.0.0.1:", echoPort), account+"@shop")...)
	}
	press := func(session *consoleJob) {
		typed := session.out.String() + "a"
		fmt.Fprint(session.in, "a")
		eventually(t, "the key is echoed", func() bool { return session.out.String() == typed })
	}
	// In the first session the client sends the keep-alives, and in the second the server.
	sessions := []*consoleJob{ssh("-oServerAliveInterval=1"), ssh("-c", "aes256-gcm@openssh.com")}
	for _, session := range sessions {
		press(session)
	}
	l.patch(l.routing("shop"), "spec: {"+sleepsSoon+"}")
	for _, session := range sessions {
		// Each session alone has to keep the workspace awake for longer than the idle time.
		for range 3 {
			press(session)
			throughout(t, 4*time.Second, "the workspace is awake", func() bool { return l.routing("shop").Status.Phase == ready })
		}
	}

	equal(t, "the last use", l.awaitStop("shop", v1alpha1.ReasonIdle).Status.LastUsedBy, &v1alpha1.Use{Kind: "Tunnel", User: "ana@example.com"})
	// These are ssh's lines for the reply to its own keep-alive, and for the server's keep-alive.
	for i, line := range []string{"receive packet: type 82", "rtype keepalive@openssh.com"} {
		if count := strings.Count(sessions[i].errs.String(), line); count < 5 || sessions[i].ended.Load() {
			t.Errorf("session %d has ended, or has had only %d keep-alives:\n%s", i, count, &sessions[i].errs)
		}
	}
}
