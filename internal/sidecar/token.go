package sidecar

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	"github.com/workspace-routing/workspace-routing/internal/access"
)

const (
	// keysFresh bounds how long a withdrawn key's tokens work, and keysUsable the same while the login service is away.
	keysFresh  = time.Minute
	keysUsable = time.Hour
	// keysPause keeps made-up tokens from becoming requests to the login service.
	keysPause = time.Second
)

// keyCache has the login service's keys for tokens, which come with every request.
type keyCache struct {
	current  atomic.Pointer[trustedKeys]
	fetching sync.Mutex
}

// trustedKeys is the outcome of the last fetch. One that failed leaves the keys of the one before.
type trustedKeys struct {
	url              string
	set              jose.JSONWebKeySet
	triedAt, fetched time.Time
	err              error

	// verified spares most requests the signature check.
	mu       sync.RWMutex
	verified map[sessionKey]bearer
}

type bearer struct {
	access.Token
	expiry time.Time
}

// authenticateToken never falls back on a cookie: a program has to learn that its token is no good.
func (s *state) authenticateToken(w http.ResponseWriter, r *http.Request, v *visit, token string) bool {
	key, keys := sessionKey{v.origin, token}, s.trustedKeys(keysFresh)
	who, err := keys.verify(key)
	if errors.Is(err, jose.ErrJWKSKidNotFound) {
		keys = s.trustedKeys(keysPause)
		who, err = keys.verify(key)
	}
	switch {
	case errors.Is(err, jose.ErrJWKSKidNotFound) && keys.err != nil:
		s.fail(w, r, "fetch the login service's keys", v.origin+"/", keys.err)
		return false
	case err != nil:
		s.logRefusedToken(v, whyRefused(err))
		s.challenge(w, r, s.pageNeedsToken(v.origin, whyRefused(err)))
		return false
	}
	// A connection outlasts its token, but not the session that a browser would have had.
	since := time.Now()
	if who.AuthTime != 0 && who.AuthTime < since.Unix() {
		since = time.Unix(who.AuthTime, 0)
	}
	v.byToken, v.session = true, session{Login: access.Login{Identity: who.Identity}, expiry: since.Add(maxAgeOf(&s.Policy))}
	if !s.Admits(who.Identity, v.hostHash) {
		v.amended = s.heed(who.Identity, who.Decision)
		v.target = v.amended.targetAt(v.origin)
	}
	return true
}

// logRefusedToken leaves lines out in a flood, which anyone can send.
func (p *Sidecar) logRefusedToken(v *visit, cause string) {
	if p.refusalLines.Allow() {
		p.log.Info("Token refused", "user", v.User, "origin", fmt.Sprintf("%.300s", v.origin), "cause", cause)
	}
}

func whyRefused(err error) string {
	switch {
	case errors.Is(err, jwt.ErrExpired):
		return "The token has expired."
	case errors.Is(err, jwt.ErrInvalidAudience):
		return "The token is for another host."
	case errors.Is(err, access.ErrWrongType):
		return "It is not a token for an endpoint."
	}
	return "The token is not from the login service, or has been altered. The header holds it alone, with no word before it."
}

// trustedKeys fetches them again if the last try is older than maxAge.
func (s *state) trustedKeys(maxAge time.Duration) *trustedKeys {
	isRecent := func(k *trustedKeys) bool { return k != nil && k.url == s.KeysURL && time.Since(k.triedAt) < maxAge }
	if known := s.keys.current.Load(); isRecent(known) {
		return known
	}
	s.keys.fetching.Lock()
	defer s.keys.fetching.Unlock()
	known := s.keys.current.Load()
	if isRecent(known) {
		return known
	}
	// Not the request's context: others are waiting for this fetch too.
	ctx, cancel := context.WithTimeout(context.Background(), checkTimeout)
	defer cancel()
	next := &trustedKeys{url: s.KeysURL, verified: map[sessionKey]bearer{}}
	set, err := s.fetchKeys(ctx)
	if next.triedAt, next.err = time.Now(), err; err == nil {
		next.set, next.fetched = set, next.triedAt
	} else if known != nil && known.url == next.url && time.Since(known.fetched) < keysUsable {
		next.set, next.fetched = known.set, known.fetched
	}
	s.keys.current.Store(next)
	return next
}

func (k *trustedKeys) verify(key sessionKey) (who bearer, err error) {
	k.mu.RLock()
	who, known := k.verified[key]
	k.mu.RUnlock()
	if known && time.Now().Before(who.expiry) {
		return who, nil
	}
	if who.Token, who.expiry, err = access.Verify[access.Token](key.token, k.set, access.TokenType, key.origin); err != nil {
		return bearer{}, err
	}
	who.Decision = received(who.Decision)
	k.mu.Lock()
	defer k.mu.Unlock()
	if len(k.verified) >= maxVerified {
		clear(k.verified)
	}
	k.verified[key] = who
	return who, nil
}
