package web

import (
	"context"
	"encoding/binary"
	"net/http"
	"runtime"
	"strings"
	"sync/atomic"
	"time"
)

const (
	http2ConnCost = 64 << 10
	// unhandledStreamCost assumes the largest header, because compression hides a header's size until it is decoded.
	unhandledStreamCost = maxHeaderBytes * 5 / 2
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
	c.update(func(u *usage) { u.unhandled-- })
	handler.ServeHTTP(w, r.WithContext(ctx))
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
	}()
}

func (c *conn) isWriting() bool {
	if !c.writing.TryLock() {
		return true
	}
	c.writing.Unlock()
	return false
}

// readFrames charges each stream from its first byte. Go's server has no hook for that, and it keeps some streams
// from the handler: those with an unfinished or invalid header, and those that the client resets at once.
func (c *conn) readFrames(p []byte) (int, error) {
	// The server queues a reply to each ping, so a peer that does not read must not be read from either.
	c.writing.Lock()
	c.writing.Unlock() //nolint:staticcheck,gocritic // The lock is taken only to wait for a write.

	n, err := c.TCPConn.Read(p)
	wasInHeader := c.frames.inHeader
	begun := c.frames.scan(p[:n])
	if c.frames.inHeader && !wasInHeader {
		_ = c.SetReadDeadline(time.Now().Add(c.server.limits.read))
	} else if wasInHeader && !c.frames.inHeader {
		_ = c.SetReadDeadline(time.Time{})
	}
	if begun > 0 {
		// The handlers of a burst's earlier streams get to run first, and replace the assumed cost by the real one.
		runtime.Gosched()
		// Waiting before the charge lets the streams that are already charged reach their handlers.
		c.server.budget.makeRoom(c.server.limits.memory, c.evicted)
		c.update(func(u *usage) { u.unhandled += begun })
	}
	return n, err
}

// These are from RFC 9113.
const (
	clientPreface     = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
	frameHeaders      = 0x1
	frameContinuation = 0x9
	flagEndHeaders    = 0x4
)

// frameScanner recognises an HTTP/2 connection, and follows the boundaries of the frames that the client sends.
type frameScanner struct {
	// matched is the length of the preface so far, or -1 for an HTTP/1.1 connection. It is final before a handler runs.
	matched int

	head   [9]byte
	filled int
	// payload is the number of bytes that remain of the current frame.
	payload    int
	lastStream uint32
	// inHeader is true from the start of a header block to its end.
	inHeader bool
}

func (f *frameScanner) isHTTP2() bool { return f.matched == len(clientPreface) }

// matchPreface reports whether data completes the preface. The server reads no further until it has seen all of that.
func (f *frameScanner) matchPreface(data []byte) bool {
	if f.matched < 0 {
		return false
	}
	if len(data) > 0 && strings.HasPrefix(clientPreface[f.matched:], string(data)) {
		f.matched += len(data)
	} else {
		f.matched = -1
	}
	return f.isHTTP2()
}

// scan returns the number of streams that begin in the next bytes of the connection.
func (f *frameScanner) scan(data []byte) (begun int) {
	for len(data) > 0 {
		if f.filled < len(f.head) {
			n := copy(f.head[f.filled:], data)
			data, f.filled = data[n:], f.filled+n
			if f.filled < len(f.head) {
				break
			}
			f.payload = int(binary.BigEndian.Uint32(f.head[:]) >> 8)
			if f.head[3] == frameHeaders {
				f.inHeader = true
				// A second header block on a stream holds its trailers.
				if id := binary.BigEndian.Uint32(f.head[5:]) &^ (1 << 31); id > f.lastStream {
					f.lastStream = id
					begun++
				}
			}
		}
		n := min(f.payload, len(data))
		data, f.payload = data[n:], f.payload-n
		if f.payload == 0 {
			f.filled = 0
			if kind, flags := f.head[3], f.head[4]; (kind == frameHeaders || kind == frameContinuation) && flags&flagEndHeaders != 0 {
				f.inHeader = false
			}
		}
	}
	return begun
}
