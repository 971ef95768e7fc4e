package sidecar

import (
	"net/http"
	"time"

	"github.com/go-jose/go-jose/v4"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/access/web"
)

const maxVerified = 1024

type session struct {
	access.Identity
	expiry time.Time
}

type sessionKey struct{ origin, token string }

func (s *state) signingKey() jose.SigningKey {
	return jose.SigningKey{Algorithm: jose.HS256, Key: s.key}
}

func (s *state) session(r *http.Request, origin string) (session, bool) {
	cookie, err := r.Cookie(access.SessionCookie)
	if err != nil {
		return session{}, false
	}
	key := sessionKey{origin, cookie.Value}
	s.mu.RLock()
	who, known := s.verified[key]
	s.mu.RUnlock()
	if known {
		return who, time.Now().Before(who.expiry)
	}

	if who.Identity, who.expiry, err = access.Verify[access.Identity](cookie.Value, s.key, access.SessionType, origin); err != nil {
		return session{}, false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.verified) >= maxVerified {
		clear(s.verified)
	}
	s.verified[key] = who
	return who, true
}

func (s *state) startSession(w http.ResponseWriter, origin string, who access.Identity) error {
	lifetime := time.Duration(s.SessionSeconds) * time.Second
	token, err := access.Sign(s.signingKey(), access.SessionType, origin, time.Now().Add(lifetime), who)
	if err != nil {
		return err
	}
	web.SetCookie(w, access.SessionCookie, token, lifetime)
	return nil
}
