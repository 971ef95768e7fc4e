package access

import (
	"fmt"
	"strings"
	"testing"
)

func TestSSHHostsLeadBackToTheirWorkspace(t *testing.T) {
	for _, tc := range []struct {
		loginURL string
		w        ListedWorkspace
		want     string
	}{
		{"https://login.example.com", ListedWorkspace{Namespace: "team-a", Name: "shop"}, "shop.team-a.ssh.login.example.com"},
		{"https://login.example.com:8443", ListedWorkspace{Namespace: "team-a", Name: "shop"}, "shop.team-a.ssh-8443.login.example.com"},
		{"https://login.example.com", ListedWorkspace{Namespace: "ssh", Name: "shop.v2.ssh"}, "shop.v2.ssh.ssh.ssh.login.example.com"},
		{"https://login.example.com", ListedWorkspace{Namespace: "a", Name: "routing-1", Alias: "shop"}, "shop.a.ssh.login.example.com"},
		{"https://[::1]:8443", ListedWorkspace{Namespace: "a", Name: "shop"}, "shop.a.ssh-8443.--1"},
		{"https://a$(b)*.example.com", ListedWorkspace{Namespace: "a", Name: "shop"}, "shop.a.ssh.a--b--.example.com"},
	} {
		host := tc.w.SSHHost(tc.loginURL)
		if name, err := CutSSHHost(strings.ToUpper(host), tc.loginURL); host != tc.want || name != tc.w.FullName() {
			t.Errorf("got %s, which leads to %q, %v; want %s", host, name, err, tc.want)
		}
	}
	for _, host := range []string{
		"shop", "shop.ssh.login.example.com", ".a.ssh.login.example.com", "shop..ssh.login.example.com", "b/shop.a.ssh.login.example.com",
		"shop.a.ssh.eu.login.example.com", "shop.a.ssh-8443.login.example.com", "shop.a.ssh.login.example.com.other.example",
	} {
		if name, err := CutSSHHost(host, "https://login.example.com"); !strings.Contains(fmt.Sprint(err), "NAME.NAMESPACE.ssh.login.example.com") {
			t.Errorf("%s leads to %q, %v", host, name, err)
		}
	}
}

func TestWhichEndpointIsSSH(t *testing.T) {
	tunnel := func(name string, port int32) ListedEndpoint {
		return ListedEndpoint{Name: name, Port: port, Tunnel: true}
	}
	for _, tc := range []struct {
		endpoints []ListedEndpoint
		want      string
	}{
		{[]ListedEndpoint{tunnel("git", 22), tunnel("ssh", 4022)}, "ssh"},
		{[]ListedEndpoint{tunnel("db", 5432), tunnel("shell", 2222)}, "shell"},
		{[]ListedEndpoint{tunnel("db", 5432), {Name: "ssh", Port: 2222}}, ""},
	} {
		if got, _ := (ListedWorkspace{Endpoints: tc.endpoints}).SSHEndpoint(); got.Name != tc.want {
			t.Errorf("%v: got %q, want %q", tc.endpoints, got.Name, tc.want)
		}
	}
}
