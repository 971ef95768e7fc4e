package login

import (
	"crypto/rand"
	"net/http"
	"slices"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"golang.org/x/oauth2"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

// verifiers has one for each tab that is at the provider.
var verifiers = web.Jar{Prefix: access.CookiePrefix + "state-", Budget: 2400}

// trip is a visit to the provider. It travels there and back as the state, and so outlives its cookie.
// It is encrypted, since the address that a person asked for may hold an app's token.
type trip struct {
	access.Request
	Nonce string `json:"nonce"`
	// Browser is the digest of the verifier, which only that browser has.
	Browser string    `json:"browser"`
	Begun   time.Time `json:"begun"`

	state, verifier string
}

func (t trip) id() string { return t.Browser[:min(idLength, len(t.Browser))] }

func (c cookies) beginTrip(w http.ResponseWriter, r *http.Request, asked access.Request) (t trip, err error) {
	verifier := oauth2.GenerateVerifier()
	t = trip{Request: asked, Nonce: rand.Text(), Browser: access.Digest(verifier), Begun: time.Now(), verifier: verifier}
	if t.state, err = c.seal(t); err == nil {
		verifiers.Set(w, r, t.id(), verifier, access.AttemptLifetime)
	}
	return t, err
}

// endTrip reports whether this browser is on a trip, and deletes its cookie. Of a trip that is over
// or is another's, it still returns the request.
func (c cookies) endTrip(w http.ResponseWriter, r *http.Request, state string) (_ trip, current bool) {
	t, ours := c.unseal(state)
	if !ours {
		return trip{}, false
	}
	if t.verifier = verifiers.Get(r, t.id()); t.verifier != "" {
		verifiers.Delete(w, t.id())
	}
	return t, time.Since(t.Begun) < access.AttemptLifetime && access.Digest(t.verifier) == t.Browser
}

func (c cookies) seal(t trip) (string, error) {
	secret, err := secretFrom(c.keys[0], "state at "+c.origin)
	if err != nil {
		return "", err
	}
	encrypter, err := jose.NewEncrypter(jose.A256GCM, jose.Recipient{Algorithm: jose.DIRECT, Key: secret}, nil)
	if err != nil {
		return "", err
	}
	return jwt.Encrypted(encrypter).Claims(t).Serialize()
}

func (c cookies) unseal(state string) (t trip, ours bool) {
	sealed, err := jwt.ParseEncrypted(state, []jose.KeyAlgorithm{jose.DIRECT}, []jose.ContentEncryption{jose.A256GCM})
	ours = err == nil && slices.ContainsFunc(c.keys, func(key jose.JSONWebKey) bool {
		secret, err := secretFrom(key, "state at "+c.origin)
		return err == nil && sealed.Claims(secret, &t) == nil
	})
	return t, ours
}
