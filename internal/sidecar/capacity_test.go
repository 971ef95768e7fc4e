package sidecar

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"log/slog"
	"math"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-jose/go-jose/v4"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/localcluster"
	"github.com/workspace-routing/workspace-routing/internal/tunnel"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

const (
	sshOrigin = "https://shop-ssh.example.com"
	upgrading = "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n" +
		"Sec-WebSocket-Protocol: " + tunnel.Subprotocol + "\r\n"
)

// servedSidecar is a sidecar behind web.Serve, whose endpoints are shared with the group "guests".
type servedSidecar struct {
	*Sidecar
	t       *testing.T
	address string
}

// echoApp echoes after an upgrade to the protocol in the query or else to a WebSocket, and otherwise echoes the body's length.
func echoApp(w http.ResponseWriter, r *http.Request) {
	if !web.IsUpgrade(r) {
		n, _ := io.Copy(io.Discard, r.Body)
		fmt.Fprint(w, n)
		return
	}
	connection, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer connection.Close()
	fmt.Fprintf(connection, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket%s\r\n\r\nhello", r.URL.RawQuery)
	_, _ = io.Copy(struct{ io.Writer }{connection}, struct{ io.Reader }{buffered})
}

func serveSidecar(t *testing.T, protocol string, memory int64) servedSidecar {
	port, guests := listen(t, "127.0.0.1:0", protocol, echoApp), access.People{Groups: []string{"guests"}}
	return serveSidecarWith(t, memory, func(p *access.Policy) {
		p.Endpoints = map[string]access.Endpoint{
			"ide": {App: access.App{Port: port, Protocol: protocol}, People: guests},
			"ssh": {App: access.App{Port: port, Protocol: access.ProtocolTCP}, People: guests},
		}
	})
}

func serveSidecarWith(t *testing.T, memory int64, change func(*access.Policy)) servedSidecar {
	policy, directory := testPolicy(), t.TempDir()
	change(&policy)
	writePolicy(t, directory, policy)
	check(t, os.WriteFile(filepath.Join(directory, access.SessionKeyFile), key, 0o600))
	s, err := New(t.Context(), directory, slog.New(slog.DiscardHandler))
	check(t, err)
	s.policies.Current().secret.client.http, s.upstream.capacity = keysClient(http.StatusOK), newCapacity(memory)
	s.upstream.capacity.wait = 0
	address, _, err := localcluster.FreeAddress(t.Context())
	check(t, err)
	go func() { _ = web.Serve(t.Context(), address, s) }()
	until(t, "the sidecar listens", func() bool {
		connection, err := net.Dial("tcp", address)
		return err == nil && connection.Close() == nil
	})
	return servedSidecar{s, t, address}
}

func until(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for end := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(end) {
			t.Fatal("timed out waiting until " + what)
		}
	}
}

// rawClient is a connection whose request has been sent.
type rawClient struct {
	*net.TCPConn
	t  *testing.T
	in *bufio.Reader
}

// send leaves the token out for the zero identity. The rest has further fields, the empty line and any body.
func (s servedSidecar) send(who access.Identity, line, origin, rest string) rawClient {
	s.t.Helper()
	if who.User != "" {
		token, err := access.Sign(jose.SigningKey{Algorithm: access.GrantAlgorithm, Key: published}, access.TokenType, origin,
			time.Now().Add(time.Hour), access.Token{Identity: who})
		check(s.t, err)
		rest = access.TokenHeader + ": " + token + "\r\n" + rest
	}
	connection, err := net.Dial("tcp", s.address)
	check(s.t, err)
	s.t.Cleanup(func() { connection.Close() })
	check(s.t, connection.SetDeadline(time.Now().Add(time.Minute)))
	fmt.Fprintf(connection, "%s HTTP/1.1\r\nHost: %s\r\n%s", line, strings.TrimPrefix(origin, "https://"), rest)
	return rawClient{connection.(*net.TCPConn), s.t, bufio.NewReader(connection)}
}

func (c rawClient) response() (status int, body string) {
	c.t.Helper()
	response, err := http.ReadResponse(c.in, nil)
	check(c.t, err)
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(text)
}

// fill opens WebSockets or tunnels until one is refused.
func (s servedSidecar) fill(who access.Identity, origin, wantRefusal string) (open []rawClient) {
	s.t.Helper()
	for len(open) < 1000 {
		c := s.send(who, "GET /", origin, upgrading+"\r\n")
		if status, body := c.response(); status != http.StatusSwitchingProtocols {
			if status != http.StatusTooManyRequests || !strings.Contains(body, wantRefusal) {
				s.t.Fatalf("after %d connections, %s got %d %s; want a refusal about %q", len(open), who.User, status, body, wantRefusal)
			}
			return open
		}
		open = append(open, c)
		until(s.t, "the handshake has ended", func() bool { return s.upstream.capacity.requests.Load() == 0 })
	}
	s.t.Fatal("nothing was refused")
	return nil
}

func guestNamed(name string) access.Identity {
	return access.Identity{User: name + "@example.com", Groups: []string{"guests"}}
}

func TestGuestsCannotUseUpTheConnections(t *testing.T) {
	for origin, cost := range map[string]int{ideOrigin: webSocketCost, sshOrigin: tunnelCost} {
		const memory = 3 << 20
		s := serveSidecar(t, "", memory)
		first := s.fill(guestNamed("first"), origin, "one guest")
		equal(t, "one guest's connections", len(first), memory/guestDivisor/minGuestCost)
		all := append(s.fill(guestNamed("second"), origin, "guest"), first...)
		all = append(all, s.fill(guestNamed("third"), origin, "guests have")...)
		equal(t, "all guests' connections", len(all), memory/guestsDivisor/minGuestCost)
		own := s.fill(ana, origin, "raise the memory limit")
		// The last handshake needs more room than its connection keeps.
		if left := memory - memory/guestsDivisor; len(own)*cost > left || len(own)*cost < left-2*requestCost {
			t.Errorf("%s: the owner got %d connections, want about %d", origin, len(own), left/cost)
		}
		all = append(all, own...)

		for _, c := range all {
			c.Close()
		}
		capacity := s.upstream.capacity
		until(t, "all is released", func() bool { return capacity.total.TryAcquire(memory) })
		until(t, "the guests are forgotten", func() bool {
			capacity.mu.Lock()
			defer capacity.mu.Unlock()
			return len(capacity.byGuest) == 0
		})
	}
}

func TestALargeHeaderCountsForAsLongAsItIsHeld(t *testing.T) {
	padding := "X-Padding: " + strings.Repeat("x", 60_000) + "\r\n"
	s, who := serveSidecar(t, "", 6*(requestCost+bodyCost+150_000)), guestNamed("guest")
	status, _ := s.send(who, "GET /", ideOrigin, padding+upgrading+"\r\n").response()
	equal(t, "a WebSocket, which drops its header", status, http.StatusSwitchingProtocols)
	until(t, "the handshake has ended", func() bool { return s.upstream.capacity.requests.Load() == 0 })
	status, _ = s.send(who, "POST /", ideOrigin, padding+"Content-Length: 1\r\n\r\nx").response()
	equal(t, "an upload with a large header", status, http.StatusTooManyRequests)
	status, _ = s.send(who, "POST /", ideOrigin, "Content-Length: 1\r\n\r\nx").response()
	equal(t, "an upload with a small header", status, http.StatusOK)
}

func TestTheOwnerGetsInPastStrangersLargeRequests(t *testing.T) {
	s := serveSidecar(t, "", minForwardingMemory)
	cookies := "Cookie: a=" + strings.Repeat("x", 32<<10) + "\r\n"
	upload := s.send(ana, "POST /", ideOrigin, cookies+"Content-Length: 4\r\n\r\nsl")
	until(t, "the upload is admitted", func() bool { return s.upstream.capacity.requests.Load() == 1 })
	large := "X-Padding: " + strings.Repeat("x", 900_000) + "\r\nContent-Length: 10\r\n\r\n"
	for range 3 {
		status, _ := s.send(access.Identity{}, "POST /", ideOrigin, large).response()
		equal(t, "a header of 900 kB", status, http.StatusRequestHeaderFieldsTooLarge)
	}
	status, _ := s.send(access.Identity{}, "POST /", ideOrigin, "Content-Length: 67108864\r\n\r\n").response()
	equal(t, "64 MiB, before any of it is sent", status, http.StatusUnauthorized)

	// These hold more than the limit, and are older than the request after them.
	for range 250 {
		s.send(access.Identity{}, "POST /", ideOrigin, "X-Padding: "+strings.Repeat("x", 60_000)+"\r\nContent-Length: 10\r\n\r\n")
	}
	status, _ = s.send(access.Identity{}, "GET "+access.HealthPath, ideOrigin, "\r\n").response()
	equal(t, "a health check", status, http.StatusOK)
	status, _ = s.send(ana, "GET /", ideOrigin, cookies+"\r\n").response()
	equal(t, "the owner's new request", status, http.StatusOK)
	fmt.Fprint(upload, "ow")
	_, received := upload.response()
	equal(t, "the bytes of the owner's slow upload", received, "4")
}

func TestAnUpgradedConnectionCarriesEveryByte(t *testing.T) {
	for _, protocol := range []string{"", protocolHTTPS} {
		s := serveSidecar(t, protocol, minForwardingMemory)
		// Both sides send their first bytes together with their header.
		c := s.send(ana, "GET /", ideOrigin, upgrading+"\r\nearly")
		status, _ := c.response()
		equal(t, "status", status, http.StatusSwitchingProtocols)
		bulk := bytes.Repeat([]byte("0123456789abcdefg"), 100_000)
		go func() {
			_, _ = c.Write(bulk)
			_ = c.CloseWrite()
		}()
		if echo, err := io.ReadAll(c.in); err != nil || string(echo) != "helloearly"+string(bulk) {
			t.Errorf("protocol %q: got %d bytes that start with %.20q, %v", protocol, len(echo), echo, err)
		}
		status, _ = s.send(ana, "GET /?other", ideOrigin, upgrading+"\r\n").response()
		equal(t, "a switch to another protocol", status, http.StatusBadGateway)
		until(t, "all is released", func() bool { return s.upstream.capacity.total.TryAcquire(minForwardingMemory) })
	}
}

func TestARequestWaitsOnlyForOtherRequests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCapacity(100)
		reserve := func(wantFits bool, wantWait time.Duration) *reservation {
			t.Helper()
			start := time.Now()
			reserved, full := c.reserve(t.Context(), nil, 60)
			if fits := full == nil; fits != wantFits || time.Since(start) != wantWait {
				t.Fatalf("fits is %t after %s, want %t after %s", fits, time.Since(start), wantFits, wantWait)
			}
			return reserved
		}
		first := reserve(true, 0)
		reserve(false, capacityWait)
		time.AfterFunc(time.Second, first.release)
		reserve(true, time.Second).keepForConnection(50)
		synctest.Wait() // The first request counts as running until its release has returned.
		reserve(false, 0)
	})
}

func TestTheLimitFollowsTheContainersMemory(t *testing.T) {
	for containerMiB, wantMiB := range map[float64]int64{32: 16, 128: 48, 256: 125, 512: 278} {
		equal(t, fmt.Sprint(containerMiB, " MiB"), forwardingMemory(int64(containerMiB*runtimeShare*(1<<20)))>>20, wantMiB)
	}
	shipped := forwardingMemory(math.MaxInt64)
	equal(t, "with no limit", shipped>>20, 48)
	equal(t, "one guest's connections", shipped/guestDivisor/minGuestCost, 64)
	if own := shipped - shipped/guestsDivisor; own < 2000*webSocketCost+2*requestCost {
		t.Errorf("guests can leave the owner room for only %d WebSockets", own/webSocketCost)
	}
}
