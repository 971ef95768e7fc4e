package web

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net/http"
	"time"
)

// RunServer calls serve, and shuts the server down when ctx ends. Requests that are still running after grace are cut off.
func RunServer(ctx context.Context, server *http.Server, grace time.Duration, serve func() error) error {
	failed := make(chan error, 1)
	go func() { failed <- serve() }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	deadline, cancel := context.WithTimeout(context.WithoutCancel(ctx), grace)
	defer cancel()
	if err := server.Shutdown(deadline); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return server.Close()
}

// Forward runs a reverse proxy in full duplex, so that the response may begin while the request's body is still being read.
// Go's HTTP/1 server would otherwise close the body at that point, and the proxy would truncate the response.
func Forward(proxy http.Handler, w http.ResponseWriter, r *http.Request) {
	_ = http.NewResponseController(w).EnableFullDuplex()
	proxy.ServeHTTP(w, r)
	// The server would send the rest of its buffer after the handler has returned, when the request is no longer admitted.
	// The proxy itself flushes a response of unknown length, and an empty one has to stay a single HTTP/2 frame for gRPC.
	if length := w.Header().Get("Content-Length"); length != "" && length != "0" && !IsUpgrade(r) {
		_ = http.NewResponseController(w).Flush()
	}
	// An unread body would break the connection's next request (go.dev/issue/68560).
	// With "Expect: 100-continue" the body may never be sent, and the server then closes the connection anyway.
	if r.Header.Get("Expect") == "" {
		_ = r.Body.Close()
	}
}

// ClientTimeout limits each request of a client from NewClient.
const ClientTimeout = 15 * time.Second

// NewClient returns a client that trusts the system's roots and those in a PEM bundle, which may be empty.
func NewClient(bundle []byte) (*http.Client, error) {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	if len(bundle) > 0 {
		roots, err := x509.SystemCertPool()
		if err != nil {
			return nil, err
		}
		if !roots.AppendCertsFromPEM(bundle) {
			return nil, errors.New("the CA bundle holds no PEM certificate")
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}
	}
	return &http.Client{Transport: transport, Timeout: ClientTimeout}, nil
}

// maxServerConns limits the connections that NewServerClient has to one host.
const maxServerConns = 16

// NewServerClient is NewClient for the requests that a server makes on behalf of anonymous callers. It limits its
// connections, because a dial continues after the request that started it has been evicted.
func NewServerClient(bundle []byte) (*http.Client, error) {
	client, err := NewClient(bundle)
	if err == nil {
		transport := client.Transport.(*http.Transport)
		transport.MaxConnsPerHost, transport.MaxIdleConnsPerHost = maxServerConns, maxServerConns
	}
	return client, err
}
