// Package sidecar is the proxy of class oidc. It imports nothing from Kubernetes, to stay small.
package sidecar

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httputil"
	"sync"
	"sync/atomic"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access/web"
)

// Sidecar lets the people in its policy through to the ports of its own pod.
type Sidecar struct {
	log     *slog.Logger
	started time.Time
	sources sources
	// state is nil while the policy cannot be read, and then nobody gets in.
	state  atomic.Pointer[state]
	ledger ledger
	// upstream's transport reaches the ports of the pod.
	upstream *httputil.ReverseProxy
	checking sync.Mutex

	mu     sync.Mutex
	active map[*visit]context.CancelFunc
}

// visit is what the links have learned about a request.
type visit struct {
	target
	session
	// framedBy is set if the app's answer has to say who may frame it.
	framedBy string
}

// A link either answers a request itself, or reports that it may go on.
type link func(s *state, w http.ResponseWriter, r *http.Request, v *visit) (next bool)

// chain stands between every request and the app. Each link relies on those before it.
var chain = []link{resolve, serveOwnPaths, answerPreflight, authenticate, authorise, checkSource, refresh}

// New reads the policy and the session key from a directory, and follows changes to them until ctx ends.
func New(ctx context.Context, directory string, log *slog.Logger) (*Sidecar, error) {
	p := &Sidecar{log: log, started: time.Now(), sources: sources{directory: directory}, active: map[*visit]context.CancelFunc{}}
	p.upstream = p.newUpstream()
	if err := p.reload(); err != nil {
		return nil, err
	}
	go p.follow(ctx)
	return p, nil
}

func (p *Sidecar) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if web.AnswerHealthCheck(w, r) {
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
	}
	p.forward(w, r, v)
}

// follow also ends the WebSockets and streams of people who may no longer be here.
func (p *Sidecar) follow(ctx context.Context) {
	ticks := time.Tick(reloadInterval)
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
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
			cancel()
		}
	}
}
