package web

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"syscall"
	"testing"
)

func sendBufferOf(t *testing.T, socket *net.TCPConn) (size int) {
	raw, err := socket.SyscallConn()
	if err == nil {
		_ = raw.Control(func(fd uintptr) { size, err = syscall.GetsockoptInt(int(fd), syscall.SOL_SOCKET, syscall.SO_SNDBUF) })
	}
	if err != nil {
		t.Error(err)
	}
	return size
}

func TestOnlyUntrustedCallersGetSmallSocketBuffers(t *testing.T) {
	app := httptest.NewServer(http.NotFoundHandler())
	defer app.Close()
	limited := make(chan [2]bool)
	s := serveHandler(t, tight, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/stranger" {
			Admit(w, r)
		}
		if r.URL.Path == "/guest" {
			r = LimitSockets(r)
		}
		_, _ = w.Write(make([]byte, 2*socketBuffer))
		var toApp *net.TCPConn
		trace := &httptrace.ClientTrace{GotConn: func(info httptrace.GotConnInfo) { toApp = info.Conn.(*net.TCPConn) }}
		forwarded, _ := http.NewRequestWithContext(httptrace.WithClientTrace(r.Context(), trace), http.MethodGet, app.URL, nil)
		response, err := new(http.Transport).RoundTrip(forwarded)
		if err != nil {
			t.Error(err)
			close(limited)
			return
		}
		defer response.Body.Close()
		toClient := r.Context().Value(connKey{}).(*conn).TCPConn
		limited <- [2]bool{sendBufferOf(t, toClient) == 2*socketBuffer, sendBufferOf(t, toApp) == 2*socketBuffer}
	}))
	for path, want := range map[string][2]bool{"/stranger": {true, false}, "/guest": {true, true}, "/owner": {false, false}} {
		connection := s.send(request("GET", path, ""))
		go func() { _, _ = io.Copy(io.Discard, connection) }()
		if got := <-limited; got != want {
			t.Errorf("%s: the sockets to the client and to the app are limited: %v, want %v", path, got, want)
		}
	}
}
