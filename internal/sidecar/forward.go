package sidecar

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httputil"
	"runtime/debug"
	"sync"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

type scopeKey struct{}

func scopeOf(r *http.Request) *requestScope { return r.Context().Value(scopeKey{}).(*requestScope) }

// abortDelay is the time that a request has for its last response once its access has ended.
const abortDelay = time.Second

func (s *Sidecar) forward(w http.ResponseWriter, r *http.Request, scope *requestScope) {
	maySleep := scope.policy != nil && scope.policy.Sleep != nil
	scope.isDocumentLoad = !scope.byToken && loadsDocument(r)
	scope.policy = nil // A connection can stay open for hours, and must not keep an old policy in memory.
	reserved := s.reserve(w, r, scope)
	if reserved == nil {
		return
	}
	web.Admit(w, r)
	if reserved.isGuest() {
		r = web.LimitSockets(r)
	}
	if !scope.app.IsTunnel() {
		scope.meter = s.meterRequest(r, scope, maySleep)
	}
	if web.IsUpgrade(r) {
		s.forwardUpgrade(w, r, scope, reserved)
		return
	}
	defer reserved.release()
	ctx, done := s.connections.Track(r.Context(), scope)
	defer done()
	defer web.Interrupt(ctx, w, abortDelay)()
	web.Forward(s.upstream, w, r.WithContext(ctx))
}

// upstream carries admitted requests to the apps.
type upstream struct {
	httputil.ReverseProxy
	capacity *capacity
}

func newUpstream(log *slog.Logger, pages *coverage, originOf func(port int32) string, showError func(http.ResponseWriter, *http.Request, error)) *upstream {
	return &upstream{capacity: newCapacity(forwardingMemory(debug.SetMemoryLimit(-1))), ReverseProxy: httputil.ReverseProxy{
		Rewrite:        rewriteRequest,
		ModifyResponse: func(response *http.Response) error { return rewriteResponse(response, pages, originOf) },
		Transport:      newAppTransport(),
		BufferPool:     &bufferPool{},
		ErrorLog:       slog.NewLogLogger(log.Handler(), slog.LevelDebug),
		ErrorHandler: func(w http.ResponseWriter, r *http.Request, err error) {
			if !errors.Is(err, context.Canceled) {
				log.Info("The app does not answer", "err", err)
			}
			showError(w, r, err)
		},
	}}
}

func (s *Sidecar) showAppError(w http.ResponseWriter, r *http.Request, cause error) {
	s.refuse(w, r, pageAppError(r, scopeOf(r).target, cause))
}

// publicOriginOf returns the origin at which a browser reaches a port of the pod, or "" if there is none.
func (s *Sidecar) publicOriginOf(port int32) string {
	current := s.policies.Current()
	if current == nil {
		return ""
	}
	for _, origin := range current.policy.Origins {
		if current.policy.Endpoints[access.HostHashAt(origin)].Port == port {
			return origin
		}
	}
	return current.policy.OpenOrigins[port]
}

// refuse shows a page to an admitted caller, whose scope no longer has a policy.
func (s *Sidecar) refuse(w http.ResponseWriter, r *http.Request, page web.Page) {
	if current := s.policies.Current(); current != nil {
		current.policy.refuse(w, r, page)
	} else {
		w.WriteHeader(http.StatusServiceUnavailable)
	}
}

type buffer = [32 << 10]byte

type bufferPool struct{ pool sync.Pool }

func (b *bufferPool) Get() []byte {
	if reused, ok := b.pool.Get().(*buffer); ok {
		return reused[:]
	}
	return new(buffer)[:]
}

func (b *bufferPool) Put(used []byte) { b.pool.Put((*buffer)(used)) }
