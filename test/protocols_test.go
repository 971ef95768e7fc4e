package test

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/workspace-routing/workspace-routing/internal/localcluster"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
)

const (
	grpcApp = `{name: grpc, targetPort: 50051, attributes: {appProtocol: h2c}}`
	tlsApp  = `{name: tls, targetPort: 8443, attributes: {appProtocol: https}}`
)

func portOf(listener net.Listener) int { return listener.Addr().(*net.TCPAddr).Port }

func TestGRPCAndHTTPSAppsBesideAPlainOne(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct{ platform, router, tls string }{
		{"ingress", "traefik", "router"}, {"ingress", "generic", "off"}, {"gateway", "auto", "router"}, {"gateway", "generic", "off"},
	} {
		t.Run(fmt.Sprint(tc), func(t *testing.T) {
			w := begin(t, withTraefik, settings{"platform": tc.platform, "router": tc.router, "tls": tc.tls, "gateway.parent": localcluster.Gateway})
			contains(t, w.controller.Log(), "router="+strings.Replace(tc.router, "auto", "traefik", 1))
			listener, server, state := must(net.Listen("tcp", "127.0.0.1:0"))(t), grpc.NewServer(), health.NewServer()
			healthv1.RegisterHealthServer(server, state)
			go func() { _ = server.Serve(listener) }()
			defer server.Stop()
			overTLS := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "over TLS") }))
			defer overTLS.Close()
			apps := map[int32]int{8080: startApp(t), 50051: portOf(listener), 8443: portOf(overTLS.Listener)}

			w.apply("shop", endpoints(web, grpcApp, tlsApp))
			got := urls(w.await("shop", ready))
			for _, service := range w.children(kinds.Service, "shop") {
				check(t, w.Back(t.Context(), service.(*corev1.Service), func(port corev1.ServicePort) int { return apps[port.Port] }))
			}
			contains(t, awaitCode(t, w.httpClient(), got["web"], http.StatusOK).body, `"URI":"/"`)
			equal(t, "the HTTPS app's answer", awaitCode(t, w.httpClient(), got["tls"], http.StatusOK).body, "over TLS")

			transport, security := w.router.Transport(), insecure.NewCredentials()
			if tc.tls == "router" {
				security = credentials.NewTLS(transport.TLSClientConfig)
			}
			connection := must(grpc.NewClient("passthrough:///"+must(url.Parse(got["grpc"]))(t).Host, grpc.WithTransportCredentials(security),
				grpc.WithContextDialer(func(ctx context.Context, address string) (net.Conn, error) {
					return transport.DialContext(ctx, "tcp", address)
				})))(t)
			defer connection.Close()
			calls := healthv1.NewHealthClient(connection)
			eventually(t, "a call is answered", func() bool {
				_, err := calls.Check(t.Context(), &healthv1.HealthCheckRequest{})
				return err == nil
			})
			stream := must(calls.Watch(t.Context(), &healthv1.HealthCheckRequest{}))(t)
			equal(t, "the stream's first message", must(stream.Recv())(t).GetStatus(), healthv1.HealthCheckResponse_SERVING)
			state.Shutdown()
			equal(t, "its second", must(stream.Recv())(t).GetStatus(), healthv1.HealthCheckResponse_NOT_SERVING)
			w.staysQuiet()

			w.apply("shop", endpoints(web))
			w.awaitChildren(kinds.Service, "shop", 1)
		})
	}
}
