package doctor

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/workspace-routing/workspace-routing/internal/access"
	m "github.com/workspace-routing/workspace-routing/internal/model/modeltest"
	"github.com/workspace-routing/workspace-routing/internal/router"
	"github.com/workspace-routing/workspace-routing/internal/sidecar"
)

const probedOrigin = "https://shop-web.example.com"

var (
	routingKey = bytes.Repeat([]byte("k"), 32)
	someRouter = profile{"some", router.Remedies{WebSockets: "allow sockets", Uploads: "allow uploads", Streams: "allow streams", IdleConnections: "allow idling"}}
)

// routerTo returns a proxy to a real sidecar, which has one endpoint at probedOrigin.
func routerTo(t *testing.T) *httputil.ReverseProxy {
	directory := t.TempDir()
	policy, err := json.Marshal(access.Policy{Endpoints: map[string]access.Endpoint{"web": {App: access.App{Port: 1}}}})
	if err := errors.Join(err, os.WriteFile(filepath.Join(directory, access.PolicyFile), policy, 0o600),
		os.WriteFile(filepath.Join(directory, access.SessionKeyFile), routingKey, 0o600)); err != nil {
		t.Fatal(err)
	}
	handler, err := sidecar.New(t.Context(), directory, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: start(t, handler.ServeHTTP).Listener.Addr().String()})
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	return proxy
}

func proberVia(t *testing.T, via http.HandlerFunc, out io.Writer) *prober {
	server, roots := startTLS(t, via)
	return &prober{
		site:     &site{Doctor: &Doctor{Roots: roots, Out: out}, url: &url.URL{Scheme: "https", Host: strings.TrimPrefix(probedOrigin, "https://")}, address: server.Listener.Addr().String()},
		patience: time.Minute,
		token: func(_ context.Context, idle time.Duration) (string, error) {
			return access.SignProbe(routingKey, probedOrigin, idle)
		},
	}
}

// impatientConn is closed when nothing has been received for a time, as a router's connection to its backend is.
type impatientConn struct{ net.Conn }

func (c impatientConn) Read(data []byte) (int, error) {
	_ = c.SetReadDeadline(time.Now().Add(time.Second))
	return c.Conn.Read(data)
}

func bufferResponses(response *http.Response) error {
	body, _ := io.ReadAll(response.Body)
	response.Body = io.NopCloser(bytes.NewReader(body))
	return nil
}

func TestEachFaultOfARouterGetsItsOwnLine(t *testing.T) {
	t.Parallel()
	const (
		socket = "ok WebSocket a message comes back "
		upload = "ok upload all of 8 MiB arrive "
		stream = "ok stream the first event arrives while the response is open"
	)
	for _, tc := range []struct {
		name string
		idle time.Duration
		// fault changes a request before the router passes it on.
		fault func(*http.Request)
		want  string
	}{
		{"none", time.Second, func(*http.Request) {}, socket + upload + stream +
			" waiting up to 1s ok idle socket it still works after 1s without traffic ok idle stream it still works after 1s without traffic"},
		{"WebSockets are off", time.Second, func(r *http.Request) { r.Header.Del("Upgrade") },
			"BROKEN WebSocket the response is 400 Bad Request to do ask your admin to allow sockets " + upload + stream +
				" waiting up to 1s unknown idle socket not tested, because an earlier test did not pass, or doctor was interrupted ok idle stream it still works after 1s without traffic"},
		{"bodies are truncated", 0, func(r *http.Request) {
			r.Body, r.ContentLength = io.NopCloser(io.LimitReader(r.Body, 1<<20)), min(r.ContentLength, 1<<20)
		}, socket + "BROKEN upload "},
		{"bodies are changed", 0, func(r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			r.Body = io.NopCloser(bytes.NewReader(make([]byte, len(body))))
		}, socket + "BROKEN upload what arrives is not what was sent to do ask your admin to allow uploads " + stream},
		{"the token is dropped", 0, func(r *http.Request) { r.Header.Del(access.ProbeHeader) }, "BROKEN WebSocket the response is 403 Forbidden"},
		{"the sidecar refuses", 0, func(r *http.Request) { r.Header.Set("Origin", probedOrigin) }, "unknown WebSocket not tested, because the sidecar refuses with 403 Forbidden"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			t.Parallel()
			var out strings.Builder
			proxy := routerTo(t)
			p := proberVia(t, func(w http.ResponseWriter, r *http.Request) { tc.fault(r); proxy.ServeHTTP(w, r) }, &out)
			p.Idle = tc.idle
			sound := p.examine(t.Context(), someRouter)
			if got := strings.Join(strings.Fields(out.String()), " "); !strings.HasPrefix(got, tc.want) || sound == strings.Contains(tc.want, "BROKEN") {
				t.Errorf("got %t and:\n%s", sound, &out)
			}
		})
	}
}

func TestAnUploadLimit(t *testing.T) {
	t.Parallel()
	p := proberVia(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.WriteHeader(http.StatusRequestEntityTooLarge)
	}, nil)
	expect(t, row{"a limit", uploads.diagnose(p.upload(t.Context()), someRouter), finding{broken, "413", "allow uploads"}})
}

func TestBuffering(t *testing.T) {
	t.Parallel()
	proxy := routerTo(t)
	proxy.ModifyResponse = bufferResponses
	p := proberVia(t, proxy.ServeHTTP, nil)
	p.patience = time.Second
	givesUp := proberVia(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, access.StreamOpen) }, nil)
	expect(t,
		row{"until the end", streams.diagnose(p.stream(t.Context(), 0), someRouter), finding{broken, "buffered", "allow streams"}},
		row{"until the router gives up", streams.diagnose(givesUp.stream(t.Context(), 0), someRouter), finding{broken, "cut off", "allow streams"}},
	)
}

func TestAnIdleCutIsReportedWhenItHappens(t *testing.T) {
	t.Parallel()
	proxy := routerTo(t)
	proxy.Transport = &http.Transport{DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
		connection, err := new(net.Dialer).DialContext(ctx, network, address)
		return impatientConn{connection}, err
	}}
	p := proberVia(t, proxy.ServeHTTP, nil)
	expect(t,
		row{"a WebSocket", idleWebSockets.diagnose(p.webSocket(t.Context(), time.Hour), someRouter), finding{broken, "", "allow idling"}},
		row{"a stream", idleStreams.diagnose(p.stream(t.Context(), time.Hour), someRouter), finding{broken, "", "allow idling"}},
	)
}

func TestASidecarCanNeitherWriteToTheTerminalNorSendWithoutEnd(t *testing.T) {
	t.Parallel()
	for _, start := range []string{"HTTP/1.1 500 PRIVATE\r\n\r\n", "PRIVATE\r\n", "HTTP/1.1 200 OK\r\nPrivate: ", "HTTP/1.1 200 OK\r\n\r\n{\"sha256\": \""} {
		var out strings.Builder
		sound := proberVia(t, func(w http.ResponseWriter, _ *http.Request) {
			connection, _, err := http.NewResponseController(w).Hijack()
			if err != nil {
				t.Error(err)
				return
			}
			defer connection.Close()
			for text := start; err == nil; text = strings.Repeat("PRIVATE", 1000) {
				_, err = io.WriteString(connection, text)
			}
		}, &out).examine(t.Context(), someRouter)
		if sound || strings.Count(out.String(), "BROKEN") != 3 || strings.Contains(out.String(), "PRIVATE") {
			t.Errorf("after %q:\n%.1000s", start, &out)
		}
	}
}

func TestDiagnoseTraffic(t *testing.T) {
	t.Parallel()
	support := func(status int, probes bool, err error) finding {
		return diagnoseProbeSupport(status, access.Check{Probes: probes}, err)
	}
	expect(t,
		row{"no setting", uploads.diagnose(result{ending: cut}, profile{name: "some"}), finding{broken, "closed", "in front of the router; router profile some"}},
		row{"a slow upload", uploads.diagnose(result{ending: timedOut}, someRouter), finding{unknown, "not finished", "faster network"}},
		row{"an idle cut", idleStreams.diagnose(result{ending: cut, idle: time.Minute}, someRouter), finding{broken, "closed after 1m0s", "allow idling"}},
		row{"a silent cut", idleWebSockets.diagnose(result{ending: timedOut, idle: time.Hour}, someRouter), finding{broken, "after 1h0m0s", "allow idling"}},
		row{"access ends", idleStreams.diagnose(result{ending: accessEnded}, someRouter), finding{unknown, "has ended", "log in"}},
		row{"no token", streams.diagnose(result{ending: noToken}, someRouter), finding{unknown, "no token", "auth login"}},
		row{"today's sidecar", support(200, true, nil), finding{}},
		row{"the second release's", support(200, false, nil), finding{unknown, "too old", "restart"}},
		row{"the first release's", support(401, false, nil), finding{unknown, "too old", "restart"}},
		row{"a busy one", support(503, false, nil), finding{unknown, "busy", "again"}},
		row{"none", support(0, false, errTimeout), finding{unknown, "does not answer", "again"}},
	)
}

func TestProfileOf(t *testing.T) {
	t.Parallel()
	generic, traefik := router.Named(router.Generic), router.Named("traefik")
	for _, tc := range []struct {
		name, kind string
		want       profile
	}{
		{"traefik", "Ingress", profile{"traefik", traefik.Ingress.Remedies}},
		{"traefik", "HTTPRoute", profile{"traefik", traefik.Gateway.Remedies}},
		{"traefik", "Route", profile{router.Generic, generic.Route.Remedies}},
		{"", "Ingress", profile{router.Generic, generic.Ingress.Remedies}},
		{"newer", "HTTPRoute", profile{router.Generic, generic.Gateway.Remedies}},
	} {
		if got := profileOf(tc.name, tc.kind); got != tc.want {
			t.Errorf("%s with %s: got %v", tc.name, tc.kind, got)
		}
	}
}

func TestWhichRoutesAreProbed(t *testing.T) {
	t.Parallel()
	w := served(t, m.Login+m.Endpoints("{name: ide, targetPort: 1, secure: true}", "{name: ssh, targetPort: 22, protocol: tcp, secure: true}",
		"{name: big, targetPort: 2, secure: true}", "{name: grpc, targetPort: 3, secure: true, attributes: {appProtocol: h2c}}", "{name: open, targetPort: 4}"))
	w.routing.Spec.Endpoints["tools"][2].Annotations = map[string]string{"size": "1m"}
	var endpoints []*endpoint
	for _, exposed := range w.routing.Status.ExposedEndpoints["tools"] {
		endpoints = append(endpoints, &endpoint{workspace: w, ExposedEndpoint: exposed})
	}
	var got []string
	for i, group := range w.groupByRoute(endpoints) {
		for _, e := range group.endpoints {
			got = append(got, fmt.Sprint(i, e.Name))
		}
	}
	if diff := cmp.Diff([]string{"0ide", "0ssh", "1big"}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
