package sidecar

import (
	"cmp"
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

const (
	healthPath = "/healthz"
	// checkTimeout is short, because a page load may be waiting for a check of the login service.
	checkTimeout = 2 * time.Second
)

// serveCheck reports to doctor what it cannot see from outside the pod. It needs no login, so only one check runs at a time.
func serveCheck(w http.ResponseWriter, r *http.Request, t target, running *sync.Mutex, login *loginClient, apps http.RoundTripper) {
	if t.app.Port == 0 || !running.TryLock() {
		http.Error(w, "This endpoint cannot be checked right now.", http.StatusServiceUnavailable)
		return
	}
	defer running.Unlock()
	result := login.check(r.Context())
	result.App, result.Probes = checkApp(r.Context(), apps, t), true
	web.WriteJSON(w, http.StatusOK, result)
}

// checkApp probes the app, and tries other settings if that fails. It requests only the health path, which is public anyway.
func checkApp(ctx context.Context, apps http.RoundTripper, t target) access.CheckResult {
	if !t.mayProbe {
		return ""
	}
	status := func(app access.App, host string) int { return probe(ctx, checkTimeout, apps, app, host, healthPath) }
	host := t.host()
	if t.app.Localhost {
		host = localHost(t.app)
	}
	otherProtocol, mismatch := access.App{Port: t.app.Port, Protocol: protocolHTTPS}, access.CheckNeedsTLS
	if t.app.Protocol == protocolHTTPS {
		otherProtocol.Protocol, mismatch = "", access.CheckNeedsNoTLS
	}
	refuses := func(status int) bool {
		return status == http.StatusBadRequest || status == http.StatusForbidden || status == http.StatusMisdirectedRequest
	}
	switch got := status(t.app, host); {
	case got != http.StatusBadGateway && !refuses(got):
		return access.CheckOK
	case refuses(got) && !t.app.Localhost && !refuses(status(t.app, localHost(t.app))):
		return access.CheckNeedsLocalhost
	case (got == http.StatusBadGateway || mismatch == access.CheckNeedsTLS) && status(otherProtocol, host) != http.StatusBadGateway:
		return mismatch
	case got == http.StatusBadGateway:
		return access.CheckDown
	}
	return access.CheckOK
}

// isHealthCheck reports whether the sidecar probes the app for an anonymous caller.
func isHealthCheck(r *http.Request, t target) bool { return t.mayProbe && asksForHealth(r, t) }

func asksForHealth(r *http.Request, t target) bool {
	isRead := r.Method == http.MethodGet || r.Method == http.MethodHead
	return isRead && (r.URL.Path == healthPath || r.URL.Path == cmp.Or(t.healthPath, healthPath))
}

// probe returns the status code of the app's response, or 502. The host may be empty.
func probe(ctx context.Context, timeout time.Duration, apps http.RoundTripper, app access.App, host, path string) int {
	return cmp.Or(statusOf(ctx, timeout, apps, app, host, path), http.StatusBadGateway)
}

// statusOf returns the status code of the app's response, or 0 if it gives none.
func statusOf(ctx context.Context, timeout time.Duration, apps http.RoundTripper, app access.App, host, path string) int {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	request := &http.Request{Method: http.MethodGet, URL: appURL(app), Host: host, Header: http.Header{}}
	request.URL.Path = path
	response, err := apps.RoundTrip(request.WithContext(ctx))
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	if response.StatusCode < http.StatusOK {
		return 0
	}
	return response.StatusCode
}
