package sidecar

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
)

// maxEntries limits each of the two maps in sessions.
const maxEntries = 4096

// sessions records what happens after a session cookie is issued: activity, renewals and sign-outs.
// These apply to all of the workspace's hosts, and also to connections that were opened with an older cookie.
// A session with no Browser, which is a token's, a path link's or a legacy one, is not stored and is valid until its own expiry.
type sessions struct {
	startedAt time.Time

	mu      sync.Mutex
	entries map[entryKey]*entry
	// signedOut has the time of each browser's last sign-out at this pod, in Unix milliseconds. The policy lists the sign-outs
	// that the login service has stored, which hold on every pod and after a restart.
	signedOut map[string]int64
}

// entryKey includes unblockedAt, so that a login after a block does not renew the sessions from before it.
type entryKey struct {
	browser, user string
	unblockedAt   int64
}

func (s session) key() entryKey { return entryKey{s.Browser, s.User, s.UnblockedAt} }

// entry is the newest session of one user in one browser.
type entry struct {
	login      access.Login
	since      int64
	lastActive time.Time
	// origins are those at which the browser has received a cookie for this session.
	origins []string
}

// Check returns the current state of a presented session, and reports whether it is valid. It has no side effect.
func (s *sessions) Check(presented session, policy *policy, now time.Time) (_ session, valid bool) {
	if presented.Browser == "" {
		return presented, now.Before(presented.expiry)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	e, _ := s.lookUp(presented, policy)
	return e.check(policy, now)
}

// Touch is Check for a session that is in use. It stores the session and, if it is valid, postpones its idle timeout.
func (s *sessions) Touch(presented session, policy *policy, now time.Time) (_ session, valid bool) {
	if presented.Browser == "" {
		return s.Check(presented, policy, now)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	e := s.store(presented, policy, now)
	if e.isValid(policy, now) {
		e.lastActive = now
	}
	return e.check(policy, now)
}

// Add stores a session without recording activity.
func (s *sessions) Add(presented session, policy *policy, now time.Time) {
	if presented.Browser != "" {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.store(presented, policy, now)
	}
}

// lookUp returns nil for a session that was signed out, and a new entry for one that is newer than the stored entry.
func (s *sessions) lookUp(presented session, policy *policy) (_ *entry, isNew bool) {
	if at, found := s.signedOut[presented.Browser]; found && presented.Since <= at || policy.hasSignedOut(presented.Browser) {
		return nil, false
	}
	if e := s.entries[presented.key()]; e != nil && e.since >= presented.Since {
		return e, false
	}
	return &entry{login: presented.Login, since: presented.Since, lastActive: time.UnixMilli(presented.Since)}, true
}

func (s *sessions) store(presented session, policy *policy, now time.Time) *entry {
	e, isNew := s.lookUp(presented, policy)
	if !isNew {
		return e
	}
	if len(s.entries) >= maxEntries {
		// A link's session has no idle timeout, so nothing is lost when it is rebuilt from its cookie.
		maps.DeleteFunc(s.entries, func(_ entryKey, old *entry) bool { return old.login.Link != "" || !old.isValid(policy, now) })
	}
	// If the map is still full, it is emptied. Each session is then rebuilt from its cookie.
	if s.entries == nil || len(s.entries) >= maxEntries {
		s.entries = map[entryKey]*entry{}
	}
	s.entries[presented.key()] = e
	return e
}

func (e *entry) check(policy *policy, now time.Time) (_ session, valid bool) {
	if !e.isValid(policy, now) {
		return session{}, false
	}
	return session{Login: e.login, Since: e.since, expiry: policy.sessionExpiry(e.login, e.lastActive)}, true
}

func (e *entry) isValid(policy *policy, now time.Time) bool {
	return e != nil && now.Before(policy.sessionExpiry(e.login, e.lastActive))
}

func (s *sessions) AddOrigin(who session, origin string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e := s.entries[who.key()]; e != nil && !slices.Contains(e.origins, origin) {
		e.origins = append(e.origins, origin)
	}
}

// LacksOrigin reports whether the session is stored, and the browser has yet to receive its cookie at an origin.
func (s *sessions) LacksOrigin(who session, origin string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := s.entries[who.key()]
	return e != nil && !slices.Contains(e.origins, origin)
}

// SignOut ends a browser's existing sessions, and reports whether there was room to record that.
func (s *sessions) SignOut(browser string, policy *policy, now time.Time) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	// A sign-out has to outlast the sessions that it ends, and a link's session works for as long as its link does.
	if !policy.hasLinks() {
		maps.DeleteFunc(s.signedOut, func(_ string, at int64) bool { return now.Sub(time.UnixMilli(at)) > policy.maxSessionAge() })
	}
	// Anyone can fill the map with sign-outs of sessions that never existed, so a known browser may exceed the limit.
	hasRoom := len(s.signedOut) < maxEntries
	for key := range s.entries {
		hasRoom = hasRoom || key.browser == browser
	}
	if hasRoom {
		s.signedOut[browser] = now.UnixMilli()
	}
	return hasRoom
}
