package sidecar

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

const (
	reloadInterval = time.Second
	minKeyLength   = 32
)

// policy is the Secret's policy, extended by the login service's newer decisions. It is immutable.
type policy struct {
	access.Policy
	// revision identifies the version of the Secret.
	revision int
}

func (p *policy) sessionLifetime() time.Duration {
	return time.Duration(p.SessionSeconds) * time.Second
}

func (p *policy) maxSessionAge() time.Duration {
	return time.Duration(max(p.SessionSeconds, p.MaxSessionSeconds)) * time.Second
}

// sessionExpiry returns when a session ends, unless there is more activity or a newer login.
func (p *policy) sessionExpiry(authTime int64, lastActive time.Time) time.Time {
	start := time.Unix(authTime, 0)
	return start.Add(min(max(lastActive.Sub(start), 0)+p.sessionLifetime(), p.maxSessionAge()))
}

// secret is one version of the routing's mounted Secret.
type secret struct {
	policyJSON, key []byte
	stored          access.Policy
	readAt          time.Time
	verified        verifiedCache[session]
	client          loginClient
}

// readSecret returns previous if the files have not changed.
func readSecret(directory string, previous *secret) (*secret, error) {
	policyJSON, policyErr := os.ReadFile(filepath.Join(directory, access.PolicyFile))
	key, keyErr := os.ReadFile(filepath.Join(directory, access.SessionKeyFile))
	if err := errors.Join(policyErr, keyErr); err != nil {
		return nil, err
	}
	if previous != nil && bytes.Equal(previous.policyJSON, policyJSON) && bytes.Equal(previous.key, key) {
		return previous, nil
	}
	if len(key) < minKeyLength {
		return nil, fmt.Errorf("%s is shorter than %d bytes", access.SessionKeyFile, minKeyLength)
	}
	s := &secret{policyJSON: policyJSON, key: key, readAt: time.Now()}
	if err := json.Unmarshal(policyJSON, &s.stored); err != nil {
		return nil, fmt.Errorf("%s: %w", access.PolicyFile, err)
	}
	client, err := web.NewClient([]byte(s.stored.CABundle))
	s.client = loginClient{http: client, keysURL: s.stored.KeysURL}
	return s, err
}

// policyStore builds the policy in force from the Secret and from decisions. Reading it takes no lock.
type policyStore struct {
	directory string
	log       *slog.Logger
	current   atomic.Pointer[snapshot]

	mu        sync.Mutex
	secret    *secret
	revision  int
	decisions []decision
}

type snapshot struct {
	policy policy
	secret *secret
}

// Current returns the policy in force and its Secret. It returns nil while the Secret is unreadable, and nobody gets in.
func (s *policyStore) Current() *snapshot { return s.current.Load() }

// Reload reads the Secret again and drops expired decisions. A changed Secret replaces all decisions.
func (s *policyStore) Reload() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	next, err := readSecret(s.directory, s.secret)
	switch {
	case err != nil:
		s.secret = nil
		s.current.Store(nil)
	case next != s.secret:
		s.secret, s.decisions = next, nil
		s.revision++
		s.log.Info("A policy is in force", "endpoints", len(next.stored.Endpoints))
		s.publish()
	case slices.ContainsFunc(s.decisions, decision.isExpired):
		s.decisions = slices.DeleteFunc(s.decisions, decision.isExpired)
		s.publish()
	}
	return err
}

// Extend applies a decision that is newer than the Secret and allows more, and returns the resulting policy.
// Otherwise, or if the Secret has changed since the caller got base, it returns base.
func (s *policyStore) Extend(base *policy, who access.Identity, received *access.Decision) *policy {
	s.mu.Lock()
	defer s.mu.Unlock()
	if received == nil || received.Workspace != base.Workspace || s.secret == nil || s.revision != base.revision {
		return base
	}
	d := decision{received, who}
	if d.isExpired() || d.At.Before(s.secret.readAt) || !s.secret.stored.IsExtendedBy(who, received) {
		return base
	}
	s.decisions = append(slices.DeleteFunc(s.decisions, d.replaces), d)
	return s.publish()
}

// publish must be called with mu held.
func (s *policyStore) publish() *policy {
	next := &snapshot{policy{s.secret.stored, s.revision}, s.secret}
	for _, d := range s.decisions {
		next.policy.Policy = next.policy.With(d.who, d.Decision)
	}
	s.current.Store(next)
	return &next.policy
}

type decision struct {
	*access.Decision
	who access.Identity
}

// replaces reports whether d is about the same caller as old and covers all of its apps. So decisions do not pile up,
// and a token's decision, which covers one host, leaves a browser's wider one in force.
func (d decision) replaces(old decision) bool {
	for origin := range old.Apps {
		if _, found := d.Apps[origin]; !found {
			return false
		}
	}
	return d.who.User == old.who.User && d.who.Link == old.who.Link
}

func (d decision) isExpired() bool { return time.Since(d.At) >= access.DecisionLifetime }

// clampToNow keeps a login service whose clock is ahead from making a decision last longer. The decision may be nil.
func clampToNow(d *access.Decision) *access.Decision {
	if now := time.Now(); d != nil && d.At.After(now) {
		d.At = now
	}
	return d
}
