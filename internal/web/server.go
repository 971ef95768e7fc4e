package web

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"
)

const (
	maxHeaderBytes = 64 << 10
	// StreamWindow is how much of a body an HTTP/2 peer may send ahead of its reader. The receiver holds that in memory.
	StreamWindow = 64 << 10
	// fieldCost is the memory that a parsed header field or query parameter takes, besides its text.
	fieldCost = 128
	// handlerCost is an estimate for the stack of a running handler, its response, and a request that it makes itself.
	handlerCost = 32 << 10
)

// limits apply to every request until Admit lifts them.
type limits struct {
	// read is the time for a request's header and body, and write is the time from its header to the end of the response.
	read, write time.Duration
	// memory is the number of bytes that all connections and requests which are not admitted may hold together.
	memory int
	// grace is how long a new connection is safe from being evicted for a newer one.
	grace time.Duration
}

var defaultLimits = limits{read: 20 * time.Second, write: 40 * time.Second, memory: AnonymousMemory, grace: 250 * time.Millisecond}

// AnonymousMemory is the number of bytes that Serve lets connections and requests hold before they are admitted.
const AnonymousMemory = 24 << 20

// Serve serves HTTP/1.1 and h2c on an address until ctx ends, and then gives running requests five seconds to finish.
// Each request is limited in its header's size, in time and in memory. A handler lifts the last two with Admit.
func Serve(ctx context.Context, address string, handler http.Handler) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return err
	}
	return defaultLimits.serve(ctx, listener.(*net.TCPListener), handler)
}

type connKey struct{}

func (l limits) serve(ctx context.Context, listener *net.TCPListener, handler http.Handler) error {
	server := &http.Server{
		Handler:        l.wrap(handler),
		MaxHeaderBytes: maxHeaderBytes, ReadTimeout: l.read, WriteTimeout: l.write,
		// The budget limits idle connections. A time-out must stay off: when an HTTP/2 connection closes with open streams,
		// Go's server restarts its idle timer, which then keeps the connection's buffers in memory until it fires.
		IdleTimeout: -1,
		// Go's own answer to "OPTIONS *" would bypass the accounting in wrap.
		DisableGeneralOptionsHandler: true,
		// A router speaks h2c to the sidecar of a gRPC app.
		Protocols: new(http.Protocols),
		HTTP2:     &http.HTTP2Config{MaxConcurrentStreams: maxStreams, MaxReadFrameSize: 16 << 10, MaxReceiveBufferPerStream: StreamWindow},
		ConnState: func(c net.Conn, state http.ConnState) { c.(*conn).setState(state) },
		ConnContext: func(ctx context.Context, c net.Conn) context.Context {
			return c.(*conn).cancelOnEviction(context.WithValue(ctx, connKey{}, c))
		},
	}
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetUnencryptedHTTP2(true)
	return RunServer(ctx, server, 5*time.Second, func() error {
		return server.Serve(&evictingListener{listener, l, &budget{limit: l.memory, grace: l.grace}})
	})
}

// wrap charges each request to the budget for as long as its handler runs.
func (l limits) wrap(handler http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c := r.Context().Value(connKey{}).(*conn)
		if c.preface.isComplete() {
			c.serveStream(handler, w, r)
		} else {
			c.serveRequest(handler, w, r)
		}
	})
}

// Admit lifts Serve's limits on time and memory for a request whose caller has been authenticated. From then on, the
// handler has to limit how many such requests it serves.
func Admit(w http.ResponseWriter, r *http.Request) {
	if s, isStream := r.Context().Value(streamKey{}).(*stream); isStream {
		s.admit()
	} else if c, isServed := r.Context().Value(connKey{}).(*conn); isServed {
		c.admit()
	}
	setDeadline(w, time.Time{})
}

func setDeadline(w http.ResponseWriter, deadline time.Time) {
	controller := http.NewResponseController(w)
	_ = controller.SetReadDeadline(deadline)
	_ = controller.SetWriteDeadline(deadline)
}

// Interrupt makes a handler's reads and writes fail a delay after ctx ends, so that a stalled client cannot hold it.
// The handler has to call stop before it returns.
func Interrupt(ctx context.Context, w http.ResponseWriter, delay time.Duration) (stop func()) {
	finished := make(chan struct{})
	prevent := context.AfterFunc(ctx, func() {
		defer close(finished)
		setDeadline(w, time.Now().Add(delay))
	})
	return func() {
		if !prevent() {
			<-finished
		}
	}
}

// HeaderCost estimates the bytes of memory that a request's URL and header take. Many short fields take far more than their text.
func HeaderCost(r *http.Request) int {
	// The path is kept both as it was sent and unescaped.
	cost := 2*len(r.RequestURI) + len(r.Method) + len(r.Host) + fieldCost*strings.Count(r.URL.RawQuery, "&")
	for name := range r.Trailer {
		cost += len(name) + fieldCost
	}
	for name, values := range r.Header {
		for _, value := range values {
			cost += len(name) + len(value) + fieldCost
		}
	}
	return cost
}

// LimitBody refuses a request that announces a body over a number of bytes, without waiting for that body.
func LimitBody(handler http.Handler, limit int64) http.Handler {
	limited := http.MaxBytesHandler(handler, limit)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ContentLength <= limit {
			limited.ServeHTTP(w, r)
			return
		}
		if r.ProtoMajor == 1 {
			// To reuse the connection, the server would read the body before it responds.
			w.Header().Set("Connection", "close")
		}
		Site{}.Write(w, r, Page{
			Status: http.StatusRequestEntityTooLarge, Title: "This request is too large",
			Text: fmt.Sprintf("This address takes a body of up to %d KiB. If it belongs to a workspace, that workspace is not running.", limit>>10),
		})
	})
}
