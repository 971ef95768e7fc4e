package sidecar

import (
	"cmp"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/go-jose/go-jose/v4"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

type session struct {
	access.Login
	// Since is when the sidecar redeemed the grant, in Unix milliseconds.
	Since int64 `json:"since,omitempty"`

	expiry time.Time
}

// isLegacy reports whether a sidecar of the first release made the session, which then has only an Identity and an expiry.
func (s session) isLegacy() bool { return s.AuthTime == 0 }

func newSession(grant access.Grant, policy *policy, now time.Time) session {
	login := normaliseLegacyGrant(grant, now)
	login.AuthTime = min(login.AuthTime, now.Unix())
	return session{Login: login, Since: now.UnixMilli(), expiry: policy.sessionExpiry(login, now)}
}

// normaliseLegacyGrant fills in the fields that the first release's login service omits, and drops the group names that
// later ones send for the first release's sidecars.
func normaliseLegacyGrant(grant access.Grant, now time.Time) access.Login {
	grant.AuthTime, grant.Browser = cmp.Or(grant.AuthTime, now.Unix()), cmp.Or(grant.Browser, grant.Challenge)
	if grant.GroupSet != nil {
		grant.Groups = nil
	}
	return grant.Login
}

// cookieStore reads and writes session cookies. Its key also signs login attempts and vouchers.
type cookieStore struct {
	key      []byte
	verified *verifiedCache[session]
	sessions *sessions
}

func (c cookieStore) signingKey() jose.SigningKey {
	return jose.SigningKey{Algorithm: jose.HS256, Key: c.key}
}

// check returns the current state of a request's session. A request from another site does not count as activity, and nor does a
// report of the script, which a forgotten tab sends too.
func (c cookieStore) check(r *http.Request, scope *requestScope) (who session, valid bool) {
	cookie, now := c.decode(r, scope.origin), time.Now()
	switch {
	case !now.Before(cookie.expiry):
		return session{}, false
	case scope.isFromWorkspace(r) && r.URL.Path != reportPath:
		who, valid = c.sessions.Touch(cookie, scope.policy, now)
	default:
		c.sessions.Add(cookie, scope.policy, now)
		who, valid = c.sessions.Check(cookie, scope.policy, now)
	}
	if cookie.expiry.Before(who.expiry) {
		who.expiry = cookie.expiry
	}
	return who, valid
}

// decode returns the session exactly as the cookie has it, or the zero session. Only this result may be signed again:
// signing the result of check would renew a stolen copy of a cookie along with the original.
func (c cookieStore) decode(r *http.Request, origin string) session {
	key := verifiedKey{origin, web.Cookie(r, access.SessionCookie)}
	if who, cached := c.verified.get(key); cached || key.token == "" {
		return who
	}
	who, expiry, err := access.Verify[session](key.token, c.key, access.SessionType, origin)
	if err != nil {
		return session{}
	}
	who.expiry = expiry
	c.verified.put(key, who)
	return who
}

// save sets a cookie that lasts until the session's maximum age. The idle timeout is enforced by sessions.
func (c cookieStore) save(w http.ResponseWriter, scope *requestScope, who session) error {
	expiry := who.expiry
	if !who.isLegacy() {
		expiry = scope.policy.latestExpiry(who.Login)
	}
	token, err := access.Sign(c.signingKey(), access.SessionType, scope.origin, expiry, who)
	if err == nil {
		web.SetCookie(w, access.SessionCookie, token, time.Until(expiry))
		c.sessions.AddOrigin(who, scope.origin)
	}
	return err
}

const maxVerified = 1024

// verifiedCache holds the claims of verified JWTs, so that most requests need no signature check. Callers check the expiry.
type verifiedCache[T any] struct {
	mu     sync.RWMutex
	claims map[verifiedKey]T
}

type verifiedKey struct{ origin, token string }

func (c *verifiedCache[T]) get(key verifiedKey) (T, bool) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	claims, found := c.claims[key]
	return claims, found
}

func (c *verifiedCache[T]) put(key verifiedKey, claims T) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.claims == nil || len(c.claims) >= maxVerified {
		c.claims = map[verifiedKey]T{}
	}
	// A cookie is a slice of the whole Cookie header, which must not stay in memory.
	key.token = strings.Clone(key.token)
	c.claims[key] = claims
}
