package sidecar

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
)

// Under slidingPolicy, a session ends after 10 idle minutes, or 30 minutes after the login.
var slidingPolicy = &policy{Policy: access.Policy{SessionSeconds: 600, MaxSessionSeconds: 1800}}

func minute(n int) time.Time { return time.Unix(1e9, 0).Add(time.Duration(n) * time.Minute) }

func loggedInAt(n int, who access.Identity, browser string) session {
	return newSession(access.Grant{Login: access.Login{Identity: who, Browser: browser}}, slidingPolicy, minute(n))
}

func emptySessions() *sessions { return &sessions{signedOut: map[string]int64{}} }

func TestSessions(t *testing.T) {
	t.Parallel()
	first, renewed, legacy := loggedInAt(0, ana, "a"), loggedInAt(8, ana, "a"), sessionOf(ana, minute(10))
	type step func(*sessions)
	touch := func(who session, at int) step { return func(s *sessions) { s.Touch(who, slidingPolicy, minute(at)) } }
	look := func(who session, at int) step { return func(s *sessions) { s.Check(who, slidingPolicy, minute(at)) } }
	add := func(who session, at int) step { return func(s *sessions) { s.Add(who, slidingPolicy, minute(at)) } }
	signOut := func(browser string, at int) step {
		return func(s *sessions) { s.SignOut(browser, slidingPolicy, minute(at)) }
	}
	const invalid = -1
	for _, tc := range []struct {
		name  string
		steps []step
		// Check of who at the minute at has to give the minute expiry.
		who        session
		at, expiry int
	}{
		{"a cookie that is not stored", nil, first, 9, 10},
		{"at the idle timeout", nil, first, 10, invalid},
		{"Touch postpones the idle timeout", []step{touch(first, 9)}, first, 12, 19},
		{"Check does not", []step{touch(first, 0), look(first, 9)}, first, 10, invalid},
		{"Add does not", []step{add(first, 9)}, first, 10, invalid},
		{"Touch does not revive an expired session", []step{touch(first, 10)}, first, 11, invalid},
		{"activity stops at the maximum age", []step{touch(first, 9), touch(first, 18), touch(first, 27)}, first, 29, 30},
		{"another browser's activity", []step{touch(loggedInAt(0, ana, "b"), 9)}, first, 10, invalid},
		{"another user's activity", []step{touch(loggedInAt(0, guest, "a"), 9)}, first, 10, invalid},
		{"Touch of a newer login renews an older cookie", []step{touch(first, 0), touch(renewed, 8)}, first, 12, 18},
		{"Add of a newer login does too", []step{touch(first, 0), add(renewed, 8)}, first, 12, 18},
		{"Check of a newer login does not", []step{touch(first, 0), look(renewed, 8)}, first, 12, invalid},
		{"an older cookie does not replace a newer login", []step{touch(renewed, 8), add(first, 9)}, first, 12, 18},
		{"signed out", []step{touch(first, 0), signOut("a", 1)}, first, 2, invalid},
		{"signed out at the instant of the login", []step{signOut("a", 0), touch(first, 1)}, first, 2, invalid},
		{"logged in after a sign-out", []step{signOut("a", 1)}, renewed, 9, 18},
		{"a new login does not revive a signed-out cookie", []step{signOut("a", 1), touch(renewed, 8)}, first, 9, invalid},
		{"another browser signed out", []step{signOut("b", 1)}, first, 2, 10},
		{"a session with no browser", []step{touch(legacy, 8)}, legacy, 9, 10},
		{"a session with no browser, at its expiry", []step{touch(legacy, 8)}, legacy, 10, invalid},
	} {
		s := emptySessions()
		for _, step := range tc.steps {
			step(s)
		}
		got, valid := s.Check(tc.who, slidingPolicy, minute(tc.at))
		equal(t, tc.name+": valid", valid, tc.expiry != invalid)
		if valid {
			equal(t, tc.name+": expiry", got.expiry, minute(tc.expiry))
		}
		_, validForTouch := s.Touch(tc.who, slidingPolicy, minute(tc.at))
		equal(t, tc.name+": valid for Touch", validForTouch, valid)
	}
}

func TestSessionsStayWithinTheirLimit(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		name              string
		at, entriesWanted int
	}{{"expired entries make room", 12, 2}, {"with none expired, all are dropped", 9, 1}} {
		s := emptySessions()
		s.Touch(loggedInAt(5, ana, "recent"), slidingPolicy, minute(5))
		for i := range maxEntries - 1 {
			s.Add(loggedInAt(0, ana, fmt.Sprint(i)), slidingPolicy, minute(5))
		}
		s.Touch(loggedInAt(tc.at, ana, "new"), slidingPolicy, minute(tc.at))
		equal(t, tc.name, len(s.entries), tc.entriesWanted)
	}
}

func TestMadeUpSignOutsCrowdOutNoRealOne(t *testing.T) {
	t.Parallel()
	s, who, now := emptySessions(), loggedInAt(0, ana, "real"), minute(0)
	s.Touch(who, slidingPolicy, now)
	for i := range maxEntries {
		s.signedOut[fmt.Sprint(i)] = now.UnixMilli()
	}
	equal(t, "recorded", []bool{s.SignOut("made up", slidingPolicy, now), s.SignOut("real", slidingPolicy, now)}, []bool{false, true})
	_, valid := s.Touch(who, slidingPolicy, now)
	equal(t, "valid", valid, false)
}

func TestEnforceClosesConnectionsOrRecordsActivity(t *testing.T) {
	t.Parallel()
	now := time.Now()
	inBrowser := func(who access.Identity) session {
		return newSession(access.Grant{Login: access.Login{Identity: who, Browser: "a"}}, slidingPolicy, now.Add(-time.Minute))
	}
	current := &snapshot{policy: policy{Policy: testPolicy()}}
	for _, tc := range []struct {
		name         string
		current      *snapshot
		who          session
		open, active bool
	}{
		{"the owner", current, inBrowser(ana), true, true},
		{"someone removed", current, inBrowser(guest), false, false},
		{"the owner's legacy session", current, sessionOf(ana, now.Add(time.Hour)), true, false},
		{"after the session", current, sessionOf(ana, now.Add(-time.Second)), false, false},
		{"with no policy", nil, inBrowser(ana), false, false},
	} {
		c := connections{policies: &policyStore{}, sessions: emptySessions(), open: map[*requestScope]context.CancelCauseFunc{}}
		c.policies.current.Store(tc.current)
		ctx, done := c.Track(t.Context(), &requestScope{target: ide, session: tc.who})
		c.Enforce()
		e := c.sessions.entries[entryKey{"a", tc.who.User, 0}]
		equal(t, tc.name+": open, active", []bool{ctx.Err() == nil, e != nil && !e.lastActive.Before(now)}, []bool{tc.open, tc.active})
		done()
	}
}
