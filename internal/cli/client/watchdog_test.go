package client

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// changingNetwork serves HTTP/1.1 in memory. A connection gets no more responses once the epoch has changed.
type changingNetwork struct {
	epoch  atomic.Int32
	isDown atomic.Bool
}

func (n *changingNetwork) dial(context.Context, string, string) (net.Conn, error) {
	here, there := net.Pipe()
	go func(epoch int32) {
		defer there.Close()
		for requests := bufio.NewReader(there); ; {
			r, err := http.ReadRequest(requests)
			if err != nil {
				return
			} else if r.URL.Path == "/slow" {
				time.Sleep(time.Hour)
			}
			if n.epoch.Load() == epoch && !n.isDown.Load() {
				_, _ = io.WriteString(there, "HTTP/1.1 204 No Content\r\n\r\n")
			}
		}
	}(n.epoch.Load())
	return here, nil
}

func TestASilentNetworkIsNoticed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var network changingNetwork
		base := &http.Transport{DialContext: network.dial}
		c := &http.Client{Transport: watchTransport(t.Context(), base, "http://shop.test")}
		defer c.CloseIdleConnections()
		post := func(what, path, want string, within time.Duration) {
			t.Helper()
			began := time.Now()
			response, err := c.Post("http://shop.test"+path, "", nil)
			if err == nil {
				err = fmt.Errorf("status %d", response.StatusCode)
				response.Body.Close()
			}
			if outcomeHas(t, what, "", err, want); time.Since(began) > within {
				t.Errorf("%s: it took %s", what, time.Since(began))
			}
		}
		post("an app that is slow", "/slow", "204", time.Hour)
		time.Sleep(time.Second)

		network.epoch.Add(1)
		post("on a connection from the old network", "/", "has been silent", checkInterval+checkTimeout)
		post("the next request", "/", "204", 0)
		time.Sleep(time.Minute)

		network.isDown.Store(true)
		post("with no network", "/", "has been silent", checkInterval+checkTimeout)
		post("again", "/", "has been silent", 90*time.Second)
		network.isDown.Store(false)
		post("once it is back", "/", "204", 0)
	})
}
