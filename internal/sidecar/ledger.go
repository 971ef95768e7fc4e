package sidecar

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
)

// maxRecords bounds each of the ledger's tables.
const maxRecords = 4096

// ledger is what a cookie cannot say: that its session has since been used, renewed or signed out of.
// It holds for all of the workspace's hosts, and for connections that were opened with an older cookie.
type ledger struct {
	mu     sync.Mutex
	latest map[holder]*record
	// signedOut has a time in Unix milliseconds, by browser.
	signedOut map[string]int64
}

type holder struct{ browser, user string }

type record struct {
	login      access.Login
	since      int64
	lastActive time.Time
	// hosts are the origins at which the browser has been given the session.
	hosts []string
}

func lifetimeOf(p *access.Policy) time.Duration { return time.Duration(p.SessionSeconds) * time.Second }

func maxAgeOf(p *access.Policy) time.Duration {
	return time.Duration(max(p.SessionSeconds, p.MaxSessionSeconds)) * time.Second
}

// endOf is when a session ends, unless there is more activity or the provider speaks again.
func endOf(authTime int64, lastActive time.Time, p *access.Policy) time.Time {
	start := time.Unix(authTime, 0)
	return start.Add(min(max(lastActive.Sub(start), 0)+lifetimeOf(p), maxAgeOf(p)))
}

// resume returns a session as it stands now, if it is alive.
func (l *ledger) resume(who session, policy *access.Policy, now time.Time, active bool) (_ session, alive bool) {
	if who.Browser == "" {
		return who, now.Before(who.expiry)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if at, ever := l.signedOut[who.Browser]; ever && who.Since <= at {
		return session{}, false
	}
	key := holder{who.Browser, who.User}
	r := l.latest[key]
	if r == nil || r.since < who.Since {
		r = &record{login: who.Login, since: who.Since, lastActive: time.UnixMilli(who.Since)}
		l.add(key, r, policy, now)
	}
	if !now.Before(endOf(r.login.AuthTime, r.lastActive, policy)) {
		return session{}, false
	}
	if active {
		r.lastActive = now
	}
	who.Login, who.Since, who.expiry = r.login, r.since, endOf(r.login.AuthTime, r.lastActive, policy)
	return who, true
}

func (l *ledger) noteHost(who session, origin string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if r := l.latest[holder{who.Browser, who.User}]; r != nil && !slices.Contains(r.hosts, origin) {
		r.hosts = append(r.hosts, origin)
	}
}

// lacks reports whether a session that can be passed on has yet to reach an origin.
func (l *ledger) lacks(who session, origin string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	r := l.latest[holder{who.Browser, who.User}]
	return r != nil && !slices.Contains(r.hosts, origin)
}

func (l *ledger) add(key holder, r *record, policy *access.Policy, now time.Time) {
	if len(l.latest) >= maxRecords {
		maps.DeleteFunc(l.latest, func(_ holder, r *record) bool { return now.After(endOf(r.login.AuthTime, r.lastActive, policy)) })
	}
	// Those that we forget go by their cookies again.
	if l.latest == nil || len(l.latest) >= maxRecords {
		l.latest = map[holder]*record{}
	}
	l.latest[key] = r
}

// signOut ends a browser's sessions so far, and reports whether there was room to note that.
func (l *ledger) signOut(browser string, policy *access.Policy, now time.Time) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.signedOut == nil {
		l.signedOut = map[string]int64{}
	}
	maps.DeleteFunc(l.signedOut, func(_ string, at int64) bool { return now.Sub(time.UnixMilli(at)) > maxAgeOf(policy) })
	// Anyone can sign out of a session that never was. That must not crowd out those that are.
	room := len(l.signedOut) < maxRecords
	for key := range l.latest {
		room = room || key.browser == browser
	}
	if room {
		l.signedOut[browser] = now.UnixMilli()
	}
	return room
}
