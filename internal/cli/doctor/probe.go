package doctor

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/gorilla/websocket"

	"github.com/workspace-routing/workspace-routing/internal/access"
)

const (
	uploadBytes = 8 << 20
	// uploadTimeout ends an upload before the sidecar does, so that a slow network is not taken for a router's limit.
	uploadTimeout = access.ProbeTime - 10*time.Second
	// defaultPatience is how long a probe waits for what the sidecar sends at once.
	defaultPatience = 20 * time.Second
	// maxProbeResponse bounds all that is read from one connection.
	maxProbeResponse = 64 << 10
)

// result says how a probe has ended. It holds no text, because the workspace's owner controls the sidecar.
type result struct {
	ending ending
	// status is set for sidecarRefused and wrongStatus.
	status int
	// idle is how long the connection had been idle when it ended.
	idle time.Duration
}

type ending int

const (
	notTried ending = iota
	worked
	noToken
	sidecarRefused
	accessEnded
	wrongStatus
	cut
	timedOut
	altered
)

// tokenSource returns a token for access.ProbeHeader, for a probe with the given idle time.
type tokenSource func(ctx context.Context, idle time.Duration) (string, error)

// prober sends probes through the router to the sidecar of one endpoint.
type prober struct {
	*site
	token    tokenSource
	patience time.Duration
}

// boundedConn reads only a number of bytes. The WebSocket library would read a header of any size.
type boundedConn struct {
	net.Conn
	limited io.Reader
}

func (c boundedConn) Read(data []byte) (int, error) { return c.limited.Read(data) }

// dialUntil returns a dial function whose connections are closed when ctx ends.
func (p *prober) dialUntil(ctx context.Context) func(context.Context, string, string) (net.Conn, error) {
	return func(context.Context, string, string) (net.Conn, error) {
		connection, err := p.dial(ctx, "", "")
		if err != nil {
			return nil, err
		}
		context.AfterFunc(ctx, func() { connection.Close() })
		return boundedConn{connection, io.LimitReader(connection, maxProbeResponse)}, nil
	}
}

func (p *prober) newRequest(ctx context.Context, kind access.ProbeKind, idle time.Duration) (*http.Request, error) {
	token, err := p.token(ctx, idle)
	seconds := strconv.Itoa(int((idle + time.Second - 1) / time.Second))
	query := url.Values{access.ParamProbe: {string(kind)}, access.ParamIdle: {seconds}}
	address := p.url.ResolveReference(&url.URL{Path: access.ProbePath, RawQuery: query.Encode()})
	return (&http.Request{Method: http.MethodGet, URL: address, Header: http.Header{access.ProbeHeader: {token}}}).WithContext(ctx), err
}

func (p *prober) send(request *http.Request) (*http.Response, error) {
	transport := &http.Transport{DialContext: p.dialUntil(request.Context()), TLSClientConfig: p.tlsConfig(), DisableCompression: true}
	return transport.RoundTrip(request)
}

var errNoProgress = errors.New("nothing has arrived in time")

// withWatchdog returns a context that ends after a time, which can be set again.
func withWatchdog(ctx context.Context, limit time.Duration) (_ context.Context, watchdog *time.Timer, stop func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	watchdog = time.AfterFunc(limit, func() { cancel(errNoProgress) })
	return ctx, watchdog, func() {
		watchdog.Stop()
		cancel(nil)
	}
}

// interrupted is the result of a probe whose connection has failed.
func interrupted(ctx context.Context) result {
	switch {
	case errors.Is(context.Cause(ctx), errNoProgress):
		return result{ending: timedOut}
	case ctx.Err() != nil:
		return result{ending: notTried}
	}
	return result{ending: cut}
}

func refused(response *http.Response) result {
	if response.Header.Get(access.RefusalHeader) != "" {
		return result{ending: sidecarRefused, status: response.StatusCode}
	}
	return result{ending: wrongStatus, status: response.StatusCode}
}

// webSocket has a message echoed and, unless idle is 0, another one after that time.
func (p *prober) webSocket(ctx context.Context, idle time.Duration) result {
	ctx, watchdog, stop := withWatchdog(ctx, p.patience)
	defer stop()
	request, err := p.newRequest(ctx, access.ProbeWebSocket, idle)
	if err != nil {
		return result{ending: noToken}
	}
	request.URL.Scheme = "wss"
	dialer := websocket.Dialer{NetDialContext: p.dialUntil(ctx), TLSClientConfig: p.tlsConfig()}
	socket, response, err := dialer.DialContext(ctx, request.URL.String(), request.Header)
	if response == nil {
		return interrupted(ctx)
	}
	defer response.Body.Close()
	if err != nil {
		return refused(response)
	}
	// The read begins before the message is sent, so that it notices when an idle connection is cut. The write stays in this
	// goroutine: a socket allows one writer at a time, and an echo can arrive before the write of its message has returned.
	echoAfter := func(delay time.Duration) (found result) {
		watchdog.Reset(delay + p.patience)
		message, began := rand.Text(), time.Now()
		read := make(chan result, 1)
		go func() { read <- readEcho(ctx, socket, message) }()
		select {
		case found = <-read:
		case <-time.After(delay):
			// The read reports a connection that has failed.
			_ = socket.WriteMessage(websocket.TextMessage, []byte(message))
			found = <-read
		}
		found.idle = min(time.Since(began), delay)
		return found
	}
	if first := echoAfter(0); first.ending != worked || idle == 0 {
		return first
	}
	return echoAfter(idle)
}

func readEcho(ctx context.Context, socket *websocket.Conn, message string) result {
	switch _, echoed, err := socket.ReadMessage(); {
	case websocket.IsCloseError(err, websocket.ClosePolicyViolation):
		return result{ending: accessEnded}
	case err != nil:
		return interrupted(ctx)
	case string(echoed) != message:
		return result{ending: altered}
	}
	return result{ending: worked}
}

// upload sends random bytes, which nothing on the way can compress, and compares their digest with the sidecar's.
func (p *prober) upload(ctx context.Context) result {
	ctx, _, stop := withWatchdog(ctx, uploadTimeout)
	defer stop()
	request, err := p.newRequest(ctx, access.ProbeUpload, 0)
	if err != nil {
		return result{ending: noToken}
	}
	body := make([]byte, uploadBytes)
	rand.Read(body)
	digest := sha256.Sum256(body)
	request.Method, request.Body, request.ContentLength = http.MethodPost, io.NopCloser(bytes.NewReader(body)), uploadBytes
	request.Header.Set("Content-Type", "application/octet-stream")
	response, err := p.send(request)
	if err != nil {
		return interrupted(ctx)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return refused(response)
	}
	var receipt access.UploadReceipt
	if json.NewDecoder(response.Body).Decode(&receipt) != nil || receipt != (access.UploadReceipt{Bytes: uploadBytes, SHA256: hex.EncodeToString(digest[:])}) {
		return result{ending: altered}
	}
	return result{ending: worked}
}

// stream checks that the first event arrives while the response is open. The sidecar keeps it open for longer than we wait, so a
// router that buffers it cannot pass by being quick. Unless idle is 0, stream then waits that long for the last event.
func (p *prober) stream(ctx context.Context, idle time.Duration) result {
	ctx, watchdog, stop := withWatchdog(ctx, p.patience)
	defer stop()
	request, err := p.newRequest(ctx, access.ProbeStream, cmp.Or(idle, p.patience+time.Minute))
	if err != nil {
		return result{ending: noToken}
	}
	response, err := p.send(request)
	if err != nil {
		return interrupted(ctx)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return refused(response)
	}
	expect := func(want string) result {
		event := make([]byte, len(want))
		switch _, err := io.ReadFull(response.Body, event); {
		case err != nil:
			return interrupted(ctx)
		case string(event) == access.StreamRevoked:
			return result{ending: accessEnded}
		case string(event) != want:
			return result{ending: altered}
		}
		return result{ending: worked}
	}
	if first := expect(access.StreamOpen); first.ending != worked {
		return first
	}
	if idle == 0 {
		// A router that buffers the response and then gives up on it sends the first event together with the end.
		watchdog.Reset(200 * time.Millisecond)
		if next := expect(access.StreamDone); next.ending != timedOut {
			return next
		}
		return result{ending: worked}
	}
	watchdog.Reset(idle + p.patience)
	began := time.Now()
	last := expect(access.StreamDone)
	last.idle = min(time.Since(began), idle)
	return last
}
