package tunnel

import (
	"bytes"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime/pprof"
	"strings"
	"testing"
	"time"
)

const generous = time.Minute

// TestMain fails if any tunnel, however it has ended, leaves a goroutine behind.
func TestMain(m *testing.M) {
	code := m.Run()
	for end := time.Now().Add(generous); code == 0; time.Sleep(10 * time.Millisecond) {
		var stacks strings.Builder
		_ = pprof.Lookup("goroutine").WriteTo(&stacks, 2)
		if !strings.Contains(stacks.String(), "(*Tunnel).Relay") {
			break
		} else if time.Now().After(end) {
			fmt.Println("goroutines are left:", stacks.String())
			code = 1
		}
	}
	os.Exit(code)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// open returns both ends of a tunnel over TLS on loopback.
func open(t *testing.T) (client, server *Tunnel) {
	t.Helper()
	accepted := make(chan *Tunnel, 1)
	s := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !IsHandshake(r) {
			http.Error(w, "not a tunnel", http.StatusBadRequest)
		} else if tunnel, err := Accept(w, r); err == nil {
			accepted <- tunnel
		}
	}))
	// Like a router, it would speak HTTP/2 if it were offered.
	s.TLS, s.EnableHTTP2 = &tls.Config{NextProtos: []string{"h2", "http/1.1"}}, true
	s.StartTLS()
	t.Cleanup(s.Close)
	transport := s.Client().Transport.(*http.Transport)
	transport.TLSClientConfig.NextProtos = s.TLS.NextProtos
	client, _, err := Dial(t.Context(), transport, s.URL, nil) //nolint:bodyclose // Only a refusal has a response.
	check(t, err)
	server = <-accepted
	t.Cleanup(func() { _, _ = client.Close(), server.Close() })
	return client, server
}

// end is a program's connection, and the tunnel that relays it.
type end struct {
	*net.TCPConn
	tunnel  *Tunnel
	near    *net.TCPConn
	cancel  context.CancelCauseFunc
	relayed chan error
}

func attach(t *testing.T, tunnel *Tunnel) *end {
	t.Helper()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	check(t, err)
	defer listener.Close()
	e := &end{tunnel: tunnel, relayed: make(chan error, 1)}
	e.TCPConn, err = net.DialTCP("tcp", nil, listener.Addr().(*net.TCPAddr))
	check(t, err)
	t.Cleanup(func() { _ = e.Close() })
	check(t, e.SetDeadline(time.Now().Add(generous)))
	e.near, err = listener.AcceptTCP()
	check(t, err)
	var ctx context.Context
	ctx, e.cancel = context.WithCancelCause(t.Context())
	go func() {
		err := tunnel.Relay(ctx, e.near)
		_ = e.near.Close()
		e.relayed <- err
	}()
	return e
}

// fromEitherEnd runs a test twice, with the ends swapped.
func fromEitherEnd(t *testing.T, test func(t *testing.T, a, b *Tunnel)) {
	for _, name := range []string{"client", "server"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a, b := open(t)
			if name == "server" {
				a, b = b, a
			}
			test(t, a, b)
		})
	}
}

func (e *end) say(t *testing.T, text string) {
	t.Helper()
	_, err := io.WriteString(e, text)
	check(t, err)
}

func (e *end) hears(t *testing.T, want string) {
	t.Helper()
	got := make([]byte, len(want))
	if _, err := io.ReadFull(e, got); err != nil || string(got) != want {
		t.Fatalf("read %q, %v; want %q", got, err, want)
	}
}

func (e *end) hearsToTheEnd(t *testing.T, want []byte) {
	t.Helper()
	if got, err := io.ReadAll(e); err != nil || !bytes.Equal(got, want) {
		t.Errorf("read %d bytes, %v; want the %d that were sent, and a clean end", len(got), err, len(want))
	}
}

func (e *end) hearsAReset(t *testing.T) {
	t.Helper()
	if n, err := io.Copy(io.Discard, e); err == nil || os.IsTimeout(err) {
		t.Errorf("read %d bytes, %v; want a reset", n, err)
	}
}

// endsWith takes an empty text for no error.
func endsWith(t *testing.T, relayed <-chan error, want string) {
	t.Helper()
	select {
	case err := <-relayed:
		if (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("Relay returned %v, want %q", err, want)
		}
	case <-time.After(generous):
		t.Fatal("Relay has not returned")
	}
}

func noise(seed byte, size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return data
}

// stream is a near end that a test makes up.
type stream struct {
	io.Reader
	io.Writer
}

func (stream) CloseWrite() error { return nil }

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(data []byte) (int, error) { return f(data) }

func startRelay(t *testing.T, tunnel *Tunnel, in io.Reader, out io.Writer) <-chan error {
	relayed := make(chan error, 1)
	go func() { relayed <- tunnel.Relay(t.Context(), stream{in, out}) }()
	return relayed
}
