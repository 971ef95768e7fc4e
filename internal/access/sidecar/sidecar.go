// Package sidecar is the proxy of class oidc. It imports nothing from Kubernetes, to stay small.
package sidecar

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httputil"
	"sync"
	"sync/atomic"

	"github.com/workspace-routing/workspace-routing/internal/access/web"
)

// Sidecar lets the people in its policy through to the ports of its own pod.
type Sidecar struct {
	directory string
	log       *slog.Logger
	// state is nil while the policy cannot be read, and then nobody gets in.
	state    atomic.Pointer[state]
	upstream *httputil.ReverseProxy

	mu     sync.Mutex
	active map[*visit]context.CancelFunc
}

// visit is what the links have learned about a request.
type visit struct {
	target
	session
}

// A link either answers a request itself, or reports that it may go on.
type link func(s *state, w http.ResponseWriter, r *http.Request, v *visit) (next bool)

// chain stands between every request and the app. Each link relies on those before it.
var chain = []link{resolve, serveOwnPaths, authenticate, authorise, checkSource}

// New reads the policy and the session key from a directory, and follows changes to them until ctx ends.
func New(ctx context.Context, directory string, log *slog.Logger) (*Sidecar, error) {
	p := &Sidecar{directory: directory, log: log, upstream: newUpstream(log), active: map[*visit]context.CancelFunc{}}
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
		pageNoPolicy.Write(w)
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
