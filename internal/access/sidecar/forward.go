package sidecar

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httputil"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
)

type visitKey struct{}

func appAddress(port int32) string { return "127.0.0.1:" + strconv.Itoa(int(port)) }

func newUpstream(log *slog.Logger) *httputil.ReverseProxy {
	return &httputil.ReverseProxy{
		Rewrite:    rewrite,
		Transport:  &http.Transport{MaxIdleConnsPerHost: 64, IdleConnTimeout: time.Minute, DisableCompression: true},
		BufferPool: &buffers{},
		ErrorLog:   slog.NewLogLogger(log.Handler(), slog.LevelDebug),
		ModifyResponse: func(response *http.Response) error {
			if cookies := response.Header["Set-Cookie"]; cookies != nil {
				response.Header["Set-Cookie"] = slices.DeleteFunc(cookies, isOurCookie)
			}
			return nil
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			if !errors.Is(err, context.Canceled) {
				log.Info("The app does not answer", "err", err)
			}
			pageNoApp.Write(w)
		},
	}
}

// forward ends the chain. It keeps the visit on record, so that a change of policy can cut it.
func (p *Sidecar) forward(w http.ResponseWriter, r *http.Request, v *visit) {
	ctx, cancel := context.WithCancel(context.WithValue(r.Context(), visitKey{}, v))
	p.mu.Lock()
	p.active[v] = cancel
	p.mu.Unlock()
	defer func() {
		cancel()
		p.mu.Lock()
		delete(p.active, v)
		p.mu.Unlock()
	}()
	p.upstream.ServeHTTP(w, r.WithContext(ctx))
}

func rewrite(r *httputil.ProxyRequest) {
	v := r.In.Context().Value(visitKey{}).(*visit)
	r.Out.URL.Scheme, r.Out.URL.Host = "http", appAddress(v.port)
	// We never read the query, so the app gets it as it came.
	r.Out.URL.RawQuery = r.In.URL.RawQuery
	// A trailer could carry an identity past the filter below.
	r.Out.Trailer = nil

	header := r.Out.Header
	for name := range header {
		if isIdentityHeader(name) {
			delete(header, name)
		}
	}
	var cookies []string
	for _, line := range header["Cookie"] {
		for cookie := range strings.SplitSeq(line, ";") {
			if cookie = strings.TrimSpace(cookie); cookie != "" && !isOurCookie(cookie) {
				cookies = append(cookies, cookie)
			}
		}
	}
	delete(header, "Cookie")
	if cookies != nil {
		header["Cookie"] = []string{strings.Join(cookies, "; ")}
	}
	header["X-Forwarded-For"] = r.In.Header["X-Forwarded-For"]
	header["X-Forwarded-Host"] = []string{r.In.Host}
	header["X-Forwarded-Proto"] = []string{"https"}
	header["X-Forwarded-User"] = []string{v.Email}
	header["X-Forwarded-Email"] = []string{v.Email}
}

func isOurCookie(cookie string) bool { return strings.HasPrefix(cookie, access.CookiePrefix) }

var identityPrefixes = []string{
	"x-forwarded-user", "x-forwarded-email", "x-forwarded-group", "x-forwarded-preferred-username", "x-forwarded-access-token",
	"x-auth-request-", "x-remote-", "x-webauth-", "remote-user", "remote-email", "remote-group", "remote-name", "gap-auth",
}

// isIdentityHeader counts underscores as dashes, as CGI-style servers do.
func isIdentityHeader(name string) bool {
	return slices.ContainsFunc(identityPrefixes, func(prefix string) bool {
		return len(name) >= len(prefix) && strings.EqualFold(strings.ReplaceAll(name[:len(prefix)], "_", "-"), prefix)
	})
}

type buffer = [32 << 10]byte

// buffers spares each response the allocation of its own.
type buffers struct{ pool sync.Pool }

func (b *buffers) Get() []byte {
	if reused, ok := b.pool.Get().(*buffer); ok {
		return reused[:]
	}
	return new(buffer)[:]
}

func (b *buffers) Put(used []byte) { b.pool.Put((*buffer)(used)) }
