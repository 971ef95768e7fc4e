// Package tunnel relays one TCP connection over a WebSocket.
//
// A binary message holds data, and a text message means that its sender has no more (EOF). Once both sides have sent EOF,
// they close the WebSocket normally. Any other ending is an error, so a truncated transfer never looks complete.
package tunnel

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/gorilla/websocket"
)

// Subprotocol is the WebSocket subprotocol of a tunnel.
const Subprotocol = "tcp.workspacerouting.io"

// Stream is the local connection that a tunnel relays.
type Stream interface {
	io.ReadWriter
	CloseWrite() error
}

// Tunnel is an open WebSocket. Sent and Received count the bytes of data that it has relayed.
type Tunnel struct {
	Sent, Received atomic.Int64
	socket         *websocket.Conn
}

// IsHandshake reports whether a request opens a tunnel.
func IsHandshake(r *http.Request) bool {
	return websocket.IsWebSocketUpgrade(r) && slices.Contains(websocket.Subprotocols(r), Subprotocol)
}

// Accept completes the handshake. If that fails, it has already written an error response.
func Accept(w http.ResponseWriter, r *http.Request) (*Tunnel, error) {
	socket, err := (&websocket.Upgrader{Subprotocols: []string{Subprotocol}}).Upgrade(w, r, nil)
	return &Tunnel{socket: socket}, err
}

// Dial opens a tunnel to an HTTPS origin, with a transport's settings. If the server refuses, Dial also returns
// the response, with the start of its body.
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
		// The transport may offer HTTP/2, but the handshake needs HTTP/1.1.
		dialer.TLSClientConfig.NextProtos = nil
	}
	return dialer
}

// Close closes a tunnel without a closing handshake. Relay calls it when it returns.
func (t *Tunnel) Close() error { return t.socket.Close() }

const (
	// writeTimeout is how long to wait for a write that finishes at once unless its reader has stalled.
	writeTimeout = time.Second
	endOfData    = "EOF"
)

// These errors are sent to the peer as the reason for closing.
var (
	errReset    = errors.New("the connection was reset")
	errUnread   = errors.New("the connection was closed while data was on its way")
	errTooEarly = errors.New("the tunnel was closed before the end of the data")
)

type relay struct {
	*Tunnel
	local Stream
	// results receives the result of each of the two directions.
	results chan error
	sentEOF atomic.Bool
	// hasHeard means that something has arrived from the peer since the last heartbeat.
	hasHeard atomic.Bool
	// writing is a lock that is held during a write to the local stream. It protects wasReset.
	writing  chan struct{}
	wasReset bool
}

// Relay copies in both directions until the tunnel or ctx ends, and closes the tunnel. The caller then closes the stream.
func (t *Tunnel) Relay(ctx context.Context, local Stream) error {
	defer t.Close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	r := &relay{Tunnel: t, local: local, results: make(chan error, 2), writing: make(chan struct{}, 1)}
	// Until EOF arrives, closing the stream sends a TCP reset, even if this process is killed, so truncation is noticed.
	r.setLinger(0)
	ended := make(chan error, 2)
	go func() { r.results <- r.send() }()
	go func() { ended <- r.receive() }()
	go r.sendHeartbeats(ctx, ended)
	go r.closeWhenDone(ctx)
	select {
	case err := <-ended:
		return err
	case <-ctx.Done():
		cause := context.Cause(ctx)
		r.sendClose(websocket.ClosePolicyViolation, strings.TrimSuffix(cause.Error(), ": "+context.Canceled.Error()), time.Now().Add(writeTimeout))
		return cause
	}
}

func (r *relay) setLinger(seconds int) {
	if connection, ok := r.local.(interface{ SetLinger(int) error }); ok {
		_ = connection.SetLinger(seconds)
	}
}

// closeWhenDone sends a close frame once both directions are done or the local stream is reset. The peer's reply ends Relay.
func (r *relay) closeWhenDone(ctx context.Context) {
	var failed error
	// If the local program only stops reading, the data that it has sent must still be delivered.
	for i := 0; i < 2 && !errors.Is(failed, errReset); i++ {
		select {
		case <-ctx.Done():
			return
		case err := <-r.results:
			failed = cmp.Or(err, failed)
		}
	}
	r.sendResult(failed, time.Time{})
}

func (r *relay) sendResult(failed error, deadline time.Time) {
	if failed != nil {
		r.sendClose(websocket.CloseInternalServerErr, failed.Error(), deadline)
	} else {
		r.sendClose(websocket.CloseNormalClosure, "", deadline)
	}
}

func (r *relay) sendClose(code int, reason string, deadline time.Time) {
	_ = r.socket.WriteControl(websocket.CloseMessage, websocket.FormatCloseMessage(code, reason), deadline)
}

func (r *relay) send() error {
	readErr, writeErr := Pump(r.local, func(data []byte) error {
		err := r.socket.WriteMessage(websocket.BinaryMessage, data)
		if err == nil {
			r.Sent.Add(int64(len(data)))
		}
		return err
	})
	switch {
	case writeErr != nil:
		return writeErr
	case readErr != nil || r.writeSawReset():
		return errReset
	}
	r.sentEOF.Store(true)
	return r.socket.WriteMessage(websocket.TextMessage, []byte(endOfData))
}

// writeSawReset is needed because the kernel reports a reset only once. If a write gets the error, a read sees a clean EOF.
func (r *relay) writeSawReset() bool {
	select {
	case r.writing <- struct{}{}:
		defer func() { <-r.writing }()
		return r.wasReset
	case <-time.After(writeTimeout):
		return false
	}
}

func (r *relay) write(data []byte) error {
	r.writing <- struct{}{}
	defer func() { <-r.writing }()
	_, err := r.local.Write(data)
	r.wasReset = errors.Is(err, syscall.ECONNRESET)
	return err
}

// receive reads until the WebSocket closes, and returns the outcome of the whole tunnel.
func (r *relay) receive() error {
	// The default handler replies with the peer's close code, which would confirm data that could not be delivered.
	r.socket.SetCloseHandler(func(int, string) error { return nil })
	r.socket.SetPongHandler(func(string) error {
		r.awaitPeer()
		return nil
	})
	failed := r.deliver()
	if !errors.Is(failed, errTooEarly) {
		r.results <- failed
	}
	var err error
	for err == nil {
		_, _, err = r.nextMessage()
	}
	switch closed, ok := errors.AsType[*websocket.CloseError](err); {
	case os.IsTimeout(err):
		return errSilent
	case !ok || closed.Code == websocket.CloseAbnormalClosure:
		return fmt.Errorf("the tunnel broke: %w", err)
	case closed.Code != websocket.CloseNormalClosure:
		r.sendClose(closed.Code, closed.Text, time.Now().Add(writeTimeout))
		return fmt.Errorf("the tunnel was closed: %q", closed.Text)
	case failed == nil && !r.sentEOF.Load():
		failed = errTooEarly
	}
	r.sendResult(failed, time.Now().Add(writeTimeout))
	return failed
}

// deliver writes the peer's data to the local stream, and returns nil once all of it is written.
func (r *relay) deliver() error {
	for {
		kind, message, err := r.nextMessage()
		if err != nil {
			// The caller's next read returns the same error, and reports it.
			return errTooEarly
		}
		if kind == websocket.TextMessage {
			r.setLinger(-1)
			// The error is ignored, because a program that has already disconnected has missed no data.
			_ = r.local.CloseWrite()
			return nil
		}
		if r.deliverMessage(message) != nil {
			return errUnread
		}
	}
}

// deliverMessage returns only errors of the local stream. The WebSocket repeats its own at the next read.
func (r *relay) deliverMessage(message io.Reader) error {
	var buffer []byte
	if large := borrowBuffer(); large != nil {
		defer returnBuffer(large)
		buffer = large[:]
	} else {
		buffer = make([]byte, smallBufferSize)
	}
	for {
		// TLS delivers a message in several records. Collecting them for one write is much cheaper.
		n, readErr := io.ReadFull(message, buffer)
		r.Received.Add(int64(n))
		if n > 0 {
			if err := r.write(buffer[:n]); err != nil {
				return err
			}
		}
		if readErr != nil {
			return nil
		}
	}
}
