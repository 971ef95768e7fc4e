package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/access/web"
	"github.com/workspace-routing/workspace-routing/internal/localcluster"
)

// bareProxy is Go's reverse proxy, changed only to keep its connections open.
func bareProxy(ctx context.Context) error {
	target, err := url.Parse(*bareProxyTo)
	if err != nil {
		return err
	}
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport = &http.Transport{MaxIdleConnsPerHost: 64}
	return web.Serve(ctx, *listen, proxy)
}

// sidecar alternates the bare proxy and ours, each as its own process, with a logged-in client.
func sidecar(ctx context.Context, s samples) error {
	body := strings.Repeat("x", 4096)
	app := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) }))
	defer app.Close()
	directory, err := os.MkdirTemp("", "bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(directory)

	const host = "web-hash.example.com"
	key, who := []byte(body[:32]), access.Identity{User: "owner@example.com"}
	policy, policyErr := json.Marshal(access.Policy{
		People:    access.People{Users: []string{who.User}},
		Endpoints: map[string]access.Endpoint{"hash": {App: access.App{Port: int32(app.Listener.Addr().(*net.TCPAddr).Port)}}},
	})
	session, sessionErr := access.Sign(jose.SigningKey{Algorithm: jose.HS256, Key: key}, access.SessionType, "https://"+host, time.Now().Add(time.Hour), who)
	if err := errors.Join(policyErr, sessionErr,
		os.WriteFile(filepath.Join(directory, access.PolicyFile), policy, 0o600),
		os.WriteFile(filepath.Join(directory, access.SessionKeyFile), key, 0o600)); err != nil {
		return err
	}

	measure := func(suffix, program, flag string) error {
		address, _, err := localcluster.FreeAddress(ctx)
		if err != nil {
			return err
		}
		process, err := localcluster.Run(filepath.Join(directory, "log"), nil, program, flag, "-listen="+address)
		if err != nil {
			return err
		}
		defer process.Kill()
		transport := &http.Transport{MaxIdleConnsPerHost: workers}
		get := func(int) error {
			request := &http.Request{Host: host, URL: &url.URL{Scheme: "http", Host: address}, Header: http.Header{"Cookie": {access.SessionCookie + "=" + session}}}
			response, err := transport.RoundTrip(request.WithContext(ctx))
			if err != nil {
				return err
			}
			defer response.Body.Close()
			if n, err := io.Copy(io.Discard, response.Body); err != nil || int(n) != len(body) {
				return errors.Join(err, fmt.Errorf("%s with %d bytes", response.Status, n))
			}
			return nil
		}
		if err := await(ctx, "the proxy answers", func() bool { return get(0) == nil }); err != nil {
			return err
		}
		const requests = 30000
		start := time.Now()
		err = parallel(ctx, requests, get)
		s.add("sidecar: requests/s"+suffix, requests/time.Since(start).Seconds())
		_, peak, usageErr := usage(process.PID())
		s.add("sidecar: peak MiB"+suffix, peak)
		return errors.Join(err, usageErr)
	}
	return errors.Join(measure(" of a bare proxy", os.Args[0], "-bare-proxy-to="+app.URL), measure("", *proxyPath, "-directory="+directory))
}
