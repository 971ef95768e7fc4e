package sidecar

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httputil"
	"slices"
	"strings"
	"sync"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

type visitKey struct{}

func visitOf(r *http.Request) *visit { return r.Context().Value(visitKey{}).(*visit) }

func (p *Sidecar) newUpstream() *httputil.ReverseProxy {
	return &httputil.ReverseProxy{
		Rewrite:        rewrite,
		ModifyResponse: amend,
		Transport:      newApps(),
		BufferPool:     &buffers{},
		ErrorLog:       slog.NewLogLogger(p.log.Handler(), slog.LevelDebug),
		ErrorHandler: func(w http.ResponseWriter, r *http.Request, err error) {
			// The page that waits for the app asks with HEAD.
			if !errors.Is(err, context.Canceled) && r.Method != http.MethodHead {
				p.log.Info("The app does not answer", "err", err)
			}
			p.showNoApp(w, r, err)
		},
	}
}

func (p *Sidecar) showNoApp(w http.ResponseWriter, r *http.Request, cause error) {
	if s := p.state.Load(); s != nil {
		s.refuse(w, r, pageNoApp(r, visitOf(r).target, cause))
	} else {
		w.WriteHeader(http.StatusServiceUnavailable)
	}
}

func rewrite(r *httputil.ProxyRequest) {
	v := visitOf(r.In)
	app := appURL(v.app)
	r.Out.URL.Scheme, r.Out.URL.Host = app.Scheme, app.Host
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
	header["X-Forwarded-User"] = []string{v.User}
	if email := v.Email(); email != "" {
		header["X-Forwarded-Email"] = []string{email}
	}
	if v.app.Localhost {
		asLocal(r.Out, v.target)
	}
	if v.framedBy != "" {
		// A page from the browser's cache would not have our rule on frames.
		delete(header, "If-None-Match")
		delete(header, "If-Modified-Since")
	}
	if web.IsUpgrade(r.In) {
		respell(header)
	}
}

// respell undoes Go's spelling of Sec-WebSocket-Key and its kin, which some servers compare exactly.
func respell(header http.Header) {
	for name, values := range header {
		if rest, is := strings.CutPrefix(name, "Sec-Websocket-"); is {
			delete(header, name)
			header["Sec-WebSocket-"+rest] = values
		}
	}
}

func amend(response *http.Response) error {
	v, header := visitOf(response.Request), response.Header
	if cookies := header["Set-Cookie"]; cookies != nil {
		header["Set-Cookie"] = slices.DeleteFunc(cookies, isOurCookie)
	}
	delete(header, access.RefusalHeader)
	if location := header["Location"]; v.app.Localhost && len(location) > 0 {
		location[0] = asPublic(location[0], v.target)
	}
	if v.framedBy != "" {
		header.Add("Content-Security-Policy", "frame-ancestors "+v.framedBy)
	}
	return nil
}

func isOurCookie(cookie string) bool { return strings.HasPrefix(cookie, access.CookiePrefix) }

var identityPrefixes = []string{
	"x-forwarded-user", "x-forwarded-email", "x-forwarded-group", "x-forwarded-preferred-username", "x-forwarded-access-token",
	"x-auth-request-", "x-remote-", "x-webauth-", "remote-user", "remote-email", "remote-group", "remote-name", "gap-auth", "x-workspace-token",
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
