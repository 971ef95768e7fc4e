package web

import (
	"bufio"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"testing"
	"time"
)

// dialProxy returns a connection to a proxy for an app's address.
func dialProxy(t *testing.T, app string) (net.Conn, *bufio.Reader) {
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: app})
	proxy.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, 0)
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { Forward(proxy, w, r) }))
	t.Cleanup(front.Close)
	connection, err := new(net.Dialer).DialContext(t.Context(), "tcp", front.Listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { connection.Close() })
	_ = connection.SetDeadline(time.Now().Add(time.Minute))
	return connection, bufio.NewReader(connection)
}

func TestAnAppMayRespondBeforeItHasTheWholeBody(t *testing.T) {
	app := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(w).EnableFullDuplex()
		_ = http.NewResponseController(w).Flush()
		_, _ = io.Copy(w, r.Body)
	}))
	t.Cleanup(app.Close)
	connection, responses := dialProxy(t, app.Listener.Addr().String())
	fmt.Fprint(connection, "POST / HTTP/1.1\r\nHost: app\r\nContent-Length: 11\r\n\r\nfirst")
	response, err := http.ReadResponse(responses, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	fmt.Fprint(connection, "second")
	if echo, err := io.ReadAll(response.Body); err != nil || string(echo) != "firstsecond" {
		t.Errorf("the echo is %q, with error %v", echo, err)
	}
}

func TestABodyThatNobodyReadsHoldsNothingUp(t *testing.T) {
	connection, responses := dialProxy(t, "127.0.0.1:0")
	for i, rest := range []string{"\r\nbody", "\r\nbody", "\r\nbody", "Expect: 100-continue\r\n\r\n"} {
		fmt.Fprint(connection, "POST / HTTP/1.1\r\nHost: app\r\nContent-Length: 4\r\n"+rest)
		response, err := http.ReadResponse(responses, nil)
		if err != nil {
			t.Fatalf("request %d: %v", i, err)
		}
		response.Body.Close()
		if response.StatusCode != http.StatusBadGateway {
			t.Errorf("request %d: %s", i, response.Status)
		}
	}
}
