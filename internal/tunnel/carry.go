package tunnel

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/gorilla/websocket"
)

const (
	// heartbeat is below the 30 s after which the strictest balancers drop an idle connection.
	heartbeat = 20 * time.Second
	// patience is for a write that would be over at once, unless its reader has stalled.
	patience  = time.Second
	endOfData = "EOF"
)

// The far end is told these.
var (
	errReset    = errors.New("the connection was reset")
	errUnread   = errors.New("the connection was closed while data was on its way")
	errTooEarly = errors.New("the tunnel was closed before the end of the data")
)

// carrier is a tunnel at work.
type carrier struct {
	*Tunnel
	near Stream
	// halves gets the outcome of each direction.
	halves  chan error
	sentAll atomic.Bool
	// writing is full during a write to the near end, and guards wasReset.
	writing  chan struct{}
	wasReset bool
}

// Relay copies both ways until the tunnel or ctx ends, and closes the tunnel. The caller then closes the stream.
func (t *Tunnel) Relay(ctx context.Context, near Stream) error {
	defer t.Close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	c := &carrier{Tunnel: t, near: near, halves: make(chan error, 2), writing: make(chan struct{}, 1)}
	// Until all has come, closing resets the connection, even if this process is killed. That tells the program that something is missing.
	c.setLinger(0)
	ended := make(chan error, 2)
	go func() { c.halves <- c.send() }()
	go func() { ended <- c.receive() }()
	go c.beat(ctx, ended)
	go c.closeAfterHalves(ctx)
	select {
	case err := <-ended:
		return err
	case <-ctx.Done():
		cause := context.Cause(ctx)
		c.sayClosed(websocket.ClosePolicyViolation, strings.TrimSuffix(cause.Error(), ": "+context.Canceled.Error()), time.Now().Add(patience))
		return cause
	}
}

func (c *carrier) setLinger(seconds int) {
	if connection, is := c.near.(interface{ SetLinger(int) error }); is {
		_ = connection.SetLinger(seconds)
	}
}

// closeAfterHalves closes once both directions are done, or the near end is reset. The far end's answer ends Relay.
func (c *carrier) closeAfterHalves(ctx context.Context) {
	var failed error
	// What a program has sent before it stopped reading still has to arrive.
	for i := 0; i < 2 && !errors.Is(failed, errReset); i++ {
		select {
		case <-ctx.Done():
			return
		case err := <-c.halves:
			if err != nil {
				failed = err
			}
		}
	}
	c.sayOutcome(failed, time.Time{})
}

func (c *carrier) sayOutcome(failed error, deadline time.Time) {
	if failed != nil {
		c.sayClosed(websocket.CloseInternalServerErr, failed.Error(), deadline)
	} else {
		c.sayClosed(websocket.CloseNormalClosure, "", deadline)
	}
}

func (c *carrier) sayClosed(code int, reason string, deadline time.Time) {
	_ = c.socket.WriteControl(websocket.CloseMessage, websocket.FormatCloseMessage(code, reason), deadline)
}

func (c *carrier) send() error {
	buffer := make([]byte, bufferSize)
	for {
		n, readErr := c.near.Read(buffer)
		if n > 0 {
			if err := c.socket.WriteMessage(websocket.BinaryMessage, buffer[:n]); err != nil {
				return err
			}
			c.Sent.Add(int64(n))
		}
		if errors.Is(readErr, io.EOF) && !c.writeMetReset() {
			c.sentAll.Store(true)
			return c.socket.WriteMessage(websocket.TextMessage, []byte(endOfData))
		} else if readErr != nil {
			return errReset
		}
	}
}

// writeMetReset is needed because the kernel reports a reset only once. If a write gets it, a read sees a clean end.
func (c *carrier) writeMetReset() bool {
	select {
	case c.writing <- struct{}{}:
		defer func() { <-c.writing }()
		return c.wasReset
	case <-time.After(patience):
		return false
	}
}

func (c *carrier) write(data []byte) error {
	c.writing <- struct{}{}
	defer func() { <-c.writing }()
	_, err := c.near.Write(data)
	c.wasReset = errors.Is(err, syscall.ECONNRESET)
	return err
}

// receive reads until the WebSocket closes, and returns the outcome of the whole tunnel.
func (c *carrier) receive() error {
	// The usual handler echoes the far end's code, and would confirm data that we could not deliver.
	c.socket.SetCloseHandler(func(int, string) error { return nil })
	failed := c.deliver()
	if !errors.Is(failed, errTooEarly) {
		c.halves <- failed
	}
	var err error
	for err == nil {
		_, _, err = c.socket.NextReader()
	}
	switch closed, is := errors.AsType[*websocket.CloseError](err); {
	case !is || closed.Code == websocket.CloseAbnormalClosure:
		return fmt.Errorf("the tunnel broke: %w", err)
	case closed.Code != websocket.CloseNormalClosure:
		c.sayClosed(closed.Code, closed.Text, time.Now().Add(patience))
		return fmt.Errorf("the tunnel was closed: %q", closed.Text)
	case failed == nil && !c.sentAll.Load():
		failed = errTooEarly
	}
	c.sayOutcome(failed, time.Now().Add(patience))
	return failed
}

// deliver writes the far end's data to the near end, and returns nil once that has all of it.
func (c *carrier) deliver() error {
	buffer := make([]byte, bufferSize)
	for {
		kind, message, err := c.socket.NextReader()
		if err != nil {
			// The next read gives the same error.
			return errTooEarly
		}
		if kind == websocket.TextMessage {
			c.setLinger(-1)
			// A program that has gone altogether has missed nothing.
			_ = c.near.CloseWrite()
			return nil
		}
		for err == nil {
			// TLS hands a message over in records. One write for all of them is much cheaper.
			var n int
			n, err = io.ReadFull(message, buffer)
			c.Received.Add(int64(n))
			if n > 0 && c.write(buffer[:n]) != nil {
				return errUnread
			}
		}
	}
}

// beat sends pongs, which need no answer: a far end that is slow to read is not dead.
// While the near end does not read, nothing else would notice a break.
func (c *carrier) beat(ctx context.Context, broke chan<- error) {
	for ticks := time.Tick(heartbeat); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		if err := c.socket.WriteControl(websocket.PongMessage, nil, time.Time{}); errors.Is(err, websocket.ErrCloseSent) {
			return
		} else if err != nil {
			broke <- fmt.Errorf("the tunnel broke: %w", err)
			return
		}
	}
}
