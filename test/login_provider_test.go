package test

import (
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/oauth2-proxy/mockoidc"
	"k8s.io/client-go/util/cert"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/localcluster"
)

// providerBehindProxy starts a provider with a private CA, and a CONNECT proxy that leads only there. The provider's own
// name has a port on which nothing listens. The transcript has the targets that the proxy was asked for.
func providerBehindProxy(t *testing.T) (provider *mockoidc.MockOIDC, ca, proxyURL string, targets *transcript) {
	certificate, key, err := cert.GenerateSelfSignedCertKey("id.localhost", nil, nil)
	check(t, err)
	config := &tls.Config{Certificates: []tls.Certificate{must(tls.X509KeyPair(certificate, key))(t)}}
	listener := must(tls.Listen("tcp", "127.0.0.1:0", config))(t)
	provider, targets = must(mockoidc.NewServer(nil))(t), &transcript{}
	_, closed := freeAddress(t)
	name := fmt.Sprint("id.localhost:", closed)
	check(t, provider.Start(namedListener{listener, name}, config))
	t.Cleanup(func() { _ = provider.Server.Close() })
	port := serveOnLoopback(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintln(targets, r.Host)
		if r.Method != http.MethodConnect || r.Host != name {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		upstream, err := net.Dial("tcp", listener.Addr().String())
		if err != nil {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		defer upstream.Close()
		if connection, _, err := http.NewResponseController(w).Hijack(); err == nil {
			defer connection.Close()
			fmt.Fprint(connection, "HTTP/1.1 200 OK\r\n\r\n")
			go func() { _, _ = io.Copy(connection, upstream) }()
			_, _ = io.Copy(upstream, connection)
		}
	}))
	return provider, string(certificate), fmt.Sprint("http://127.0.0.1:", port), targets
}

// namedListener gives mockoidc the host for its URLs.
type namedListener struct {
	net.Listener
	name string
}

func (l namedListener) Addr() net.Addr { return &net.UnixAddr{Name: l.name} }

func TestAProviderWithAPrivateCABehindAProxy(t *testing.T) {
	t.Parallel()
	l := &logins{world: prepare(t, withTraefik), keys: t.TempDir()}
	l.addKey("1.pem")
	l.shareSettings()
	must(l.Kubectl(t.Context(), "", "apply", "--server-side", "-f", "../deploy/login.yaml"))(t)
	provider, ca, proxyURL, targets := providerBehindProxy(t)
	write := func(text string) string {
		path := filepath.Join(t.TempDir(), "file")
		check(t, os.WriteFile(path, []byte(text), 0o600))
		return path
	}
	// Go never uses a proxy for 127.0.0.1 or localhost, but it does for this spelling, as it would for a cluster's address.
	cluster := must(l.As(t.Context(), localcluster.Name, localcluster.Name+"-login"))(t)
	cluster.Host = strings.Replace(cluster.Host, "127.0.0.1", "LOCALHOST", 1)
	launch := func(serviceHost string, flags ...string) *loginPod {
		p := &loginPod{t: t, ip: "127.0.0.1"}
		p.probes, _ = freeAddress(t)
		_, p.port = freeAddress(t)
		env := slices.Concat(programEnv, []string{"HTTPS_PROXY=" + proxyURL, "NO_PROXY=", "no_proxy=", "KUBERNETES_SERVICE_HOST=" + serviceHost})
		p.Process = must(localcluster.Run(write(""), env, l.program, append([]string{
			"login", "--kubeconfig", l.kubeconfig(cluster), "--namespace", l.namespace, "--url", "https://login.localhost", "--issuer", provider.Issuer(), "--client-id", provider.ClientID,
			"--client-secret-file", write(provider.ClientSecret), "--signing-keys", l.keys, "--listen", p.address(), "--health-probe-bind-address", p.probes,
		}, flags...)...))(t)
		t.Cleanup(p.Kill)
		return p
	}
	expectCheck := func(p *loginPod, want access.CheckResult) {
		t.Helper()
		contains(t, fetch(http.DefaultClient, "http://"+p.address()+access.ProviderCheckPath).body, string(want))
	}

	withBundle, withFile := launch("127.0.0.1"), launch("127.0.0.1", "--issuer-ca-file", write(ca))
	withBundle.awaitUnready("unknown authority")
	withFile.awaitReady()
	l.configure(settings{"oidc.ca_bundle": ca})
	expectCheck(withBundle.awaitReady(), access.CheckOK)

	other, _, err := cert.GenerateSelfSignedCertKey("other.localhost", nil, nil)
	check(t, err)
	late := launch("127.0.0.1").awaitReady()
	l.configure(settings{"oidc.ca_bundle": string(other)})
	eventually(t, "the other CA is in force", func() bool {
		return strings.Count(late.Log(), "A new config is in force") == 2 && strings.Count(withFile.Log(), "A new config is in force") == 3
	})
	expectCheck(late, access.CheckDown)
	expectCheck(withFile, access.CheckOK)
	equal(t, "whether a pod has asked the proxy for the API server", strings.Contains(targets.String(), "LOCALHOST"), false)

	launch("")
	eventually(t, "a program outside a pod asks the proxy for the API server", func() bool { return strings.Contains(targets.String(), "LOCALHOST") })
}

func TestARefusalSaysThatNoGroupsCame(t *testing.T) {
	l := beginLogins(t, "ingress")
	ide := l.workspace("shop", "{owner: ana@example.com, groups: [team]}")["ide"]
	// refuse returns the log lines of a person's refusals in a browser and at a terminal.
	refuse := func(who *mockoidc.MockUser) (lines []string) {
		equal(t, "the page", l.open(l.browser(), ide, who).code, http.StatusForbidden)
		token := l.consoleOf(who).begin("token", ide)
		token.fails("has no access")
		equal(t, "whether the person is told about settings", strings.Contains(token.errs.String(), "scopes"), false)
		for line := range strings.Lines(l.replicas[0].Log() + l.replicas[1].Log()) {
			if strings.Contains(line, "user="+who.Email) && strings.Contains(line, "cause=") {
				lines = append(lines, line)
			}
		}
		equal(t, "refusals in the log", len(lines), 2)
		return lines
	}
	for _, line := range refuse(person("bo", "other")) {
		equal(t, "no groups, in "+line, strings.Contains(line, "no groups"), false)
	}

	l.flags = func(int) []string { return []string{"--groups-claim=roles"} }
	for _, replica := range l.replicas {
		replica.Kill()
	}
	l.startReplicas("..")
	for _, line := range refuse(person("cy", "team")) {
		contains(t, line, "the provider sent no groups", "--scopes (login.scopes), now openid,email,groups", "--groups-claim (login.groupsClaim), now roles")
	}
}
