package web

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
)

// connCost is the memory of an idle HTTP/1.1 connection: a goroutine and two buffers.
const connCost = 24 << 10

// evictingListener makes room in the budget for each connection that it accepts.
type evictingListener struct {
	*net.TCPListener
	limits limits
	budget *budget
}

func (l *evictingListener) Accept() (net.Conn, error) {
	accepted, err := l.AcceptTCP()
	if err != nil {
		return nil, err
	}
	// The other half is left for the requests of the accepted connections. A burst waits in the kernel's queue meanwhile.
	l.budget.makeRoom(l.limits.memory/2, nil)
	c := &conn{TCPConn: accepted, server: l}
	c.claim = claim{evict: c.evict, hasGrace: true}
	return c, nil
}

// conn is a connection that holds a claim on the budget, except while it carries an admitted request.
type conn struct {
	*net.TCPConn
	server *evictingListener
	claim  claim
	// cancel ends the contexts of the connection's requests, and closes evicted.
	cancel         context.CancelFunc
	evicted        <-chan struct{}
	preface        preface
	received, sent frameScanner
	// writing is held during an HTTP/2 write, and protects sent.
	writing sync.Mutex
	// written counts the bytes that were sent before the first admitted request.
	written     atomic.Int64
	hasAdmitted atomic.Bool

	mu sync.Mutex
	usage
}

// usage determines a connection's claim.
type usage struct {
	// admitted counts the admitted requests in progress.
	admitted int
	// isReleased means that the connection is closed, or that a handler has taken it over.
	isReleased bool

	// For HTTP/1.1, request is the cost of the current request so far, and lastRead that of the bytes in the read buffer.
	kind              claimKind
	request, lastRead int
	isParsed          bool
	// unread is for the bytes in the kernel that the server will never read.
	unread int

	isHTTP2 bool
	streams streamCounts
}

func (u *usage) cost() int {
	own := connCost + u.request + u.unread
	if u.isHTTP2 {
		own = http2ConnCost
	}
	switch {
	case u.isReleased:
		return 0
	case u.admitted > 0:
		own = 0
	}
	return own + u.streams.unclaimed()*unclaimedStreamCost
}

// update changes the connection's usage and its claim, and returns the claim's size.
func (c *conn) update(change func(*usage)) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	change(&c.usage)
	c.server.budget.set(&c.claim, c.kind, c.cost())
	return c.cost()
}

// grow is update for a change that may exceed the budget. An ordinary request never waits, or it would use up its grace
// behind a flood. Accept has left room for it.
func (c *conn) grow(change func(*usage)) {
	if c.update(change) > ordinaryBytes {
		c.server.budget.makeRoom(c.server.limits.memory, c.evicted)
	}
}

// cancelOnEviction is needed because the server notices a closed connection only while it is reading.
func (c *conn) cancelOnEviction(ctx context.Context) context.Context {
	ctx, c.cancel = context.WithCancel(ctx)
	c.evicted = ctx.Done()
	return ctx
}

func (c *conn) evict() {
	_ = c.Close()
	c.cancel()
	c.update(func(u *usage) { u.unread = 0 })
}

func (c *conn) Read(p []byte) (int, error) {
	if c.preface.isComplete() {
		return c.readFrames(p)
	}
	if c.preface == 0 {
		c.server.budget.start(&c.claim)
	}
	n, err := c.TCPConn.Read(p)
	if c.preface.match(p[:n]) {
		c.update(func(u *usage) { u.isHTTP2, u.streams.open = true, map[uint32]bool{} })
	} else if n > 0 && c.isCharged() {
		// The parser's buffer doubles as it grows, and each line becomes an entry in a map.
		cost := 2*n + fieldCost*bytes.Count(p[:n], []byte{'\n'})
		c.grow(func(u *usage) { u.request, u.lastRead = u.request+cost, cost })
	}
	return n, err
}

func (c *conn) Write(p []byte) (int, error) {
	c.countWrite(len(p))
	if c.preface.isComplete() {
		return c.writeFrames(p)
	}
	return c.TCPConn.Write(p)
}

// isCharged keeps uploads and WebSockets away from the budget's lock.
func (c *conn) isCharged() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.cost() > 0
}

// CloseWrite is called after a refusal, when the server waits a moment before it closes. It keeps no header that it has
// refused, but the rest of the request fills the socket.
func (c *conn) CloseWrite() error {
	c.update(func(u *usage) {
		u.unread = 2 * socketBuffer
		if !u.isParsed {
			u.request = 0
		}
	})
	return c.TCPConn.CloseWrite()
}

func (c *conn) setState(state http.ConnState) {
	c.update(func(u *usage) {
		switch state {
		case http.StateIdle:
			// The last read may have included the start of the next request.
			u.kind, u.request, u.isParsed = awaitsClient, u.lastRead, false
		case http.StateHijacked, http.StateClosed:
			u.isReleased = true
		}
	})
}

// serveRequest serves an HTTP/1.1 request. Its cost stays in the claim until the server has finished with it.
func (c *conn) serveRequest(handler http.Handler, w http.ResponseWriter, r *http.Request) {
	c.grow(func(u *usage) { u.kind, u.request, u.isParsed = kindOf(r), handlerCost+HeaderCost(r), true })
	defer c.update(func(u *usage) { u.admitted = 0 })
	handler.ServeHTTP(w, onBodyEnd(r, func() { c.update(func(u *usage) { u.kind = awaitsHandler }) }))
}

// onBodyEnd returns a request that calls ended once all of its body has been read. A complete form then no longer
// shares a queue with unfinished ones. The server looks at the type of its own request's body, so that one is copied.
func onBodyEnd(r *http.Request, ended func()) *http.Request {
	if r.ContentLength == 0 {
		return r
	}
	watched := *r
	watched.Body = &watchedBody{r.Body, r.ContentLength, sync.OnceFunc(ended)}
	return &watched
}

type watchedBody struct {
	io.ReadCloser
	// remaining is negative for a body of unknown length.
	remaining int64
	ended     func()
}

func (b *watchedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if b.remaining -= int64(n); b.remaining == 0 || errors.Is(err, io.EOF) {
		b.ended()
	}
	return n, err
}

func kindOf(r *http.Request) claimKind {
	if r.ContentLength == 0 {
		return awaitsHandler
	}
	return awaitsClient
}

func (c *conn) admit() {
	c.hasAdmitted.Store(true)
	c.update(func(u *usage) { u.admitted++ })
}
