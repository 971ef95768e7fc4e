package test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/router"
	accessweb "github.com/workspace-routing/workspace-routing/internal/web"
)

// strictProxy stands between Traefik and our programs, and behaves as F5's NGINX does with its defaults: it drops the port from
// Host, names its own listener's port, and refuses a response whose header exceeds 4 kB.
type strictProxy struct {
	// faulty also switches WebSockets off, and limits bodies to 1 MB.
	faulty atomic.Bool
}

func (p *strictProxy) to(address string) http.Handler {
	proxy := &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Scheme, r.Out.URL.Host, r.Out.URL.RawQuery = "http", address, r.In.URL.RawQuery
			r.Out.Host = (&url.URL{Host: r.In.Host}).Hostname()
			r.Out.Header.Set("X-Forwarded-Host", r.Out.Host)
			r.Out.Header.Set("X-Forwarded-Port", "443")
			if p.faulty.Load() {
				r.Out.Header.Del("Upgrade")
				r.Out.Header.Del("Connection")
			}
		},
		ModifyResponse: func(response *http.Response) error {
			var header strings.Builder
			_ = response.Header.Write(&header)
			if len("HTTP/1.1 \r\n\r\n")+len(response.Status)+header.Len() > 4096 {
				return errors.New("the header is too large")
			}
			return nil
		},
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if p.faulty.Load() && r.ContentLength > 1<<20 {
			_, _ = io.Copy(io.Discard, r.Body)
			w.WriteHeader(http.StatusRequestEntityTooLarge)
		} else {
			accessweb.Forward(proxy, w, r)
		}
	})
}

// beginBehindStrictProxy puts the proxy in front of the login service and of each sidecar. Traefik's port is not 443.
func beginBehindStrictProxy(t *testing.T) (*logins, *strictProxy) {
	l, proxy := beginLoginsWithLinks(t), &strictProxy{}
	l.startSidecar = func(directory string) int {
		return serveOnLoopback(t, proxy.to(fmt.Sprint("127.0.0.1:", l.serveSidecar(directory))))
	}
	var isInUse atomic.Bool
	toLogin := proxy.to(l.addresses[0])
	l.back("login", serveOnLoopback(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		isInUse.Store(true)
		toLogin.ServeHTTP(w, r)
	})))
	c := l.httpClient()
	eventually(t, "the login service is behind the proxy", func() bool { return fetch(c, l.loginURL+access.KeysPath).code == http.StatusOK && isInUse.Load() })
	return l, proxy
}

func TestARouterThatDropsThePortAndHasSmallBuffers(t *testing.T) {
	l, proxy := beginBehindStrictProxy(t)
	echoPort, _ := startTCPEcho(t)
	l.apply("shop", owner, endpoints(fmt.Sprintf("{name: ide, targetPort: %d, secure: true}", l.appPort), tcpEndpoint("echo", echoPort)))
	shop := urls(l.await("shop", ready))
	ide := shop["ide"]
	l.playKubelet("shop", map[string]string{"ide": ide, "echo": overHTTPS(shop["echo"])})
	l.playReadyPod()

	c, long := l.browser(), ide+"/deep?"+strings.Repeat("a=b,c&", 420)
	landed := l.open(c, long, person("ana"))
	equal(t, "where the login ends", landed.url, long)
	seen := appSaw(t, landed).Header
	equal(t, "the address that the app is given", []string{"https://" + seen.Get("X-Forwarded-Host"), seen.Get("X-Forwarded-Port")}, []string{ide, strconv.Itoa(l.router.HTTPSPort)})
	equal(t, "a form from its own page", send(c, http.MethodPost, ide, "Origin", ide).code, http.StatusOK)
	equal(t, "a form from another site", send(c, http.MethodPost, ide, "Origin", l.loginURL).code, http.StatusForbidden)
	// With a long path, this takes more than the 10 redirects that Go's client follows. Browsers follow 20.
	fresh := l.browser()
	fresh.CheckRedirect = func(_ *http.Request, via []*http.Request) error {
		if len(via) > 12 {
			return errors.New("too few redirects are left for a provider's own")
		}
		return nil
	}
	bookmarked := l.open(fresh, strings.Replace(long, ide, l.loginURL+"/open/"+l.namespace+"/shop/ide", 1), person("ana"))
	appSaw(t, bookmarked)
	equal(t, "a bookmark, with no session", bookmarked.url, long)
	contains(t, l.open(l.browser(), long+long, person("ana")).body, "too long to be kept")

	ana := l.consoleOf(person("ana"))
	appSaw(t, fetch(l.httpClient(), ide, access.TokenHeader, strings.TrimSpace(ana.begin("token", ide).succeeds())))
	tunnel := ana.begin("connect", shop["echo"])
	fmt.Fprint(tunnel.in, "hello")
	check(t, tunnel.in.Close())
	equal(t, "through a tunnel", tunnel.succeeds(), "hello (5 bytes)")

	link := strings.TrimSpace(ana.begin("share", l.namespace+"/shop", "ide", "--link").succeeds())
	appSaw(t, l.awaitEntry(l.browser(), link))
	l.createShare("port", "shop", fmt.Sprintf("port: %d", startApp(t)))
	appSaw(t, l.awaitEntry(c, l.awaitShare("port", v1alpha1.ShareReady, "").Status.URL))

	equal(t, "signing out, in a browser that names only its origin", send(c, http.MethodPost, l.loginURL+access.LogoutPath, "Origin", l.loginURL).code, http.StatusOK)
	awaitCode(t, c, ide, http.StatusUnauthorized)

	// doctor proves the same router, and then finds its faults.
	l.kubectl("", "create", "serviceaccount", "viewer")
	l.kubectl("", "create", "rolebinding", "viewer", "--clusterrole=view", "--serviceaccount="+l.namespace+":viewer")
	viewer, anonymous := l.kubeconfig(must(l.As(t.Context(), l.namespace, "viewer"))(t)), l.newConsole()
	const works = "ok WebSocket a message comes back ok upload all of 8 MiB arrive ok stream"
	anonymous.doctorFinds(viewer, nil, 0, "unknown traffic not tested, because that needs a login", "auth login")
	ana.doctorFinds(viewer, nil, 0, works)
	anonymous.doctorFinds(l.Kubeconfig, []string{"--idle", "1s"}, 0, works, "ok idle socket", "ok idle stream")

	proxy.faulty.Store(true)
	remedies := router.Named(l.routing("shop").Status.Router).On(l.data["cluster.routing.platform"]).Remedies
	ana.doctorFinds(viewer, nil, 1, "BROKEN WebSocket the response is 400 Bad Request to do ask your admin to "+remedies.WebSockets,
		"BROKEN upload the response is 413 Request Entity Too Large to do ask your admin to "+remedies.Uploads, "ok stream")
	refused := ana.begin("connect", shop["echo"])
	equal(t, "the exit status of connect", refused.exitCode(), 1)
	contains(t, refused.errs.String(), "the router does not pass WebSockets")
}

// doctorFinds waits for texts in doctor's one report on the traffic to the routing "shop".
func (c *console) doctorFinds(kubeconfig string, flags []string, wantCode int, parts ...string) {
	c.t.Helper()
	var output, traffic string
	var code int
	defer func() { c.t.Log(output) }()
	eventually(c.t, "doctor says "+parts[0], func() bool {
		job := c.begin(append([]string{"doctor", "--kubeconfig", kubeconfig, "-n", c.namespace, "--router-ca-file", c.caFile, "shop"}, flags...)...)
		code, output = job.exitCode(), job.out.String()+job.errs.String()
		_, traffic, _ = strings.Cut(strings.Join(strings.Fields(output), " "), "Traffic through the router")
		return strings.Contains(traffic, parts[0])
	})
	contains(c.t, traffic, parts...)
	equal(c.t, "the exit status, and the number of reports", []int{code, strings.Count(output, "Traffic through")}, []int{wantCode, 1})
}
