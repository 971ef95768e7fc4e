package tunnel

import (
	"bufio"
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// strictConn breaks when nothing has come for 30 s, as a balancer does.
type strictConn struct{ net.Conn }

func (c strictConn) Read(data []byte) (int, error) {
	_ = c.SetReadDeadline(time.Now().Add(30 * time.Second))
	return c.Conn.Read(data)
}

type hijackable struct {
	http.ResponseWriter
	net.Conn
}

func (h hijackable) Write(data []byte) (int, error) { return h.Conn.Write(data) }

func (h hijackable) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	return h.Conn, bufio.NewReadWriter(bufio.NewReader(h.Conn), bufio.NewWriter(h.Conn)), nil
}

// openInMemory returns both ends of a tunnel that a fake clock can wait on.
func openInMemory(t *testing.T) (client, server *Tunnel) {
	t.Helper()
	here, there := net.Pipe()
	accepted := make(chan *Tunnel)
	go func() {
		defer close(accepted)
		if r, err := http.ReadRequest(bufio.NewReader(there)); err == nil {
			tunnel, _ := Accept(hijackable{httptest.NewRecorder(), strictConn{there}}, r)
			accepted <- tunnel
		}
	}()
	dialer := newDialer(&http.Transport{})
	dialer.NetDialTLSContext = func(context.Context, string, string) (net.Conn, error) { return strictConn{here}, nil }
	socket, response, err := dialer.DialContext(t.Context(), "wss://tunnel.test", nil)
	check(t, err)
	check(t, response.Body.Close())
	return &Tunnel{socket: socket}, <-accepted
}

func TestAnIdleTunnelStaysOpen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, server := openInMemory(t)
		clientIn, toClient := io.Pipe()
		serverIn, toServer := io.Pipe()
		var atClient, atServer strings.Builder
		clientRelayed, serverRelayed := startRelay(t, client, clientIn, &atClient), startRelay(t, server, serverIn, &atServer)
		for _, feed := range []*io.PipeWriter{toClient, toServer} {
			// The second hour is half-closed.
			time.Sleep(time.Hour + time.Second)
			go func() {
				_, _ = io.WriteString(feed, "still here")
				_ = feed.Close()
			}()
		}
		endsWith(t, clientRelayed, "")
		endsWith(t, serverRelayed, "")
		if atClient.String() != "still here" || atServer.String() != "still here" {
			t.Errorf("the client got %q and the server %q", &atClient, &atServer)
		}
	})
}

func TestABreakIsNoticedWhileTheProgramDoesNotRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, server := openInMemory(t)
		silent, unread := io.Pipe()
		defer silent.Close()
		stalled, out := io.Pipe()
		defer stalled.Close()
		defer unread.Close()
		clientRelayed, serverRelayed := startRelay(t, client, strings.NewReader("unread"), io.Discard), startRelay(t, server, silent, out)
		synctest.Wait()
		check(t, client.Close())
		endsWith(t, clientRelayed, "broke")
		endsWith(t, serverRelayed, "broke")
	})
}
