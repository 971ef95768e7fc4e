package sidecar

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

const (
	reloadInterval = time.Second
	minKeyLength   = 32
)

// state is the policy in force, and all else that a link may use.
type state struct {
	access.Policy
	*files
	*Sidecar

	// verified spares most requests the signature check.
	verifiedMu sync.RWMutex
	verified   map[sessionKey]session
}

// files is one version of the routing's Secret.
type files struct {
	policyJSON, key []byte
	stored          access.Policy
	readAt          time.Time
	// client reaches the login service.
	client *http.Client
}

// sources are what the policy in force is made of: the files, and the login service's decisions that are newer.
type sources struct {
	directory string

	mu        sync.Mutex
	files     *files
	decisions []decision
}

type decision struct {
	*access.Decision
	who access.Identity
}

// replaces keeps decisions from piling up. That of a token, which is about one host, leaves a browser's in force.
func (d decision) replaces(old decision) bool {
	for origin := range old.Apps {
		if _, has := d.Apps[origin]; !has {
			return false
		}
	}
	return d.who.User == old.who.User && d.who.Link == old.who.Link
}

func (d decision) isOver() bool { return time.Since(d.At) >= access.DecisionLifetime }

// readFiles returns the known ones if they have not changed.
func readFiles(directory string, known *files) (_ *files, err error) {
	policyJSON, policyErr := os.ReadFile(filepath.Join(directory, access.PolicyFile))
	key, keyErr := os.ReadFile(filepath.Join(directory, access.SessionKeyFile))
	if err := errors.Join(policyErr, keyErr); err != nil {
		return nil, err
	}
	if known != nil && bytes.Equal(known.policyJSON, policyJSON) && bytes.Equal(known.key, key) {
		return known, nil
	}
	if len(key) < minKeyLength {
		return nil, fmt.Errorf("%s is shorter than %d bytes", access.SessionKeyFile, minKeyLength)
	}
	f := &files{policyJSON: policyJSON, key: key, readAt: time.Now()}
	if err := json.Unmarshal(policyJSON, &f.stored); err != nil {
		return nil, fmt.Errorf("%s: %w", access.PolicyFile, err)
	}
	if f.client, err = web.NewClient([]byte(f.stored.CABundle)); err != nil {
		return nil, err
	}
	return f, nil
}

func (p *Sidecar) reload() error {
	src := &p.sources
	src.mu.Lock()
	defer src.mu.Unlock()
	f, err := readFiles(src.directory, src.files)
	switch {
	case err != nil:
		src.files = nil
		p.state.Store(nil)
	case f != src.files:
		src.files, src.decisions = f, nil
		p.log.Info("A policy is in force", "endpoints", len(f.stored.Endpoints))
		p.publish()
	case slices.ContainsFunc(src.decisions, decision.isOver):
		src.decisions = slices.DeleteFunc(src.decisions, decision.isOver)
		p.publish()
	}
	return err
}

// received dates a decision, which may be nil, no later than now. A clock that is ahead must not make it last longer.
func received(d *access.Decision) *access.Decision {
	if now := time.Now(); d != nil && d.At.After(now) {
		d.At = now
	}
	return d
}

// heed puts a decision in force if it is newer than the files and adds to them. It returns the state to go on with.
func (s *state) heed(who access.Identity, news *access.Decision) *state {
	src := &s.sources
	src.mu.Lock()
	defer src.mu.Unlock()
	if news == nil || news.Workspace != s.Workspace || src.files != s.files {
		return s
	}
	d := decision{news, who}
	if d.isOver() || d.At.Before(s.readAt) || !s.stored.IsExtendedBy(who, news) {
		return s
	}
	src.decisions = append(slices.DeleteFunc(src.decisions, d.replaces), d)
	return s.publish()
}

// publish needs the lock of the sources.
func (p *Sidecar) publish() *state {
	s := &state{Policy: p.sources.files.stored, files: p.sources.files, Sidecar: p, verified: map[sessionKey]session{}}
	for _, d := range p.sources.decisions {
		s.Policy = s.With(d.who, d.Decision)
	}
	p.state.Store(s)
	return s
}
