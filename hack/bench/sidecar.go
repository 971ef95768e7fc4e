package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/localcluster"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

// The measures of a proxy. Those of the others end in ofBare, ofPeer or withSleep.
const (
	throughput = "sidecar: requests/s"
	requestCPU = "sidecar: CPU, µs for each request"
	proxyPeak  = "sidecar: peak MiB"
	ofBare     = " of a bare proxy"
	ofPeer     = " of oauth2-proxy"
	withSleep  = " with sleep on"
)

const warmUp = time.Second

// contender is a proxy, ready to start in front of the app.
type contender struct {
	suffix, program string
	args            []string
	// listenFlag takes its address.
	listenFlag         string
	hasLogin, maySleep bool
}

// bareProxy is Go's reverse proxy, changed only to keep its connections open.
func bareProxy(ctx context.Context) error {
	target, err := url.Parse(*bareProxyTo)
	if err != nil {
		return err
	}
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport = &http.Transport{MaxIdleConnsPerHost: 64}
	server := &http.Server{Addr: *listen, Handler: proxy}
	return web.RunServer(ctx, server, 0, server.ListenAndServe)
}

// sidecar puts a bare proxy, oauth2-proxy, and ours without and with sleep, in turn in front of one app, each as its own process.
func sidecar(ctx context.Context, s samples) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	directory, err := os.MkdirTemp("", "bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(directory)
	app, err := startApp(ctx)
	if err != nil {
		return err
	}
	peer, peerErr := newPeer(ctx, app)
	ours, oursErr := newSidecar(ctx, app, directory, nil)
	sleeping, sleepingErr := newSidecar(ctx, app, filepath.Join(directory, "sleep"), &access.Sleep{AfterSeconds: 3600})
	sleeping.suffix, sleeping.maySleep = withSleep, true
	if err := errors.Join(peerErr, oursErr, sleepingErr); err != nil {
		return err
	}
	bare := contender{suffix: ofBare, program: os.Args[0], args: []string{"-bare-proxy-to=" + app.url()}, listenFlag: "-listen"}
	for _, c := range []contender{bare, peer, ours, sleeping} {
		if err := c.run(ctx, directory, func(address string, pid int) error { return c.measure(ctx, s, app, address, pid) }); err != nil {
			return fmt.Errorf("%s: %w", c.program, err)
		}
	}
	return nil
}

// run starts the proxy for one experiment.
func (c contender) run(ctx context.Context, directory string, experiment func(address string, pid int) error) error {
	address, _, err := localcluster.FreeAddress(ctx)
	if err != nil {
		return err
	}
	process, err := localcluster.Run(filepath.Join(directory, "log"), nil, c.program, append(c.args, c.listenFlag+"="+address)...)
	if err != nil {
		return err
	}
	defer process.Kill()
	if err := await(ctx, "it listens", func() bool {
		_, exited := process.Exited()
		connection, err := new(net.Dialer).DialContext(ctx, "tcp", address)
		return err == nil && connection.Close() == nil || exited
	}); err != nil {
		return err
	}
	if err := experiment(address, process.PID()); err != nil {
		return fmt.Errorf("%w\nIts log:\n%.2000s", err, process.Log())
	}
	return nil
}

func (c contender) measure(ctx context.Context, s samples, app *cannedApp, address string, pid int) (err error) {
	var cookies []*http.Cookie
	if c.hasLogin {
		if cookies, err = logIn(ctx, address); err != nil {
			return err
		}
		if _, err := load(ctx, address, workspaceOrigin, nil, warmUp); !errors.Is(err, errNotTheApp) {
			return errors.Join(errors.New("a request with no session was not refused"), err)
		}
	}
	if c.maySleep {
		if err := reportAsScript(ctx, address, cookies); err != nil {
			return err
		}
	}
	if _, err := load(ctx, address, workspaceOrigin, cookieHeader(cookies), warmUp); err != nil {
		return err
	}

	proxyBefore, _, proxyErr := usage(pid)
	ownBefore, _, ownErr := usage(os.Getpid())
	connectionsBefore, start := app.connections.Load(), time.Now()
	requests, err := load(ctx, address, workspaceOrigin, cookieHeader(cookies), *loadTime)
	seconds := time.Since(start).Seconds()
	if err := errors.Join(err, proxyErr, ownErr); err != nil {
		return err
	}
	proxyAfter, peak, proxyErr := usage(pid)
	ownAfter, _, ownErr := usage(os.Getpid())

	s.add(throughput+c.suffix, requests/seconds)
	s.add(requestCPU+c.suffix, (proxyAfter-proxyBefore)*1e6/requests)
	s.add(proxyPeak+c.suffix, peak)
	s.add("sidecar: client and app, µs a request"+c.suffix, (ownAfter-ownBefore)*1e6/requests)
	s.add("sidecar: % of requests that dial the app"+c.suffix, float64(app.connections.Load()-connectionsBefore)*100/requests)
	return errors.Join(proxyErr, ownErr, c.measureBrowser(ctx, s, address, pid, cookies))
}
