package tunnel

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gorilla/websocket"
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
	return openOver(t, strictConn{here}, strictConn{there})
}

// lossyConn loses all that is written to it once isSilent is set.
type lossyConn struct {
	net.Conn
	isSilent *atomic.Bool
}

func (c lossyConn) Write(data []byte) (int, error) {
	if c.isSilent.Load() {
		return len(data), nil
	}
	return c.Conn.Write(data)
}

func (c lossyConn) Close() error {
	if c.isSilent.Load() {
		return c.SetReadDeadline(time.Now())
	}
	return c.Conn.Close()
}

func openOverLossyNetwork(t *testing.T) (client, server *Tunnel, isSilent *atomic.Bool) {
	t.Helper()
	here, there := net.Pipe()
	isSilent = new(atomic.Bool)
	client, server = openOver(t, lossyConn{here, isSilent}, lossyConn{there, isSilent})
	return client, server, isSilent
}

func openOver(t *testing.T, here, there net.Conn) (client, server *Tunnel) {
	t.Helper()
	accepted := make(chan *Tunnel)
	go func() {
		defer close(accepted)
		if r, err := http.ReadRequest(bufio.NewReader(there)); err == nil {
			tunnel, _ := Accept(hijackable{httptest.NewRecorder(), there}, r)
			accepted <- tunnel
		}
	}()
	dialer := newDialer(&http.Transport{})
	dialer.NetDialTLSContext = func(context.Context, string, string) (net.Conn, error) { return here, nil }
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

func TestBothEndsNoticeASilentNetwork(t *testing.T) {
	for _, after := range []time.Duration{0, heartbeat - time.Second, time.Hour + time.Second} {
		synctest.Test(t, func(t *testing.T) {
			client, server, isSilent := openOverLossyNetwork(t)
			clientIn, toClient := io.Pipe()
			serverIn, toServer := io.Pipe()
			defer toClient.Close()
			defer toServer.Close()
			relayed := []<-chan error{startRelay(t, client, clientIn, io.Discard), startRelay(t, server, serverIn, io.Discard)}
			time.Sleep(after)
			isSilent.Store(true)
			_, err := io.WriteString(toClient, "typing on changes nothing")
			check(t, err)
			time.Sleep(89 * time.Second)
			for _, ended := range relayed {
				if len(ended) == 0 {
					t.Fatalf("silent after %s: the tunnel is still open", after)
				}
				endsWith(t, ended, "nothing has arrived for 70 s")
			}
		})
	}
}

func TestAStalledReaderIsNotTakenForSilence(t *testing.T) {
	for _, bothStall := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			client, server, _ := openOverLossyNetwork(t)
			data := noise(1, 1<<20)
			stalling := func(into *bytes.Buffer, stalls bool) io.Writer {
				return writerFunc(func(part []byte) (int, error) {
					if stalls && into.Len() == 0 {
						time.Sleep(100 * time.Second)
					}
					return into.Write(part)
				})
			}
			var atClient, atServer bytes.Buffer
			clientRelayed := startRelay(t, client, bytes.NewReader(data), stalling(&atClient, true))
			serverRelayed := startRelay(t, server, bytes.NewReader(data), stalling(&atServer, bothStall))
			time.Sleep(100 * time.Second)
			endsWith(t, clientRelayed, "")
			endsWith(t, serverRelayed, "")
			if !bytes.Equal(atClient.Bytes(), data) || !bytes.Equal(atServer.Bytes(), data) {
				t.Errorf("the client got %d bytes and the server %d", atClient.Len(), atServer.Len())
			}
		})
	}
}

func TestAClientWithNoHeartbeatStaysConnected(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, server, _ := openOverLossyNetwork(t)
		serverIn, toServer := io.Pipe()
		relayed := startRelay(t, server, serverIn, io.Discard)
		time.AfterFunc(time.Hour+time.Second, func() { _, _ = io.WriteString(toServer, "still here") })
		if kind, data, err := client.socket.ReadMessage(); kind != websocket.BinaryMessage || string(data) != "still here" {
			t.Errorf("read %q, %v", data, err)
		}
		check(t, errors.Join(client.Close(), toServer.Close()))
		endsWith(t, relayed, "broke")
	})
}
