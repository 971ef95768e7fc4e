package access

import (
	"fmt"
	"regexp"
	"strings"
)

var notInHostName = regexp.MustCompile(`[^a-z0-9.-]`)

// SSHDomain returns the end of the SSH host names of an installation's workspaces. It is under the login service's own name, so
// that it cannot clash with another installation's or with a real host's. It is safe in a shell command and in a file name.
func SSHDomain(loginURL string) string {
	name, port := SplitOrigin(loginURL)
	if name = notInHostName.ReplaceAllString(name, "-"); port != "443" {
		return "ssh-" + port + "." + name
	}
	return "ssh." + name
}

// SSHHost returns the host name by which the config from "ssh-config" reaches the workspace.
func (w ListedWorkspace) SSHHost(loginURL string) string {
	return w.Label() + "." + w.Namespace + "." + SSHDomain(loginURL)
}

// CutSSHHost returns the NAMESPACE/NAME in one of an installation's SSH host names. A name may have dots, and a namespace has none.
func CutSSHHost(host, loginURL string) (workspace string, _ error) {
	rest, found := strings.CutSuffix(strings.ToLower(host), "."+SSHDomain(loginURL))
	dot := strings.LastIndexByte(rest, '.')
	if !found || dot <= 0 || dot == len(rest)-1 || notInHostName.MatchString(rest) {
		return "", fmt.Errorf("%.300q is not of the form NAME.NAMESPACE.%s", host, SSHDomain(loginURL))
	}
	return rest[dot+1:] + "/" + rest[:dot], nil
}

// SSHEndpoint returns the tunnel that SSHHost leads to: the one named ssh, or else the first to port 22 or 2222.
func (w ListedWorkspace) SSHEndpoint() (_ ListedEndpoint, found bool) {
	return w.firstEndpoint(
		func(e ListedEndpoint) bool { return e.Tunnel && e.Name == "ssh" },
		func(e ListedEndpoint) bool { return e.Tunnel && (e.Port == 22 || e.Port == 2222) })
}

// IsSSH reports whether an endpoint is the workspace's SSHEndpoint.
func (w ListedWorkspace) IsSSH(e ListedEndpoint) bool {
	ssh, found := w.SSHEndpoint()
	return found && ssh.Name == e.Name
}

// ConnectCommand returns the command that forwards an unprivileged local port to a tunnel.
func ConnectCommand(e ListedEndpoint) string {
	port := e.Port
	if port < 1024 {
		port += 10000
	}
	return fmt.Sprintf("workspace-routing connect --listen 127.0.0.1:%d %s", port, e.URL)
}
