package client

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
)

// A network that has gone silent is noticed within the sum of these.
const (
	checkInterval = 20 * time.Second
	checkTimeout  = 30 * time.Second
)

var errSilent = fmt.Errorf("the connection was closed, because the network has been silent for %.0f s", checkTimeout.Seconds())

// watchdog closes a transport's connections when the network goes silent. An app may rightly send nothing for hours, and HTTP/1.1 has no
// ping. So the watchdog keeps a connection of its own to the same host, which a change of network breaks like the others.
type watchdog struct {
	origin string
	canary *http.Client
	// open has the keys *watchedConn.
	open sync.Map
}

// watchTransport returns a copy of a transport whose connections are watched until ctx ends.
func watchTransport(ctx context.Context, base *http.Transport, origin string) *http.Transport {
	canary, watched := base.Clone(), base.Clone()
	// With HTTP/1.1, a time-out also closes the connection.
	canary.Protocols = new(http.Protocols)
	canary.Protocols.SetHTTP1(true)
	if canary.TLSClientConfig != nil {
		canary.TLSClientConfig.NextProtos = nil
	}
	w := &watchdog{origin: origin, canary: &http.Client{Transport: canary, Timeout: checkTimeout, CheckRedirect: followNoRedirect}}
	watched.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		connection, err := base.DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		c := &watchedConn{Conn: connection, watchdog: w, openedAt: time.Now()}
		w.open.Store(c, true)
		return c, nil
	}
	go w.run(ctx)
	return watched
}

func (w *watchdog) run(ctx context.Context) {
	defer w.canary.CloseIdleConnections()
	for ticks := time.Tick(checkInterval); ; {
		if began := time.Now(); w.isSilent(ctx) {
			for key := range w.open.Range {
				// A later connection may be on the new network.
				if c := key.(*watchedConn); !c.openedAt.After(began) {
					c.isCut.Store(true)
					c.Close()
				}
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
	}
}

// isSilent takes any response, and any refusal to connect, as a sign of life. The request never reaches the app, and is no use of it.
func (w *watchdog) isSilent(ctx context.Context) bool {
	request, err := http.NewRequestWithContext(ctx, http.MethodHead, w.origin+access.HealthPath, nil)
	if err != nil {
		return false
	}
	response, err := w.canary.Do(request)
	if err == nil {
		response.Body.Close()
	}
	return os.IsTimeout(err)
}

type watchedConn struct {
	net.Conn
	watchdog *watchdog
	openedAt time.Time
	isCut    atomic.Bool
}

func (c *watchedConn) Read(data []byte) (int, error) {
	n, err := c.Conn.Read(data)
	if err != nil && c.isCut.Load() {
		err = errSilent
	}
	return n, err
}

func (c *watchedConn) Close() error {
	c.watchdog.open.Delete(c)
	return c.Conn.Close()
}
