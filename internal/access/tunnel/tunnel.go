// Package tunnel carries one TCP connection over a WebSocket.
//
// A binary message holds data, and a text message says that its sender has no more. Once both have said so,
// they close normally. Any other end is an error, so that a cut transfer never passes for a whole one.
package tunnel

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/gorilla/websocket"
)

// Subprotocol names this use of a WebSocket.
const Subprotocol = "tcp.workspacerouting.io"

const (
	bufferSize = 64 << 10
	// heartbeat is below the 30 s after which the strictest balancers drop an idle connection.
	heartbeat = 20 * time.Second
	endOfData = "EOF"
)

// Stream is the near end of a tunnel.
type Stream interface {
	io.ReadWriter
	CloseWrite() error
}

// Tunnel is an open WebSocket.
type Tunnel struct {
	// Sent and Received count bytes of data.
	Sent, Received atomic.Int64

	socket *websocket.Conn
}

// IsAskedFor reports whether a request opens a tunnel.
func IsAskedFor(r *http.Request) bool {
	return websocket.IsWebSocketUpgrade(r) && slices.Contains(websocket.Subprotocols(r), Subprotocol)
}

// Accept answers such a request, also when it fails.
func Accept(w http.ResponseWriter, r *http.Request) (*Tunnel, error) {
	socket, err := (&websocket.Upgrader{Subprotocols: []string{Subprotocol}}).Upgrade(w, r, nil)
	return &Tunnel{socket: socket}, err
}

// Dial opens a tunnel at an HTTPS origin, with a transport's settings. If it is refused, the response has the start of its body.
func Dial(ctx context.Context, via *http.Transport, origin string, header http.Header) (*Tunnel, *http.Response, error) {
	dialer := websocket.Dialer{
		Proxy: via.Proxy, NetDialContext: via.DialContext, TLSClientConfig: via.TLSClientConfig.Clone(),
		Subprotocols: []string{Subprotocol}, HandshakeTimeout: 30 * time.Second, WriteBufferSize: bufferSize,
	}
	if dialer.TLSClientConfig != nil {
		// The transport may have offered HTTP/2.
		dialer.TLSClientConfig.NextProtos = nil
	}
	socket, refusal, err := dialer.DialContext(ctx, "wss"+strings.TrimPrefix(origin, "https"), header)
	if err != nil {
		return nil, refusal, err
	}
	if socket.Subprotocol() != Subprotocol {
		socket.Close()
		return nil, nil, errors.New("a WebSocket answers there, but it is not a tunnel")
	}
	return &Tunnel{socket: socket}, nil, nil
}

// Close drops a tunnel that is not being carried.
func (t *Tunnel) Close() error { return t.socket.Close() }

// Carry copies both ways until the tunnel or ctx ends, and closes the tunnel. The caller then closes the stream.
func (t *Tunnel) Carry(ctx context.Context, near Stream) (err error) {
	defer t.Close()
	defer func() {
		if connection, is := near.(*net.TCPConn); is && err != nil {
			// A reset tells the program at this end that something is missing.
			_ = connection.SetLinger(0)
		}
	}()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	halves, closed := make(chan error, 2), make(chan error, 1)
	go func() { halves <- t.send(near) }()
	go func() { closed <- t.receive(near, halves) }()
	go t.beat(ctx)
	go t.closeAfter(ctx, halves)
	select {
	case err := <-closed:
		return explain(err)
	case <-ctx.Done():
		cause := context.Cause(ctx)
		t.sayClosed(websocket.ClosePolicyViolation, strings.TrimSuffix(cause.Error(), ": "+context.Canceled.Error()), time.Now().Add(time.Second))
		return cause
	}
}

// closeAfter closes once both directions are done, or reading the near end has failed. The far end's answer ends Carry.
func (t *Tunnel) closeAfter(ctx context.Context, halves <-chan error) {
	var failed error
	for range 2 {
		select {
		case <-ctx.Done():
			return
		case err := <-halves:
			// What a program has sent before it stopped reading still has to arrive.
			if failed = errors.Join(failed, err); errors.Is(err, errRead) {
				t.sayClosed(websocket.CloseInternalServerErr, "the connection was reset", time.Time{})
				return
			}
		}
	}
	if failed != nil {
		t.sayClosed(websocket.CloseInternalServerErr, "the connection was closed while data was on its way", time.Time{})
	} else {
		t.sayClosed(websocket.CloseNormalClosure, "", time.Time{})
	}
}

func (t *Tunnel) sayClosed(code int, reason string, deadline time.Time) {
	_ = t.socket.WriteControl(websocket.CloseMessage, websocket.FormatCloseMessage(code, reason), deadline)
}

var errRead = errors.New("cannot read")

func (t *Tunnel) send(near io.Reader) error {
	buffer := make([]byte, bufferSize)
	for {
		n, readErr := near.Read(buffer)
		if n > 0 {
			if err := t.socket.WriteMessage(websocket.BinaryMessage, buffer[:n]); err != nil {
				return err
			}
			t.Sent.Add(int64(n))
		}
		if errors.Is(readErr, io.EOF) {
			return t.socket.WriteMessage(websocket.TextMessage, []byte(endOfData))
		} else if readErr != nil {
			return errRead
		}
	}
}

// receive reports once on done that no more will be written to the near end. It reads on until the WebSocket closes.
func (t *Tunnel) receive(near Stream, done chan<- error) error {
	buffer, writing := make([]byte, bufferSize), true
	for {
		kind, message, err := t.socket.NextReader()
		if err != nil {
			return err
		}
		if writing && kind == websocket.TextMessage {
			// A program that has gone altogether has missed nothing.
			_ = near.CloseWrite()
			done <- nil
			writing = false
		}
		for writing {
			// TLS hands a message over in records. One write for all of them is much cheaper.
			n, readErr := io.ReadFull(message, buffer)
			t.Received.Add(int64(n))
			if n > 0 {
				if _, err := near.Write(buffer[:n]); err != nil {
					done <- err
					writing = false
				}
			}
			if readErr != nil {
				break
			}
		}
	}
}

// beat sends pongs, which need no answer: a far end that is slow to read is not dead.
func (t *Tunnel) beat(ctx context.Context) {
	for ticks := time.Tick(heartbeat); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
			if t.socket.WriteControl(websocket.PongMessage, nil, time.Time{}) != nil {
				return
			}
		}
	}
}

func explain(err error) error {
	switch closed, is := errors.AsType[*websocket.CloseError](err); {
	case is && closed.Code == websocket.CloseNormalClosure:
		return nil
	case is && closed.Code != websocket.CloseAbnormalClosure:
		return fmt.Errorf("the tunnel was closed: %q", closed.Text)
	}
	return fmt.Errorf("the tunnel broke: %w", err)
}
