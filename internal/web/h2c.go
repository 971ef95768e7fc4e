package web

import (
	"context"
	"net/http"
	"runtime"
	"sync/atomic"
	"time"
)

const (
	http2ConnCost = 64 << 10
	maxStreams    = 250
	// unclaimedStreamCost assumes the largest header, because compression hides a header's size until it is decoded.
	unclaimedStreamCost = maxHeaderBytes * 5 / 2
	// resetTimeout is how long the reset of a stream may take. It cannot be sent to a peer that has stopped reading.
	resetTimeout = time.Second
)

// stream is an HTTP/2 request. It has a claim of its own, since a router sends many people's requests over one connection.
type stream struct {
	conn   *conn
	claim  claim
	cancel context.CancelFunc
	// timeout evicts the stream when its time is up.
	timeout    *time.Timer
	isAdmitted bool
	// hasReturned is about the handler, and isClosed is about the stream.
	hasReturned, isClosed atomic.Bool
}

type streamKey struct{}

func (c *conn) serveStream(handler http.Handler, w http.ResponseWriter, r *http.Request) {
	s := &stream{conn: c}
	ctx, cancel := context.WithCancel(context.WithValue(r.Context(), streamKey{}, s))
	defer cancel()
	s.cancel, s.claim = cancel, claim{evict: s.evict}
	s.timeout = time.AfterFunc(c.server.limits.write, s.evict)
	cost := handlerCost + HeaderCost(r) + bodyCost(r)
	defer s.releaseWhenClosed(w, cost)
	// A deadline in the past resets the stream.
	defer Interrupt(ctx, w, -time.Second)()

	c.server.budget.set(&s.claim, kindOf(r), cost)
	c.update(func(u *usage) { u.streams.claimed++ })
	handler.ServeHTTP(w, onBodyEnd(r.WithContext(ctx), func() { c.server.budget.setKind(&s.claim, awaitsHandler) }))
}

// bodyCost is the memory that an HTTP/2 peer can fill before the handler reads anything.
func bodyCost(r *http.Request) int {
	switch {
	case len(r.Trailer) > 0:
		return StreamWindow + maxHeaderBytes
	case r.ContentLength != 0:
		return StreamWindow
	}
	return 0
}

// TransportCost is the memory that Serve holds for an admitted request beyond what a request over HTTP/1.1 takes.
// It assumes that the request has its connection to itself.
func TransportCost(r *http.Request) int {
	if r.ProtoMajor == 1 {
		return 0
	}
	return http2ConnCost + bodyCost(r)
}

func (s *stream) admit() {
	if !s.isAdmitted {
		s.isAdmitted = true
		s.timeout.Stop()
		s.conn.server.budget.set(&s.claim, awaitsClient, 0)
		s.conn.admit()
	}
}

// evict resets the stream, which only a running handler can do. If that does not help, it closes the connection.
func (s *stream) evict() {
	if !s.conn.hasAdmitted.Load() {
		// Only strangers have used the connection, and its further streams would only take more time.
		s.conn.evict()
		return
	}
	s.cancel()
	time.AfterFunc(resetTimeout, func() {
		switch {
		case s.isClosed.Load():
		case s.hasReturned.Load() || s.conn.isWriting():
			s.conn.evict()
		default:
			s.evict()
		}
	})
}

// releaseWhenClosed keeps the stream in the budget after its handler, while a client that does not read holds the response up.
// Flushing in the handler instead would end the response with an empty frame, which hides a refusal's status from gRPC clients.
func (s *stream) releaseWhenClosed(w http.ResponseWriter, cost int) {
	s.hasReturned.Store(true)
	s.conn.server.budget.set(&s.claim, awaitsClient, cost)
	if s.isAdmitted {
		s.conn.update(func(u *usage) { u.admitted-- })
	}
	closed := w.(http.CloseNotifier).CloseNotify() //nolint:staticcheck // The request's context ends too early, with the handler.
	go func() {
		<-closed
		s.isClosed.Store(true)
		s.timeout.Stop()
		s.conn.server.budget.set(&s.claim, awaitsClient, 0)
		s.conn.update(func(u *usage) { u.streams.release() })
	}()
}

func (c *conn) isWriting() bool {
	if !c.writing.TryLock() {
		return true
	}
	c.writing.Unlock()
	return false
}

// streamCounts finds the streams that hold memory and have no claim of their own. Go's server has no hook for them, and
// keeps some from the handler: those with an unfinished or invalid header, and those that the client resets at once.
type streamCounts struct {
	// open has the streams that have begun on the wire, and that neither side has ended.
	open   map[uint32]bool
	lastID uint32
	// claimed counts the streams that have reached the handler, until their claim is released.
	claimed int
	// queued counts the streams that began while no handler was free. The server keeps them even if they are reset.
	queued int
}

func (s *streamCounts) unclaimed() int { return max(len(s.open)-s.claimed, 0) + s.queued }

func (s *streamCounts) received(f frame) {
	switch {
	// A second header block on a stream holds its trailers.
	case f.kind == frameHeaders && f.stream > s.lastID:
		s.lastID, s.open[f.stream] = f.stream, true
		if s.claimed >= maxStreams {
			s.queued++
		}
	case f.kind == frameReset:
		delete(s.open, f.stream)
	}
}

func (s *streamCounts) release() {
	if s.claimed--; s.claimed < maxStreams {
		s.queued = 0
	}
}

// readFrames charges each stream from its first frame, and limits the time for its header.
func (c *conn) readFrames(p []byte) (int, error) {
	// The server queues a reply to each ping, so a peer that does not read must not be read from either.
	c.writing.Lock()
	c.writing.Unlock() //nolint:staticcheck // The lock is taken only to wait for a write.

	n, err := c.TCPConn.Read(p)
	wasInHeader := c.received.inHeader
	c.received.scan(p[:n], func(f frame) {
		if f.kind == frameHeaders {
			// The handlers of a burst's earlier streams get to run first, and replace the assumed cost by the real one.
			runtime.Gosched()
			// Waiting before the charge lets the streams that are already charged reach their handlers.
			c.server.budget.makeRoom(c.server.limits.memory, c.evicted)
		}
		if f.kind == frameHeaders || f.kind == frameReset {
			c.update(func(u *usage) { u.streams.received(f) })
		}
	})
	if c.received.inHeader && !wasInHeader {
		_ = c.SetReadDeadline(time.Now().Add(c.server.limits.read))
	} else if wasInHeader && !c.received.inHeader {
		_ = c.SetReadDeadline(time.Time{})
	}
	return n, err
}

// writeFrames notes the streams that the server ends.
func (c *conn) writeFrames(p []byte) (int, error) {
	c.writing.Lock()
	defer c.writing.Unlock()
	n, err := c.TCPConn.Write(p)
	c.sent.scan(p[:n], func(f frame) {
		if f.endsStream() {
			c.update(func(u *usage) { delete(u.streams.open, f.stream) })
		}
	})
	return n, err
}
