package web

import (
	"crypto/tls"
	"net"
	"net/http"
	"net/http/httptrace"
)

// socketBuffer is the size to request for each buffer of a socket. Linux doubles it, which gives the usual size of a new
// socket's receive buffer. A smaller one would stall on loopback, whose segments have 64 KiB.
const socketBuffer = 64 << 10

// LimitSocket fixes the size of a socket's buffers in the kernel. They count towards the container's memory, and would grow
// to several MiB for a peer that stops reading. Bulk transfers then take more CPU time, so trusted callers are exempt.
func LimitSocket(connection net.Conn) {
	if secure, ok := connection.(*tls.Conn); ok {
		connection = secure.NetConn()
	}
	if socket, ok := connection.(*net.TCPConn); ok {
		_, _ = socket.SetReadBuffer(socketBuffer), socket.SetWriteBuffer(socketBuffer)
	}
}

// LimitSockets calls LimitSocket for a request's connection, and for any over which the returned request is forwarded.
func LimitSockets(r *http.Request) *http.Request {
	if c, isServed := r.Context().Value(connKey{}).(*conn); isServed {
		LimitSocket(c.TCPConn)
	}
	trace := &httptrace.ClientTrace{GotConn: func(info httptrace.GotConnInfo) { LimitSocket(info.Conn) }}
	return r.WithContext(httptrace.WithClientTrace(r.Context(), trace))
}

// countWrite limits the socket once the responses to strangers could fill its buffer.
func (c *conn) countWrite(bytes int) {
	if c.hasAdmitted.Load() {
		return
	}
	if total := c.written.Add(int64(bytes)); total > socketBuffer && total-int64(bytes) <= socketBuffer {
		LimitSocket(c.TCPConn)
	}
}
