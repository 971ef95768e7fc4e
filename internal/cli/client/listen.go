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

// Listen takes a port, or an address on loopback. Any other would lend the user's access to the network.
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

// pipes are standard input and output as one stream.
type pipes struct {
	io.Reader
	out io.Writer
	// fail ends the tunnel, since input may never end by itself.
	fail context.CancelCauseFunc
}

func (p pipes) Write(data []byte) (int, error) {
	n, err := p.out.Write(data)
	if err != nil {
		p.fail(err)
	}
	return n, err
}

func (p pipes) CloseWrite() error {
	if out, closes := p.out.(io.Closer); closes {
		return out.Close()
	}
	return nil
}

// Pipe carries one connection. It closes out when the far end has no more to say.
func (e *Endpoint) Pipe(ctx context.Context, in io.Reader, out io.Writer) error {
	t, err := e.Dial(ctx)
	if err != nil {
		return err
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	return t.Relay(ctx, pipes{in, out, fail})
}

// Serve brings the endpoint to a local port until ctx ends. What goes wrong with one connection goes to report.
func (e *Endpoint) Serve(ctx context.Context, listener net.Listener, report func(error)) error {
	defer context.AfterFunc(ctx, func() { listener.Close() })()
	var err error
	if e.IsTunnel {
		err = e.serveTunnels(ctx, listener, report)
	} else {
		server := &http.Server{Handler: e.proxy(report), ReadHeaderTimeout: 30 * time.Second, Protocols: new(http.Protocols)}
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
			// Those that are open go on, and new ones should not hang meanwhile.
			if listener.Close(); ctx.Err() == nil {
				report(err)
			}
			return err
		}
		open.Go(func() {
			defer connection.Close()
			t, err := e.Dial(ctx)
			if err == nil {
				err = t.Relay(ctx, &screened{TCPConn: connection.(*net.TCPConn), report: report})
			}
			if err != nil && ctx.Err() == nil {
				report(err)
			}
		})
	}
}

func (e *Endpoint) proxy(report func(error)) http.Handler {
	host := strings.TrimPrefix(e.Origin, "https://")
	transport := e.client.transport().Clone()
	transport.DisableCompression, transport.MaxIdleConnsPerHost = true, 32
	fail := func(w http.ResponseWriter, r *http.Request, err error) {
		if r.Context().Err() == nil {
			report(err)
		}
		web.Site{}.Write(w, r, web.Page{Status: http.StatusBadGateway, Title: "The workspace cannot be reached", Text: withAdvice(err).Error()})
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !isLocal(r) {
			http.Error(w, "This port is for programs on this machine, and not for other sites' pages.", http.StatusForbidden)
			return
		}
		token, err := e.Token(r.Context())
		if err != nil {
			fail(w, r, err)
			return
		}
		local := "http://" + r.Host
		web.Forward(&httputil.ReverseProxy{
			Transport: transport, ErrorHandler: fail, ErrorLog: slog.NewLogLogger(slog.DiscardHandler, 0),
			Rewrite: func(r *httputil.ProxyRequest) {
				r.Out.URL.Scheme, r.Out.URL.Host, r.Out.Host, r.Out.URL.RawQuery = "https", host, host, r.In.URL.RawQuery
				r.Out.Header.Set(access.TokenHeader, token)
				rebase(r.Out.Header, "Origin", local, e.Origin)
				rebase(r.Out.Header, "Referer", local, e.Origin)
			},
			ModifyResponse: func(response *http.Response) error {
				rebase(response.Header, "Location", e.Origin, local)
				if refusesToken(response) {
					e.doubt()
				}
				if err := Refusal(response); errors.Is(err, ErrOldSidecar) {
					return err
				}
				return nil
			},
		}, w, r)
	})
}

// rebase moves the URL in a header from one origin to another.
func rebase(header http.Header, name, from, to string) {
	if rest, is := strings.CutPrefix(header.Get(name), from); is && (rest == "" || strings.ContainsAny(rest[:1], "/?#")) {
		header.Set(name, to+rest)
	}
}
