package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/gorilla/websocket"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/tunnel"
)

const (
	tunnelOrigin = "https://shop-ssh-nopqrstuvwxyz.example.com"
	guest        = "guest@example.com"

	webSockets, tunnels = 2000, 750
	// usedBytes is what each connection carries each way. It fills any buffer that the sidecar has for it.
	usedBytes = 128 << 10
	bulkBytes = 1 << 30
)

// workspace is a sidecar in a process of its own, in front of an HTTP app and of a TCP port that echoes.
type workspace struct {
	address string
	pid     int
	signer  jose.SigningKey
	// user opens the connections.
	user string
}

func inWorkspace(ctx context.Context, experiment func(context.Context, workspace) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	directory, err := os.MkdirTemp("", "bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(directory)
	loginURL, signer, loginErr := startLoginStandIn(ctx)
	echo, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err := errors.Join(loginErr, err); err != nil {
		return err
	}
	defer echo.Close()
	go func() {
		for connection, err := echo.Accept(); err == nil; connection, err = echo.Accept() {
			go echoAll(connection)
		}
	}()
	app := httptest.NewServer(http.HandlerFunc(serveSocketApp))
	defer app.Close()
	portOf := func(listener net.Listener) int32 { return int32(listener.Addr().(*net.TCPAddr).Port) }
	c, err := sidecarFor(loginURL, directory, nil, map[string]access.Endpoint{
		access.HostHashAt(workspaceOrigin): {App: access.App{Port: portOf(app.Listener)}, People: access.People{Users: []string{guest}}},
		access.HostHashAt(tunnelOrigin):    {App: access.App{Port: portOf(echo), Protocol: access.ProtocolTCP}},
	})
	if err != nil {
		return err
	}
	return c.run(ctx, directory, func(address string, pid int) error { return experiment(ctx, workspace{address, pid, signer, owner}) })
}

const streamPath, downloadPath = "/stream", "/download"

// serveSocketApp echoes after an upgrade, without reading the frames. Its response at streamPath
// falls silent, and that at downloadPath never ends.
func serveSocketApp(w http.ResponseWriter, r *http.Request) {
	switch controller := http.NewResponseController(w); {
	case r.Header.Get("Upgrade") != "":
		if connection, _, err := controller.Hijack(); err == nil {
			acceptAndEcho(connection)
		}
	case r.URL.Path == streamPath:
		_, _ = w.Write(make([]byte, usedBytes))
		_ = controller.Flush()
		<-r.Context().Done()
	case r.URL.Path == downloadPath:
		for data, err := make([]byte, usedBytes), error(nil); err == nil; {
			_, err = w.Write(data)
		}
	}
}

func acceptAndEcho(connection net.Conn) {
	fmt.Fprint(connection, "HTTP/1.1 101 Switching Protocols\r\n"+upgradeFields+"\r\n")
	echoAll(connection)
}

func echoAll(connection net.Conn) {
	defer connection.Close()
	// Hiding the connection's other methods keeps io.Copy from taking a pipe for each one.
	_, _ = io.Copy(struct{ io.Writer }{connection}, struct{ io.Reader }{connection})
}

func (ws workspace) token(user, origin string) (string, error) {
	return access.Sign(ws.signer, access.TokenType, origin, time.Now().Add(time.Hour), access.Token{Identity: access.Identity{User: user}})
}

// head returns the start of a request, to which the caller adds fields and the empty line.
func head(method, origin, path string) string {
	return fmt.Sprintf("%s %s HTTP/1.1\r\nHost: %s\r\n", method, path, strings.TrimPrefix(origin, "https://"))
}

const upgradeFields = "Connection: Upgrade\r\nUpgrade: websocket\r\n"

// open sends a request on a new connection, and reads the header of a response that has to have a status.
func (ws workspace) open(ctx context.Context, path, fields string, status int) (net.Conn, error) {
	token, tokenErr := ws.token(ws.user, workspaceOrigin)
	connection, err := new(net.Dialer).DialContext(ctx, "tcp", ws.address)
	if err := errors.Join(tokenErr, err); err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = connection.Close() })
	fmt.Fprintf(connection, "%s%s%s: %s\r\n\r\n", head(http.MethodGet, workspaceOrigin, path), fields, access.TokenHeader, token)
	response, err := http.ReadResponse(bufio.NewReader(connection), nil) //nolint:bodyclose // The connection is closed.
	if err == nil && response.StatusCode != status {
		err = errors.New("the sidecar responded with " + response.Status)
	}
	return connection, err
}

func (ws workspace) openWebSocket(ctx context.Context) (io.ReadWriter, error) {
	return ws.open(ctx, "/", upgradeFields, http.StatusSwitchingProtocols)
}

func (ws workspace) openTunnel(ctx context.Context) (io.ReadWriter, error) {
	token, err := ws.token(ws.user, tunnelOrigin)
	if err != nil {
		return nil, err
	}
	dialer := websocket.Dialer{Subprotocols: []string{tunnel.Subprotocol}, WriteBufferSize: 64 << 10}
	header := http.Header{access.TokenHeader: {token}, "Host": {strings.TrimPrefix(tunnelOrigin, "https://")}}
	socket, _, err := dialer.DialContext(ctx, "ws://"+ws.address, header) //nolint:bodyclose // The socket is closed.
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = socket.Close() })
	return tunnelClient{websocket.JoinMessages(socket, ""), socket}, nil
}

type tunnelClient struct {
	io.Reader
	socket *websocket.Conn
}

func (c tunnelClient) Write(data []byte) (int, error) {
	return len(data), c.socket.WriteMessage(websocket.BinaryMessage, data)
}

// roundTrip sends a number of bytes, which is a multiple of 64 KiB, and checks their echo.
func roundTrip(connection io.ReadWriter, size int) error {
	sent := bytes.Repeat(answerBody, 64)
	// The sidecar follows a WebSocket's frames, so this makes the bytes one frame.
	copy(sent, "\x82\x7e\xff\xfc")
	go func() {
		for range size / len(sent) {
			// A failure also fails the reads below.
			_, _ = connection.Write(sent)
		}
	}()
	received := make([]byte, len(sent))
	for range size / len(sent) {
		if _, err := io.ReadFull(connection, received); err != nil {
			return err
		} else if !bytes.Equal(received, sent) {
			return errNotTheApp
		}
	}
	return nil
}

// sockets measures the sidecar's memory for each long connection, and its CPU time for carrying data.
func sockets(ctx context.Context, s samples) error {
	for _, kind := range []struct {
		name   string
		count  int
		open   func(workspace, context.Context) (io.ReadWriter, error)
		echoes bool
	}{
		{"WebSocket", webSockets, workspace.openWebSocket, true},
		{"tunnel", tunnels, workspace.openTunnel, true},
		{"streaming response", 400, func(ws workspace, ctx context.Context) (io.ReadWriter, error) {
			return ws.open(ctx, streamPath, "", http.StatusOK)
		}, false},
	} {
		err := inWorkspace(ctx, func(ctx context.Context, ws workspace) error {
			use := func(size int) error {
				connection, err := kind.open(ws, ctx)
				if err != nil || !kind.echoes {
					return err
				}
				return roundTrip(connection, size)
			}
			if err := use(usedBytes); err != nil {
				return err
			}
			_, before, beforeErr := usage(ws.pid)
			err := parallel(ctx, kind.count, func(int) error { return use(usedBytes) })
			cpuBefore, peak, peakErr := usage(ws.pid)
			if err := errors.Join(beforeErr, err, peakErr); err != nil {
				return err
			}
			s.add("sockets: KiB for each "+kind.name, (peak-before)*1024/float64(kind.count))
			s.add(fmt.Sprintf("sockets: peak MiB with %d %ss", kind.count, kind.name), peak)
			if !kind.echoes {
				return nil
			}
			start := time.Now()
			err = use(bulkBytes)
			cpuAfter, _, cpuErr := usage(ws.pid)
			s.add("sockets: 1 GiB each way, s through a "+kind.name, time.Since(start).Seconds())
			s.add("sockets: 1 GiB each way, CPU s through a "+kind.name, cpuAfter-cpuBefore)
			return errors.Join(err, cpuErr)
		})
		if err != nil {
			return fmt.Errorf("%s: %w", kind.name, err)
		}
	}
	// A guest's sockets have small buffers.
	return inWorkspace(ctx, func(ctx context.Context, ws workspace) error {
		ws.user = guest
		connection, err := ws.openWebSocket(ctx)
		if err != nil {
			return err
		}
		start := time.Now()
		err = roundTrip(connection, bulkBytes)
		s.add("sockets: 1 GiB each way, s through a guest's WebSocket", time.Since(start).Seconds())
		return err
	})
}
