package access

import (
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/base32"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
)

// GrantAlgorithm is the signature algorithm of all JWTs that the login service issues.
const GrantAlgorithm = jose.ES256

// The typ headers of the login service's JWTs, whose claims are a Grant, a SignOut, a Token and an AppCheck.
const (
	// AgedGrantType marks a grant whose AuthTime may be in the past. The first release's sidecars refuse it.
	AgedGrantType = "workspace-aged-grant+jwt"
	SignOutType   = "workspace-sign-out+jwt"
	TokenType     = "workspace-token+jwt"
	AppCheckType  = "workspace-app-check+jwt"
)

// CookiePrefix starts the name of each of our cookies. Browsers accept a __Host- cookie only from
// the host itself and over HTTPS, so another workspace under the same domain cannot set one.
const CookiePrefix = "__Host-workspace-routing-"

// AttemptLifetime is how long a person has to finish logging in.
const AttemptLifetime = time.Hour

// A session is a JWT that the sidecar signs for one origin and keeps in a cookie. It holds at least an Identity.
const (
	SessionType   = "workspace-session+jwt"
	SessionCookie = CookiePrefix + "session"
)

// Login describes the user who is logged in at one browser.
type Login struct {
	Identity
	// Browser is a random identifier of the browser, which differs for each workspace.
	Browser string `json:"browser,omitempty"`
	// AuthTime is when the identity provider last authenticated the user, in Unix seconds.
	AuthTime int64 `json:"authTime,omitempty"`
}

// IsLinkSession reports whether a session cookie claims to be for a link's holder. It checks no signature, so it may only choose a page.
func IsLinkSession(cookie string) bool {
	var who Identity
	parsed, err := jwt.ParseSigned(cookie, []jose.SignatureAlgorithm{jose.HS256})
	return err == nil && parsed.UnsafeClaimsWithoutVerification(&who) == nil && who.Link != ""
}

// Grant tells the sidecar at its audience, which is an origin, who is using one browser.
type Grant struct {
	Login
	// Challenge is the digest of a secret in that browser's cookie.
	Challenge string    `json:"challenge"`
	Decision  *Decision `json:"decision,omitempty"`
}

// Token tells the sidecar at its audience, which is an origin, who is running a program.
type Token struct {
	Identity
	// AuthTime is as in Login, or 0 for a ServiceAccount.
	AuthTime int64     `json:"authTime,omitempty"`
	Decision *Decision `json:"decision,omitempty"`
}

// ClaimsToBeToken reports whether a text has the form and the type of a Token. It checks no signature.
func ClaimsToBeToken(text string) bool {
	parsed, err := jose.ParseSignedCompact(text, []jose.SignatureAlgorithm{GrantAlgorithm})
	return err == nil && parsed.Signatures[0].Header.ExtraHeaders[jose.HeaderType] == TokenType
}

// SignOut tells the sidecar at one origin to end the sessions of a browser.
type SignOut struct {
	Browser string `json:"browser"`
}

// AppCheck lets a waiting page ask the sidecar at one origin whether the app there answers. It gives no access.
type AppCheck struct {
	// OpenPort is set to ask instead about the port of an endpoint that has no login, whose own host does not lead to the sidecar.
	OpenPort int32 `json:"openPort,omitempty"`
}

// Digest hashes a secret, so that it may appear in a URL. OpenShift names the object of an access token by the same digest.
func Digest(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return base64.RawURLEncoding.EncodeToString(sum[:])
}

// LinkDigest hashes a share link's secret, so that it may be stored.
func LinkDigest(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

// LinkHolder returns the identity of whoever presents a share's link.
func LinkHolder(share, digest string) Identity {
	return Identity{User: LinkPrefix + share, ByName: true, Link: digest}
}

// LinkSecret derives a share link's secret from a random key, for one share with one end.
func LinkSecret(key, share string, end time.Time) string {
	secret, _ := hkdf.Key(sha256.New, []byte(key), nil, fmt.Sprint("link ", share, " ", end.Unix()), 16) // It fails only for a far longer result.
	return base32.StdEncoding.WithPadding(base32.NoPadding).EncodeToString(secret)
}

// Sign creates a JWT for one audience. The tokenType keeps one kind of JWT from being accepted as another.
func Sign[T any](key jose.SigningKey, tokenType, audience string, expiry time.Time, content T) (string, error) {
	signer, err := jose.NewSigner(key, (&jose.SignerOptions{}).WithType(jose.ContentType(tokenType)))
	if err != nil {
		return "", err
	}
	return jwt.Signed(signer).Claims(jwt.Claims{Audience: jwt.Audience{audience}, Expiry: jwt.NewNumericDate(expiry)}).Claims(content).Serialize()
}

// ErrWrongType is Verify's error for a correctly signed JWT of another type.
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
	if typ, _ := parsed.Headers[0].ExtraHeaders[jose.HeaderType].(string); typ != tokenType && !slices.Contains(otherTypes, typ) || claims.Expiry == nil {
		return content, expiry, ErrWrongType
	}
	return content, claims.Expiry.Time(), claims.ValidateWithLeeway(jwt.Expected{AnyAudience: jwt.Audience{audience}}, 0)
}
