package access

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"slices"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
)

// GrantAlgorithm signs what the login service issues.
const GrantAlgorithm = jose.ES256

// The typ headers of what the login service issues. A grant holds a Grant, a sign-out a SignOut, and a token a Token.
const (
	LegacyGrantType = "workspace-grant+jwt"
	// AgedGrantType is for a word of the provider that may be old. The first sidecars, which would count from now, refuse it.
	AgedGrantType = "workspace-aged-grant+jwt"
	SignOutType   = "workspace-sign-out+jwt"
	TokenType     = "workspace-token+jwt"
)

// CookiePrefix starts the name of each of our cookies. Browsers take a __Host- cookie only from
// the host itself and over HTTPS, so a workspace under the same domain cannot plant one.
const CookiePrefix = "__Host-workspace-routing-"

// AttemptLifetime is how long a person has to finish logging in.
const AttemptLifetime = time.Hour

// A session is signed by the proxy for one origin and kept in a cookie. It holds at least an Identity.
const (
	SessionType   = "workspace-session+jwt"
	SessionCookie = CookiePrefix + "session"
)

// Login is what a workspace knows of one browser.
type Login struct {
	Identity
	// Browser is random, and differs for each workspace.
	Browser string `json:"browser,omitempty"`
	// AuthTime is the provider's last word on the person, in Unix seconds.
	AuthTime int64 `json:"authTime,omitempty"`
}

// Grant tells the proxy at one origin, its audience, who is using one browser.
type Grant struct {
	Login
	// Challenge is the digest of a secret in that browser's cookie.
	Challenge string    `json:"challenge"`
	Decision  *Decision `json:"decision,omitempty"`
}

// Token tells the proxy at one origin, its audience, who is running a program.
type Token struct {
	Identity
	// AuthTime is the provider's last word on a person, in Unix seconds.
	AuthTime int64     `json:"authTime,omitempty"`
	Decision *Decision `json:"decision,omitempty"`
}

// SignOut tells the proxy at one origin to end the sessions of a browser.
type SignOut struct {
	Browser string `json:"browser"`
}

// Digest is the form in which a browser's secret may appear in a URL.
func Digest(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return base64.RawURLEncoding.EncodeToString(sum[:])
}

// LinkDigest is the form in which a link's secret is stored.
func LinkDigest(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

// Sign makes a token of a type, for one audience. The type keeps one kind of token from passing as another.
func Sign[T any](key jose.SigningKey, tokenType, audience string, expiry time.Time, content T) (string, error) {
	signer, err := jose.NewSigner(key, (&jose.SignerOptions{}).WithType(jose.ContentType(tokenType)))
	if err != nil {
		return "", err
	}
	return jwt.Signed(signer).Claims(jwt.Claims{Audience: jwt.Audience{audience}, Expiry: jwt.NewNumericDate(expiry)}).Claims(content).Serialize()
}

// ErrWrongType is Verify's error for a sound token of another kind.
var ErrWrongType = errors.New("wrong kind of token")

// Verify checks a token made by Sign, with a shared secret or with public keys, and returns its content and expiry.
func Verify[T any, K []byte | jose.JSONWebKeySet](token string, key K, tokenType, audience string, otherTypes ...string) (content T, expiry time.Time, err error) {
	algorithm := GrantAlgorithm
	if _, shared := any(key).([]byte); shared {
		algorithm = jose.HS256
	}
	parsed, err := jwt.ParseSigned(token, []jose.SignatureAlgorithm{algorithm})
	if err != nil {
		return content, expiry, err
	}
	var claims jwt.Claims
	if err := parsed.Claims(key, &claims, &content); err != nil {
		return content, expiry, err
	}
	if is, _ := parsed.Headers[0].ExtraHeaders[jose.HeaderType].(string); is != tokenType && !slices.Contains(otherTypes, is) || claims.Expiry == nil {
		return content, expiry, ErrWrongType
	}
	return content, claims.Expiry.Time(), claims.ValidateWithLeeway(jwt.Expected{AnyAudience: jwt.Audience{audience}}, 0)
}
