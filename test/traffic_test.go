package test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coder/websocket"
	corev1 "k8s.io/api/core/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/localcluster"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
)

// seenByApp is the app's answer.
type seenByApp struct {
	URI    string
	Header http.Header
}

// startApp runs an app that echoes WebSocket messages, and describes any other request.
func startApp(t *testing.T) (port int) {
	return serveOnLoopback(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("Upgrade") != "":
			if socket, err := websocket.Accept(w, r, &websocket.AcceptOptions{InsecureSkipVerify: true}); err == nil {
				stream := websocket.NetConn(t.Context(), socket, websocket.MessageText)
				_, _ = io.Copy(stream, stream)
			}
		case r.URL.Path == "/stream":
			fmt.Fprintln(w, "first")
			w.(http.Flusher).Flush()
			<-r.Context().Done()
		case strings.HasSuffix(r.URL.Path, "/healthz"):
			w.Header().Set("X-Private", "private")
			http.Error(w, "private", http.StatusTeapot)
		default:
			w.Header().Set("Content-Type", "text/plain")
			_ = json.NewEncoder(w).Encode(seenByApp{r.RequestURI, r.Header})
		}
	}))
}

func serveOnLoopback(t *testing.T, handler http.Handler) (port int) {
	server := httptest.NewServer(handler)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return portOf(server.Listener)
}

// back points a routing's Service at a local port, as a pod would.
func (w *world) back(name string, port int) {
	w.t.Helper()
	check(w.t, w.Back(w.t.Context(), w.service(name), func(corev1.ServicePort) int { return port }))
}

func (w *world) httpClient() *http.Client {
	transport := w.router.Transport()
	w.t.Cleanup(transport.CloseIdleConnections)
	return &http.Client{Transport: transport}
}

// awaitCode allows for the router, which learns of a backend a moment after we make it.
func awaitCode(t *testing.T, c *http.Client, url string, code int) (got response) {
	t.Helper()
	eventually(t, fmt.Sprint(url, " answers ", code), func() bool {
		got = fetch(c, url)
		return got.code == code
	})
	return got
}

func dial(t *testing.T, c *http.Client, url string, header http.Header) (*websocket.Conn, error) {
	socket, _, err := websocket.Dial(t.Context(), url, &websocket.DialOptions{HTTPClient: c, HTTPHeader: header}) //nolint:bodyclose // The library does.
	if err == nil {
		t.Cleanup(func() { _ = socket.CloseNow() })
	}
	return socket, err
}

func echoes(t *testing.T, socket *websocket.Conn) bool {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	_ = socket.Write(ctx, websocket.MessageText, []byte("hello"))
	_, message, _ := socket.Read(ctx)
	return string(message) == "hello"
}

func TestTrafficThroughTraefik(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct{ platform, tls, schemes string }{
		{"ingress", "off", "http ws"}, {"ingress", "router", "https wss"}, {"gateway", "off", "http ws"}, {"gateway", "router", "https wss"},
	} {
		t.Run(tc.platform+" with TLS "+tc.tls, func(t *testing.T) {
			w := begin(t, withTraefik, settings{"platform": tc.platform, "tls": tc.tls, "gateway.parent": localcluster.Gateway})
			w.apply("shop", endpoints(`{name: web, targetPort: 8080, protocol: https, path: "/a%2Cb?x=1"}`, `{name: terminal, targetPort: 8080, protocol: ws}`))
			// Ready comes before there is a pod.
			got := urls(w.await("shop", ready))
			equal(t, "schemes", strings.Split(got["web"], ":")[0]+" "+strings.Split(got["terminal"], ":")[0], tc.schemes)
			w.back("shop", startApp(t))
			c := w.httpClient()
			contains(t, awaitCode(t, c, got["web"], http.StatusOK).body, `"/a%2Cb?x=1"`)
			// The router may learn of one host's backend before the other's.
			awaitCode(t, c, "http"+strings.TrimPrefix(got["terminal"], "ws"), http.StatusOK)
			equal(t, "the WebSocket echoes", echoes(t, must(dial(t, c, got["terminal"], nil))(t)), true)
			w.loggedNoError()
			w.staysQuiet()
		})
	}
}

func TestTheGatewaysRefusalIsShown(t *testing.T) {
	w := begin(t, withTraefik, settings{"platform": "gateway"}, settings{"gateway.parent": "default/private"})
	must(w.Kubectl(t.Context(), fmt.Sprintf(`---
{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {name: private, namespace: default},
 spec: {gatewayClassName: traefik, listeners: [{name: web, port: %d, protocol: HTTP, allowedRoutes: {namespaces: {from: Same}}}]}}`, w.router.HTTPPort), "apply", "-f", "-"))(t)
	w.apply("shop", endpoints(web))
	w.await("shop", failed, "Gateway default/private", string(gatewayv1.RouteReasonNotAllowedByListeners))
	w.configure(settings{"gateway.parent": localcluster.Gateway + "/web"})
	w.await("shop", ready)
	w.awaitChildren(kinds.HTTPRoute, "shop", 1)
}

func TestMovingFailsNoRequest(t *testing.T) {
	startFirst(t)
	const count = 20
	w := begin(t, withTraefik, settings{"gateway.parent": localcluster.Gateway, "retire_after": "5s"})
	port, c := startApp(t), w.httpClient()
	for i := range count {
		w.apply(fmt.Sprint("w", i), endpoints(web))
		w.back(fmt.Sprint("w", i), port)
	}
	for i := range count {
		awaitCode(t, c, w.await(fmt.Sprint("w", i), ready).Status.MainURL, http.StatusOK)
	}

	ctx, stop := context.WithCancel(t.Context())
	var client sync.WaitGroup
	var requests atomic.Int32
	defer client.Wait()
	defer stop()
	client.Go(func() {
		for i := 0; ctx.Err() == nil; i++ {
			r := &routing{}
			if w.Get(ctx, w.key(fmt.Sprint("w", i%count)), r) != nil {
				continue
			}
			if got := fetch(c, r.Status.MainURL); got.code != http.StatusOK || r.Status.Phase != ready {
				t.Errorf("%s is %s, and %s answers %d %s", r.Name, r.Status.Phase, r.Status.MainURL, got.code, got.body)
				return
			}
			requests.Add(1)
			time.Sleep(5 * time.Millisecond)
		}
	})
	moved := func(kind string) {
		for i := range count {
			w.until(fmt.Sprint("w", i), "has moved", func(r *routing) bool {
				routes := exposed(r, "web").Routes
				return len(routes) == 1 && routes[0].Kind == kind && strings.Contains(r.Status.MainURL, localcluster.OtherSuffix)
			})
		}
		after := requests.Load()
		eventually(t, "every URL has been tried again", func() bool { return t.Failed() || requests.Load() > after+2*count })
	}
	w.configure(settings{"suffix": localcluster.OtherSuffix})
	moved("Ingress")
	w.configure(settings{"platform": "gateway"})
	w.awaitChildren(kinds.HTTPRoute, "", count)
	w.restart()
	moved("HTTPRoute")
	equal(t, "Ingresses", w.children(kinds.Ingress, ""), nil)
	equal(t, "warnings", w.warnings("w0"), nil)
	t.Logf("%d requests", requests.Load())
}

func TestAMistypedGatewayHarmsNothing(t *testing.T) {
	w := begin(t, withTraefik, settings{"grace_period": "2s"})
	w.apply("shop", endpoints(web))
	w.back("shop", startApp(t))
	url, ingress := w.await("shop", ready).Status.MainURL, w.ingress("shop", "web")

	w.configure(settings{"platform": "gateway", "gateway.parent": "default/traefic", "retire_after": "0s"})
	r := w.awaitDegraded("shop", v1alpha1.ReasonMoveStalled)
	contains(t, degraded(r).Message, "default/traefic", "gateway.parent")
	equal(t, "URL", r.Status.MainURL, url)
	awaitCode(t, w.httpClient(), url, http.StatusOK)
	w.awaitWarnings("shop", v1alpha1.ReasonMoveStalled)

	w.configure(settings{"platform": "ingress"})
	w.awaitDegraded("shop", "")
	w.awaitChildren(kinds.HTTPRoute, "shop", 0)
	equal(t, "the Ingress", w.ingress("shop", "web").UID, ingress.UID)
}
