package test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/cookiejar"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/oauth2-proxy/mockoidc"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/util/keyutil"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/localcluster"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
	"github.com/workspace-routing/workspace-routing/internal/sidecar"
	accessweb "github.com/workspace-routing/workspace-routing/internal/web"
)

// logins is a world with an identity provider, and two replicas of the login service behind Traefik.
type logins struct {
	*world
	provider       *mockoidc.MockOIDC
	loginURL, keys string
	appPort        int
	mounts         map[string]string

	// addresses are those of the replicas.
	addresses [2]string
	replicas  [2]*localcluster.Process
	// flags are further ones, for the next start of each replica.
	flags func(replica int) []string
	// startSidecar serves a mounted Secret.
	startSidecar func(directory string) (port int)
	sidecarLog   transcript
	// callsFail makes the sidecars unreachable for the controller, so that only playKubelet brings them a policy.
	callsFail atomic.Bool
}

func loginSettings(platform string) settings {
	return settings{"platform": platform, "gateway.parent": localcluster.Gateway + "/websecure", "tls": "router", "default_class": "oidc"}
}

func beginLogins(t *testing.T, platform string) *logins {
	return addLogins(begin(t, withTraefik, loginSettings(platform)), "..")
}

// addLogins installs the login service from a source tree.
func addLogins(w *world, source string) *logins {
	t := w.t
	l := &logins{world: w, provider: must(mockoidc.Run())(t), keys: t.TempDir(), appPort: startApp(t), mounts: map[string]string{}}
	t.Cleanup(func() { _ = l.provider.Shutdown() })
	l.startSidecar = l.serveSidecar
	l.addKey("1.pem")

	// The login service gets its host from a routing like any other.
	w.apply("login", "routingClass: basic", endpoints(web))
	l.loginURL = w.await("login", ready).Status.MainURL
	var replicas []http.Handler
	for i := range l.addresses {
		l.addresses[i], _ = freeAddress(t)
		replicas = append(replicas, httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: l.addresses[i]}))
	}
	l.startReplicas(source)
	// Every login starts on one replica and ends on the other.
	balancer := http.NewServeMux()
	balancer.Handle(access.StartPath, replicas[0])
	balancer.Handle("/", replicas[1])
	port := serveOnLoopback(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { accessweb.Forward(balancer, w, r) }))
	w.back("login", port)
	awaitCode(t, w.httpClient(), l.loginURL+access.KeysPath, http.StatusOK)
	w.reconfigure(settings{"oidc.login_url": l.loginURL, "oidc.image": "example.com/image", "oidc.keys_url": fmt.Sprintf("http://127.0.0.1:%d/keys", port)})
	return l
}

func (l *logins) serveSidecar(directory string) int {
	t := l.t
	address, port := freeAddress(t)
	handler := must(sidecar.New(t.Context(), directory, slog.New(slog.NewTextHandler(&l.sidecarLog, nil))))(t)
	filtered := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == access.SyncPath && l.callsFail.Load() {
			w.WriteHeader(http.StatusBadGateway)
		} else {
			handler.ServeHTTP(w, r)
		}
	})
	go func() { _ = accessweb.Serve(t.Context(), address, filtered) }()
	awaitCode(t, http.DefaultClient, "http://"+address+access.HealthPath, http.StatusOK)
	return port
}

// startReplicas runs the login service with the rights that a source tree ships for it.
func (l *logins) startReplicas(source string) {
	t := l.t
	must(l.Kubectl(t.Context(), "", "apply", "--server-side", "-f", filepath.Join(source, "deploy/login.yaml")))(t)
	kubeconfig := l.kubeconfig(must(l.As(t.Context(), localcluster.Name, localcluster.Name+"-login"))(t))
	l.shareSettings()
	secret := filepath.Join(t.TempDir(), "secret")
	check(t, os.WriteFile(secret, []byte(l.provider.ClientSecret+"\n"), 0o600))
	for i, address := range l.addresses {
		args := []string{
			"login", "--kubeconfig", kubeconfig, "--url", l.loginURL, "--issuer", l.provider.Issuer(), "--client-id", l.provider.ClientID,
			"--client-secret-file", secret, "--signing-keys", l.keys, "--scopes=email,groups", "--listen", address, "--health-probe-bind-address=0",
		}
		// The first release read no settings.
		if source == ".." {
			args = append(args, "--namespace", l.namespace)
		}
		if l.flags != nil {
			args = append(args, l.flags(i)...)
		}
		l.replicas[i] = l.spawn(args...)
		awaitCode(t, http.DefaultClient, "http://"+address+access.KeysPath, http.StatusOK)
	}
}

// shareSettings gives the login service, in this test's namespace, the rights that are shipped for the controller's.
func (l *logins) shareSettings() {
	for document := range strings.SplitSeq(string(must(os.ReadFile("../config/login/rbac.yaml"))(l.t)), "---\n") {
		if strings.Contains(document, "\nkind: Role") {
			l.kubectl(strings.Replace(document, "namespace: "+localcluster.Name, "namespace: "+l.namespace, 1), "apply", "-f", "-")
		}
	}
}

func (l *logins) addKey(name string) {
	check(l.t, os.WriteFile(filepath.Join(l.keys, name), must(keyutil.MakeEllipticPrivateKeyPEM())(l.t), 0o600))
}

// workspace applies a routing with the protected endpoints "ide" and "preview", and plays the kubelet for its sidecar.
func (l *logins) workspace(name, people string) map[string]string {
	l.t.Helper()
	l.apply(name, "access: "+people, endpoints(
		fmt.Sprintf(`{name: ide, targetPort: %d, secure: true, path: /editor/}`, l.appPort),
		fmt.Sprintf(`{name: preview, targetPort: %d, secure: true, access: {users: [guest@example.com]}}`, l.appPort)))
	got := urls(l.await(name, ready))
	got["ide"] = strings.TrimSuffix(got["ide"], "/editor/")
	equal(l.t, "the Service's target", l.service(name).Spec.Ports[0].TargetPort, intstr.FromString("login-proxy"))
	l.playKubelet(name, got)
	return got
}

// playKubelet brings a sidecar's files up to date. The first time it starts one, and waits for it at the URLs.
func (l *logins) playKubelet(name string, urls map[string]string) {
	l.t.Helper()
	running := l.mounts[name] != ""
	if !running {
		l.mounts[name] = l.t.TempDir()
	}
	for file, data := range l.awaitChildren(kinds.Secret, name, 1)[0].(*corev1.Secret).Data {
		path := filepath.Join(l.mounts[name], file)
		check(l.t, os.WriteFile(path+".new", data, 0o600))
		check(l.t, os.Rename(path+".new", path))
	}
	if !running {
		port := l.startSidecar(l.mounts[name])
		for _, service := range l.children(kinds.Service, name) {
			check(l.t, l.Back(l.t.Context(), service.(*corev1.Service), func(p corev1.ServicePort) int {
				// An open endpoint's port leads straight to its app.
				return cmp.Or(int(p.TargetPort.IntVal), port)
			}))
		}
		for _, url := range urls {
			awaitCode(l.t, l.httpClient(), url, http.StatusUnauthorized)
		}
	}
}

// bringPolicy plays the kubelet until the mounted policy has changed, and waits until the sidecar has that version.
// One that is undone before the sidecar has read it leaves the login service's decisions in force, until they run out.
func (l *logins) bringPolicy(name string) {
	mounted := func() (policy access.Policy) {
		check(l.t, json.Unmarshal(must(os.ReadFile(filepath.Join(l.mounts[name], access.PolicyFile)))(l.t), &policy))
		return policy
	}
	before := mounted().Version
	eventually(l.t, "the sidecar of "+name+" has a new policy", func() bool {
		l.playKubelet(name, nil)
		version := mounted().Version
		return version != before && strings.Contains(l.sidecarLog.String(), fmt.Sprint("version=", version))
	})
}

func (l *logins) browser() *http.Client {
	c := l.httpClient()
	c.Jar = must(cookiejar.New(nil))(l.t)
	// Over HTTP/1 a proxy written in Go, as Traefik is, can cut a long response to a form short (go.dev/issue/40747).
	c.Transport.(*http.Transport).ForceAttemptHTTP2 = true
	return c
}

func person(name string, groups ...string) *mockoidc.MockUser {
	return &mockoidc.MockUser{Subject: name, Email: name + "@example.com", EmailVerified: true, Groups: groups}
}

// open navigates to a URL, as someone whom the identity provider has yet to see.
func (l *logins) open(c *http.Client, url string, who mockoidc.User) response {
	l.provider.QueueUser(who)
	return fetch(c, url, "Accept", "text/html")
}

// upTo is like open, but returns the first URL with that path without following it.
func (l *logins) upTo(path string, c *http.Client, url string, who *mockoidc.MockUser) string {
	stopping := *c
	stopping.CheckRedirect = func(r *http.Request, _ []*http.Request) error {
		if r.URL.Path == path {
			return http.ErrUseLastResponse
		}
		return nil
	}
	return l.open(&stopping, url, who).header.Get("Location")
}
