package test

import (
	"bufio"
	"encoding/base64"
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
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/oauth2-proxy/mockoidc"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/util/keyutil"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/access/sidecar"
	accessweb "github.com/workspace-routing/workspace-routing/internal/access/web"
	"github.com/workspace-routing/workspace-routing/internal/localcluster"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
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
	port := serveOnLoopback(t, balancer)
	w.back("login", port)
	awaitCode(t, w.httpClient(), l.loginURL+access.KeysPath, http.StatusOK)
	w.reconfigure(settings{"oidc.login_url": l.loginURL, "oidc.image": "example.com/image", "oidc.keys_url": fmt.Sprintf("http://127.0.0.1:%d/keys", port)})
	return l
}

func (l *logins) serveSidecar(directory string) int {
	t := l.t
	address, port := freeAddress(t)
	handler := must(sidecar.New(t.Context(), directory, slog.New(slog.NewTextHandler(&l.sidecarLog, nil))))(t)
	go func() { _ = accessweb.Serve(t.Context(), address, handler) }()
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

// shareSettings lets the login service read the ConfigMap in this test's namespace.
func (l *logins) shareSettings() {
	l.kubectl(fmt.Sprintf(`
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: settings}, rules: [{apiGroups: [""], resources: [configmaps], verbs: [list, watch]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: settings}, roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: settings},
 subjects: [{kind: ServiceAccount, namespace: %[1]s, name: %[1]s-login}]}`, localcluster.Name), "apply", "-f", "-")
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
			check(l.t, l.Back(l.t.Context(), service.(*corev1.Service), func(corev1.ServicePort) int { return port }))
		}
		for _, url := range urls {
			awaitCode(l.t, l.httpClient(), url, http.StatusUnauthorized)
		}
	}
}

// bringPolicy plays the kubelet until a sidecar has taken a policy that is new to it.
// One that is undone before the sidecar has read it leaves the login service's decisions in force, until they run out.
func (l *logins) bringPolicy(name string) {
	taken := func() int { return strings.Count(l.sidecarLog.String(), "A policy is in force") }
	before := taken()
	eventually(l.t, "the sidecar of "+name+" has a new policy", func() bool {
		l.playKubelet(name, nil)
		return taken() > before
	})
}

func (l *logins) browser() *http.Client {
	c := l.httpClient()
	c.Jar = must(cookiejar.New(nil))(l.t)
	return c
}

func person(name string, groups ...string) *mockoidc.MockUser {
	return &mockoidc.MockUser{Subject: name, Email: name + "@example.com", EmailVerified: true, Groups: groups}
}

// open navigates to a URL, as someone whom the identity provider has yet to see.
func (l *logins) open(c *http.Client, url string, who mockoidc.User) answer {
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

func TestOIDCLetsInOnlyThePeopleNamed(t *testing.T) {
	for _, platform := range []string{"ingress", "gateway"} {
		t.Run(platform, func(t *testing.T) {
			l := beginLogins(t, platform)
			shop := l.workspace("shop", "{owner: Ana@example.com, groups: [team]}")
			first := shop["ide"] + "/deep/link?a=b%20c"
			got := l.open(l.browser(), first, person("ana"))
			equal(t, "where the owner lands", fmt.Sprint(got.code, got.url), fmt.Sprint(http.StatusOK, first))

			unverified := person("ana")
			unverified.EmailVerified = false
			equal(t, "answers", map[string]int{
				"group":           l.open(l.browser(), shop["ide"], person("cy", "other", "team")).code,
				"guest":           l.open(l.browser(), shop["preview"], person("guest")).code,
				"guest elsewhere": l.open(l.browser(), shop["ide"], person("guest")).code,
				"stranger":        l.open(l.browser(), shop["ide"], person("eve", "other")).code,
				"unverified":      l.open(l.browser(), shop["ide"], unverified).code,
				"anonymous":       fetch(l.browser(), shop["ide"], "X-Forwarded-Email", "ana@example.com").code,
			}, map[string]int{"group": 200, "guest": 200, "guest elsewhere": 403, "stranger": 403, "unverified": 403, "anonymous": 401})
			contains(t, l.open(l.browser(), shop["ide"], person("<b>")).body, "&lt;b&gt;@example.com", "not shared with you")
			for _, host := range []string{l.loginURL, shop["ide"]} {
				health := fetch(l.httpClient(), host+access.HealthPath)
				equal(t, "a balancer's health check", fmt.Sprint(health.code, health.body), "200")
			}
			l.loggedNoError()
		})
	}
}

func TestWhatTheAppSeesBehindOIDC(t *testing.T) {
	l := beginLogins(t, "ingress")
	shop, other := l.workspace("shop", "{owner: ana@example.com, users: [bo@example.com]}"), l.workspace("other", "{owner: eve@example.com}")
	c := l.browser()
	l.open(c, shop["ide"], person("ana"))

	var seen seenByApp
	body := fetch(c, shop["ide"], "Authorization", "Bearer app", "Cookie", "theme=dark", "X-Forwarded-User", "root", "X_Forwarded_Email", "root", "X-Auth-Request-User", "root").body
	check(t, json.Unmarshal([]byte(body), &seen))
	equal(t, "headers", []string{seen.Header.Get("Authorization"), seen.Header.Get("Cookie"), seen.Header.Get("X-Forwarded-User")}, []string{"Bearer app", "theme=dark", "ana@example.com"})
	if strings.Contains(body, "root") || strings.Contains(body, "eyJ") {
		t.Errorf("a forged header or a token reached the app: %s", body)
	}
	for _, path := range []string{"/healthz", "/editor/healthz"} {
		health := fetch(l.httpClient(), shop["ide"]+path)
		equal(t, path, fmt.Sprint(health.code, health.body, health.header.Get("X-Private")), "418")
	}

	lookAlike := strings.Replace(shop["ide"], "shop-ide", "evil", 1)
	for origin, want := range map[string]int{shop["ide"]: 200, shop["preview"]: 200, other["ide"]: 403, lookAlike: 403, "null": 403} {
		equal(t, "POST from "+origin, send(c, http.MethodPost, shop["ide"], "Origin", origin).code, want)
		equal(t, "frame in "+origin, fetch(c, shop["ide"], "Sec-Fetch-Site", "same-site", "Sec-Fetch-Dest", "iframe", "Referer", origin+"/").code, want)
		_, err := dial(t, c, shop["ide"], http.Header{"Origin": {origin}})
		equal(t, "WebSocket from "+origin, err == nil, want == 200)
	}
	equal(t, "a link from elsewhere", fetch(c, shop["ide"], "Sec-Fetch-Site", "same-site", "Sec-Fetch-Dest", "document").code, 200)
	stream, err := c.Get(shop["ide"] + "/stream")
	check(t, err)
	defer stream.Body.Close()
	equal(t, "the start of a stream", must(bufio.NewReader(stream.Body).ReadString('\n'))(t), "first\n")

	// Removing a person also ends what they have open.
	guest := l.browser()
	l.open(guest, shop["ide"], person("bo"))
	guestSocket, ownerSocket := must(dial(t, guest, shop["ide"], nil))(t), must(dial(t, c, shop["ide"], nil))(t)
	equal(t, "the guest's WebSocket echoes", echoes(t, guestSocket), true)
	l.workspace("shop", "{owner: ana@example.com}")
	eventually(t, "the guest's WebSocket has ended", func() bool { return !echoes(t, guestSocket) })
	equal(t, "the guest's next request", fetch(guest, shop["ide"]).code, http.StatusForbidden)
	equal(t, "the owner's WebSocket echoes", echoes(t, ownerSocket), true)
}

func TestOIDCRefusesMisusedTokens(t *testing.T) {
	l := beginLogins(t, "ingress")
	shop, other := l.workspace("shop", "{owner: ana@example.com}"), l.workspace("other", "{owner: ana@example.com}")
	ide, ana := shop["ide"], person("ana")
	param := func(address, name string) string { return must(url.Parse(address))(t).Query().Get(name) }
	alter := func(token string) string {
		parts := strings.Split(token, ".")
		claims := must(base64.RawURLEncoding.DecodeString(parts[1]))(t)
		parts[1] = base64.RawURLEncoding.EncodeToString(append([]byte(`{"x":1,`), claims[1:]...))
		return strings.Join(parts, ".")
	}

	c := l.browser()
	callback := l.upTo(access.CallbackPath, c, ide, ana)
	grant, challenge := param(callback, access.ParamGrant), param(callback, access.ParamChallenge)
	// A grant for another host, but for this very browser.
	elsewhere := l.upTo(access.CallbackPath, c, l.loginURL+access.StartPath+"?"+url.Values{"origin": {other["ide"]}, "challenge": {challenge}}.Encode(), ana)
	key := must(keyutil.PrivateKeyFromFile(filepath.Join(l.keys, "1.pem")))(t)
	signer := jose.SigningKey{Algorithm: jose.ES256, Key: jose.JSONWebKey{Key: key, KeyID: must(jose.ParseSignedCompact(grant, []jose.SignatureAlgorithm{jose.ES256}))(t).Signatures[0].Header.KeyID}}
	signed := func(lifetime time.Duration) string {
		return must(access.Sign(signer, access.GrantType, ide, time.Now().Add(lifetime), access.Grant{Login: access.Login{Identity: access.Identity{User: ana.Email}}, Challenge: challenge}))(t)
	}
	for name, wrong := range map[string]string{
		"altered": alter(grant), "expired": signed(-time.Minute), "for another host": param(elsewhere, access.ParamGrant),
		"for another browser": param(l.upTo(access.CallbackPath, l.browser(), ide, ana), access.ParamGrant),
	} {
		equal(t, "a grant that is "+name, fetch(c, strings.Replace(callback, grant, wrong, 1)).code, http.StatusForbidden)
	}
	equal(t, "the right grant in another browser", fetch(l.browser(), callback).code, http.StatusForbidden)
	direct := *c
	direct.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	cookies := fetch(&direct, strings.Replace(callback, grant, signed(time.Hour), 1)).header.Values("Set-Cookie")
	session := must(http.ParseSetCookie(cookies[len(cookies)-1]))(t)
	equal(t, "host-only, Secure and HttpOnly", []bool{session.Domain == "", session.Secure, session.HttpOnly}, []bool{true, true, true})
	again := fetch(&direct, callback)
	equal(t, "a grant used twice, while its session lasts", fmt.Sprint(again.code, again.header.Get("Location")), "302"+ide+"/")
	fetch(&direct, ide+access.SignOutPath)
	equal(t, "a grant used twice", fetch(c, callback).code, http.StatusForbidden)
	session = must(http.ParseSetCookie(fetch(&direct, l.upTo(access.CallbackPath, c, ide, ana)).header.Values("Set-Cookie")[1]))(t)

	with := func(url, cookie string) int {
		return fetch(l.httpClient(), url, "Cookie", session.Name+"="+cookie).code
	}
	sessionKey := jose.SigningKey{Algorithm: jose.HS256, Key: must(os.ReadFile(filepath.Join(l.mounts["shop"], access.SessionKeyFile)))(t)}
	lasting := func(lifetime time.Duration) string {
		return must(access.Sign(sessionKey, access.SessionType, ide, time.Now().Add(lifetime), access.Identity{User: ana.Email}))(t)
	}
	equal(t, "cookies", map[string]int{
		"right": with(ide, session.Value), "unexpired": with(ide, lasting(time.Hour)), "expired": with(ide, lasting(-time.Minute)), "altered": with(ide, alter(session.Value)),
		"a grant": with(ide, grant), "at another endpoint": with(shop["preview"], session.Value), "at another workspace": with(other["ide"], session.Value),
	}, map[string]int{"right": 200, "unexpired": 200, "expired": 401, "altered": 401, "a grant": 401, "at another endpoint": 401, "at another workspace": 401})
	brief := lasting(2 * time.Second)
	with(ide, brief)
	eventually(t, "a cookie that has been seen expires too", func() bool { return with(ide, brief) == http.StatusUnauthorized })

	for _, origin := range []string{"https://other.example", ide + ".other.example", ide + "@other.example", strings.Replace(ide, "https", "http", 1), l.loginURL, ""} {
		got := fetch(&direct, l.loginURL+access.StartPath+"?"+url.Values{"origin": {origin}, "challenge": {challenge}}.Encode())
		equal(t, "returning to "+origin, got.code, http.StatusBadRequest)
	}
	equal(t, "where a path like a URL leads", l.open(l.browser(), ide+"/%2F/other.example", ana).url, ide+"/%2F/other.example")
	equal(t, "the provider's answer in another browser", fetch(l.browser(), l.upTo("/callback", l.browser(), ide, ana)).code, http.StatusBadRequest)
	for name, value := range map[string]string{"nonce": "other", "code_challenge": challenge} {
		victim := l.browser()
		authorize := l.upTo(mockoidc.AuthorizationEndpoint, victim, ide, ana)
		equal(t, "a login with another "+name, fetch(victim, strings.Replace(authorize, param(authorize, name), value, 1)).code, http.StatusBadGateway)
	}
}

func TestSigningKeysRotateWithNoRestart(t *testing.T) {
	l := beginLogins(t, "ingress")
	ide, ana := l.workspace("shop", "{owner: ana@example.com}")["ide"], person("ana")
	early, during, late := l.browser(), l.browser(), l.browser()
	l.open(early, ide, ana)
	duringCallback, lateCallback := l.upTo(access.CallbackPath, during, ide, ana), l.upTo(access.CallbackPath, late, ide, ana)

	l.addKey("2.pem")
	equal(t, "a grant from before the new key", fetch(during, duringCallback).code, http.StatusOK)
	check(t, os.Remove(filepath.Join(l.keys, "1.pem")))
	equal(t, "a grant by the withdrawn key", fetch(late, lateCallback).code, http.StatusForbidden)
	equal(t, "a new login", l.open(l.browser(), ide, ana).code, http.StatusOK)
	equal(t, "an older session", fetch(early, ide).code, http.StatusOK)
}
