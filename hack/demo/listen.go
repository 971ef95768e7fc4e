package main

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"time"
)

// listen takes a port on loopback until ctx ends. If something else has it, it takes a free one.
func listen(ctx context.Context, port int) (net.Listener, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:"+strconv.Itoa(port))
	if err == nil {
		context.AfterFunc(ctx, func() { _ = listener.Close() })
	} else if port != 0 {
		if listener, err = listen(ctx, 0); err == nil {
			fmt.Printf("Port %d is taken, so %d stands in for it\n", port, portOf(listener))
		}
	}
	return listener, err
}

func portOf(listener net.Listener) int { return listener.Addr().(*net.TCPAddr).Port }

func serve(ctx context.Context, listener net.Listener, handler http.Handler) *http.Server {
	server := &http.Server{Addr: listener.Addr().String(), Handler: handler, ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(listener) }()
	context.AfterFunc(ctx, func() { _ = server.Close() })
	return server
}
