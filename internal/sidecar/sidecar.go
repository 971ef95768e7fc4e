// Package sidecar is the proxy of class oidc. It imports nothing from Kubernetes, to stay small.
package sidecar

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httputil"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/workspace-routing/workspace-routing/internal/web"
)

// errAccessEnded is still a cancellation, which is nothing to log about an app.
var errAccessEnded = fmt.Errorf("access has been taken away or has expired, or the login is too old: %w", context.Canceled)

// Sidecar lets the people in its policy through to the ports of its own pod.
type Sidecar struct {
	log     *slog.Logger
	started time.Time
	sources sources
	// state is nil while the policy cannot be read, and then nobody gets in.
	state  atomic.Pointer[state]
	ledger ledger
	keys   keyCache
	// upstream's transport reaches the ports of the pod.
	upstream     *httputil.ReverseProxy
	checking     sync.Mutex
	refusalLines *rate.Limiter

	mu     sync.Mutex
	active map[*visit]context.CancelCauseFunc
}

// visit is what the links have learned about a request.
type visit struct {
	target
	session
	// byToken marks a program. No browser sends a token by itself, and none is renewed here.
	byToken bool
	// amended is the state for the remaining links, if the request has brought news.
	amended *state
	// framedBy is set if the app's answer has to say who may frame it.
	framedBy string
}

// A link either answers a request itself, or reports that it may go on.
type link func(s *state, w http.ResponseWriter, r *http.Request, v *visit) (next bool)

// chain stands between every request and the app. Each link relies on those before it.
var chain = []link{resolve, serveOwnPaths, guardTunnel, answerPreflight, authenticate, authorise, checkSource, checkTunnel, refresh}

// New reads the policy and the session key from a directory, and follows changes to them until ctx ends.
func New(ctx context.Context, directory string, log *slog.Logger) (*Sidecar, error) {
	p := &Sidecar{log: log, started: time.Now(), refusalLines: rate.NewLimiter(1, 100), sources: sources{directory: directory}, active: map[*visit]context.CancelCauseFunc{}}
	p.upstream = p.newUpstream()
	if err := p.reload(); err != nil {
		return nil, err
	}
	go p.follow(ctx)
	return p, nil
}

func (p *Sidecar) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if web.ServeHealthCheck(w, r) {
		return
	}
	s := p.state.Load()
	if s == nil {
		web.Site{}.Write(w, r, pageNoPolicy(r))
		return
	}
	v := &visit{}
	for _, passes := range chain {
		if !passes(s, w, r, v) {
			return
		}
		if v.amended != nil {
			s, v.amended = v.amended, nil
		}
	}
	p.forward(w, r, v)
}

// forward ends the chain.
func (p *Sidecar) forward(w http.ResponseWriter, r *http.Request, v *visit) {
	ctx, end := p.track(r.Context(), v)
	defer end()
	if v.app.IsTunnel() {
		p.serveTunnel(w, r.WithContext(ctx), v)
	} else {
		web.Forward(p.upstream, w, r.WithContext(ctx))
	}
}

// track keeps a visit on record, so that a change of policy can cut it.
func (p *Sidecar) track(ctx context.Context, v *visit) (_ context.Context, end func()) {
	ctx, cancel := context.WithCancelCause(context.WithValue(ctx, visitKey{}, v))
	p.mu.Lock()
	defer p.mu.Unlock()
	p.active[v] = cancel
	return ctx, func() {
		cancel(nil)
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.active, v)
	}
}

// follow also ends the WebSockets and streams of people who may no longer be here.
func (p *Sidecar) follow(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		// Shares end on a full second.
		case <-time.After(time.Until(time.Now().Truncate(reloadInterval).Add(reloadInterval))):
		}
		wasOpen := p.state.Load() != nil
		if err := p.reload(); err != nil && wasOpen {
			p.log.Error("Nobody gets in until the policy can be read", "err", err)
		}
		p.cutOff()
	}
}

func (p *Sidecar) cutOff() {
	p.mu.Lock()
	defer p.mu.Unlock()
	s, now := p.state.Load(), time.Now()
	for v, cancel := range p.active {
		if !mayStay(s, v, now) {
			cancel(errAccessEnded)
		}
	}
}
