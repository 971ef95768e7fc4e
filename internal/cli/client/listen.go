package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

// Listen listens on a port or a loopback address. Any other address would let others on the network use the user's access.
func Listen(ctx context.Context, address string) (net.Listener, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		host, port = "", address
	}
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return nil, fmt.Errorf("%q is not a port, nor an address with one, such as 127.0.0.1:5432", address)
	}
	if host == "" || host == "localhost" {
		host = "127.0.0.1"
	}
	if !isLoopback(host) {
		return nil, fmt.Errorf("%s is not on loopback, so others could get in as you; use 127.0.0.1:%s", address, port)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(host, port))
	if err != nil {
		return nil, fmt.Errorf("%w; choose another port, or 0 for any that is free", err)
	}
	return listener, nil
}

func isLoopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return err == nil && ip.IsLoopback() || host == "localhost"
}

// stdio joins standard input and output into one stream.
type stdio struct {
	io.Reader
	out io.Writer
	// fail ends the tunnel after a write error, since standard input may never end by itself.
	fail context.CancelCauseFunc
}

func (s stdio) Write(data []byte) (int, error) {
	n, err := s.out.Write(data)
	if err != nil {
		s.fail(err)
	}
	return n, err
}

func (s stdio) CloseWrite() error {
	if out, ok := s.out.(io.Closer); ok {
		return out.Close()
	}
	return nil
}

// Pipe connects in and out to one tunnel. It closes out when the remote end has finished sending.
func (e *Endpoint) Pipe(ctx context.Context, in io.Reader, out io.Writer) error {
	t, err := e.dialAwake(ctx, func() Caller { return MayReconnect })
	if err != nil {
		return err
	}
	defer e.history.track(ctx)()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	return t.Relay(ctx, stdio{in, out, fail})
}

// Serve forwards a local port to the endpoint until ctx ends. It passes the errors of single connections to report.
func (e *Endpoint) Serve(ctx context.Context, listener net.Listener, report func(error)) error {
	defer context.AfterFunc(ctx, func() { listener.Close() })()
	var err error
	if e.IsTunnel {
		err = e.serveTunnels(ctx, listener, report)
	} else {
		// No other process makes these requests, and there are too many of them to record each in a file.
		e.history = &history{}
		server := &http.Server{Handler: e.reverseProxy(ctx, report), ReadHeaderTimeout: 30 * time.Second, Protocols: new(http.Protocols)}
		// gRPC tools speak h2c.
		server.Protocols.SetHTTP1(true)
		server.Protocols.SetUnencryptedHTTP2(true)
		err = server.Serve(listener)
	}
	if ctx.Err() != nil {
		return nil
	}
	return err
}

func (e *Endpoint) serveTunnels(ctx context.Context, listener net.Listener, report func(error)) error {
	var open sync.WaitGroup
	defer open.Wait()
	for {
		connection, err := listener.Accept()
		if err != nil {
			// Open tunnels continue. Close the listener, so that new connections fail instead of hanging.
			listener.Close()
			if ctx.Err() == nil {
				report(err)
			}
			return err
		}
		open.Go(func() {
			defer connection.Close()
			filtered := &filteredConn{TCPConn: connection.(*net.TCPConn), report: report}
			t, err := e.dialAwake(ctx, filtered.caller)
			if err == nil {
				defer e.history.track(ctx)()
				err = t.Relay(ctx, filtered)
			}
			if err != nil && ctx.Err() == nil {
				report(err)
			}
		})
	}
}

func (e *Endpoint) reverseProxy(ctx context.Context, report func(error)) http.Handler {
	host := strings.TrimPrefix(e.Origin, "https://")
	transport := watchTransport(ctx, e.client.transport(), e.Origin)
	transport.DisableCompression, transport.MaxIdleConnsPerHost = true, 32
	fail := func(w http.ResponseWriter, r *http.Request, err error) {
		if r.Context().Err() == nil {
			report(err)
		}
		web.Site{}.Write(w, r, web.Page{Status: http.StatusBadGateway, Title: "The workspace cannot be reached", Text: withCAHint(err).Error()})
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !isLocal(r) {
			http.Error(w, "This port is for programs on this machine, and not for other sites' pages.", http.StatusForbidden)
			return
		}
		if err := e.wakeFor(r); err != nil {
			fail(w, r, err)
			return
		}
		token, err := e.Token(r.Context())
		if err != nil {
			fail(w, r, err)
			return
		}
		defer e.history.track(r.Context())()
		local := "http://" + r.Host
		web.Forward(&httputil.ReverseProxy{
			Transport: transport, ErrorHandler: fail, ErrorLog: slog.NewLogLogger(slog.DiscardHandler, 0),
			Rewrite: func(r *httputil.ProxyRequest) {
				r.Out.URL.Scheme, r.Out.URL.Host, r.Out.Host, r.Out.URL.RawQuery = "https", host, host, r.In.URL.RawQuery
				r.Out.Header.Set(access.TokenHeader, token)
				web.ReplaceOrigin(r.Out.Header, "Origin", local, e.Origin)
				web.ReplaceOrigin(r.Out.Header, "Referer", local, e.Origin)
			},
			ModifyResponse: func(response *http.Response) error {
				e.noteAnswer(response.StatusCode)
				web.ReplaceOrigin(response.Header, "Location", e.Origin, local)
				if refusesToken(response) {
					e.invalidateToken()
				}
				if err := Refusal(response); errors.Is(err, ErrOldSidecar) {
					return err
				}
				return nil
			},
		}, w, r)
	})
}
