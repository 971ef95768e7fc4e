package sidecar

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/localcluster"
)

// listen serves on a loopback address, in a protocol.
func listen(t *testing.T, address, protocol string, handler http.HandlerFunc) (port int32) {
	listener, err := net.Listen("tcp", address)
	check(t, err)
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: handler, ErrorLog: log.New(io.Discard, "", 0)}}
	t.Cleanup(server.Close)
	if protocol == protocolH2C {
		server.Config.Protocols = new(http.Protocols)
		server.Config.Protocols.SetUnencryptedHTTP2(true)
	}
	if protocol == protocolHTTPS {
		server.StartTLS()
	} else {
		server.Start()
	}
	return int32(listener.Addr().(*net.TCPAddr).Port)
}

func TestReachingAndCheckingRealApps(t *testing.T) {
	anyHost := func(http.ResponseWriter, *http.Request) {}
	localOnly := func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasPrefix(r.Host, "localhost:") {
			w.WriteHeader(http.StatusForbidden)
		}
	}
	onIPv6 := func() string {
		_, free, err := localcluster.FreeAddress(t.Context()) // on IPv4 too, which the sidecar tries first
		check(t, err)
		return fmt.Sprint("[::1]:", free)
	}
	for _, tc := range []struct {
		name, address, speaks string
		handler               http.HandlerFunc
		app                   access.App
		status                int
		result                access.CheckResult
	}{
		{"plain", "127.0.0.1:0", "", anyHost, access.App{}, 200, access.CheckOK},
		{"on IPv6 only", onIPv6(), "", anyHost, access.App{}, 200, access.CheckOK},
		{"TLS", "127.0.0.1:0", protocolHTTPS, anyHost, access.App{Protocol: protocolHTTPS}, 200, access.CheckOK},
		{"TLS, not declared", "127.0.0.1:0", protocolHTTPS, anyHost, access.App{}, 400, access.CheckNeedsTLS},
		{"TLS, wrongly declared", "127.0.0.1:0", "", anyHost, access.App{Protocol: protocolHTTPS}, 502, access.CheckNeedsNoTLS},
		{"h2c", onIPv6(), protocolH2C, anyHost, access.App{Protocol: protocolH2C}, 200, access.CheckOK},
		{"local", "127.0.0.1:0", "", localOnly, access.App{Localhost: true}, 200, access.CheckOK},
		{"local, not declared", "127.0.0.1:0", "", localOnly, access.App{}, 403, access.CheckNeedsLocalhost},
		{"with a login of its own", "127.0.0.1:0", "", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) }, access.App{}, 403, access.CheckOK},
		{"broken", "127.0.0.1:0", "", func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, access.App{}, 502, access.CheckDown},
	} {
		p := start(t, newAppTransport().RoundTrip)
		tc.app.Port = listen(t, tc.address, tc.speaks, tc.handler)
		at, w := setApp(t, p, tc.app), httptest.NewRecorder()
		forward(t, p, w, newRequest("GET", ideOrigin+"/"), at, ana)
		equal(t, tc.name, w.Code, tc.status)

		var found access.Check
		w = try(t, middlewaresOf(p).serveOwnPaths, newRequest("GET", access.CheckPath), &requestScope{target: at})
		check(t, json.Unmarshal(w.Body.Bytes(), &found))
		equal(t, tc.name, found, access.Check{Probes: true, Login: access.CheckOK, App: tc.result})
	}
}

func TestAWebSocketsHeadersKeepTheirSpelling(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer listener.Close()
	go func() {
		connection, err := listener.Accept()
		if err != nil {
			return
		}
		defer connection.Close()
		answer := "400 Bad Request"
		for lines := bufio.NewScanner(connection); lines.Scan() && lines.Text() != ""; {
			if lines.Text() == "Sec-WebSocket-Key: k" {
				answer = "101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket"
			}
		}
		fmt.Fprintf(connection, "HTTP/1.1 %s\r\n\r\n", answer)
	}()

	p := start(t, newAppTransport().RoundTrip)
	at := setApp(t, p, access.App{Port: int32(listener.Addr().(*net.TCPAddr).Port)})
	port := listen(t, "127.0.0.1:0", "", func(w http.ResponseWriter, r *http.Request) {
		forward(t, p, w, r, at, ana)
	})
	r := newRequest("GET", fmt.Sprint("http://127.0.0.1:", port), "Connection", "Upgrade", "Upgrade", "websocket", "Sec-WebSocket-Key", "k")
	response, err := new(http.Transport).RoundTrip(r)
	check(t, err)
	defer response.Body.Close()
	equal(t, "status", response.StatusCode, http.StatusSwitchingProtocols)
}

func TestALinkThroughAServiceWorkerCannotBeFramedElsewhere(t *testing.T) {
	p, w := start(t, teapot), httptest.NewRecorder()
	p.ServeHTTP(w, newRequest("GET", ideOrigin, "Cookie", sessionCookie(t, key, access.SessionType, ideOrigin, time.Hour, ana),
		"Sec-Fetch-Site", "cross-site", "Sec-Fetch-Mode", "navigate", "Sec-Fetch-Dest", "empty", "Referer", otherOrigin+"/"))
	equal(t, "status", w.Code, 418)
	equal(t, "policy", w.Header().Get("Content-Security-Policy"), "frame-ancestors 'self' "+ideOrigin+" "+previewOrigin)
}

func TestThePageForNoAppNamesThePortAndWaits(t *testing.T) {
	p := start(t, func(*http.Request) (*http.Response, error) { return nil, &net.OpError{Op: "dial", Err: io.EOF} })
	for method, waits := range map[string]bool{"GET": true, "POST": false} {
		w := httptest.NewRecorder()
		forward(t, p, w, newRequest(method, ideOrigin, pageLoad...), ide, ana)
		equal(t, method+" names the port", strings.Contains(w.Body.String(), "Nothing listens on port 3100"), true)
		equal(t, method+" waits", strings.Contains(w.Body.String(), `{"name":"await","page":"`+access.AppStatePath+`"}`), waits)
	}
}
