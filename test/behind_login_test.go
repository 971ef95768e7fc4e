package test

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/health"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"

	"github.com/workspace-routing/workspace-routing/internal/access"
)

// startApps runs apps that a plain proxy cannot reach, and returns their ports by name.
func startApps(t *testing.T) map[string]int {
	says := func(text string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, text) }
	}
	overTLS := httptest.NewTLSServer(says("over TLS"))
	t.Cleanup(overTLS.Close)
	_, free := freeAddress(t) // on IPv4 too, which the proxy tries first
	onIPv6 := &httptest.Server{Listener: must(net.Listen("tcp", fmt.Sprint("[::1]:", free)))(t), Config: &http.Server{Handler: says("on IPv6")}}
	onIPv6.Start()
	t.Cleanup(onIPv6.Close)
	listener, server := must(net.Listen("tcp", "127.0.0.1:0"))(t), grpc.NewServer()
	healthv1.RegisterHealthServer(server, health.NewServer())
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	local := serveOnLoopback(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case !strings.HasPrefix(r.Host, "localhost:"):
			w.WriteHeader(http.StatusForbidden)
		case r.URL.Path == "/":
			http.Redirect(w, r, "http://"+r.Host+"/lab", http.StatusFound)
		default:
			fmt.Fprint(w, "local")
		}
	}))
	return map[string]int{"tls": portOf(overTLS.Listener), "six": portOf(onIPv6.Listener), "grpc": portOf(listener), "local": local}
}

// protect serves ports behind the login, with attributes by name.
func (l *logins) protect(ports map[string]int, attributes map[string]string) map[string]string {
	var list []string
	for endpoint, port := range ports {
		list = append(list, fmt.Sprintf("{name: %s, targetPort: %d, secure: true, attributes: {%s}}", endpoint, port, attributes[endpoint]))
	}
	l.apply("shop", owner, endpoints(list...))
	got := urls(l.await("shop", ready))
	l.playKubelet("shop", got)
	return got
}

func TestAppsOfEveryKindBehindTheLogin(t *testing.T) {
	t.Parallel()
	for _, platform := range []string{"ingress", "gateway"} {
		t.Run(platform, func(t *testing.T) {
			l := beginLogins(t, platform)
			ports := startApps(t)
			ports["api"] = l.appPort
			got := l.protect(ports, map[string]string{"tls": "appProtocol: https", "grpc": "appProtocol: h2c", "local": "appHost: localhost"})
			c := l.browser()
			appSaw(t, l.open(c, got["api"], person("ana")))
			equal(t, "answers", []string{navigate(c, got["tls"]).body, navigate(c, got["six"]).body, navigate(c, got["local"]).body}, []string{"over TLS", "on IPv6", "local"})
			equal(t, "where the local app's redirect leads", navigate(c, got["local"]).url, got["local"]+"/lab")

			preflight := func(from string) response {
				return send(l.httpClient(), http.MethodOptions, got["api"], "Origin", from, "Access-Control-Request-Method", "PUT", "Access-Control-Request-Headers", "content-type")
			}
			own := preflight(got["local"])
			equal(t, "a sibling's preflight", fmt.Sprint(own.code, own.body, own.header["Access-Control-Allow-Origin"], own.header["Access-Control-Allow-Headers"]),
				fmt.Sprint(204, "", []string{got["local"]}, []string{"content-type"}))
			equal(t, "another site's", preflight(l.loginURL).code, http.StatusUnauthorized)

			navigate(c, got["grpc"])
			address, transport := must(url.Parse(got["grpc"]))(t), l.router.Transport()
			connection := must(grpc.NewClient("passthrough:///"+address.Host, grpc.WithTransportCredentials(credentials.NewTLS(transport.TLSClientConfig)),
				grpc.WithContextDialer(func(ctx context.Context, address string) (net.Conn, error) {
					return transport.DialContext(ctx, "tcp", address)
				})))(t)
			defer connection.Close()
			calls, cookies := healthv1.NewHealthClient(connection), c.Jar.Cookies(address)
			loggedIn := metadata.AppendToOutgoingContext(t.Context(), "cookie", cookies[len(cookies)-1].String())
			must(calls.Check(loggedIn, &healthv1.HealthCheckRequest{}))(t)
			stream := must(calls.Watch(loggedIn, &healthv1.HealthCheckRequest{}))(t)
			equal(t, "a stream's first message", must(stream.Recv())(t).GetStatus(), healthv1.HealthCheckResponse_SERVING)
			_, err := calls.Check(t.Context(), &healthv1.HealthCheckRequest{})
			contains(t, fmt.Sprint(err), "Unauthenticated")
			l.staysQuiet()
		})
	}
}

func TestDoctorSeesWhatTheLoginHides(t *testing.T) {
	l := beginLogins(t, "ingress")
	ports := startApps(t)
	delete(ports, "grpc")
	_, ports["closed"] = freeAddress(t)
	ports["failing"] = serveOnLoopback(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusInternalServerError) }))
	l.protect(ports, nil)
	l.playReadyPod()
	says := l.newConsole().doctorSays
	says("six", "unknown HTTP asks for a login, and the sidecar reaches the login service and the app; doctor could not look past the login you are not logged in")
	says("tls", "BROKEN HTTP the app speaks TLS to do give the endpoint the attribute appProtocol: https")
	says("local", "BROKEN HTTP the app refuses its public Host to do give the endpoint the attribute appHost: localhost")
	says("closed", "BROKEN HTTP the sidecar answers, but the app behind it does not")
	loggedIn := l.consoleOf(person("ana"))
	loggedIn.doctorSays("six", "ok HTTP 200 OK, behind the login")
	loggedIn.doctorFinds(l.Kubeconfig, nil, 1, "ok WebSocket a message comes back ok upload all of 8 MiB arrive ok stream")
	loggedIn.doctorSays("failing", "answers 500 Internal Server Error to do see the app's log")

	keysAt := func(address string) {
		l.reconfigure(settings{"oidc.keys_url": address})
		eventually(t, "the policy has "+address, func() bool {
			l.playKubelet("shop", nil)
			return strings.Contains(string(must(os.ReadFile(filepath.Join(l.mounts["shop"], access.PolicyFile)))(t)), address)
		})
	}
	keysAt(fmt.Sprintf("https://127.0.0.1:%d/keys", ports["tls"]))
	says("six", "BROKEN HTTP the sidecar does not trust the login service's certificate to do ask your admin to put the login service's CA into oidc.ca_bundle")
	keysAt("http://" + l.addresses[0] + access.KeysPath)
	l.replicas[0].Kill()
	says("six", "BROKEN HTTP the sidecar gets no answer from the login service")
}
