package test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// startLossyProxy runs an HTTP proxy to the router. After a call of lose, the connections that are open carry nothing more, and never close.
func (l *logins) startLossyProxy() (address string, lose func()) {
	var epoch atomic.Int32
	listener := must(net.Listen("tcp", "127.0.0.1:0"))(l.t)
	l.t.Cleanup(func() { listener.Close() })
	relay := func(to, from net.Conn, openedIn int32) {
		buffer := make([]byte, 32<<10)
		for {
			n, err := from.Read(buffer)
			if epoch.Load() != openedIn {
				<-l.t.Context().Done()
			}
			if _, writeErr := to.Write(buffer[:n]); err != nil || writeErr != nil || l.t.Context().Err() != nil {
				to.Close()
				return
			}
		}
	}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go func(openedIn int32) {
				_, _ = http.ReadRequest(bufio.NewReader(client))
				router, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", l.router.HTTPSPort))
				if err != nil {
					client.Close()
					return
				}
				fmt.Fprint(client, "HTTP/1.1 200 OK\r\n\r\n")
				go relay(router, client, openedIn)
				relay(client, router, openedIn)
			}(epoch.Load())
		}
	}()
	return "http://" + listener.Addr().String(), func() { epoch.Add(1) }
}

// The tests of package tunnel and of the command line's client check the times, with a clock of their own.
func TestASilentNetworkEndsTunnelsAndAStalledReaderDoesNot(t *testing.T) {
	startFirst(t)
	l := beginLogins(t, "ingress")
	echoPort, _ := startTCPEcho(t)
	l.apply("shop", owner, endpoints(tcpEndpoint("echo", echoPort), fmt.Sprintf("{name: api, targetPort: %d, secure: true}", l.appPort)))
	shop := urls(l.await("shop", ready))
	l.playKubelet("shop", map[string]string{"echo": overHTTPS(shop["echo"]), "api": shop["api"]})
	ana := l.consoleOf(person("ana"))

	// This is more than all the buffers on the way can hold.
	const size = 64 << 20
	_, address := ana.listen(shop["echo"])
	stalled, resumeAt := dialLocal(t, address), time.Now().Add(100*time.Second)
	go func() {
		_, _ = stalled.Write(make([]byte, size))
		_ = stalled.CloseWrite()
	}()

	proxy, lose := l.startLossyProxy()
	ana.env = append(ana.env, "HTTPS_PROXY="+proxy)
	pipe := ana.begin("connect", shop["echo"])
	fmt.Fprint(pipe.in, "hello")
	eventually(t, "the tunnel echoes", func() bool { return pipe.out.String() == "hello" })
	_, local := ana.listen(shop["api"])
	appSaw(t, fetch(l.httpClient(), "http://"+local))
	socket := must(dial(t, l.httpClient(), "http://"+local, nil))(t)
	equal(t, "the WebSocket echoes", echoes(t, socket), true)

	lose()
	isRefused(t, "a request on the lost connection", send(l.httpClient(), http.MethodPost, "http://"+local), http.StatusBadGateway, "cannot be reached")
	awaitCode(t, l.httpClient(), "http://"+local, http.StatusOK)
	equal(t, "the WebSocket echoes", echoes(t, socket), false)
	pipe.fails("nothing has arrived for 70 s")
	eventually(t, "the sidecar has closed its end", func() bool { return strings.Contains(l.sidecarLog.String(), "in=5 out=5") })

	time.Sleep(time.Until(resumeAt))
	equal(t, "bytes that the stalled reader gets", must(io.Copy(io.Discard, stalled))(t), int64(size+len(fmt.Sprintf(" (%d bytes)", size))))
}
