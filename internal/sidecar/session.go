package sidecar

import (
	"net/http"
	"time"

	"github.com/go-jose/go-jose/v4"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

const maxVerified = 1024

// session is what the cookie holds. One from the first sidecars has only an Identity, and lasts until its token expires.
type session struct {
	access.Login
	// Since is when we took the grant, in Unix milliseconds.
	Since int64 `json:"since,omitempty"`

	expiry time.Time
}

type sessionKey struct{ origin, token string }

// newSession also takes the grant of an older login service, which names no browser and no time.
func newSession(grant access.Grant, policy *access.Policy, now time.Time) session {
	who := session{Login: grant.Login, Since: now.UnixMilli()}
	if who.AuthTime == 0 || who.AuthTime > now.Unix() {
		who.AuthTime = now.Unix()
	}
	if who.Browser == "" {
		who.Browser = grant.Challenge
	}
	if who.GroupSet != nil {
		who.Groups = nil
	}
	who.expiry = endOf(who.AuthTime, now, policy)
	return who
}

func (s *state) signingKey() jose.SigningKey {
	return jose.SigningKey{Algorithm: jose.HS256, Key: s.key}
}

// session returns the one that a request carries, as it stands now, if it is alive. Another site's request does not keep it so.
func (s *state) session(r *http.Request, origin string) (session, bool) {
	cookie, now := s.presented(r, origin), time.Now()
	if !now.Before(cookie.expiry) {
		return session{}, false
	}
	who, alive := s.ledger.resume(cookie, &s.Policy, now, s.isOwn(r, origin))
	if cookie.expiry.Before(who.expiry) {
		who.expiry = cookie.expiry
	}
	return who, alive
}

// presented returns what a request's cookie says, or else a session that has long expired. Only this is ever
// signed again: with what the ledger knows, a copy of a cookie would be renewed along with the original.
func (s *state) presented(r *http.Request, origin string) session {
	key := sessionKey{origin, web.Cookie(r, access.SessionCookie)}
	s.verifiedMu.RLock()
	who, known := s.verified[key]
	s.verifiedMu.RUnlock()
	if known || key.token == "" {
		return who
	}

	who, expiry, err := access.Verify[session](key.token, s.key, access.SessionType, key.origin)
	if err != nil {
		return session{}
	}
	who.expiry = expiry
	s.verifiedMu.Lock()
	defer s.verifiedMu.Unlock()
	if len(s.verified) >= maxVerified {
		clear(s.verified)
	}
	s.verified[key] = who
	return who
}

// saveSession sets a cookie that lasts as long as the session could, with all the activity there can be.
func (s *state) saveSession(w http.ResponseWriter, origin string, who session) error {
	expiry := who.expiry
	if who.AuthTime != 0 {
		expiry = time.Unix(who.AuthTime, 0).Add(maxAgeOf(&s.Policy))
	}
	token, err := access.Sign(s.signingKey(), access.SessionType, origin, expiry, who)
	if err == nil {
		web.SetCookie(w, access.SessionCookie, token, time.Until(expiry))
		s.ledger.noteHost(who, origin)
	}
	return err
}
