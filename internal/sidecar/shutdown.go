package sidecar

import (
	"context"
	"os"
	"strconv"
	"strings"
	"time"
)

// appPollInterval is the longest time by which the sidecar outlasts the last app.
const appPollInterval = 250 * time.Millisecond

// socketTables list the TCP sockets of the pod's network namespace.
var socketTables = []string{"/proc/net/tcp", "/proc/net/tcp6"}

// WaitForApps returns once no app listens on a port of the policy or is serving a connection there, or when ctx ends.
// Unless the sidecar is a native one, it gets SIGTERM while the apps still run their preStop hooks and finish their requests.
//
// It reads the kernel's socket tables, because a connection attempt cannot detect an app that has stopped listening and is
// still responding. On a system without those tables it returns at once.
func (s *Sidecar) WaitForApps(ctx context.Context) {
	for s.isAnyAppServing() {
		select {
		case <-ctx.Done():
			return
		case <-time.After(appPollInterval):
		}
	}
}

func (s *Sidecar) isAnyAppServing() bool {
	current := s.policies.Current()
	if current == nil {
		return false
	}
	// A connection that is only kept for reuse does not mean that its app is serving.
	if pool, hasPool := s.upstream.Transport.(appTransport); hasPool {
		pool.standard.CloseIdleConnections()
		pool.h2c.CloseIdleConnections()
	}
	for _, path := range socketTables {
		table, _ := os.ReadFile(path) // The table for IPv6 is missing if that is switched off.
		ports := openPorts(string(table))
		for _, endpoint := range current.policy.Endpoints {
			if ports[endpoint.Port] {
				return true
			}
		}
	}
	return false
}

// openPorts returns the local ports in a socket table on which a program listens or has a connection that it has not closed.
func openPorts(table string) map[int32]bool {
	// The states are those of Linux's tcp_states.h. In CLOSE_WAIT, the client has finished sending and the app may still respond.
	const established, closeWait, listen = "01", "08", "0A"
	ports := map[int32]bool{}
	for line := range strings.Lines(table) {
		fields := strings.Fields(line)
		if len(fields) < 4 || fields[3] != established && fields[3] != closeWait && fields[3] != listen {
			continue
		}
		_, hexPort, _ := strings.Cut(fields[1], ":")
		if port, err := strconv.ParseUint(hexPort, 16, 16); err == nil {
			ports[int32(port)] = true
		}
	}
	return ports
}
