package sidecar

import (
	"bytes"
	"crypto/rand"
	"crypto/subtle"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
)

const reloadInterval = time.Second

// policy is the Secret's policy, extended by the login service's newer decisions. It is immutable.
type policy struct {
	access.Policy
	// revision counts the changes of the Secret, and keyRevision those of its key.
	revision, keyRevision int
}

func (p *policy) sessionLifetime() time.Duration {
	return time.Duration(p.SessionSeconds) * time.Second
}

func (p *policy) maxSessionAge() time.Duration {
	return time.Duration(max(p.SessionSeconds, p.MaxSessionSeconds)) * time.Second
}

// linkSessionAge is the lifetime of the session of a link's holder, who has no account with which to renew it. Their access ends
// with the link's share, and the session then serves to tell them so.
const linkSessionAge = 365 * access.Day

// latestExpiry returns when a session ends however much it is used.
func (p *policy) latestExpiry(login access.Login) time.Time {
	if login.Link != "" {
		return time.Unix(login.AuthTime, 0).Add(linkSessionAge)
	}
	return time.Unix(login.AuthTime, 0).Add(p.maxSessionAge())
}

// sessionExpiry returns when a session ends, unless there is more activity or a newer login.
func (p *policy) sessionExpiry(login access.Login, lastActive time.Time) time.Time {
	start, latest := time.Unix(login.AuthTime, 0), p.latestExpiry(login)
	if idle := start.Add(max(lastActive.Sub(start), 0) + p.sessionLifetime()); login.Link == "" && idle.Before(latest) {
		return idle
	}
	return latest
}

func (p *policy) hasLinks() bool {
	for _, e := range p.Endpoints {
		if slices.ContainsFunc(e.Shares, func(s access.Share) bool { return s.Link != "" }) {
			return true
		}
	}
	return false
}

func (p *policy) hasSignedOut(browser string) bool {
	_, found := slices.BinarySearch(p.SignedOut, browser)
	return found
}

// policyStore builds the policy in force from the mounted Secret, the controller's calls and decisions. Reading it takes no lock.
type policyStore struct {
	directory string
	log       *slog.Logger
	current   atomic.Pointer[snapshot]

	mu sync.Mutex
	// mounted is what the files held when they were last valid. secret may be newer than that.
	mounted secretData
	secret  *secret
	// syncedVersion is the version of the policy that the controller's last call brought.
	syncedVersion         int64
	nonce                 string
	revision, keyRevision int
	decisions             []decision
	history               history
}

type snapshot struct {
	policy policy
	secret *secret
}

// Current returns the policy in force and its Secret. It returns nil while the Secret is unreadable, and nobody gets in.
func (s *policyStore) Current() *snapshot { return s.current.Load() }

// Reload reads the mounted Secret again, and drops expired decisions.
func (s *policyStore) Reload() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	data, err := readSecretData(s.directory)
	if err == nil && (s.secret == nil || !data.equal(s.mounted)) {
		err = s.takeFiles(data)
	}
	if err != nil {
		s.current.Store(nil)
		return err
	}
	s.history.dropExpired(time.Now())
	if slices.ContainsFunc(s.decisions, decision.isExpired) || s.Current() == nil {
		s.decisions = slices.DeleteFunc(s.decisions, decision.isExpired)
		s.publish()
	}
	return nil
}

func (s *policyStore) takeFiles(data secretData) error {
	next, err := parseSecret(data)
	if err != nil {
		return err
	}
	s.mounted = data
	if s.secret != nil && !bytes.Equal(s.secret.key, data.key) {
		s.keyRevision++
		s.syncedVersion = 0
	}
	if !isLate(next.stored.Version, s.syncedVersion) {
		s.replace(next, "kubelet")
	}
	return nil
}

// isLate reports whether the kubelet has delivered a policy that the controller's call has already replaced. A policy with no
// version comes from a controller that was rolled back to an earlier release, and which will never call.
func isLate(fileVersion, syncedVersion int64) bool {
	return fileVersion != 0 && fileVersion < syncedVersion
}

// HasNonce reports whether a caller knows the nonce, which only an authenticated response reveals.
func (s *policyStore) HasNonce(nonce string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.hasNonce(nonce)
}

func (s *policyStore) hasNonce(nonce string) bool {
	return nonce != "" && subtle.ConstantTimeCompare([]byte(nonce), []byte(s.nonce)) == 1
}

// Sync applies a call that was authenticated with a key. A policy with the current nonce was sent after the last change here,
// so it is taken whatever its version is: a restore from a backup makes versions go back.
func (s *policyStore) Sync(key []byte, request access.SyncRequest) (access.SyncResponse, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if request.Policy != nil && s.hasNonce(request.Nonce) && bytes.Equal(key, s.secret.key) {
		next, err := parseSecret(secretData{request.Policy, key})
		if err != nil {
			return access.SyncResponse{}, err
		}
		s.syncedVersion = next.stored.Version
		s.replace(next, "controller")
	}
	return access.SyncResponse{ID: request.ID, Nonce: s.nonce, PolicyDigest: s.secret.policyDigest, PolicyVersion: s.secret.stored.Version}, nil
}

// replace puts a Secret in force, which ends all decisions. It must be called with mu held.
func (s *policyStore) replace(next *secret, source string) {
	if s.secret != nil && s.secret.equal(next.secretData) {
		return
	} else if s.secret != nil {
		s.history.add(s.secret, time.Now())
	}
	s.secret, s.decisions, s.nonce = next, nil, rand.Text()
	s.revision++
	s.publish()
	s.log.Info("A policy is in force", "endpoints", len(next.stored.Endpoints), "version", next.stored.Version, "from", source)
}

// Extend applies a decision that is newer than the Secret and allows more, and returns the resulting policy.
// Otherwise, or if the Secret has changed since the caller got base, it returns base.
func (s *policyStore) Extend(base *policy, who access.Identity, received *access.Decision) *policy {
	s.mu.Lock()
	defer s.mu.Unlock()
	if received == nil || received.Workspace != base.Workspace || s.Current() == nil || s.revision != base.revision {
		return base
	}
	d := s.history.withoutRevoked(decision{received, who}, &s.secret.stored, time.Now())
	if d.isExpired() || d.At.Before(s.secret.readAt) || !s.secret.stored.IsExtendedBy(who, d.Decision) {
		return base
	}
	s.decisions = append(slices.DeleteFunc(s.decisions, d.replaces), d)
	return s.publish()
}

// publish must be called with mu held.
func (s *policyStore) publish() *policy {
	next := &snapshot{policy{s.secret.stored, s.revision, s.keyRevision}, s.secret}
	for _, d := range s.decisions {
		next.policy.Policy = next.policy.With(d.who, d.Decision)
	}
	s.current.Store(next)
	return &next.policy
}
