package kube

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync/atomic"
	"time"
)

// ServeProbes serves /healthz and /readyz until ctx ends. An address that is empty or "0" disables them. The program is
// ready once the caller has called started, and for as long as check returns nil.
func ServeProbes(ctx context.Context, address string, check func() error) (started func(), err error) {
	var running atomic.Bool
	started = func() { running.Store(true) }
	if address == "0" || address == "" {
		return started, nil
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("serve probes: %w", err)
	}
	mux := http.NewServeMux()
	mux.HandleFunc("/healthz", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("/readyz", func(w http.ResponseWriter, _ *http.Request) {
		err := check()
		if err == nil && !running.Load() {
			err = errors.New("starting")
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		}
	})
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	go func() { _ = server.Serve(listener) }()
	return started, nil
}
