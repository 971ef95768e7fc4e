// Package tunnel carries one TCP connection over a WebSocket.
//
// A binary message holds data, and a text message says that its sender has no more. Once both have said so,
// they close normally. Any other end is an error, so that a cut transfer never passes for a whole one.
package tunnel

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/gorilla/websocket"
)

// Subprotocol names this use of a WebSocket.
const Subprotocol = "tcp.workspacerouting.io"

const bufferSize = 64 << 10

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

// IsHandshake reports whether a request opens a tunnel.
func IsHandshake(r *http.Request) bool {
	return websocket.IsWebSocketUpgrade(r) && slices.Contains(websocket.Subprotocols(r), Subprotocol)
}

// Accept answers such a request, also when it fails.
func Accept(w http.ResponseWriter, r *http.Request) (*Tunnel, error) {
	socket, err := (&websocket.Upgrader{Subprotocols: []string{Subprotocol}}).Upgrade(w, r, nil)
	return &Tunnel{socket: socket}, err
}

// Dial opens a tunnel at an HTTPS origin, with a transport's settings. If it is refused, the response has the start of its body.
func Dial(ctx context.Context, via *http.Transport, origin string, header http.Header) (*Tunnel, *http.Response, error) {
	socket, refusal, err := newDialer(via).DialContext(ctx, "wss"+strings.TrimPrefix(origin, "https"), header)
	if err != nil {
		return nil, refusal, err
	}
	if socket.Subprotocol() != Subprotocol {
		socket.Close()
		return nil, nil, errors.New("a WebSocket answers there, but it is not a tunnel")
	}
	return &Tunnel{socket: socket}, nil, nil
}

func newDialer(via *http.Transport) *websocket.Dialer {
	dialer := &websocket.Dialer{
		Proxy: via.Proxy, NetDialContext: via.DialContext, TLSClientConfig: via.TLSClientConfig.Clone(),
		Subprotocols: []string{Subprotocol}, HandshakeTimeout: 30 * time.Second, WriteBufferSize: bufferSize,
	}
	if dialer.TLSClientConfig != nil {
		// The transport may have offered HTTP/2.
		dialer.TLSClientConfig.NextProtos = nil
	}
	return dialer
}

// Close drops a tunnel that is not being carried.
func (t *Tunnel) Close() error { return t.socket.Close() }
