package sidecar

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/tunnel"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

// relayFunc carries an upgraded connection until it or ctx ends, and closes it.
type relayFunc func(ctx context.Context)

// forwardUpgrade serves the handshake of a WebSocket or a tunnel, and leaves the connection to a new goroutine.
// The request, the server's buffers and the handler's stack take several times as much memory, and are freed when it returns.
func (s *Sidecar) forwardUpgrade(w http.ResponseWriter, r *http.Request, scope *requestScope, reserved *reservation) {
	ctx, done := s.connections.Track(context.WithoutCancel(r.Context()), scope)
	var relay relayFunc
	defer func() {
		if relay == nil {
			done()
			reserved.release()
			return
		}
		reserved.keepForConnection(connectionCost(scope.app))
		go func() {
			defer reserved.release()
			defer done()
			relay(ctx)
		}()
	}()

	handshake, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(r.Context(), cancel)()
	defer web.Interrupt(handshake, w, abortDelay)()
	if scope.app.IsTunnel() {
		relay = s.openTunnel(w, r.WithContext(handshake), scope, reserved.isGuest())
	} else {
		relay = s.upstream.upgrade(w, r.WithContext(handshake))
	}
}

var errUpgraded = errors.New("the connection has been taken from the proxy")

// upgrade forwards a request to switch protocols. It returns nil unless the app agrees.
// The proxy would relay the connection by itself, but with 64 KiB of buffers and without returning.
func (u *upstream) upgrade(w http.ResponseWriter, r *http.Request) (relay relayFunc) {
	var socket net.Conn
	trace := &httptrace.ClientTrace{GotConn: func(info httptrace.GotConnInfo) { socket = info.Conn }}
	proxy := u.ReverseProxy
	proxy.ModifyResponse = func(response *http.Response) (err error) {
		if err = u.ModifyResponse(response); err != nil || response.StatusCode != http.StatusSwitchingProtocols {
			return err
		}
		if relay, err = switchProtocols(w, response, socket); err != nil {
			return err
		}
		return errUpgraded
	}
	proxy.ErrorHandler = func(w http.ResponseWriter, r *http.Request, err error) {
		if !errors.Is(err, errUpgraded) {
			u.ErrorHandler(w, r, err)
		}
	}
	web.Forward(&proxy, w, r.WithContext(httptrace.WithClientTrace(r.Context(), trace)))
	return relay
}

// halfCloser is a connection whose sending direction can be closed alone.
type halfCloser interface {
	io.ReadWriteCloser
	CloseWrite() error
}

// appConnection is the body of an app's 101 response, with the deadlines of the socket below it.
type appConnection struct {
	halfCloser
	socket net.Conn
}

func (a appConnection) SetReadDeadline(deadline time.Time) error {
	return a.socket.SetReadDeadline(deadline)
}

// switchProtocols takes over the client's connection, and the app's from its response.
func switchProtocols(w http.ResponseWriter, response *http.Response, socket net.Conn) (relayFunc, error) {
	requested, chosen := response.Request.Header.Get("Upgrade"), response.Header.Get("Upgrade")
	app, isWritable := response.Body.(halfCloser)
	if !isWritable || !strings.EqualFold(requested, chosen) {
		return nil, fmt.Errorf("the app switched to protocol %.100q, and the request was for %.100q", chosen, requested)
	}
	// The sidecar may have set headers of its own, which can only be read before the connection is taken over.
	header := maps.Clone(w.Header())
	connection, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return nil, err
	}
	for name, values := range header {
		response.Header[name] = append(values, response.Header[name]...)
	}
	// Writing to memory cannot fail or block. The relay reports a client that has gone.
	var toClient bytes.Buffer
	response.Body = nil
	_ = response.Write(&toClient)
	response.Body = http.NoBody
	early, _ := buffered.Peek(buffered.Reader.Buffered())
	client, toApp := connection.(halfCloser), bytes.Clone(early)
	meter := scopeOf(response.Request).meter
	fromClient, fromApp := meter.stream(clientSide, chosen), meter.stream(appSide, chosen)
	if len(toApp) > 0 {
		fromClient(toApp)
	}

	return func(ctx context.Context) {
		closeBoth := func() { _, _ = client.Close(), app.Close() }
		defer closeBoth()
		defer context.AfterFunc(ctx, closeBoth)()
		var directions sync.WaitGroup
		directions.Go(func() { pipe(app, toApp, client, fromClient, closeBoth) })
		pipe(client, toClient.Bytes(), appConnection{app, socket}, fromApp, closeBoth)
		directions.Wait()
	}, nil
}

// pipe sends first and then the source's data, which it shows to observe, and passes the end of the data on.
// It calls abort if anything fails.
func pipe(destination halfCloser, first []byte, source io.Reader, observe func([]byte), abort func()) {
	write := func(data []byte) error {
		_, err := destination.Write(data)
		return err
	}
	relay := func(data []byte) error {
		observe(data)
		return write(data)
	}
	if len(first) > 0 && write(first) != nil || errors.Join(tunnel.Pump(source, relay)) != nil || destination.CloseWrite() != nil {
		abort()
	}
}
