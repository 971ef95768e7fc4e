package sidecar

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/access/web"
)

const (
	reloadInterval = time.Second
	minKeyLength   = 32
)

// state is one version of the sidecar's files, and all else that a link may use.
type state struct {
	access.Policy
	policyJSON, key []byte
	// client reaches the login service, and apps the ports of the pod.
	client *http.Client
	apps   http.RoundTripper
	log    *slog.Logger

	// verified spares most requests the signature check.
	mu       sync.RWMutex
	verified map[sessionKey]session
}

func (p *Sidecar) reload() error {
	policyJSON, err := os.ReadFile(filepath.Join(p.directory, access.PolicyFile))
	if err != nil {
		return err
	}
	key, err := os.ReadFile(filepath.Join(p.directory, access.SessionKeyFile))
	if err != nil {
		return err
	}
	if old := p.state.Load(); old != nil && bytes.Equal(old.policyJSON, policyJSON) && bytes.Equal(old.key, key) {
		return nil
	}
	if len(key) < minKeyLength {
		return fmt.Errorf("%s is shorter than %d bytes", access.SessionKeyFile, minKeyLength)
	}
	s := &state{policyJSON: policyJSON, key: key, apps: p.upstream.Transport, log: p.log, verified: map[sessionKey]session{}}
	if err := json.Unmarshal(policyJSON, &s.Policy); err != nil {
		return fmt.Errorf("%s: %w", access.PolicyFile, err)
	}
	if s.client, err = web.NewClient([]byte(s.CABundle)); err != nil {
		return err
	}
	p.state.Store(s)
	p.log.Info("A policy is in force", "endpoints", len(s.Endpoints))
	return nil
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
		if err := p.reload(); err != nil && p.state.Swap(nil) != nil {
			p.log.Error("Nobody gets in until the policy can be read", "err", err)
		}
		s := p.state.Load()
		p.mu.Lock()
		for v, cancel := range p.active {
			if !mayStay(s, v, time.Now()) {
				cancel()
			}
		}
		p.mu.Unlock()
	}
}
